"""`firth convert`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

import firth
from firth.base.options import Format, TokenizerName
from firth.base.options import Precision as StoredPrecision
from firth.cli.arguments import FILE_OR_STANDARD_INPUT, Encoding, Json, Model, Overwrite, words_in
from firth.cli.output import print_saved
from firth.cli.output_guard import guarded
from firth.methods.applicability import CONVERTING, refuse_unused

if TYPE_CHECKING:
    from firth.cli.loading import AnyModel

NETWORK_FORMATS = ("huggingface", "onnx")


def convert(
    model: Model,
    output: Annotated[str, FILE_OR_STANDARD_INPUT],  # so that - gets its own refusal
    /,
    *,
    format: Format | None = None,
    max_words: int | None = None,
    words: str | None = None,
    dim: int | None = None,
    precision: StoredPrecision | None = None,
    encoding: Encoding = None,
    tokenizer: TokenizerName | None = None,
    lowercase: Annotated[bool | None, Parameter(negative="--no-lowercase")] = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Write a model in another format, or a smaller copy of it.

    Args:
        output: Compressed if it ends in .gz, .bz2, .xz or .zst.
        format: By default as the output's extension says: .vec, .txt, .bin, .tsv or .onnx. Without one, firth.
        max_words: Keep only so many of the most frequent words.
        words: A file of the words to keep, one to a line.
        dim: Keep only so many principal components.
        precision: How the firth format stores vectors; int8 is for the onnx format too.
        tokenizer: How vectors from another tool will split texts. By default words.
        lowercase: Whether they will lower-case queries. By default, if none of their words has a capital.
    """
    from firth.base.files import as_path, is_compressed
    from firth.formats.extensions import format_for
    from firth.models.lookup_tables import table_of

    target = as_path(output)
    chosen = format_for(target, format, usual="word2vec-text" if is_compressed(target) else "firth")
    quantizes_network = chosen == "onnx" and precision == "int8"
    if chosen != "firth" and not quantizes_network:
        refuse_unused({"precision": precision}, (), f"the {chosen} format", CONVERTING)
    if chosen in NETWORK_FORMATS:
        precision = None  # from here on, it is that of a table
    shrinking = {"max_words": max_words, "words": words, "dim": dim, "precision": precision}

    with _guarded_export(target, chosen, overwrite, inputs=[model, words]):
        loaded = firth.load(
            model,
            encoding=encoding,
            tokenizer=tokenizer,
            lowercase=lowercase,
            precision="int8" if quantizes_network else None,
        )
        if isinstance(loaded, firth.TaskModel):
            refuse_unused(shrinking, (), "a task model", CONVERTING)
        elif any(value is not None for value in shrinking.values()):
            loaded = table_of(loaded).shrink(max_words=max_words, words=words_in(words), dim=dim, precision=precision)
        if isinstance(loaded, firth.Vectors):  # only now is it known which format a .bin stands for
            chosen = format_for(target, format, usual=chosen, has_ngrams=bool(loaded.info()["ngrams"]))
        loaded.export(output, chosen, overwrite=overwrite)
    _print_converted(loaded, output, chosen, json)


@contextmanager
def _guarded_export(target: Path, format: Format, overwrite: bool, inputs: list[str | None]) -> Iterator[None]:
    from firth.formats import store
    from firth.formats.huggingface import export_folder

    folder_kinds = {"firth": store.folder_kind(), "huggingface": export_folder.FOLDER_KIND}
    with ExitStack() as guards:
        guards.enter_context(guarded(target, overwrite, folder_kinds.get(format), inputs=inputs))
        if format == "projector":
            from firth.formats.projector import metadata_path  # loads Numba

            guards.enter_context(guarded(metadata_path(target), overwrite, inputs=inputs))
        yield


def _print_converted(model: "AnyModel", output: str, format: Format, as_json: bool) -> None:
    from firth.models.lookup_tables import table_of

    facts: dict[str, Any] = {"output": output, "format": format}
    if isinstance(model, firth.TaskModel):
        print_saved(f"Saved {output}, as {format}.", facts, as_json)
        return
    is_whole = format == "firth" or format in NETWORK_FORMATS
    written = model if is_whole else table_of(model)
    facts |= {"words": len(written.words), "dim": written.dim}
    print_saved(f"Saved {output}: {len(written.words):,} words of dim {written.dim}, as {format}.", facts, as_json)
