"""`firth train METHOD`: a command for each method, with the method's fields as its options."""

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
from firth.methods import METHODS
from firth.methods.base import Method
from firth.methods.neural import NeuralMethod
from firth.options import MIN_COUNT, PHRASE_THRESHOLD, SEED, Documents, TokenizerName

SPLITTING = ("tokenizer", "lowercase", "dictionary", "encoding", "column", "documents")  # these hold for --dev too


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
    min_count: int = MIN_COUNT
    """Rarer words are left out."""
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


def _command(kind: type[Method]) -> Callable[..., None]:
    def train(
        corpus: Annotated[
            list[str], FILE_OR_STANDARD_INPUT, Parameter(help="Files, folders or globs; - is standard input.")
        ],
        /,
        *,
        output: Annotated[str, Parameter(name=["-o", "--output"], help="The folder to save the model as.")],
        method: Any = kind(),  # noqa: B008  # frozen
        reading: CorpusOptions = CorpusOptions(),
        neural: Any = NeuralOptions(),
        threads: Threads = None,
        seed: Annotated[int, Parameter(help="With one thread, the same seed gives the same vectors.")] = SEED,
        start: Annotated[
            str | None, Parameter(help="A model to go on from, left as it is.", show=kind.continues)
        ] = None,
        freeze: Annotated[bool, Parameter(help="Train only words that the start lacks.", show=kind.continues)] = False,
        freeze_words: Annotated[
            str | None, Parameter(help="A file of the start's words to keep fixed, one to a line.", show=kind.continues)
        ] = None,
        overwrite: Overwrite = False,
        json: Json = False,
    ) -> None:
        from firth.api import plan_run
        from firth.files import as_path
        from firth.formats.store import check_output

        started = time.perf_counter()
        check_output(as_path(output), overwrite)
        frozen = freeze or (False if freeze_words is None else words_in(freeze_words) or [])
        plan = plan_run(method, threads, seed, start, frozen, progress=True, **vars(neural))
        options = plan.reading_options(**vars(reading))
        dev = neural.dev and firth.Corpus.read(neural.dev, **{name: options[name] for name in SPLITTING}, min_count=1)
        text = firth.Corpus.read(corpus, **options, progress=True)
        (model := plan.train(text, dev)).save(output, overwrite=overwrite)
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
    train.__annotations__["neural"] = Annotated[NeuralOptions, Parameter(name="*", show=issubclass(kind, NeuralMethod))]
    return train
