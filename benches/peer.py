"""Times fastembed on a JSON array of texts, with the int8 model that Stillhouse uses.

Usage: peer.py TEXTS_FILE CACHE_FOLDER. Prints JSON. Loading the model is not timed.
"""

import hashlib
import json
import os
import sys
import time
import tomllib
from pathlib import Path

BATCH_SIZE = 32


def main(texts_file: Path, cache: Path) -> None:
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
    model = TextEmbedding(pinned["name"], cache_dir=str(cache))
    weights = next(cache.rglob(Path(pinned["weights"]["path"]).name))
    if hashlib.sha256(weights.read_bytes()).hexdigest() != pinned["weights"]["sha256"]:
        sys.exit(f"{weights} is not the model that Stillhouse pins")

    texts = json.loads(texts_file.read_text(encoding="utf-8"))
    list(model.embed(["warm up"]))
    started = time.perf_counter()
    embedded = sum(1 for _ in model.embed(texts, batch_size=BATCH_SIZE))
    seconds = time.perf_counter() - started
    print(
        json.dumps(
            {"seconds": seconds, "texts": embedded, "tokens": model.token_count(texts)}
        )
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
