"""Times fastembed with the int8 model that Stillhouse uses.

Usage: peer.py JOB_FILE CACHE_FOLDER. The job is JSON: `texts`, the `batch` size, and how
many `sessions` of how many `threads` share them. Loading the model is not timed.
"""

import hashlib
import json
import os
import sys
import time
import tomllib
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path


def main(job_file: Path, cache: Path) -> None:
    # Must be set before ONNX Runtime loads.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    manifest = Path(__file__).parent.parent / "models" / "embedding.toml"
    pinned = tomllib.loads(manifest.read_text())
    TextEmbedding.add_custom_model(
        model=pinned["name"],
        pooling=PoolingType.MEAN,
        normalization=True,
        sources=ModelSource(hf=pinned["name"]),
        dim=384,
        model_file=pinned["weights"]["path"],
    )
    job = json.loads(job_file.read_text(encoding="utf-8"))
    models = [
        TextEmbedding(pinned["name"], cache_dir=str(cache), threads=job["threads"])
        for _ in range(job["sessions"])
    ]
    weights = next(cache.rglob(Path(pinned["weights"]["path"]).name))
    if hashlib.sha256(weights.read_bytes()).hexdigest() != pinned["weights"]["sha256"]:
        sys.exit(f"{weights} is not the model that Stillhouse pins")

    texts, size = job["texts"], job["batch"]
    batches = deque(texts[start : start + size] for start in range(0, len(texts), size))

    def embed(model: TextEmbedding) -> int:
        """Takes batches until none is left, so that no session idles."""
        embedded = 0
        with suppress(IndexError):
            while True:
                embedded += sum(1 for _ in model.embed(batches.popleft(), batch_size=size))
        return embedded

    for model in models:
        list(model.embed(["warm up"]))
    started = time.perf_counter()
    with ThreadPoolExecutor(len(models)) as pool:
        embedded = sum(pool.map(embed, models))
    seconds = time.perf_counter() - started
    tokens = models[0].token_count(texts)
    print(json.dumps({"seconds": seconds, "texts": embedded, "tokens": tokens}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
