"""What a call can raise."""


class StillhouseError(Exception):
    """Any failure. `message` gives its cause and place, and `hint` the next step."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}; {self.hint}" if self.hint else self.message


class InvalidError(StillhouseError, ValueError):
    """An argument, setting or file is not acceptable."""


class NotFoundError(StillhouseError, LookupError):
    """What was asked for does not exist, or an earlier step has not been taken."""


class StaleError(StillhouseError):
    """A proposal or an export no longer fits the home."""


class BusyError(StillhouseError):
    """Another process held the store for too long."""


class StorageError(StillhouseError):
    """The operating system refused a read or a write."""


class ModelError(StillhouseError):
    """A model, or Ray, could not be fetched, loaded or reached."""


class DamagedError(StillhouseError):
    """The store is not as it was written."""


class UnsupportedError(StillhouseError):
    """The store was written by a later version."""


_KINDS: dict[str, type[StillhouseError]] = {
    "Invalid": InvalidError,
    "NotFound": NotFoundError,
    "Stale": StaleError,
    "Busy": BusyError,
    "Io": StorageError,
    "Model": ModelError,
    "Damaged": DamagedError,
    "Unsupported": UnsupportedError,
}


def _of_kind(kind: str, message: str, hint: str | None) -> StillhouseError:
    return _KINDS.get(kind, StillhouseError)(message, hint)
