"""The `stillhouse` command."""

import signal
import sys

from stillhouse import _native
from stillhouse._host import Host


def main() -> None:
    # Ctrl-C ends the process, as it does any command's. The store is safe at every point.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.main(sys.argv, Host()))


if __name__ == "__main__":
    main()
