"""Costly features, kept on disk by the content of each item and the settings that made them."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from dcss.contracts import Context
from dcss.errors import InputError
from dcss.training import distributed


def cached_rows(
    settings: Any,
    fingerprints: Sequence[bytes],
    compute: Callable[[list[int]], Iterable[np.ndarray]],
    context: Context,
) -> np.ndarray:
    """One float32 row per fingerprint. `compute` gives the missing rows in order, a batch at a time.

    Each batch is stored as it comes, so an interrupted extraction goes on where it stopped.
    With several ranks, each computes and stores its share.
    """
    share = distributed.share(range(len(fingerprints)))
    own = fingerprints[share.start : share.stop]
    content = _stored(settings, own, lambda missing: compute([share[n] for n in missing]), context)
    whole, *others = distributed.collected(content)
    for other in others:
        whole += other
    return np.frombuffer(whole, "<f4").reshape(len(fingerprints), -1)


def _stored(
    settings: Any,
    fingerprints: Sequence[bytes],
    compute: Callable[[list[int]], Iterable[np.ndarray]],
    context: Context,
) -> bytearray:
    folder = Path(os.environ.get("DCSS_CACHE") or user_cache_path("dcss"))
    name = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:32]
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with closing(sqlite3.connect(folder / f"{name}.sqlite", timeout=60)) as store:
            store.execute("CREATE TABLE IF NOT EXISTS rows (item BLOB PRIMARY KEY, row BLOB)")

            def stored(fingerprint: bytes) -> tuple[bytes] | None:
                return store.execute("SELECT row FROM rows WHERE item = ?", [fingerprint]).fetchone()

            missing = list({key: index for index, key in enumerate(fingerprints) if not stored(key)}.values())
            done = 0
            for batch in compute(missing) if missing else ():
                keys = (fingerprints[index] for index in missing[done : done + len(batch)])
                with store:
                    rows = zip(keys, map(bytes, batch.astype("<f4")), strict=True)
                    store.executemany("INSERT OR IGNORE INTO rows VALUES (?, ?)", rows)
                done += len(batch)
                context.progress("features", done, len(missing), {})
            return bytearray().join(part for key in fingerprints for part in stored(key) or ())
    except sqlite3.Error as error:
        raise InputError(f"The cache in {folder} failed: {error}. Delete it, or set DCSS_CACHE.") from None
