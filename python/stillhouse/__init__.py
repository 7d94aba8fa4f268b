"""Distills an AI agent's logs into approved, traceable and replayable memory.

home = stillhouse.open("agent")
home.record(type="note", data={"content": "Oil the chain after rain."})
run = home.distill()
"""

import importlib.util as _util
import os as _os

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

# Must be set before ONNX Runtime loads, and only its library is loaded: never the package.
_os.environ["ORT_DISABLE_TELEMETRY"] = "1"
if (_runtime := _util.find_spec("onnxruntime")) and _runtime.origin:
    _native.use_runtime(_os.path.dirname(_runtime.origin))
