"""`firth train METHOD`, a command for each method with the method's fields as its options, and `firth prepare`."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from cyclopts import App, Parameter

import firth
from firth.cli.options import (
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
from firth.cli.output import print_json, print_table
from firth.cli.runs import CheckpointOptions, Output
from firth.methods import METHODS
from firth.methods.base import Method
from firth.methods.neural import NeuralMethod
from firth.options import PHRASE_THRESHOLD, SEED, Documents, TokenizerName

SPLITTING = ("tokenizer", "lowercase", "dictionary", "encoding", "column", "documents")  # these hold for --dev too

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
    from firth import store
    from firth.files import as_path

    started = time.perf_counter()
    store.check_output(as_path(output), overwrite, store.CORPUS)
    read = firth.Corpus.read(corpus, **vars(reading), threads=threads, progress=True)
    read.save(output, text=text, overwrite=overwrite)
    seconds = time.perf_counter() - started
    if json:
        print_json({"output": output, "seconds": round(seconds, 3), **read.info()})
    else:
        print(f"Saved {output}: {read.tokens:,} tokens and {len(read.words):,} words, in {seconds:.1f} s.")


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
                show=kind.continues and not issubclass(kind, NeuralMethod),
            ),
        ] = False,
        start: Annotated[
            str | None, Parameter(help="A model to go on from, left as it is.", show=kind.continues)
        ] = None,
        freeze: Annotated[bool, Parameter(help="Train only words that the start lacks.", show=kind.continues)] = False,
        freeze_words: Annotated[
            str | None, Parameter(help="A file of the start's words to keep fixed, one to a line.", show=kind.continues)
        ] = None,
        keeping: Any = CheckpointOptions(),
        overwrite: Overwrite = False,
        json: Json = False,
    ) -> None:
        from firth.planning import plan_run

        started, target = time.perf_counter(), Output(output, overwrite, keeping)
        frozen = freeze or (False if freeze_words is None else words_in(freeze_words) or [])
        plan = plan_run(method, threads, seed, start, frozen, deterministic, target.checkpoints, True, **vars(neural))
        options = plan.reading_options(**vars(reading))
        dev = neural.dev and firth.Corpus.read(neural.dev, **{name: options[name] for name in SPLITTING}, min_count=1)
        text = firth.Corpus.read(corpus, **options, threads=threads, progress=True)
        if not target.save(model := plan.train(text, dev)):
            return
        seconds, facts = time.perf_counter() - started, model.info()
        run = facts["history"][-1]
        if json:
            print_json({"output": output, "seconds": round(seconds, 3), **facts})
        else:
            size = f"{facts['words']:,} words of dim {model.dim}"
            print(f"Saved {output}: {size}, from {text.tokens:,} tokens in {seconds:.1f} s.")
            if "held_out" in run:
                stages = {"before": run.get("held_out_before"), "held out": run["held_out"]}
                stages = {name: scores for name, scores in stages.items() if scores}
                rows = [[name, *(scores[name] for scores in stages.values())] for name in run["held_out"]]
                print_table(rows, header=["", *stages])
            elif run.get("dev_losses"):
                print(f"Perplexity on the validation text: {math.exp(min(run['dev_losses'])):,.1f}")
        if run.get("stopped") == "interrupted":
            raise KeyboardInterrupt

    train.__annotations__["method"] = Annotated[
        kind,
        Parameter(
            name="*", group="Method", negative_bool="no-", negative=None, negative_iterable=(), consume_multiple=True
        ),
    ]
    train.__annotations__["keeping"] = Annotated[
        CheckpointOptions, Parameter(name="*", group="Checkpoints", show=kind.continues)
    ]
    train.__annotations__["neural"] = Annotated[NeuralOptions, Parameter(name="*", show=issubclass(kind, NeuralMethod))]
    return train
