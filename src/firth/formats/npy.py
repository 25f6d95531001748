"""NumPy's `.npy`, from rows that come in blocks and need not fit in memory together."""

import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from firth.base.arrays import Float32s
from firth.formats.saving.outputs import real_path, writing


def write(path: Path, blocks: Iterable[Float32s], overwrite: bool) -> tuple[int, int]:
    """Returns the shape. The header needs it, so the rows wait in a temporary file until all have come."""
    count = 0
    dim = 0
    with writing(path, overwrite) as stream, tempfile.TemporaryFile(dir=real_path(path).parent) as rows:
        for block in blocks:
            rows.write(block.data)
            count += len(block)
            dim = block.shape[1]
        header = {"descr": np.dtype(np.float32).str, "fortran_order": False, "shape": (count, dim)}
        np.lib.format.write_array_header_1_0(stream, header)
        rows.seek(0)
        shutil.copyfileobj(rows, stream)
    return count, dim
