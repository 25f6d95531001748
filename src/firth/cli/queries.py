"""`firth similar`, `analogy`, `embed` and `drift`."""

from collections.abc import Iterable, Iterator
from typing import Annotated, TypeVar

from cyclopts import Parameter

import firth
from firth.base.options import DRIFT_RESTRICT, AnalogyRule, Pooling
from firth.cli.arguments import (
    FILE_OR_STANDARD_INPUT,
    Column,
    Encoding,
    Json,
    K,
    Layer,
    Loading,
    Model,
    Overwrite,
    layer_named,
    vectors_in,
    words_in,
)
from firth.cli.output import print_json, print_saved, print_table
from firth.cli.output_guard import guarded
from firth.runtime.progress import Report, progress_bar

Item = TypeVar("Item")
Exact = Annotated[bool, Parameter(help="Pass by the approximate index, if the model has one.")]


def similar(
    model: Model,
    words: list[str],
    /,
    *,
    k: K = 10,
    positive: list[str] | None = None,
    negative: list[str] | None = None,
    within: str | None = None,
    exact: Exact = False,
    json: Json = False,
) -> None:
    """Show the nearest neighbours of each word.

    Args:
        words: Each is a query of its own.
        positive: A word to add to each query. May be repeated.
        negative: A word to subtract from each query. May be repeated.
        within: A file of the words to choose from, one to a line.
    """
    vectors, choices = vectors_in(model), words_in(within)
    found = [
        {"query": word, **neighbor._asdict()}
        for word in words
        for neighbor in vectors.most_similar(
            [word, *(positive or [])], k, negative=negative or (), within=choices, exact=exact
        )
    ]
    if json:
        print_json(found)
    else:
        print_table([list(row.values())[len(words) == 1 :] for row in found])


def analogy(
    model: Model,
    a: str,
    b: str,
    c: str,
    /,
    *,
    k: K = 10,
    rule: AnalogyRule = "3cosadd",
    exact: Exact = False,
    json: Json = False,
) -> None:
    """Complete an analogy: A is to B as C is to what?

    Args:
        rule: Add the three cosines, or multiply them.
    """
    neighbors = vectors_in(model).analogy(a, b, c, k, rule=rule, exact=exact)
    if json:
        print_json([neighbor._asdict() for neighbor in neighbors])
    else:
        print_table(neighbors)


def embed(
    model: Model,
    file: Annotated[str, FILE_OR_STANDARD_INPUT],
    /,
    *,
    output: Annotated[str, Parameter(name=["-o", "--output"])],
    pooling: Pooling | None = None,
    layer: Layer = None,
    column: Column = None,
    encoding: Encoding = None,
    loading: Loading = Loading(),
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Write a vector for each line of a file, or each row of a table.

    Args:
        file: The texts; - is standard input.
        output: The .npy file to write.
        pooling: The mean; smooth inverse frequency, which plays down frequent words; or BERT's [CLS]. By default
            the mean; for one-hot the counts, for LSA the text folded in, and for a published model its own rule.
    """
    from firth.base.files import as_path, read_lines
    from firth.data.tables import is_table, read_column
    from firth.formats import npy
    from firth.formats.extensions import require_suffix

    source, target = as_path(file), as_path(output)
    with guarded(target, overwrite, inputs=[model, file]):
        require_suffix(target, ".npy")
        loaded = loading.load(model)
        texts = read_column(source, column, encoding) if column or is_table(source) else read_lines(source, encoding)
        with progress_bar("Embedding", None, shown=True) as report:
            blocks = loaded.iter_embed(_counted(texts, report), pooling, layer_named(layer))
            count, dim = npy.write(target, blocks, overwrite)
    print_saved(f"Saved {output}: {count:,} texts of dim {dim}.", {"output": output, "texts": count, "dim": dim}, json)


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
    drifted = vectors_in(first).drift(vectors_in(second), k, restrict=restrict, neighbors=neighbors)
    rows = [(row.word, row.distance, _words(row.first), _words(row.second)) for row in drifted]
    if json:
        print_json([dict(zip(firth.Drift._fields, row, strict=True)) for row in rows])
    else:
        table = [(word, distance, ", ".join(left), ", ".join(right)) for word, distance, left, right in rows]
        print_table(table, header=("word", "distance", first, second))


def _words(neighbors: "list[firth.Neighbor]") -> list[str]:
    return [neighbor.word for neighbor in neighbors]


def _counted(texts: Iterable[Item], report: Report) -> Iterator[Item]:
    for done, text in enumerate(texts):
        if done % 1000 == 0:
            report(done, f"{done:,} texts")
        yield text
