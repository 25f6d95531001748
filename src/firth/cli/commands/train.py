"""`firth train METHOD`: a command for each method, with the method's fields as its options."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import App, Parameter

import firth
from firth.base.errors import option
from firth.base.options import (
    SEED,
)
from firth.cli.arguments import (
    OUTPUT_NAMES,
    Device,
    Json,
    Overwrite,
    Precision,
    Sources,
    Threads,
    words_in,
)
from firth.cli.corpus_options import USUAL_READING, CorpusOptions
from firth.cli.loading import USUAL_HUB, HubOptions
from firth.cli.option_groups import USUAL_CHECKPOINTS, CheckpointOptions
from firth.cli.output import (
    after_saving,
    print_json,
    print_table,
    print_text,
)
from firth.cli.run_output import output_of_run
from firth.methods import METHODS
from firth.methods.applicability import refuse_unused
from firth.methods.base import Method

if TYPE_CHECKING:
    from firth.models.encoder import Encoder

# These choose the words to learn, so they do not hold for --dev.
VOCABULARY_OPTIONS = ("min_count", "max_words", "phrases", "phrase_threshold", "phrase_rounds", "learns_words")


@dataclass(frozen=True, kw_only=True)
class NeuralOptions:
    minutes: float | None = None
    """A time budget. A network's schedule is fitted to it."""
    device: Device = None
    precision: Precision = None


USUAL_NEURAL_OPTIONS = NeuralOptions()


def _command(kind: type[Method]) -> Callable[..., None]:
    """Every method parses every option, so that `refuse_unused` can say what it is for. Its help shows only its own."""
    usual_method = kind()
    is_neural = "device" in kind.options
    can_freeze = "freeze" in kind.options
    learns_in_steps = kind.learns_in_steps()

    def train(
        corpus: Sources,
        /,
        *,
        output: Annotated[str, Parameter(name=OUTPUT_NAMES, help="The folder to save the model as.")],
        method: Method = usual_method,
        reading: CorpusOptions = USUAL_READING,
        dev: Annotated[
            str | None,
            Parameter(
                help="Text to validate on. By default a part of the corpus is held out.", show="dev" in kind.options
            ),
        ] = None,
        neural: Annotated[NeuralOptions, Parameter(name="*", show=is_neural)] = USUAL_NEURAL_OPTIONS,
        threads: Threads = None,
        seed: Annotated[int, Parameter(help="With one thread, the same seed gives the same vectors.")] = SEED,
        deterministic: Annotated[
            bool,
            Parameter(
                help="The same seed and threads give the same vectors. Each thread has its own copy of the weights.",
                show=learns_in_steps and "deterministic" in kind.options,
            ),
        ] = False,
        start: Annotated[
            str | None, Parameter(help="A model to go on from, left as it is.", show=learns_in_steps)
        ] = None,
        hub: Annotated[HubOptions, Parameter(name="*", show=learns_in_steps)] = USUAL_HUB,
        freeze: Annotated[bool, Parameter(help="Train only words that the start lacks.", show=can_freeze)] = False,
        freeze_words: Annotated[
            str | None, Parameter(help="A file of the start's words to keep fixed, one to a line.", show=can_freeze)
        ] = None,
        checkpoints: Annotated[
            CheckpointOptions, Parameter(name="*", group="Checkpoints", show=learns_in_steps)
        ] = USUAL_CHECKPOINTS,
        overwrite: Overwrite = False,
        json: Json = False,
    ) -> None:
        from firth.data.corpus.corpus import read_files
        from firth.data.corpus.reading_options import ReadingOptions
        from firth.models.planning import plan_training
        from firth.runtime.run import Run

        started = time.perf_counter()
        start = hub.named_if_given(start)
        inputs = [*corpus, start, dev, freeze_words, *reading.files]
        with output_of_run(output, overwrite, checkpoints, inputs=inputs) as target:
            frozen = _frozen_words(freeze, freeze_words)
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
            training = plan_training(method, run, start=start, freeze=frozen, dev=dev)
            options = training.reading_options(**vars(reading))
            dev_text = _read_dev(dev, options) if dev else None
            text = read_files(corpus, ReadingOptions(**options, threads=threads, progress=True))
            model = training.train(text, dev_text)
            if not target.is_writer:
                return
            target.save(model)
        _report(model, output, tokens=text.tokens, seconds=time.perf_counter() - started, as_json=json)

    # The type of `method` is known only now. Cyclopts makes an option of each of its fields.
    train.__annotations__["method"] = Annotated[
        kind,
        Parameter(
            name="*", group="Method", negative_bool="no-", negative=None, negative_iterable=(), consume_multiple=True
        ),
    ]
    return train


def _frozen_words(freeze: bool, file: str | None) -> bool | list[str]:
    """The `freeze` of `firth.train`."""
    if freeze:
        refuse_unused({"freeze_words": file}, (), f"a run with {option('freeze')}, which keeps all")
        return True
    words = words_in(file)
    return False if words is None else words


def _read_dev(source: str, options: dict[str, Any]) -> "firth.Corpus":
    """Split as the corpus is, but with all of its words."""
    from firth.data.corpus.corpus import read_files
    from firth.data.corpus.reading_options import ReadingOptions

    splitting = {name: value for name, value in options.items() if name not in VOCABULARY_OPTIONS}
    return read_files(source, ReadingOptions(**splitting, min_count=1, learns_words=False))


def _report(model: "Encoder", output: str, *, tokens: int, seconds: float, as_json: bool) -> None:
    facts = model.info()
    run = facts["history"][-1]
    with after_saving():
        if as_json:
            print_json({"output": output, "seconds": round(seconds, 3), **facts})
        else:
            size = f"{len(model.words):,} words of dim {model.dim}"
            print_text(f"Saved {output}: {size}, from {tokens:,} tokens in {seconds:.1f} s.")
            _print_validation(run)
    if run.get("stopped") == "interrupted":
        raise KeyboardInterrupt


def _print_validation(run: dict[str, Any]) -> None:
    if "held_out" in run:
        stages = {"before": run.get("held_out_before"), "held out": run["held_out"]}
        columns = {stage: scores for stage, scores in stages.items() if scores}
        rows = [[metric, *(scores[metric] for scores in columns.values())] for metric in run["held_out"]]
        print_table(rows, header=["", *columns])
    elif run.get("dev_losses"):
        perplexity = math.exp(min(run["dev_losses"]))
        print_text(f"Perplexity on the validation text: {perplexity:,.1f}")


app = App(name="train")
for _kind in METHODS.values():
    app.command(_command(_kind), name=_kind.name, help=_kind.__doc__)
