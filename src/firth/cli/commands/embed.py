"""`firth embed`."""

from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from firth.base.errors import InvalidValueError, option, require_extra
from firth.base.options import Pooling
from firth.cli.arguments import (
    OUTPUT_NAMES,
    Column,
    Encoding,
    File,
    IdColumn,
    InputFormatOption,
    Json,
    Layer,
    Model,
    Overwrite,
    Threads,
    layer_named,
)
from firth.cli.loading import USUAL_LOADING, Loading
from firth.cli.output import print_saved
from firth.cli.output_guard import guarded

if TYPE_CHECKING:
    from firth.data.records import InputFile
    from firth.data.text.vocabulary import Text
    from firth.formats.parquet_vectors import CarriedIds
    from firth.runtime.progress import Report

TEXTS_BETWEEN_REPORTS = 1000


def embed(
    model: Model,
    file: File,
    /,
    *,
    output: Annotated[str, Parameter(name=OUTPUT_NAMES)],
    pooling: Pooling | None = None,
    layer: Layer = None,
    prompt: str | None = None,
    column: Column = None,
    id_column: IdColumn = None,
    input_format: InputFormatOption = None,
    encoding: Encoding = None,
    threads: Threads = None,
    loading: Loading = USUAL_LOADING,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Write a vector for each line of a file, or each row of a table.

    Args:
        file: The texts; - is standard input.
        output: The .npy or .parquet file to write. Only the latter holds ids.
        pooling: The mean; smooth inverse frequency, which plays down frequent words; or BERT's [CLS]. By default
            the mean; for one-hot the counts, for LSA the text folded in, and for a published model its own rule.
        prompt: The name of a published model's prompt, such as query. By default its default one, if it has one.
    """
    from firth.base.files import as_path, content_suffix
    from firth.data.records import open_texts, read_texts
    from firth.formats import npy
    from firth.runtime.progress import progress_bar
    from firth.runtime.threads import command_threads

    target = as_path(output)
    is_parquet = content_suffix(target) == ".parquet"
    with guarded(target, overwrite, inputs=[model, file]), command_threads(threads):
        _check_output(target, is_parquet, id_column)
        source = open_texts(as_path(file), input_format, encoding, column)
        texts: Iterator[Text]
        if id_column is None:
            texts = read_texts(source, column)
            ids = None
        else:
            texts, ids = _texts_with_ids(source, column, id_column)
        encoder = loading.encoder(model)
        with progress_bar("Embedding", None, shown=True) as report:
            blocks = encoder.iter_embed(_reported(texts, report), pooling, layer_named(layer), prompt)
            if is_parquet:
                from firth.formats import parquet_vectors

                count, dim = parquet_vectors.write(target, blocks, ids, overwrite)
            else:
                count, dim = npy.write(target, blocks, overwrite)
    print_saved(f"Saved {output}: {count:,} texts of dim {dim}.", {"output": output, "texts": count, "dim": dim}, json)


def _check_output(target: Path, is_parquet: bool, id_column: str | None) -> None:
    from firth.formats.extensions import require_suffix

    if is_parquet:
        require_extra("tables", "pyarrow.parquet", "Writing Parquet")
        return
    require_suffix(target, ".npy")
    if id_column is not None:
        raise InvalidValueError(
            f"A .npy file holds no ids. End the output's name in .parquet, or leave out {option('id_column')}: "
            "the rows are in the order of the input."
        )


def _texts_with_ids(source: "InputFile", column: str | None, id_column: str) -> tuple[Iterator["Text"], "CarriedIds"]:
    from firth.data.records import open_table
    from firth.formats.parquet_vectors import VECTORS, CarriedIds

    if source.format == "text":
        raise source.fault(None, f"plain text has no ids. Leave out {option('id_column')}, or set {option('column')}.")
    table = open_table(source, [column, id_column])
    text_column = table.column_of_texts(column)
    batches = table.batches([text_column, id_column], ["column", "id_column"])
    ids = CarriedIds(table.spelling_of(id_column), table.arrow_type(id_column), deque[Any]())
    if ids.name == VECTORS:
        raise table.fault(None, f"the vectors' column is called {VECTORS!r} too. Rename the column of ids.")

    def texts() -> Iterator["Text"]:
        for numbers, (cells, id_cells) in batches:
            ids.waiting.extend(id_cells)
            yield from table.texts(text_column, numbers, cells)

    return texts(), ids


def _reported(texts: Iterable["Text"], report: "Report") -> Iterator["Text"]:
    for done, text in enumerate(texts):
        if done % TEXTS_BETWEEN_REPORTS == 0:
            report(done, f"{done:,} texts")
        yield text
