"""`firth compare` and `distill`."""

import sys
import time
from contextlib import ExitStack, nullcontext
from typing import Annotated, Any

from cyclopts import Parameter

import firth
from firth.base.options import CONTEXTS, MAX_EXAMPLES, SEED, ProbeTask
from firth.cli.arguments import (
    FILE_OR_STANDARD_INPUT,
    Device,
    Json,
    Layer,
    Model,
    Overwrite,
    Precision,
    Threads,
    layer_named,
)
from firth.cli.output import after_saving, print_json, print_saved, print_text
from firth.cli.output_guard import guarded
from firth.cli.training import CorpusOptions


def compare(
    models: Annotated[list[str] | None, Parameter(name="METHOD_OR_MODEL")] = None,
    /,
    *,
    corpus: Annotated[list[str] | None, FILE_OR_STANDARD_INPUT] = None,
    benchmark: list[str] | None = None,
    output: Annotated[list[str] | None, Parameter(name=["-o", "--output"])] = None,
    task: ProbeTask | None = None,
    text_column: str | None = None,
    second_column: str | None = None,
    label_column: str | None = None,
    max_examples: int = MAX_EXAMPLES,
    dim: int | None = None,
    layer: Layer = None,
    keep: str | None = None,
    reading: CorpusOptions = CorpusOptions(),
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
        models: Methods, such as glove or skipgram:dim=300,window=10, and models. By default every static method.
        corpus: A file, folder or glob to train the methods on. May be repeated.
        benchmark: A name as for eval, or your own labelled file. May be repeated. By default by the language.
        output: A report to write: .html, .csv or .json. May be repeated.
        task: What your files hold. By default that is found from their content.
        text_column: The column of your labelled file with the text. Without a corpus, --column names it too.
        second_column: That with the second text.
        label_column: That with the label, the score or the tags.
        max_examples: Of each labelled file. A larger one is sampled.
        dim: For every method that does not name its own.
        keep: A folder for the trained models and the finished rows.
        seed: Of training, sampling and the bootstrap.
        minutes: The time budget of each neural method.
    """
    from firth.base.files import as_path
    from firth.comparison import entrants, results, running
    from firth.data.labelled.columns import Columns

    inputs = [*(models or ()), *(corpus or ()), *(benchmark or ()), reading.dictionary]
    reports = list(dict.fromkeys(map(as_path, output or ())))
    with ExitStack() as guards:
        for path in reports:
            results.report_suffix(path)
            guards.enter_context(guarded(path, overwrite, inputs=inputs))
        column = text_column or (None if corpus else reading.column)
        asked = Columns.asked_for(column=column, second_column=second_column, label_column=label_column)
        reader = running.benchmark_reader(task, asked, reading.encoding, max_examples, seed)
        settings = running.Settings(threads, seed, minutes, device, precision, layer_named(layer))
        listed = entrants.entrants_of(models or (), bool(corpus), dim)
        read = (lambda: firth.Corpus.read(corpus, **vars(reading), progress=True)) if corpus else None
        comparison = running.Contest(read, settings, keep, progress=True).run(listed, benchmark, reader)
        try:
            for path in reports:
                comparison.save(path, overwrite=overwrite)
        finally:  # the table is not lost with a report, nor a report with the table
            with after_saving() if reports and not sys.exception() else nullcontext():
                print_json(comparison.records()) if json else print_text(repr(comparison))


def distill(
    model: Model,
    corpus: Annotated[list[str], FILE_OR_STANDARD_INPUT],
    /,
    *,
    output: Annotated[str, Parameter(name=["-o", "--output"])],
    layer: Layer = None,
    dim: int | None = None,
    contexts: int = CONTEXTS,
    minutes: float | None = None,
    reading: CorpusOptions = CorpusOptions(),
    seed: int = SEED,
    device: Device = None,
    precision: Precision = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Turn a contextual model into static vectors for the words of your text. They need no PyTorch.

    Args:
        corpus: Files, folders or globs; - is standard input.
        output: The folder to save the vectors as.
        dim: By default the model's own, up to 256.
        contexts: Each word is averaged over so many at least, if the corpus has them.
        minutes: Stop reading contexts after this time.
        seed: Of the choice of contexts.
    """
    from firth.data.corpus.corpus import read_files
    from firth.data.corpus.reading_options import ReadingOptions
    from firth.formats import store
    from firth.models.loading import load_encoder
    from firth.runtime.run import Run
    from firth.static.distillation import Distillation

    started = time.perf_counter()
    with guarded(output, overwrite, store.folder_kind(), inputs=[model, *corpus, reading.dictionary]):
        run = Run.checked(seed=seed, minutes=minutes, device=device, precision=precision, progress=True)
        source = load_encoder(model, *run.hardware)
        plan = Distillation.planned(source, run, layer=layer_named(layer), dim=dim, contexts=contexts)
        options: dict[str, Any] = plan.reading_options(**vars(reading))
        vectors = plan.distill(read_files(corpus, ReadingOptions(**options, progress=True)))
        vectors.save(output, overwrite=overwrite)
    seconds = time.perf_counter() - started
    line = f"Saved {output}: {len(vectors):,} words of dim {vectors.dim}, in {seconds:.1f} s."
    print_saved(line, {"output": output, "seconds": round(seconds, 3), **vectors.info()}, json)
