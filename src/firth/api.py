"""train, finetune, distill and evaluate: each finds the implementation and imports it only then."""

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, get_args, overload

from firth.base.errors import InvalidValueError, brief, check_choice, check_integer
from firth.base.files import PathLike
from firth.base.options import (
    CONTEXTS,
    RESTRICT,
    SEED,
    SPLIT,
    AnalogyRule,
    ComputePrecision,
    InputFormat,
    Layer,
    SearchMode,
)
from firth.data.corpus.corpus import Corpus
from firth.data.sources import Sources
from firth.data.text.vocabulary import Text, Word
from firth.formats.checkpoint_folder import open_checkpoints
from firth.methods.applicability import COMPARING, LOADING, refuse_unused
from firth.methods.base import Method
from firth.methods.neural import NeuralMethod
from firth.methods.static import StaticMethod
from firth.methods.tasks import Head, Task
from firth.models.encoder import Encoder
from firth.models.language_model import LanguageModel
from firth.models.loading import is_loaded, load_encoder
from firth.models.planning import plan_training
from firth.models.searchable import Searchable
from firth.models.task_model import Examples, TaskModel
from firth.models.vectors.vectors import Vectors
from firth.runtime.run import Run
from firth.runtime.threads import limited_threads
from firth.static.counts.cooccurrence import Cooccurrence

if TYPE_CHECKING:
    from firth.data.scores import Score

Texts = Corpus | Sources | Iterable[Text]


@overload
def train(
    corpus: Texts | Cooccurrence,
    method: StaticMethod,
    *,
    threads: int | None = None,
    seed: int = SEED,
    start: Encoder | PathLike | None = None,
    freeze: bool | Iterable[Word] = False,
    deterministic: bool = False,
    checkpoint: PathLike | None = None,
    checkpoint_minutes: float | None = None,
    resume: bool = False,
    progress: bool = False,
) -> Vectors: ...


@overload
def train(
    corpus: Texts,
    method: NeuralMethod,
    *,
    threads: int | None = None,
    seed: int = SEED,
    start: Encoder | PathLike | None = None,
    freeze: bool | Iterable[Word] = False,
    dev: Texts | None = None,
    minutes: float | None = None,
    device: str | None = None,
    precision: ComputePrecision | None = None,
    checkpoint: PathLike | None = None,
    checkpoint_minutes: float | None = None,
    resume: bool = False,
    progress: bool = False,
) -> LanguageModel: ...


def train(
    corpus: Texts | Cooccurrence,
    method: Method,
    *,
    threads: int | None = None,
    seed: int = SEED,
    start: Encoder | PathLike | None = None,
    freeze: bool | Iterable[Word] = False,
    dev: Texts | None = None,
    minutes: float | None = None,
    device: str | None = None,
    precision: ComputePrecision | None = None,
    deterministic: bool = False,
    checkpoint: PathLike | None = None,
    checkpoint_minutes: float | None = None,
    resume: bool = False,
    progress: bool = False,
) -> Encoder:
    """Train a model. A static method gives `Vectors`, and a neural one a `LanguageModel`.

    Args:
        corpus: A `Corpus`; or paths or texts, which are read with its default options. GloVe and PPMI take a
            `Cooccurrence` too.
        method: Such as `firth.SkipGram(dim=300)`.
        threads: How many threads to use. By default, every core that firth may use.
        seed: With one thread, the same seed gives the same model.
        start: A model or its path. Training goes on from a copy of it, and reads text as it does.
        freeze: Keep all of the start's words as they are, or the given ones.
        dev: The text that a neural method validates on. By default a part of the corpus is held out.
        minutes: The time budget of a neural method or `Contrastive`. A network's schedule is fitted to it.
        device: Where a network runs: `cpu`, `cuda` or `mps`. By default a GPU, if there is one.
        precision: A network's arithmetic: `float32`, `bfloat16` or `int16`. `float32` is exact.
        deterministic: The same seed and threads give the same static vectors.
        checkpoint: A folder that holds the run's state until the run ends.
        checkpoint_minutes: The time between checkpoints, by default 10. Ctrl-C and SIGTERM make one too.
        resume: Go on from the checkpoint, if there is one.
        progress: Show progress on a terminal.

    Returns:
        The trained model. Nothing is saved until you call its `save`.

    Raises:
        FirthError: If the corpus cannot be read or has too little text, an option does not apply to the method, the
            checkpoint is of another run, or training diverges.
    """
    run = Run.checked(
        threads=threads,
        seed=seed,
        minutes=minutes,
        device=device,
        precision=precision,
        deterministic=deterministic,
        checkpoints=open_checkpoints(checkpoint, minutes=checkpoint_minutes, resume=resume, verbose=progress),
        progress=progress,
    )
    training = plan_training(method, run, start=start, freeze=freeze, dev=dev)
    model = training.train(corpus, dev)
    run.checkpoints.finish()
    return model


