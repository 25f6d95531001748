"""`firth finetune TASK`, with the task's fields as its options, and `firth predict`."""

import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from typing import Annotated, Any, Literal

from cyclopts import App, Parameter

import firth
from firth.base.errors import InvalidValueError
from firth.base.options import SEED
from firth.cli.arguments import (
    FILE_OR_STANDARD_INPUT,
    Device,
    Encoding,
    Json,
    Loading,
    Model,
    Overwrite,
    Precision,
    TaskColumns,
    TextColumns,
    Threads,
)
from firth.cli.output import (
    after_saving,
    print_bytes,
    print_json,
    print_json_list,
    print_saved,
    print_scores,
    print_table,
    print_text,
)
from firth.cli.output_guard import guarded
from firth.cli.runs import CheckpointOptions, output_of_run
from firth.methods.tasks import TASKS, Choice, Task

File = Annotated[str, FILE_OR_STANDARD_INPUT]


def app() -> App:
    finetune = App(name="finetune", help="Train any model on your labelled examples.")
    for kind in TASKS.values():
        finetune.command(_command(kind), name=kind.name, help=kind.__doc__)
    return finetune


def _command(kind: type[Task]) -> Callable[..., None]:
    def finetune(
        models: Annotated[list[str], Parameter(help="The model to start from, or several to keep frozen.")],
        /,
        *,
        train: Annotated[File, Parameter(help="CSV, TSV, JSON, JSON Lines, CoNLL columns or SQuAD.")],
        output: Annotated[str, Parameter(name=["-o", "--output"], help="The folder to save the model as.")],
        dev: Annotated[str | None, Parameter(help="Examples to choose the best epoch on. By default a tenth.")] = None,
        frozen: Annotated[
            bool, Parameter(help="Leave the model as it is, and train a BiLSTM on it. All but BERT and GPT are.")
        ] = False,
        task: Any = kind(),  # noqa: B008  # frozen
        columns: TaskColumns = TaskColumns(),
        encoding: Encoding = None,
        minutes: Annotated[float | None, Parameter(help="A time budget, to which the schedule is fitted.")] = None,
        device: Device = None,
        precision: Precision = None,
        threads: Threads = None,
        seed: Annotated[int, Parameter(help="Of the split, the batches and the new weights.")] = SEED,
        keeping: Annotated[CheckpointOptions, Parameter(name="*", group="Checkpoints")] = CheckpointOptions(),
        overwrite: Overwrite = False,
        json: Json = False,
    ) -> None:
        from firth.models.planning import plan_task
        from firth.runtime.run import Run

        started = time.perf_counter()
        with output_of_run(output, overwrite, keeping, inputs=[*models, train, dev]) as target:
            run = Run.checked(
                threads=threads,
                seed=seed,
                minutes=minutes,
                device=device,
                precision=precision,
                checkpoints=target.checkpoints,
                progress=True,
            )
            plan = plan_task(task, run, model=models, frozen=frozen or None)
            model = plan.train(train, dev, encoding, **vars(columns))
            if not target.save(model):
                return
        seconds, facts = time.perf_counter() - started, model.info()
        (record,) = facts["history"]
        with after_saving():
            if json:
                print_json({"output": output, "seconds": round(seconds, 3), **facts})
            else:
                print_text(f"Saved {output}: {kind.name}, from {record['examples']:,} examples in {seconds:.1f} s.")
                if record["dev"]:
                    print_scores([record["dev"]])
        if record["stopped"] == "interrupted":
            raise KeyboardInterrupt

    finetune.__annotations__["task"] = Annotated[kind, Parameter(name="*", group="Task")]
    return finetune


def predict(
    model: Model,
    file: File,
    /,
    *,
    output: Annotated[str | None, Parameter(name=["-o", "--output"])] = None,
    format: Literal["jsonl", "csv"] | None = None,
    columns: TextColumns = TextColumns(),
    encoding: Encoding = None,
    loading: Loading = Loading(),
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Apply a task model to each line or row of a file.

    Args:
        file: As for training, with or without labels, or a text to a line; - is standard input.
        output: A file for the results: CSV if it ends in .csv, and else JSON Lines.
        format: Of the results, in place of a table.
    """
    from firth.base import files
    from firth.formats import predictions
    from firth.formats.saving.outputs import writing

    target = None if output is None else files.as_path(output)
    with guarded(target, overwrite, inputs=[model, file]) if target else nullcontext():
        if target:
            format = format or ("csv" if files.content_suffix(target) == ".csv" else "jsonl")
        if not isinstance(loaded := firth.load(model, **vars(loading)), firth.TaskModel):
            raise InvalidValueError(f"{model} has no task. Train it on one with firth finetune.")
        facts = loaded.info()
        fills_screen = not target and (format or json) and sys.stdout.isatty()
        results = loaded.iter_predict(
            files.as_path(file), encoding=encoding, progress=not fills_screen, **vars(columns)
        )
        records = predictions.Counted(map(predictions.as_record, results))
        if format == "csv":
            lines = predictions.csv_lines(records, keys_vary=facts["task"] == Choice.name)
        else:
            lines = predictions.json_lines(records)
        encoded = (line.encode(errors="backslashreplace") for line in lines)
        if target:
            with writing(target, overwrite) as stream:
                stream.writelines(encoded)
    if target:
        print_saved(f"Saved {output}: {records.count:,} results.", {"output": output, "results": records.count}, json)
    elif format:
        print_bytes(encoded)
    elif json:
        print_json_list(records)
    else:
        scheme = facts.get("scheme")
        rows = [{"input": number, **row} for number, record in enumerate(records, 1) for row in _rows(record, scheme)]
        print_table([list(row.values()) for row in rows], header=list(rows[0]) if rows else ())


def _rows(record: dict[str, Any], has_entities: object) -> list[dict[str, Any]]:
    if "tags" not in record:
        return [{name: value for name, value in record.items() if name != "probabilities"}]
    if has_entities:
        return record["entities"]
    words = zip(record["words"], record["tags"], record["probabilities"], strict=True)
    return [dict(zip(("word", "tag", "probability"), word, strict=True)) for word in words]
