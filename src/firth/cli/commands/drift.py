"""`firth drift`."""

import firth
from firth.base.options import DRIFT_RESTRICT
from firth.cli.arguments import Json, K, Model
from firth.cli.loading import USUAL_LOADING
from firth.cli.output import print_json, print_table


def drift(
    first: Model,
    second: Model,
    /,
    *,
    k: K = 20,
    restrict: int = DRIFT_RESTRICT,
    neighbors: int = 5,
    json: Json = False,
) -> None:
    """Show the words whose meaning differs most between the models of two corpora.

    Args:
        restrict: Compare only so many words, those most frequent in both.
        neighbors: How many to show on each side.
    """
    first_table = USUAL_LOADING.table(first)
    second_table = USUAL_LOADING.table(second)
    drifted = first_table.drift(second_table, k, restrict=restrict, neighbors=neighbors)
    if json:
        print_json([row._asdict() | {"first": _words(row.first), "second": _words(row.second)} for row in drifted])
    else:
        rows = [
            (row.word, row.distance, ", ".join(_words(row.first)), ", ".join(_words(row.second))) for row in drifted
        ]
        print_table(rows, header=("word", "distance", first, second))


def _words(neighbors: "list[firth.Neighbor]") -> list[str]:
    return [neighbor.word for neighbor in neighbors]
