"""NumPy's `.npy`, from rows that come in blocks and need not fit in memory together."""

import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from firth.base.arrays import Float32s
from firth.formats.saving.outputs import writing


def write(path: Path, blocks: Iterable[Float32s], overwrite: bool) -> tuple[int, int]:
    """The header needs the shape, which is returned. Until it is known, the rows wait in a temporary file."""
    shape = 0, 0
    with writing(path, overwrite) as stream, tempfile.TemporaryFile(dir=path.resolve().parent) as rows:
        for block in blocks:
            rows.write(block.data)
            shape = shape[0] + len(block), block.shape[1]
        np.lib.format.write_array_header_1_0(
            stream, {"descr": np.dtype(np.float32).str, "fortran_order": False, "shape": shape}
        )
        rows.seek(0)
        shutil.copyfileobj(rows, stream)
    return shape
