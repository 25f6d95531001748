"""`firth info`, `eval`, `convert` and `index`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import firth
from firth.base.errors import InvalidValueError, option
from firth.base.options import RECALL, RESTRICT, AnalogyRule, Format, TokenizerName
from firth.base.options import Precision as StoredPrecision
from firth.cli.arguments import (
    FILE_OR_STANDARD_INPUT,
    Encoding,
    Json,
    Layer,
    Loading,
    Model,
    Overwrite,
    TaskColumns,
    layer_named,
    words_in,
)
from firth.cli.output import print_json, print_saved, print_scores, print_table
from firth.cli.output_guard import guarded


def info(model: Model, /, *, encoding: Encoding = None, json: Json = False) -> None:
    """Show a model's size, settings and training history; or what a prepared corpus or a checkpoint holds."""
    from firth.base.files import as_path
    from firth.formats import store
    from firth.formats.stored import Kind

    if (kind := store.settings_of(as_path(model)).get("kind")) == Kind.CHECKPOINT:
        saved = store.load(as_path(model)).settings
        facts = {"kind": kind, "done": saved["done"], "run": {k: v for k, v in saved["facts"].items() if v}}
    elif kind == Kind.CORPUS:
        facts = {"kind": kind, **firth.Corpus.read(model).info()}
    else:
        facts = firth.load(model, encoding=encoding).info()
    if json:
        return print_json(facts)
    runs = {f"run {number}": run for number, run in enumerate(facts.pop("history", ()), start=1)}
    if "task" in facts:  # each run's main scores are listed already
        facts |= {f"encoder {number}": part for number, part in enumerate(facts.pop("encoders"), start=1)}
        runs = {name: {key: run[key] for key in run if key != "dev"} for name, run in runs.items()}
    elif "method" in facts:
        facts["method"] = facts["method"] or "imported"
    return print_table((name, _described(value)) for name, value in (facts | runs).items() if value)


def eval(
    model: Model,
    benchmarks: Annotated[list[str], FILE_OR_STANDARD_INPUT],
    /,
    *,
    restrict: int = RESTRICT,
    rule: AnalogyRule = "3cosadd",
    subwords: Annotated[bool, Parameter(negative="--no-subwords")] = True,
    layer: Layer = None,
    encoding: Encoding = None,
    columns: TaskColumns = TaskColumns(),
    loading: Loading = Loading(),
    json: Json = False,
) -> None:
    """Score a model on word similarity, analogies or words in context; or a task model on labelled files.

    Args:
        benchmarks: Your own files, or google, ws353, simlex, men, rare-words, wic; in Chinese ws240, ws297, cwe,
            ca8-morphological, ca8-semantic.
        restrict: Use only so many of the most frequent words.
        rule: How analogies are answered.
        subwords: Score the similarity of unseen words too, where a model can spell them out.
    """
    loaded, scores = firth.load(model, **vars(loading)), []
    for benchmark in benchmarks:
        main = firth.evaluate(
            loaded,
            benchmark,
            restrict=restrict,
            rule=rule,
            subwords=subwords,
            layer=layer_named(layer),
            encoding=encoding,
            progress=True,
            **vars(columns),
        )
        scores.append(asdict(main))
    print_scores(scores, json)


def convert(
    model: Model,
    output: str,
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
        output: Compressed if it ends in .gz, .bz2 or .xz.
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
    quantizes = (chosen, precision) == ("onnx", "int8")
    if precision not in (None, "float32") and chosen != "firth" and not quantizes:
        cure = f"Leave out {option('precision')}, or set {option('format')} to firth."
        raise InvalidValueError(f"Only the firth format stores {precision}. {cure}")
    is_network = chosen in ("huggingface", "onnx")
    shrinks = any(limit is not None for limit in (max_words, words, dim, None if is_network else precision))
    with _guarded_export(target, chosen, overwrite, inputs=[model, words]):
        loaded = firth.load(
            model, encoding=encoding, tokenizer=tokenizer, lowercase=lowercase, precision="int8" if quantizes else None
        )
        if shrinks:
            if isinstance(loaded, firth.TaskModel):
                raise InvalidValueError("A task model cannot be shrunk. Shrink its vectors before you train it.")
            loaded = table_of(loaded).shrink(max_words=max_words, words=words_in(words), dim=dim, precision=precision)
        if isinstance(loaded, firth.Vectors):
            chosen = format_for(target, format, usual=chosen, has_ngrams=bool(loaded.info()["ngrams"]))
        loaded.export(output, chosen, overwrite=overwrite)
    facts = {"output": output, "format": chosen}
    if isinstance(loaded, firth.TaskModel):
        return print_saved(f"Saved {output}, as {chosen}.", facts, json)
    written = loaded if chosen == "firth" or is_network else table_of(loaded)
    line = f"Saved {output}: {len(written.words):,} words of dim {written.dim}, as {chosen}."
    return print_saved(line, facts | {"words": len(written.words), "dim": written.dim}, json)


@contextmanager
def _guarded_export(target: Path, format: Format, overwrite: bool, inputs: list[str | None]) -> Iterator[None]:
    from firth.formats import store
    from firth.formats.huggingface import export_folder

    kind = {"firth": store.folder_kind(), "huggingface": export_folder.FOLDER_KIND}.get(format)
    with ExitStack() as guards:
        guards.enter_context(guarded(target, overwrite, kind, inputs=inputs))
        if format == "projector":
            from firth.formats.projector import metadata_path  # loads Numba

            guards.enter_context(guarded(metadata_path(target), overwrite, inputs=inputs))
        yield


def index(
    model: str,
    /,
    *,
    output: Annotated[str | None, Parameter(name=["-o", "--output"])] = None,
    recall: float = RECALL,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Add an approximate index to static vectors, so that neighbours among millions of words come quickly.

    Args:
        model: Static vectors, in any format.
        output: The folder to save them as. By default a firth model gets the index in its own folder.
        recall: The share of the 10 true neighbours that a query should find.
    """
    from firth.base.files import as_path
    from firth.formats import store
    from firth.formats.saving.drafts import sole_writer
    from firth.formats.stored import Kind
    from firth.models.lookup_tables import table_of

    target = model if output is None else output
    is_in_place = as_path(target).resolve() == as_path(model).resolve()
    if is_in_place and store.settings_of(as_path(model)).get("kind") != Kind.VECTORS:
        cure = f"Set {option('output')} to another name."
        raise InvalidValueError(f"Only static vectors in the firth format are indexed in place. {cure}")
    overwrite = overwrite or output is None
    with ExitStack() as guards:
        guards.enter_context(guarded(target, overwrite, store.folder_kind(), inputs=[] if is_in_place else [model]))
        if is_in_place:  # or a model that another run saved meanwhile would give way to the one that was read
            guards.enter_context(sole_writer(as_path(target).resolve(), waits=True))
        vectors = table_of(Loading().load(model)).indexed(recall=recall, progress=True)
        vectors.save(target, overwrite=overwrite)
    facts = vectors.info()["index"]
    line = f"Saved {target}: {len(vectors):,} words, with an index that finds {facts['recall']:.1%} of neighbours."
    print_saved(line, {"output": target, "words": len(vectors), **facts}, json)


def _described(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {_described(part)}" for name, part in value.items())
    if isinstance(value, list):
        parts = [_described(part) for part in value]
        return " ".join(parts if len(parts) <= 13 else [*parts[:5], "...", *parts[-4:]])
    return f"{value:.4g}" if isinstance(value, float) else f"{value:,}" if type(value) is int else str(value)
