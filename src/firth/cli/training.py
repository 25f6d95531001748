"""`firth train METHOD`, a command for each method with the method's fields as its options, and `firth prepare`."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from cyclopts import App, Parameter

import firth
from firth.base.options import PHRASE_THRESHOLD, SEED, Documents, TokenizerName
from firth.cli.arguments import (
    FILE_OR_STANDARD_INPUT,
    Column,
    Device,
    Encoding,
    Json,
    Overwrite,
    Precision,
    Threads,
    words_in,
)
from firth.cli.output import after_saving, print_json, print_saved, print_table, print_text
from firth.cli.output_guard import guarded
from firth.cli.runs import CheckpointOptions, output_of_run
from firth.methods import METHODS
from firth.methods.base import Method

# These choose the words to learn, so they do not hold for --dev.
CHOOSING = ("min_count", "max_words", "phrases", "phrase_threshold", "phrase_rounds", "learns_words")

Sources = Annotated[
    list[str],
    FILE_OR_STANDARD_INPUT,
    Parameter(help="Files, folders, globs or a prepared corpus; - is standard input."),
]


@Parameter(name="*", group="Corpus")
@dataclass(frozen=True, kw_only=True)
class CorpusOptions:
    tokenizer: TokenizerName | None = None
    """words, the default, takes raw English or Chinese; whitespace takes prepared tokens or item ids as they are."""
    lowercase: Annotated[bool | None, Parameter(negative="--no-lowercase")] = None
    """By default on, except with the whitespace tokenizer."""
    dictionary: str | None = None
    """A file of terms to keep whole, one to a line."""
    encoding: Encoding = None
    column: Column = None
    documents: Documents = "blank-lines"
    """What ends a document."""
    min_count: int | None = None
    """Rarer words are left out. By default 5, or as in a prepared corpus."""
    max_words: int | None = None
    """Keep only so many of the most frequent words."""
    phrases: bool = False
    """Join words that mostly stand together, such as new_york."""
    phrase_threshold: float = PHRASE_THRESHOLD
    """The least NPMI of a phrase, up to 1. Higher gives fewer phrases."""
    phrase_rounds: int = 1
    """Each further round joins the phrases into longer ones."""


@dataclass(frozen=True, kw_only=True)
class NeuralOptions:
    dev: str | None = None
    """Text to validate on. By default a part of the corpus is held out."""
    minutes: float | None = None
    """A time budget, to which the schedule is fitted."""
    device: Device = None
    precision: Precision = None


def app() -> App:
    train = App(name="train", help="Train a model on your text.")
    for kind in METHODS.values():
        train.command(_command(kind), name=kind.name, help=kind.__doc__)
    return train


def prepare(
    corpus: Sources,
    /,
    *,
    output: Annotated[str, Parameter(name=["-o", "--output"])],
    reading: CorpusOptions = CorpusOptions(),
    text: Annotated[bool, Parameter(negative="--no-text")] = True,
    threads: Threads = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Tokenize text once, into a corpus that every method opens at once and that takes no memory.

    Args:
        output: The folder to save the corpus as.
        text: Keep the text as it was written too. Only GPT and BERT need it.
    """
    from firth.formats import store
    from firth.formats.stored import Kind

    started = time.perf_counter()
    with guarded(output, overwrite, store.folder_kind(Kind.CORPUS), inputs=[*corpus, reading.dictionary]):
        read = firth.Corpus.read(corpus, **vars(reading), threads=threads, progress=True)
        read.save(output, text=text, overwrite=overwrite)
    seconds = time.perf_counter() - started
    line = f"Saved {output}: {read.tokens:,} tokens and {len(read.words):,} words, in {seconds:.1f} s."
    print_saved(line, {"output": output, "seconds": round(seconds, 3), **read.info()}, json)


