"""`firth finetune TASK`: a command for each task, with the task's fields as its options."""

import time
from collections.abc import Callable
from typing import Annotated, Any

from cyclopts import App, Parameter

from firth.base.options import SEED
from firth.cli.arguments import (
    OUTPUT_NAMES,
    Device,
    Encoding,
    File,
    InputFormatOption,
    Json,
    Overwrite,
    Precision,
    Threads,
)
from firth.cli.loading import USUAL_HUB, HubOptions
from firth.cli.option_groups import USUAL_CHECKPOINTS, USUAL_TASK_COLUMNS, CheckpointOptions, TaskColumns
from firth.cli.output import after_saving, print_json, print_scores, print_table, print_text
from firth.cli.run_output import output_of_run
from firth.methods.tasks import TASKS, Classify, Head, Similarity, Task

_MODELS_HELP = "The model to start from, or several to keep frozen."
_HEAD_HELP = "What is trained on the frozen model. Only classify has the linear head, its default on static vectors."
_FROZEN_HELP = (
    "Train a BiLSTM on the model as it is; or with --no-frozen, fine-tune a BERT or GPT even on few examples."
)


def _command(kind: type[Task]) -> Callable[..., None]:
    usual_task = kind()

    def finetune(
        models: list[str] | None = None,
        /,
        *,
        train: Annotated[File, Parameter(help="A table, CoNLL columns, SQuAD, or a labelling tool's export.")],
        output: Annotated[str, Parameter(name=OUTPUT_NAMES, help="The folder to save the model as.")],
        dev: Annotated[str | None, Parameter(help="Examples to validate on. By default some are held out.")] = None,
        head: Annotated[Head | None, Parameter(help=_HEAD_HELP)] = None,
        frozen: Annotated[bool | None, Parameter(negative="--no-frozen", help=_FROZEN_HELP)] = None,
        task: Task = usual_task,
        columns: TaskColumns = USUAL_TASK_COLUMNS,
        encoding: Encoding = None,
        input_format: InputFormatOption = None,
        hub: HubOptions = USUAL_HUB,
        minutes: Annotated[float | None, Parameter(help="A time budget, to which the schedule is fitted.")] = None,
        device: Device = None,
        precision: Precision = None,
        threads: Threads = None,
        seed: Annotated[int, Parameter(help="Of the split, the batches and the new weights.")] = SEED,
        checkpoints: Annotated[CheckpointOptions, Parameter(name="*", group="Checkpoints")] = USUAL_CHECKPOINTS,
        overwrite: Overwrite = False,
        json: Json = False,
    ) -> None:
        from firth.models.tasks.task_planning import plan_task
        from firth.runtime.run import Run

        started = time.perf_counter()
        with output_of_run(output, overwrite, checkpoints, inputs=[*(models or ()), train, dev]) as target:
            run = Run.checked(
                threads=threads,
                seed=seed,
                minutes=minutes,
                device=device,
                precision=precision,
                checkpoints=target.checkpoints,
                progress=True,
            )
            checkpointing = _chosen(checkpoints)
            named = hub.all_named(models or []) or None
            training = plan_task(task, run, model=named, frozen=frozen, head=head, checkpointing=checkpointing)
            model = training.train(train, dev, encoding, input_format, **vars(columns))
            if not target.is_writer:
                return
            target.save(model)
        _report(model.info(), output, seconds=time.perf_counter() - started, as_json=json)

    # The type of `task` is known only now. Cyclopts makes an option of each of its fields.
    negatives = Parameter(negative_bool="no-", negative=None, negative_none=()) if kind is Similarity else Parameter()
    finetune.__annotations__["task"] = Annotated[kind, Parameter(name="*", group="Task"), negatives]
    without_model = " With none, the linear head learns from n-grams alone." if kind is Classify else ""
    finetune.__annotations__["models"] = Annotated[list[str] | None, Parameter(help=_MODELS_HELP + without_model)]
    return finetune


def _chosen(options: CheckpointOptions) -> dict[str, Any]:
    """--resume is left out, since a script that always gives it must get the same head as a first run."""
    return {"checkpoint": options.checkpoint, "checkpoint_minutes": options.checkpoint_minutes}


def _report(facts: dict[str, Any], output: str, *, seconds: float, as_json: bool) -> None:
    (run,) = facts["history"]
    with after_saving():
        if as_json:
            print_json({"output": output, "seconds": round(seconds, 3), **facts})
        else:
            what = f"{facts['task']} ({facts['head']})"
            print_text(f"Saved {output}: {what}, from {run['examples']:,} examples in {seconds:.1f} s.")
            if run.get("dev_before"):
                _print_before_and_after(run)
            elif run["dev"]:
                print_scores([run["dev"]])
    if run.get("stopped") == "interrupted":
        raise KeyboardInterrupt


def _print_before_and_after(run: dict[str, Any]) -> None:
    before = [run["dev_before"], *run["dev_before"]["details"]]
    after = [run["dev"], *run["dev"]["details"]]
    rows = [[old["metric"], old["score"], new["score"]] for old, new in zip(before, after, strict=True)]
    print_table(rows, header=["held out", "before", "after"])
    if run["kept_start"]:
        print_text("The start was better, so it is what was saved.")


app = App(name="finetune")
for _kind in TASKS.values():
    app.command(_command(_kind), name=_kind.name, help=_kind.__doc__)
