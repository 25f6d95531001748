"""`firth compare`."""

from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import firth
from firth.base.errors import option
from firth.base.options import MAX_EXAMPLES, SEED, SPLIT, InputFormat, ProbeTask
from firth.cli.arguments import (
    FILE_OR_STANDARD_INPUT,
    OUTPUT_NAMES,
    Device,
    Json,
    Layer,
    Overwrite,
    Precision,
    Threads,
    layer_named,
)
from firth.cli.corpus_options import USUAL_READING, CorpusOptions
from firth.cli.output import after_saving, print_json, print_text
from firth.cli.output_guard import guarded
from firth.methods.applicability import COMPARING, refuse_unused

if TYPE_CHECKING:
    from firth.comparison.measuring import DeferredCorpus


def compare(
    models: Annotated[list[str] | None, Parameter(name="METHOD_OR_MODEL")] = None,
    /,
    *,
    corpus: Annotated[list[str] | None, FILE_OR_STANDARD_INPUT] = None,
    benchmark: list[str] | None = None,
    output: Annotated[list[str] | None, Parameter(name=OUTPUT_NAMES)] = None,
    task: ProbeTask | None = None,
    benchmark_format: InputFormat | None = None,
    text_column: str | None = None,
    second_column: str | None = None,
    label_column: str | None = None,
    label_names: Annotated[list[str] | None, Parameter(consume_multiple=True, negative_iterable=())] = None,
    label_separator: str | None = None,
    multi_label: bool = False,
    max_examples: int = MAX_EXAMPLES,
    split: str = SPLIT,
    dim: int | None = None,
    layer: Layer = None,
    keep: str | None = None,
    reading: CorpusOptions = USUAL_READING,
    threads: Threads = None,
    seed: int = SEED,
    minutes: float | None = None,
    device: Device = None,
    precision: Precision = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Score methods and models on the same items. A run that was stopped goes on when you repeat the command.

    Args:
        models: Methods, such as glove or skipgram:dim=300,window=10, and models. By default seven static methods.
        corpus: A file, folder or glob to train the methods on. May be repeated. By default a BEIR folder's documents.
        benchmark: A name as for eval, a labelled file or a BEIR folder. May be repeated. By default by the language.
        output: A report to write: .html, .csv or .json. May be repeated.
        task: What your files hold. By default that is found from their content.
        benchmark_format: The kind of your files. Without a corpus, --input-format names it too.
        text_column: The column of your labelled file with the text. Without a corpus, --column names it too.
        second_column: The column with the second text.
        label_column: The column with the label, the score or the tags.
        label_names: The names of labels or tags that are numbers from 0, or a file with one to a line.
        label_separator: What stands between several labels in a cell. By default it is found from the cells.
        multi_label: Your files hold texts that may have several labels.
        max_examples: The most examples to use from each labelled file. A larger one is sampled.
        split: The judgments in a BEIR folder's qrels, such as dev.
        dim: The size of the vectors, for every method that does not name its own.
        keep: A folder for the trained models and the finished rows.
        seed: The random seed for training, sampling and the bootstrap.
        minutes: The time budget of each neural method.
    """
    from firth.base.files import as_path
    from firth.comparison.results import report_suffix

    inputs = [*(models or ()), *(corpus or ()), *(benchmark or ()), *(label_names or ()), *reading.files]
    reports = list(dict.fromkeys(map(as_path, output or ())))
    if not corpus:
        _refuse_corpus_options(reading)
        text_column = text_column or reading.column
        benchmark_format = benchmark_format or reading.input_format
    with ExitStack() as guards:
        for path in reports:
            report_suffix(path)
            guards.enter_context(guarded(path, overwrite, inputs=inputs))
        comparison = firth.compare(
            models or (),
            corpus=_deferred_corpus(corpus, reading) if corpus else None,
            benchmark=benchmark,
            task=task,
            encoding=reading.encoding,
            input_format=benchmark_format,
            column=text_column,
            second_column=second_column,
            label_column=label_column,
            label_names=label_names,
            label_separator=label_separator,
            multi_label=multi_label,
            max_examples=max_examples,
            split=split,
            dim=dim,
            layer=layer_named(layer),
            keep=keep,
            threads=threads,
            seed=seed,
            minutes=minutes,
            device=device,
            precision=precision,
            progress=True,
        )
        _save_and_print(comparison, reports, overwrite, json)


def _refuse_corpus_options(reading: CorpusOptions) -> None:
    """The encoding, the column and the format serve the benchmarks too."""
    shared = ("encoding", "column", "input_format")
    options = {name: value for name, value in vars(reading).items() if name not in shared}
    refuse_unused(options, (), f"a comparison without a {option('corpus')}", COMPARING)


def _deferred_corpus(sources: list[str], reading: CorpusOptions) -> "DeferredCorpus":
    from firth.comparison.measuring import DeferredCorpus

    return DeferredCorpus(lambda: firth.Corpus.read(sources, **vars(reading), progress=True))


def _save_and_print(comparison: "firth.Comparison", reports: list[Path], overwrite: bool, as_json: bool) -> None:
    """The table is not lost with a report, nor a report with the table."""
    is_saved = False
    try:
        for path in reports:
            comparison.save(path, overwrite=overwrite)
        is_saved = bool(reports)
    finally:
        with after_saving() if is_saved else nullcontext():
            if as_json:
                print_json(comparison.records())
            else:
                print_text(repr(comparison))
