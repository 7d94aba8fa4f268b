"""Parses each line of the files in a folder as JSON, and does nothing else."""

import json
import sys
from pathlib import Path

for path in sorted(Path(sys.argv[1]).iterdir()):
    with path.open(encoding="utf-8") as lines:
        for line in lines:
            json.loads(line)
