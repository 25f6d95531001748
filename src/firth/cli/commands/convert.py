"""`firth convert`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import firth
from firth.base.options import Format, TokenizerName
from firth.base.options import Precision as StoredPrecision
from firth.cli.arguments import FILE_OR_STANDARD_INPUT, Encoding, Json, Model, Overwrite, words_in
from firth.cli.loading import USUAL_HUB, AnyModel, HubOptions
from firth.cli.output import print_saved
from firth.cli.output_guard import guarded
from firth.methods.applicability import CONVERTING, refuse_unused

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
    max_features: int | None = None,
    precision: StoredPrecision | None = None,
    encoding: Encoding = None,
    tokenizer: TokenizerName | None = None,
    lowercase: Annotated[bool | None, Parameter(negative="--no-lowercase")] = None,
    hub: HubOptions = USUAL_HUB,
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
        max_features: Of a classifier of n-grams, keep only so many, those that matter most.
        precision: How the firth format stores vectors or such a classifier; int8 is for the onnx format too.
        tokenizer: How vectors from another tool will split texts. By default words.
        lowercase: Whether they will lower-case queries. By default, if none of their words has a capital.
    """
    from firth.base.files import as_path, is_compressed
    from firth.formats.extensions import format_for
    from firth.models.loading import model_of

    target = as_path(output)
    chosen = format_for(target, format, usual="word2vec-text" if is_compressed(target) else "firth")
    quantizes_network = chosen == "onnx" and precision == "int8"
    if chosen != "firth" and not quantizes_network:
        refuse_unused({"precision": precision}, (), f"the {chosen} format", CONVERTING)
    if chosen != "firth":
        refuse_unused({"max_features": max_features}, (), f"the {chosen} format", CONVERTING)
    if chosen in NETWORK_FORMATS:
        precision = None  # from here on, it is that of a table
    shrinking = {"max_words": max_words, "words": words, "dim": dim, "precision": precision}

    with _guarded_export(target, chosen, overwrite, inputs=[model, words]):
        loaded = firth.load(
            hub.named(model),
            encoding=encoding,
            tokenizer=tokenizer,
            lowercase=lowercase,
            precision="int8" if quantizes_network else None,
        )
        loaded = _shrunk(model_of(loaded), chosen, shrinking, max_features)
        if isinstance(loaded, firth.Vectors):  # only now is it known which format a .bin stands for
            chosen = format_for(target, format, usual=chosen, has_ngrams=bool(loaded.info()["ngrams"]))
        loaded.export(output, chosen, overwrite=overwrite)
    _print_converted(loaded, output, chosen, json)


def _shrunk(model: AnyModel, format: Format, shrinking: dict[str, Any], max_features: int | None) -> AnyModel:
    from firth.models.lookup_tables import table_of

    if isinstance(model, firth.TaskModel):
        from firth.models.linear.ngram_classifier import NgramClassifier  # loads SciPy

        if not isinstance(model, NgramClassifier):
            refuse_unused(shrinking | {"max_features": max_features}, (), "a task model", CONVERTING)
            return model
        has_word_vectors = model.info()["head"] == "fasttext"
        keeps_words = any(shrinking[name] is not None for name in ("max_words", "words", "dim"))
        if not (has_word_vectors and (keeps_words or format not in ("firth", *NETWORK_FORMATS))):
            refuse_unused(shrinking, {"precision"}, "a classifier", CONVERTING)
            return model.shrink(max_features=max_features, precision=shrinking["precision"])
        (vectors,) = model.encoders
        model = table_of(vectors)
    refuse_unused({"max_features": max_features}, (), "a model of words", CONVERTING)
    if all(value is None for value in shrinking.values()):
        return model
    keywords: dict[str, Any] = shrinking | {"words": words_in(shrinking["words"])}
    return table_of(model).shrink(**keywords)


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


def _print_converted(model: AnyModel, output: str, format: Format, as_json: bool) -> None:
    from firth.models.lookup_tables import table_of

    facts: dict[str, Any] = {"output": output, "format": format}
    if isinstance(model, firth.TaskModel):
        about = model.info()
        size = f": {about['features']:,} features in {about['precision']}" if "features" in about else ""
        facts |= {name: about[name] for name in ("features", "precision") if name in about}
        print_saved(f"Saved {output}{size}, as {format}.", facts, as_json)
        return
    is_whole = format == "firth" or format in NETWORK_FORMATS
    written = model if is_whole else table_of(model)
    facts |= {"words": len(written.words), "dim": written.dim}
    print_saved(f"Saved {output}: {len(written.words):,} words of dim {written.dim}, as {format}.", facts, as_json)
