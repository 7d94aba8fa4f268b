"""Tests of the installed wheel, with the real model and the real store."""

import json
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SAMPLE = Path(__file__).parents[2] / "fixtures" / "sample"
WORDS = [
    "anchor",
    "barrel",
    "candle",
    "dolphin",
    "engine",
    "forest",
    "garden",
    "harbor",
    "island",
    "jacket",
    "kettle",
    "ladder",
    "magnet",
    "needle",
    "orchard",
    "pencil",
    "quarry",
    "ribbon",
    "saddle",
    "tunnel",
]


@pytest.fixture
def command():
    """Runs the wheel's command, and gives its JSON."""

    def run(*args):
        line = [Path(sys.executable).with_name("stillhouse"), "--json", *args]
        return json.loads(subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout)

    return run


@pytest.fixture
def sample(tmp_path):
    return shutil.copytree(SAMPLE, tmp_path / "sample")


@pytest.fixture
def long_history(tmp_path):
    """Makes homes of the same 2,000 distinct statements."""

    def make(name):
        logs, chance = tmp_path / name / "logs", random.Random(1)
        logs.mkdir(parents=True)
        for day in (f"2025-01-{day:02}" for day in range(1, 11)):
            template = "The {} {} needs a {} {} near the {} {}."
            episodes = ({"ts": day, "data": template.format(*chance.sample(WORDS, 6))} for _ in range(200))
            (logs / f"{day}.jsonl").write_text("".join(json.dumps(episode) + "\n" for episode in episodes))
        return logs.parent

    return make
