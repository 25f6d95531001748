"""`firth train METHOD`: a command for each method, with the method's fields as its options."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from cyclopts import App, Parameter

import firth
from firth.cli.options import FILE_OR_STANDARD_INPUT, Column, Encoding, Json, Overwrite, Threads, words_in
from firth.cli.output import print_json
from firth.methods import METHODS, Method
from firth.options import MIN_COUNT, PHRASE_THRESHOLD, SEED, Documents, TokenizerName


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


def app() -> App:
    train = App(name="train", help="Train vectors on your text.")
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
        threads: Threads = None,
        seed: Annotated[int, Parameter(help="With one thread, the same seed gives the same vectors.")] = SEED,
        start: Annotated[
            str | None, Parameter(help="Vectors to go on from, left as they are.", show=kind.continues)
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
        earlier = None if start is None else firth.load(start)
        frozen = freeze or (False if freeze_words is None else words_in(freeze_words) or [])
        run, options = plan_run(method, threads, seed, earlier, bool(frozen), progress=True), vars(reading)
        if run.start:
            options = run.start.reading_options(**options)
        text = firth.Corpus.read(corpus, **options, progress=True)
        vectors = firth.train(text, method, threads=threads, seed=seed, start=earlier, freeze=frozen, progress=True)
        vectors.save(output, overwrite=overwrite)
        seconds = time.perf_counter() - started
        if json:
            print_json({"output": output, "seconds": round(seconds, 3), **vectors.info()})
        else:
            size = f"{len(vectors):,} words of dim {vectors.dim}"
            print(f"Saved {output}: {size}, from {text.tokens:,} tokens in {seconds:.1f} s.")

    train.__annotations__["method"] = Annotated[kind, Parameter(name="*", group="Method")]
    return train