def finetune(
    model: Encoder | TaskModel | PathLike | Sequence[Encoder | TaskModel | PathLike] | None,
    task: Task,
    *,
    train: Examples,
    dev: Examples | None = None,
    head: Head | None = None,
    frozen: bool | None = None,
    encoding: str | None = None,
    input_format: InputFormat | None = None,
    column: str | None = None,
    second_column: str | None = None,
    label_column: str | Sequence[str] | None = None,
    option_columns: Sequence[str] | None = None,
    label_names: Sequence[str] | PathLike | None = None,
    label_separator: str | None = None,
    threads: int | None = None,
    seed: int = SEED,
    minutes: float | None = None,
    device: str | None = None,
    precision: ComputePrecision | None = None,
    checkpoint: PathLike | None = None,
    checkpoint_minutes: float | None = None,
    resume: bool = False,
    progress: bool = False,
) -> TaskModel:
    """Train a classifier, or a model for another task, on labelled examples. The given model stays as it is.

    A single BERT or GPT is fine-tuned, and other models are frozen under a BiLSTM. But `Classify` takes the linear
    head for no model, for static vectors, and for a transformer with too few examples, unless a setting of a network
    is given, such as `epochs`, `minutes` or `checkpoint`. `Match`, and `Similarity` on a sentence encoder, have no
    head: they train the vectors that `embed` gives.

    Args:
        model: A model or its path, or a list of several. `Classify` takes None, and then learns from n-grams alone.
        task: Such as `firth.Classify()`.
        train: A file of labelled examples, a data frame, a data set or records. Columns are found by their names.
        dev: The examples that choose the best epoch, or the linear head's settings. By default some are held out.
        head: What is trained on the frozen model: `linear`, for `Classify`, or `bilstm`.
        frozen: True trains a BiLSTM on the model's vectors. False fine-tunes a BERT or GPT, even on few examples.
        encoding: The encoding of files that are not UTF-8.
        input_format: The files' kind, such as `csv` or `conll`, if their names do not tell it.
        column: The name or number of the column with the text, the first of two, the context, or the question.
        second_column: The column with the second text, or the passage.
        label_column: The column with the label, the score, the tags or the answer. With `multi_label`, it may be
            several columns.
        option_columns: The columns with the options of a choice, or with the wrong answers of a match.
        label_names: The names of labels or tags that are numbers from 0, or a file with one to a line.
        label_separator: What stands between several labels in a cell. By default it is found from the cells.
        threads: How many threads to use. By default, every core that firth may use.
        seed: The random seed for the split, the batches and the new weights.
        minutes: A time budget, to which the schedule is fitted.
        device: Where a network runs: `cpu`, `cuda` or `mps`. By default a GPU, if there is one.
        precision: A network's arithmetic: `float32`, `bfloat16` or `int16`. `float32` is exact.
        checkpoint: A folder that holds the run's state until the run ends.
        checkpoint_minutes: The time between checkpoints, by default 10. Ctrl-C and SIGTERM make one too.
        resume: Go on from the checkpoint, if there is one.
        progress: Show progress on a terminal.

    Returns:
        The trained model, whose `predict` applies it. Nothing is saved until you call its `save`.

    Raises:
        FirthError: If the examples cannot be read or do not suit the task, the model cannot be loaded, or an option
            does not apply.
    """
    from firth.models.tasks.task_planning import plan_task

    run = Run.checked(
        threads=threads,
        seed=seed,
        minutes=minutes,
        device=device,
        precision=precision,
        checkpoints=open_checkpoints(checkpoint, minutes=checkpoint_minutes, resume=resume, verbose=progress),
        progress=progress,
    )
    checkpointing = {"checkpoint": checkpoint, "checkpoint_minutes": checkpoint_minutes}
    training = plan_task(task, run, model=model, frozen=frozen, head=head, checkpointing=checkpointing)
    trained = training.train(
        train,
        dev,
        encoding,
        input_format,
        column=column,
        second_column=second_column,
        label_column=label_column,
        option_columns=option_columns,
        label_names=label_names,
        label_separator=label_separator,
    )
    run.checkpoints.finish()
    return trained


