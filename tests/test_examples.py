import sys
from pathlib import Path

from helpers import run

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_items_of_one_shelf_are_neighbours():
    lines = run(sys.executable, EXAMPLES / "item_vectors.py").stdout.splitlines()
    assert [int(line.split()[0]) // 1000 for line in lines] == [2, 2, 2]
