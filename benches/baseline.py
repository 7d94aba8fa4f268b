"""Ingests a home's logs the plain way: json, hashlib, and SQLite in one transaction.

Usage: baseline.py HOME. Like Stillhouse, it identifies an episode by its canonical
JSON, keeps its file and line, and ends with the data on the disk.
"""

import hashlib
import json
import sqlite3
import sys
from collections.abc import Iterator
from pathlib import Path


def episodes(logs: Path) -> Iterator[tuple[bytes, str, str, int, str]]:
    for log in sorted(logs.glob("*.jsonl")):
        with log.open(encoding="utf-8") as lines:
            for number, line in enumerate(lines, 1):
                episode = json.loads(line)
                body = json.dumps(episode, sort_keys=True, separators=(",", ":"))
                digest = hashlib.sha256(body.encode()).digest()
                yield digest, episode["ts"], log.name, number, body


def main(home: Path) -> None:
    with sqlite3.connect(home / "baseline.sqlite") as database:
        database.execute("create table episodes (id blob primary key, ts, path, line, body)")
        database.executemany("insert or ignore into episodes values (?, ?, ?, ?, ?)", episodes(home / "logs"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
