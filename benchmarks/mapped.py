"""The time and private memory of `dcss fit` on mapped .npy files. Pages of the file itself do not count.

python benchmarks/synthetic.py vectors large.npy --items 10000000 --width 128
python benchmarks/mapped.py large.npy
"""

import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL

import numpy as np
import psutil

from labelled import print_head, print_row


def fit(path: Path) -> tuple[float, float]:
    """The seconds, and the peak in GB. It needs Linux, which tells shared memory from private."""
    with tempfile.TemporaryDirectory() as out:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen([sys.executable, "-m", "dcss", "fit", path, "-o", out], stdout=DEVNULL)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                memory = process.memory_info()
                peak = max(peak, memory.rss - memory.shared)
            time.sleep(0.02)
        if process.returncode:
            sys.exit(process.returncode)
        return time.perf_counter() - start, peak / 1e9


if __name__ == "__main__":
    print_head("rows", "seconds", "private GB")
    for path in map(Path, sys.argv[1:]):
        print_row(f"{len(np.load(path, mmap_mode='r')):,}", *fit(path))
