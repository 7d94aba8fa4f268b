"""Distills an AI agent's logs into approved, traceable and replayable memory.

home = stillhouse.open("agent")
home.record(type="note", data={"content": "Oil the chain after rain."})
run = home.distill()
"""

import importlib.util as _util
import os as _os

# Before the native module loads, which would otherwise set it while Python's threads run.
_os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from stillhouse import _native, results
from stillhouse._home import Home, init, open, restore
from stillhouse.errors import (
    BusyError,
    DamagedError,
    InvalidError,
    ModelError,
    NotFoundError,
    StaleError,
    StillhouseError,
    StorageError,
    UnsupportedError,
)

__version__ = _native.VERSION
__all__ = [
    "BusyError",
    "DamagedError",
    "Home",
    "InvalidError",
    "ModelError",
    "NotFoundError",
    "StaleError",
    "StillhouseError",
    "StorageError",
    "UnsupportedError",
    "init",
    "open",
    "restore",
    "results",
]

# Only ONNX Runtime's library is loaded, and never its package.
if (_runtime := _util.find_spec("onnxruntime")) and _runtime.origin:
    _native.use_runtime(_os.path.dirname(_runtime.origin))
