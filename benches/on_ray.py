"""Times a cold distill without Ray and on a local one. It needs `stillhouse[ray]`.

Usage: on_ray.py HOME [ROUNDS]. The home is only read.
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def cold(home: Path, flags: list[str]) -> float:
    with tempfile.TemporaryDirectory() as copy:
        for file in [*home.glob("logs/*"), *home.glob("constitution/*")]:
            target = Path(copy, file.relative_to(home))
            target.parent.mkdir(exist_ok=True)
            shutil.copyfile(file, target)
        command = [sys.executable, "-m", "stillhouse", "--home", copy, "distill", *flags]
        started = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - started


def main(home: Path, rounds: int) -> None:
    times = [(cold(home, []), cold(home, ["--ray", "local"])) for _ in range(rounds)]
    plain, on_ray = (statistics.median(column) for column in zip(*times, strict=True))
    print(f"{plain:.1f} s without Ray, {on_ray:.1f} s on a local one")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 3)
