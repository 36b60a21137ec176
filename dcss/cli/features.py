"""What `embed` and `pretrain` do and print."""

import io
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from dcss import registry
from dcss.choices import choose_recipe
from dcss.cli.fitting import what_was_read
from dcss.cli.terminal import plain
from dcss.contracts import Context, Request
from dcss.errors import InputError
from dcss.io import files, switch
from dcss.io.workspace import Origin
from dcss.progress import progress_bars
from dcss.settings import Settings, take
from dcss.steps import fit_steps
from dcss.training import distributed, randomness


def embed(
    origin: Origin,
    recipe: str | None,
    features: str | None,
    chosen: dict[str, Any],
    device: str,
    out: Path,
    force: bool,
) -> None:
    if out.suffix not in (".npy", ".npz", ".parquet"):
        raise InputError(f"Features are written as .npy, .npz or .parquet, not as {out.name}.")
    ids_file = out.with_suffix(".ids.csv")
    for path in [out, ids_file] if out.suffix == ".npy" else [out]:
        files.check_file(path, force, origin.paths)
    where = distributed.own_device(device)
    kind, data = choose_recipe(recipe, origin.data(), chosen)
    options, common = take(chosen, kind.names(), ["precision"])
    precision, reader = Settings(**common).precision, kind(**options)
    dataset = reader.read(data)
    print(what_was_read(dataset), flush=True)
    steps = reader.plan(dataset, Request(features=features)).features
    last = max((number for number, step in enumerate(steps) if step.extracts), default=len(steps))
    notes: list[str] = []
    with progress_bars(sys.stderr.isatty()) as progress, randomness.seeded(0):
        rows = np.asarray(
            fit_steps(steps[: last + 1], dataset.items, Context(where, precision, progress), notes)
        )
    if distributed.rank():
        return

    content = io.BytesIO()
    if out.suffix == ".parquet":
        import pandas as pd

        pd.DataFrame({"id": dataset.ids, "features": list(rows.astype(np.float32))}).to_parquet(content)
    elif out.suffix == ".npz":
        np.savez(content, features=rows, ids=np.array(dataset.ids))
    else:
        np.save(content, rows)
    if out.suffix == ".npy":
        both = {out.name: content.getvalue(), ids_file.name: files.csv_bytes({"id": dataset.ids})}
        switch.switch(out.parent, both, staging_name=f"{switch.STAGING}-{out.name[:100]}")
    else:
        files.publish_file(out, content.getvalue())
    print(plain(" ".join([*notes, f"Wrote {len(rows):,} × {rows.shape[1]:,} features to {out}."])))


def pretrain(
    data: Path, method: str, chosen: dict[str, Any], seed: int, device: str, out: Path, force: bool
) -> None:
    start = time.perf_counter()
    files.check_file(out, force=True, inputs=[data] if data.is_file() else [])
    trainer, where = registry.get("pretrainer", method), distributed.own_device(device)
    kind, items = choose_recipe(trainer.recipe, data, chosen)
    own, reading, common = take(chosen, trainer.Options.names(), kind.names(), ["precision"])
    options, precision = trainer.Options(**own), Settings(**common).precision
    dataset = kind(**reading).read(items)
    print(what_was_read(dataset), flush=True)
    with progress_bars(sys.stderr.isatty()) as progress:
        history = trainer(dataset.items, options, seed, Context(where, precision, progress)).run(out, force)
    print(
        f"The loss went from {history[0]['loss']:.2f} to {history[-1]['loss']:.2f} in {len(history)} epochs; "
        f"this run took {time.perf_counter() - start:.0f} s. Use it with --features {plain(str(out))}"
    )