def _command(kind: type[Method]) -> Callable[..., None]:
    def train(
        corpus: Sources,
        /,
        *,
        output: Annotated[str, Parameter(name=["-o", "--output"], help="The folder to save the model as.")],
        method: Any = kind(),  # noqa: B008  # frozen
        reading: CorpusOptions = CorpusOptions(),
        neural: Any = NeuralOptions(),
        threads: Threads = None,
        seed: Annotated[int, Parameter(help="With one thread, the same seed gives the same vectors.")] = SEED,
        deterministic: Annotated[
            bool,
            Parameter(
                help="The same seed and threads give the same vectors. Each thread has its own copy of the weights.",
                show=kind.learns_in_steps() and "deterministic" in kind.options,
            ),
        ] = False,
        start: Annotated[
            str | None, Parameter(help="A model to go on from, left as it is.", show=kind.learns_in_steps())
        ] = None,
        freeze: Annotated[
            bool, Parameter(help="Train only words that the start lacks.", show="freeze" in kind.options)
        ] = False,
        freeze_words: Annotated[
            str | None,
            Parameter(help="A file of the start's words to keep fixed, one to a line.", show="freeze" in kind.options),
        ] = None,
        keeping: Any = CheckpointOptions(),
        overwrite: Overwrite = False,
        json: Json = False,
    ) -> None:
        from firth.data.corpus.corpus import read_files
        from firth.data.corpus.reading_options import ReadingOptions
        from firth.models.planning import plan_training
        from firth.runtime.run import Run

        started = time.perf_counter()
        inputs = [*corpus, start, neural.dev, freeze_words, reading.dictionary]
        with output_of_run(output, overwrite, keeping, inputs) as target:
            frozen = freeze or (False if freeze_words is None else words_in(freeze_words) or [])
            run = Run.checked(
                threads=threads,
                seed=seed,
                minutes=neural.minutes,
                device=neural.device,
                precision=neural.precision,
                deterministic=deterministic,
                checkpoints=target.checkpoints,
                progress=True,
            )
            plan = plan_training(method, run, start=start, freeze=frozen, dev=neural.dev)
            options = plan.reading_options(**vars(reading))
            splitting = {name: value for name, value in options.items() if name not in CHOOSING}
            dev = neural.dev and read_files(neural.dev, ReadingOptions(**splitting, min_count=1, learns_words=False))
            text = read_files(corpus, ReadingOptions(**options, threads=threads, progress=True))
            model = plan.train(text, dev)
            if not target.save(model):
                return
        seconds, facts = time.perf_counter() - started, model.info()
        record = facts["history"][-1]
        with after_saving():
            if json:
                print_json({"output": output, "seconds": round(seconds, 3), **facts})
            else:
                size = f"{facts['words']:,} words of dim {model.dim}"
                print_text(f"Saved {output}: {size}, from {text.tokens:,} tokens in {seconds:.1f} s.")
                _print_validation(record)
        if record.get("stopped") == "interrupted":
            raise KeyboardInterrupt

    train.__annotations__["method"] = Annotated[
        kind,
        Parameter(
            name="*", group="Method", negative_bool="no-", negative=None, negative_iterable=(), consume_multiple=True
        ),
    ]
    train.__annotations__["keeping"] = Annotated[
        CheckpointOptions, Parameter(name="*", group="Checkpoints", show=kind.learns_in_steps())
    ]
    train.__annotations__["neural"] = Annotated[NeuralOptions, Parameter(name="*", show="dev" in kind.options)]
    return train


def _print_validation(run: dict[str, Any]) -> None:
    if "held_out" in run:
        stages = {"before": run.get("held_out_before"), "held out": run["held_out"]}
        stages = {name: scores for name, scores in stages.items() if scores}
        rows = [[name, *(scores[name] for scores in stages.values())] for name in run["held_out"]]
        print_table(rows, header=["", *stages])
    elif run.get("dev_losses"):
        print_text(f"Perplexity on the validation text: {math.exp(min(run['dev_losses'])):,.1f}")
