import numpy as np
import pytest

import firth
from firth.formats.decimals import format_rows


def every_kind_of_float():
    bits = np.random.default_rng(0).integers(2**32, size=60_000, dtype=np.uint32).view(np.float32)
    powers = np.array([10.0**power for power in range(-45, 39)], np.float32)
    edges = [0, -0.0, np.finfo(np.float32).max, np.finfo(np.float32).tiny]
    numbers = np.concatenate(
        [edges, powers, np.nextafter(powers, 0), np.nextafter(powers, np.inf), bits[np.isfinite(bits)]]
    )
    return numbers[:50_000].astype(np.float32).reshape(-1, 10)


def test_written_numbers_read_back_bit_for_bit_in_python():
    matrix = every_kind_of_float()
    parsed = np.array([float(field) for field in format_rows(matrix, b" ").split()], np.float32)
    assert parsed.tobytes() == matrix.tobytes()


def test_numbers_are_written_briefly():
    matrix = np.array([[1, -0.5, 0.1], [0, 0.00123, 1.5e-7]], np.float32)
    assert format_rows(matrix, b"\t") == b"1.0\t-0.5\t0.1\n0.0\t0.00123\t1.5e-07\n"


@pytest.mark.parametrize("style", ["%.9g", "%r", "%.18e", "%.30f", "%+.4E", "%.0f"])
def test_numbers_are_read_as_python_reads_them(write, style):
    singles = every_kind_of_float()[1:]
    halfway = (singles.astype(float) + np.nextafter(singles, 0)) / 2  # the hardest to round
    rows = [[style % number for number in row] for row in np.concatenate([singles, halfway]).tolist()]
    loaded = firth.load(write("".join(f"w{i} {' '.join(row)}\n" for i, row in enumerate(rows))))
    assert loaded.matrix.tobytes() == np.array([list(map(float, row)) for row in rows], np.float32).tobytes()
