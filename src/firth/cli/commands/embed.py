"""`firth embed`."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from firth.base.options import Pooling
from firth.cli.arguments import OUTPUT_NAMES, Column, Encoding, File, Json, Layer, Model, Overwrite, layer_named
from firth.cli.loading import USUAL_LOADING, Loading
from firth.cli.output import print_saved
from firth.cli.output_guard import guarded

if TYPE_CHECKING:
    from firth.data.text.vocabulary import Text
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
    column: Column = None,
    encoding: Encoding = None,
    loading: Loading = USUAL_LOADING,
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
    from firth.runtime.progress import progress_bar

    source = as_path(file)
    target = as_path(output)
    with guarded(target, overwrite, inputs=[model, file]):
        require_suffix(target, ".npy")
        encoder = loading.encoder(model)
        texts = read_column(source, column, encoding) if column or is_table(source) else read_lines(source, encoding)
        with progress_bar("Embedding", None, shown=True) as report:
            blocks = encoder.iter_embed(_reported(texts, report), pooling, layer_named(layer))
            count, dim = npy.write(target, blocks, overwrite)
    print_saved(f"Saved {output}: {count:,} texts of dim {dim}.", {"output": output, "texts": count, "dim": dim}, json)


def _reported(texts: Iterable["Text"], report: "Report") -> Iterator["Text"]:
    for done, text in enumerate(texts):
        if done % TEXTS_BETWEEN_REPORTS == 0:
            report(done, f"{done:,} texts")
        yield text
