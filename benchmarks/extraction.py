"""Time DINOv2 extraction against a plain float32 transformers loop, with nothing cached.

python benchmarks/extraction.py PICTURES [--count 256]
"""

import argparse
import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import torch
import transformers

from dcss.contracts import Context
from dcss.training.devices import has_fast_bfloat16
from dcss_datasets.images.reader import Images, read_images
from dcss_encoders.vision.extractors import Dinov2


def plain_loop(pictures: Images) -> torch.Tensor:
    processor = transformers.AutoImageProcessor.from_pretrained(Dinov2.name, **Dinov2.FRAMING)
    model = transformers.AutoModel.from_pretrained(Dinov2.name)
    rows = []
    for batch in torch.arange(len(pictures)).split(32):
        with torch.no_grad():
            inputs = processor([pictures.rgb(index) for index in batch.tolist()], return_tensors="pt")
            rows.append(model(**inputs).pooler_output)
    return torch.cat(rows)


def ours(pictures: Images) -> torch.Tensor:
    with tempfile.TemporaryDirectory() as cache:
        os.environ["DCSS_CACHE"] = cache
        return torch.from_numpy(Dinov2().transform(pictures, Context(torch.device("cpu"))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pictures", type=Path)
    parser.add_argument("--count", type=int, default=256)
    args = parser.parse_args()
    every = read_images(args.pictures).items
    few, pictures = (
        replace(every, items=every.items[:n], digests=every.digests and every.digests[:n], shapes=None)
        for n in (2, args.count)
    )
    print(f"This CPU has bfloat16: {has_fast_bfloat16(torch.device('cpu'))}")
    results = []
    for method in (plain_loop, ours):
        method(few)
        start = time.perf_counter()
        results.append(method(pictures))
        print(f"{method.__name__}: {len(pictures) / (time.perf_counter() - start):.1f} pictures a second")
    print(f"Lowest cosine between the two: {torch.cosine_similarity(*results).min():.5f}")


if __name__ == "__main__":
    main()
