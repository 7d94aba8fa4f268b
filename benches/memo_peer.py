"""Applies one memoized function to each line of a file with CocoIndex, and prints how long the update took."""

import json
import os
import sys
import time
from pathlib import Path

os.environ["COCOINDEX_DISABLE_USAGE_TRACKING"] = "1"
os.environ["COCOINDEX_DB"] = sys.argv[2]

import cocoindex as coco

calls = 0


@coco.fn(memo=True)
def count_words(text: str) -> int:
    global calls
    calls += 1
    return len(text.split())


@coco.fn
def count_all(texts: list[str]) -> int:
    return sum(count_words(text) for text in texts)


texts = Path(sys.argv[1]).read_text().splitlines()
started = time.perf_counter()
coco.App(coco.AppConfig(name="words"), count_all, texts).update_blocking()
print(json.dumps({"seconds": time.perf_counter() - started, "calls": calls}))