def distill(
    model: LanguageModel | TaskModel | PathLike,
    corpus: Texts,
    *,
    layer: Layer | None = None,
    dim: int | None = None,
    contexts: int = CONTEXTS,
    minutes: float | None = None,
    threads: int | None = None,
    seed: int = SEED,
    device: str | None = None,
    precision: ComputePrecision | None = None,
    progress: bool = False,
) -> Vectors:
    """Static vectors for the corpus's words, each the mean of its vectors in context.

    From a BERT or a GPT, any other word gets the mean of its pieces.

    Args:
        model: A contextual model, or its path or id.
        corpus: A `Corpus`, paths or texts.
        layer: A number, a list of layers to average, or `mean`. By default an early layer.
        dim: The principal components to keep. By default all, up to 256.
        contexts: Each word is averaged over so many at least, if the corpus has them.
        minutes: Stop reading contexts after this time.
        threads: How many threads to use. By default, every core that firth may use.
        seed: The random seed for the choice of contexts.
        device: Where a model that is not loaded yet runs: `cpu`, `cuda` or `mps`.
        precision: That model's arithmetic, as for `firth.load`.
        progress: Show progress on a terminal.

    Returns:
        Vectors that need neither the model nor PyTorch.

    Raises:
        FirthError: If the model cannot be loaded or is static already, the corpus cannot be read, or an option is out
            of range.
    """
    from firth.static.distillation import Distillation

    if is_loaded(model):
        refuse_unused({"device": device, "precision": precision}, (), "a model that is loaded already", LOADING)
    run = Run.checked(
        threads=threads, seed=seed, minutes=minutes, device=device, precision=precision, progress=progress
    )
    source = load_encoder(model, *run.hardware)
    with limited_threads(threads):
        return Distillation.planned(source, run, layer=layer, dim=dim, contexts=contexts).distill(corpus)


