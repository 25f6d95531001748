"""`firth.compare`: reads the benchmarks, measures each entrant in turn, and ranks them."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from firth import api
from firth.base.errors import FirthError, InvalidValueError, warn
from firth.base.files import PathLike
from firth.base.options import MAX_EXAMPLES, SEED, SPLIT, ComputePrecision, InputFormat, Layer, ProbeTask
from firth.base.terminal import shown
from firth.comparison.benchmarks import BenchmarkReader, benchmarks_in, for_language, is_named
from firth.comparison.costs import ModelCosts, timed_texts
from firth.comparison.entrants import DEFAULT_METHODS, SEARCH_METHODS, Entrant, entrants_of, first_encoder
from firth.comparison.journal import Journal, JournalEntry
from firth.comparison.measuring import ComparisonSettings, DeferredCorpus, Measurer
from firth.comparison.ranking import MeasuredRow, ranked_rows
from firth.comparison.results import Comparison
from firth.comparison.trials import Trial
from firth.data.beir import is_beir_folder
from firth.data.corpus.corpus import Corpus, as_corpus
from firth.methods.applicability import COMPARING, refuse_unused
from firth.runtime.progress import announce

SAMPLED_TOKENS = 40_000  # of a corpus
SAMPLED_WORDS = 5_000  # of a vocabulary


def compare(
    models: Any = (),
    *,
    corpus: api.Texts | DeferredCorpus | None = None,
    benchmark: Any = None,
    task: ProbeTask | None = None,
    encoding: str | None = None,
    input_format: InputFormat | None = None,
    column: str | None = None,
    second_column: str | None = None,
    label_column: str | None = None,
    label_names: Sequence[str] | PathLike | None = None,
    label_separator: str | None = None,
    multi_label: bool = False,
    max_examples: int = MAX_EXAMPLES,
    split: str = SPLIT,
    dim: int | None = None,
    layer: Layer | None = None,
    keep: PathLike | None = None,
    threads: int | None = None,
    seed: int = SEED,
    minutes: float | None = None,
    device: str | None = None,
    precision: ComputePrecision | None = None,
    progress: bool = False,
) -> Comparison:
    """Score methods and models on the same items. One that fails costs only its row.

    Args:
        models: Methods, their names, models, paths and ids; or a mapping from names to those. By default every
            static method but `contrastive`; on a BEIR folder alone, `contrastive`, `lsa` and `skipgram`.
        corpus: What the methods are trained on. Paths or texts are read with `Corpus`'s default options.
            By default the documents of a BEIR folder, if just one is among the benchmarks.
        benchmark: A name, a file, a BEIR folder, a list of those, a data frame or labelled records. By default the
            sets of the corpus's language.
        task: What your own files hold. By default that is found from their content.
        encoding: The encoding of your benchmark files, if they are not UTF-8.
        input_format: Their kind, such as `csv` or `conll`, if their names do not tell it.
        column: The column of a labelled file with the text, or the first of two.
        second_column: The column with the second text.
        label_column: The column with the label, the score or the tags.
        label_names: The names of labels or tags that are numbers from 0, or a file with one to a line.
        label_separator: What stands between several labels in a cell. By default it is found from the cells.
        multi_label: Your files hold texts that may have several labels.
        max_examples: The most examples to use from each labelled file. A larger one is sampled.
        split: The judgments of a BEIR folder, such as `dev` for `qrels/dev.tsv`.
        dim: The size of the vectors, for every method that does not name its own.
        layer: The layer of each contextual model: a number, a list of layers to average, or `mean`.
        keep: A folder for the trained models and the finished rows.
        threads: How many threads to use. By default, every core that firth may use.
        seed: The random seed for training, sampling and the bootstrap.
        minutes: The time budget of each neural method.
        device: Where networks are trained and loaded: `cpu`, `cuda` or `mps`.
        precision: Their arithmetic, as for `firth.load`.
        progress: Show progress on a terminal.

    Returns:
        A table with a row for each method or model, and for a search one for BM25 too.

    Raises:
        FirthError: If a benchmark cannot be read, a method has no corpus, or an option does not apply.
    """
    columns = {
        "column": column,
        "second_column": second_column,
        "label_column": label_column,
        "label_names": label_names,
        "label_separator": label_separator,
    }
    reader = BenchmarkReader.checked(
        task=task,
        multi_label=multi_label,
        columns=columns,
        encoding=encoding,
        input_format=input_format,
        max_examples=max_examples,
        split=split,
        seed=seed,
    )
    settings = ComparisonSettings(
        threads=threads, seed=seed, minutes=minutes, device=device, precision=precision, layer=layer
    )
    benchmarks = benchmarks_in(benchmark)
    folders = list(filter(is_beir_folder, benchmarks))
    trains_on_folder = corpus is None and len(folders) == 1
    usual = SEARCH_METHODS if trains_on_folder else DEFAULT_METHODS
    entrants = entrants_of(models, has_corpus=corpus is not None or trains_on_folder, dim=dim, usual=usual)
    if trains_on_folder and any(entrant.method for entrant in entrants):
        corpus = DeferredCorpus(lambda: reader.search(folders[0]).corpus(progress))

    of_entrants = {"dim": dim, "minutes": minutes, "device": device, "precision": precision, "layer": layer}
    taken = {name for entrant in entrants for name in entrant.options()}
    refuse_unused(of_entrants, taken, "what is compared here", COMPARING)
    if not folders:
        refuse_unused({"split": split}, (), "these benchmarks", COMPARING)
    if all(is_named(benchmark) or is_beir_folder(benchmark) for benchmark in benchmarks):
        of_own_files: dict[str, object] = {"task": task, "input_format": input_format, **columns}
        of_own_files |= {"multi_label": multi_label, "max_examples": max_examples}
        refuse_unused(of_own_files, (), "a BEIR folder" if folders else "named benchmarks", COMPARING)

    journal = Journal(keep)
    trials = reader.trials(benchmarks)
    text = _deferred(corpus, progress)
    words = _sample_of_corpus(text.corpus) if text else _sample_of_models(entrants, settings)
    if not trials:
        trials = reader.trials(for_language(words))
    measurer = Measurer(
        settings=settings, text=text, trials=trials, timed_texts=timed_texts(words), journal=journal, progress=progress
    )
    rows = _measure_all(entrants, measurer)
    if folders:
        rows.append(_row_of_bm25(trials))
    return Comparison(ranked_rows(rows, trials))


def _row_of_bm25(trials: list[Trial]) -> MeasuredRow:
    costs = ModelCosts(seconds=None, words_per_second=None, bytes=None, losses=[])
    results = {trial.key: trial.result_of_bm25() for trial in trials}
    return MeasuredRow("BM25", entry=JournalEntry(method="bm25", costs=costs, path=None, results=results))


def _deferred(corpus: api.Texts | DeferredCorpus | None, progress: bool) -> DeferredCorpus | None:
    if corpus is None or isinstance(corpus, DeferredCorpus):
        return corpus
    return DeferredCorpus(partial(as_corpus, corpus, progress))


def _sample_of_corpus(corpus: Corpus) -> list[str]:
    text = corpus.indexed
    step = len(text.ids) // SAMPLED_TOKENS + 1
    return [text.spellings[id] for id in text.ids[::step].tolist()]


def _sample_of_models(entrants: list[Entrant], settings: ComparisonSettings) -> list[str]:
    """Words of the first model that has a vocabulary."""
    for entrant in entrants:
        with suppress(FirthError):  # its row will say what is wrong
            encoder = first_encoder(settings.load(entrant))
            if encoder is not None and encoder.words:
                return encoder.words[:SAMPLED_WORDS]
    return ["word"]


def _measure_all(entrants: list[Entrant], measurer: Measurer) -> list[MeasuredRow]:
    rows = []
    for number, entrant in enumerate(entrants, start=1):
        if measurer.progress and sys.stderr.isatty():
            announce(f"[{number}/{len(entrants)}] {shown(entrant.name)}")
        rows.append(_measured_or_failed(entrant, measurer))
    failures = [f"{row.name}: {row.error}" for row in rows if row.entry is None]
    if len(failures) == len(rows):
        raise InvalidValueError("\n".join(["Nothing could be compared.", *failures]))
    for failure in failures:
        warn(failure)
    if not failures:
        measurer.journal.finish()
    return rows


def _measured_or_failed(entrant: Entrant, measurer: Measurer) -> MeasuredRow:
    try:
        return MeasuredRow(entrant.name, entry=measurer.measure(entrant))
    except FirthError as error:
        return MeasuredRow(entrant.name, error=str(error))
    except Exception as error:  # whatever it is, it costs only this row
        return MeasuredRow(entrant.name, error=f"{type(error).__name__}: {error}")
