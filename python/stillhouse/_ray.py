"""Embeds on Ray Data. Ray schedules and retries; the results go back to the driver."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest import mock

from stillhouse import _native
from stillhouse._host import Delivery
from stillhouse.errors import ModelError, StillhouseError

# About a second of work: the most that a worker's death costs.
TEXTS_PER_TASK = 128
MAX_TASKS = 4096
FETCHER_WAIT_SECONDS = 10


class Worker:
    """Loads the model at its first task, so that a refusal fails the job and no actor is restarted for it."""

    def __init__(self, order: str) -> None:
        self.order = order
        self.embedder: _native.Embedder | None = None

    def __call__(self, task: dict[str, Any]) -> dict[str, Any]:
        self.embedder = self.embedder or _native.Embedder(self.order)
        vectors = [self.embedder.embed(str(text)) or b"" for text in task["texts"]]
        return {"start": task["start"], "vectors": [vector.hex() for vector in vectors]}


def _wait_for_fetchers() -> None:
    """A stopped job leaves threads that fetch its results, and Ray ends the process if one outlives the connection."""
    for thread in threading.enumerate():
        if thread.name == "iter_threaded":
            thread.join(FETCHER_WAIT_SECONDS)


@contextmanager
def _connection(address: str, workers: int | None) -> Iterator[Any]:
    """Ray, connected to `address`. A connection that the program has made is used as it is."""
    with ExitStack() as stack:
        stack.enter_context(mock.patch.dict(os.environ, RAY_USAGE_STATS_ENABLED="0"))
        os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")
        import ray
        import ray.data

        if not ray.is_initialized():
            options: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
            if address == "local":
                options |= {"num_cpus": workers, "include_dashboard": False}
                # Without clusters, Ray takes loopback for its address and binds to it.
                os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
                stack.enter_context(mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
                # Even with no dashboard and no reporting, this process asks the clouds' metadata servers where it is.
                stack.enter_context(
                    mock.patch("ray._private.services.start_api_server", return_value=("", None))
                )
            stack.callback(ray.shutdown)
            stack.callback(_wait_for_fetchers)
            ray.init(address, **options)
        yield ray


def _deliveries(ray: Any, workers: int | None, order: str, texts: list[str]) -> Iterator[Delivery]:
    size = max(TEXTS_PER_TASK, -(-len(texts) // MAX_TASKS))
    tasks = [{"start": start, "texts": texts[start : start + size]} for start in range(0, len(texts), size)]
    count = min(workers or max(int(ray.cluster_resources().get("CPU", 1)), 1), len(tasks))
    dataset = ray.data.from_items(tasks, override_num_blocks=len(tasks)).map(
        Worker, fn_constructor_args=(order,), compute=ray.data.ActorPoolStrategy(size=count), num_cpus=1
    )
    dataset.context.enable_progress_bars = False
    for result in dataset.iter_rows():
        vectors = enumerate(result["vectors"], int(result["start"]))
        yield [(at, bytes.fromhex(vector)) for at, vector in vectors if vector]


def _client_deliveries(ray: Any, workers: int | None, order: str, texts: list[str]) -> Iterator[Delivery]:
    """Ray Data needs a driver inside the cluster, so over `ray://` an actor is that driver."""
    relay = ray.remote(num_cpus=0)(Relay).remote(workers, order, texts)
    try:
        while (delivery := ray.get(relay.next.remote())) is not None:
            yield delivery
    finally:
        ray.kill(relay)


class Relay:
    """Runs the job from inside the cluster, and hands on its results one by one."""

    def __init__(self, workers: int | None, order: str, texts: list[str]) -> None:
        import ray
        import ray.data

        self.deliveries = _deliveries(ray, workers, order, texts)

    def next(self) -> Delivery | None:
        return next(self.deliveries, None)


def embed(address: str, workers: int | None, order: str, texts: list[str]) -> Iterator[Delivery]:
    """Yields positions in `texts` with their embeddings, as they arrive."""
    chatter = logging.getLogger("ray.data")
    try:
        with _connection(address, workers) as ray, ExitStack() as stack:
            stack.callback(chatter.setLevel, chatter.level)
            chatter.setLevel(logging.CRITICAL)
            is_client = ray.util.client.ray.is_connected()
            yield from (_client_deliveries if is_client else _deliveries)(ray, workers, order, texts)
    except Exception as failure:
        lines = [line for line in str(failure).splitlines() if line.strip()]
        ours = [line for line in lines if StillhouseError.__module__ in line]
        cause = (ours or lines or [type(failure).__name__])[-1]
        raise ModelError(f"Ray at `{address}` failed: {cause.strip()}") from failure