def evaluate(
    model: Encoder | TaskModel | Searchable,
    benchmark: Examples,
    *,
    restrict: int = RESTRICT,
    rule: AnalogyRule = "3cosadd",
    subwords: bool = True,
    layer: Layer | None = None,
    mode: SearchMode | None = None,
    split: str = SPLIT,
    encoding: str | None = None,
    input_format: InputFormat | None = None,
    column: str | None = None,
    second_column: str | None = None,
    label_column: str | Sequence[str] | None = None,
    option_columns: Sequence[str] | None = None,
    label_names: Sequence[str] | PathLike | None = None,
    label_separator: str | None = None,
    abstain: bool | None = None,
    progress: bool = False,
) -> "Score":
    """Score a model on words, or a task model on labelled examples; or either, or a collection, on retrieval.

    Args:
        model: A model or a collection, as `firth.load` gives one.
        benchmark: A name such as `simlex`, a file, a folder of words in context, or a BEIR folder. For a task model,
            a file or records. A collection searches its own documents, and a model those of the folder.
        restrict: Use only so many of the most frequent words.
        rule: How analogies are answered: `3cosadd` or `3cosmul`.
        subwords: Score the similarity of unseen words too, where a model can spell them out.
        layer: The layer of a language model. By default 0 for single words, and for words in context the one that does
            best on the training split.
        mode: The way of searching that gives the main score: `hybrid`, `vectors` or `words`. By default it is hybrid
            for a collection, and vectors for a model. The others are among the details.
        split: The judgments of a BEIR folder, such as `dev` for `qrels/dev.tsv`.
        encoding: The encoding of a file that is not UTF-8.
        input_format: The file's kind, such as `csv` or `conll`, if its name does not tell it.
        column: For a task model, the column with the text, the first of two, the context, or the question.
        second_column: The column with the second text, or the passage.
        label_column: The column with the label, the score, the tags or the answer. With `multi_label`, it may be
            several columns.
        option_columns: The columns with the options of a choice.
        label_names: The names of labels or tags that are numbers from 0, or a file with one to a line.
        label_separator: What stands between several labels in a cell. By default it is found from the cells.
        abstain: Whether a question may get no answer. By default it may if the model has learnt that.
        progress: Show the progress of a task model or a search on a terminal.

    Returns:
        The main score, with the others in its `details`.

    Raises:
        FirthError: If the benchmark cannot be found or read, does not suit the model, or an option does not apply to
            it.
    """
    from firth.data.beir import is_beir_folder
    from firth.data.records import is_frame, open_input
    from firth.evaluation.in_context import score_in_context
    from firth.evaluation.in_context_files import read_splits
    from firth.evaluation.named import find_benchmark
    from firth.evaluation.word_files import read_benchmark
    from firth.evaluation.words import WordScoring, require_one_layer, score_words

    columns = {
        "column": column,
        "second_column": second_column,
        "label_column": label_column,
        "option_columns": option_columns,
        "label_names": label_names,
        "label_separator": label_separator,
    }
    word_options = {"restrict": restrict, "rule": rule, "subwords": subwords, "layer": layer}
    if not is_loaded(model):
        raise InvalidValueError(f"evaluate takes a model, as firth.load gives one, not {brief(model)}.")
    if isinstance(benchmark, str | os.PathLike) and is_beir_folder(benchmark):
        from firth.evaluation.retrieval import score_retrieval

        refuse_unused(word_options | columns | {"abstain": abstain}, taken={"layer"}, subject="a BEIR folder")
        refuse_unused({"input_format": input_format}, (), "a BEIR folder", COMPARING)
        return score_retrieval(
            os.fspath(benchmark), model, mode=mode, split=split, layer=layer, encoding=encoding, progress=progress
        )
    if isinstance(model, Searchable):
        layout = "corpus.jsonl, queries.jsonl and qrels/test.tsv"
        raise InvalidValueError(f"A collection is scored on a BEIR folder, with {layout}; not on {brief(benchmark)}.")
    refuse_unused({"mode": mode, "split": split}, taken=(), subject="this benchmark")
    if isinstance(model, TaskModel):
        refuse_unused(word_options, taken=(), subject="a task model")
        return model.abstaining(abstain).score(
            benchmark, progress, encoding=encoding, input_format=input_format, **columns
        )
    refuse_unused(columns | {"abstain": abstain}, taken=(), subject="a benchmark of words")
    if not isinstance(benchmark, str | os.PathLike) and not is_frame(benchmark):
        raise InvalidValueError(f"A benchmark is a name, a path or a data frame, not {brief(benchmark)}.")
    check_choice("rule", rule, get_args(AnalogyRule))
    require_one_layer(layer)
    scoring = WordScoring(restrict=check_integer("restrict", restrict), rule=rule, subwords=subwords, layer=layer)
    if not isinstance(benchmark, str | os.PathLike):
        return score_words("your words", read_benchmark(benchmark), model, scoring)
    name = os.fspath(benchmark)
    path = find_benchmark(benchmark)
    if path.is_dir():
        return score_in_context(name, read_splits(path, encoding), model, layer)
    return score_words(name, read_benchmark(open_input(path, input_format, encoding)), model, scoring)
