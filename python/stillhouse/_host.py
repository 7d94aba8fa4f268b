"""What the native module calls back, always on the thread that called it."""

import importlib.util
import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from stillhouse.errors import ModelError

Progress = Callable[[str, int, int], object]
Delivery = list[tuple[int, bytes]]

_log = logging.getLogger("stillhouse")


@dataclass(frozen=True)
class Host:
    on_progress: Progress | None = None

    def progress(self, task: str, done: int, total: int) -> None:
        if self.on_progress:
            self.on_progress(task, done, total)

    def notice(self, message: str) -> None:
        _log.info("%s", message)

    def warning(self, message: str) -> None:
        _log.warning("%s", message)

    def embed(self, address: str, workers: int | None, order: str, texts: list[str]) -> Iterator[Delivery]:
        if importlib.util.find_spec("ray") is None:
            raise ModelError("Ray is not installed; it comes with `stillhouse[ray]`")
        from stillhouse import _ray

        yield from _ray.embed(address, workers, order, texts)
