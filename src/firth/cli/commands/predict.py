"""`firth predict`."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from firth.cli.arguments import (
    OUTPUT_NAMES,
    Encoding,
    File,
    IdColumn,
    InputFormatOption,
    Json,
    Model,
    Overwrite,
    Threads,
)
from firth.cli.loading import USUAL_LOADING, Loading
from firth.cli.option_groups import USUAL_TEXT_COLUMNS, Abstain, TextColumns
from firth.cli.output import print_bytes, print_json_list, print_saved, print_table
from firth.cli.output_guard import guarded
from firth.methods.applicability import PREDICTING, refuse_unused
from firth.methods.tasks import Choice

ResultFormat = Literal["jsonl", "csv"]
ResultRecord = dict[str, Any]

ENTITY_FIELDS = ("text", "start", "end", "probability", "label")
WORD_FIELDS = ("word", "tag", "probability")


def predict(
    model: Model,
    file: File,
    /,
    *,
    output: Annotated[str | None, Parameter(name=OUTPUT_NAMES)] = None,
    format: ResultFormat | None = None,
    columns: TextColumns = USUAL_TEXT_COLUMNS,
    id_column: IdColumn = None,
    explain: bool = False,
    abstain: Abstain = None,
    encoding: Encoding = None,
    input_format: InputFormatOption = None,
    threads: Threads = None,
    loading: Loading = USUAL_LOADING,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Apply a task model to each line or row of a file.

    Args:
        file: As for training, with or without labels, or a text to a line; - is standard input.
        output: A file for the results: CSV if it ends in .csv, and else JSON Lines.
        format: The format of the results, in place of a table.
        explain: For a linear head, show the n-grams that weighed most for each label.
    """
    from firth.base.files import as_path, content_suffix
    from firth.formats import predictions
    from firth.formats.extensions import require_suffix
    from firth.formats.saving.outputs import writing
    from firth.runtime.threads import command_threads

    target = None if output is None else as_path(output)
    if target and not format and content_suffix(target) not in (".csv", ".json", ".txt"):
        require_suffix(target, ".jsonl")
    if format and not target:
        refuse_unused({"json": json}, (), f"results as {format}", PREDICTING)
    streams_to_terminal = not target and (format or json) and sys.stdout.isatty()  # where a bar would be in the way
    with command_threads(threads):  # the results are made as they are printed
        with guarded(target, overwrite, inputs=[model, file]) if target else nullcontext():
            task_model = loading.task_model(model).abstaining(abstain)
            facts = task_model.info()
            results = task_model.iter_predict(
                as_path(file),
                encoding=encoding,
                input_format=input_format,
                id_column=id_column,
                explain=explain,
                progress=not streams_to_terminal,
                **vars(columns),
            )
            as_record = predictions.as_record if id_column is None else predictions.as_record_with_id
            records = predictions.Counted(map(as_record, results))
            if target:
                format = format or ("csv" if content_suffix(target) == ".csv" else "jsonl")
                with writing(target, overwrite) as stream:
                    stream.writelines(_encoded_lines(records, format, facts["task"]))
        if target:
            summary = {"output": output, "results": records.count}
            print_saved(f"Saved {output}: {records.count:,} results.", summary, json)
        elif format:
            print_bytes(_encoded_lines(records, format, facts["task"]))
        elif json:
            print_json_list(records)
        else:
            _print_as_table(records, has_entities=bool(facts.get("scheme")))


def _encoded_lines(records: Iterable[ResultRecord], format: ResultFormat, task: str) -> Iterator[bytes]:
    from firth.formats import predictions

    if format == "csv":
        lines = predictions.csv_lines(records, keys_vary=task == Choice.name)
    else:
        lines = predictions.json_lines(records)
    return (line.encode(errors="backslashreplace") for line in lines)


def _print_as_table(records: Iterable[ResultRecord], has_entities: bool) -> None:
    rows = []
    for number, record in enumerate(records, start=1):
        source: ResultRecord = {"input": number}
        if "id" in record:
            given_id = record.pop("id")
            source = {"id": None if given_id is None else str(given_id)}  # as a number it would be rounded or grouped
        rows += [source | row for row in _table_rows(record, has_entities)]
    header = list(rows[0]) if rows else []
    print_table([list(row.values()) for row in rows], header)


def _table_rows(record: ResultRecord, has_entities: bool) -> list[ResultRecord]:
    """One row; but one for each of several labels, entities or tagged words, or an empty one if there is none."""
    if "labels" in record:
        rows = [_label_row(record, label, record["probabilities"][label]) for label in record["labels"]]
        return rows or [dict.fromkeys(_label_row(record, "", 0.0))]
    if "label" in record:
        return [_label_row(record, record["label"], record["probability"])]
    if "tags" not in record:
        return [record]
    if has_entities:
        return record["entities"] or [dict.fromkeys(ENTITY_FIELDS)]
    tagged_words = zip(record["words"], record["tags"], record["probabilities"], strict=True)
    return [dict(zip(WORD_FIELDS, cells, strict=True)) for cells in tagged_words] or [dict.fromkeys(WORD_FIELDS)]


def _label_row(record: ResultRecord, label: str, probability: float) -> ResultRecord:
    row: ResultRecord = {"label": label, "probability": probability}
    if "evidence" in record:
        own = [evidence for evidence in record["evidence"] if evidence["label"] == label]
        row["evidence"] = ", ".join(f"{evidence['ngram']} {evidence['weight']:+.2f}" for evidence in own)
    return row
