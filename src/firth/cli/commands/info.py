"""`firth info`."""

from typing import Any

import firth
from firth.cli.arguments import Encoding, Json, Model
from firth.cli.loading import USUAL_HUB, HubOptions
from firth.cli.output import print_json, print_table

LONGEST_LIST = 13  # of a longer one, only the first and last items are shown
FIRST_ITEMS = 5
LAST_ITEMS = 4


def info(model: Model, /, *, encoding: Encoding = None, hub: HubOptions = USUAL_HUB, json: Json = False) -> None:
    """Show a model's size, settings and training history; or what a collection, a corpus or a checkpoint holds."""
    facts = _facts_of(hub.named(model), encoding)
    if json:
        print_json(facts)
    else:
        print_table((name, _described(value)) for name, value in _table_rows(facts).items() if value)


def _facts_of(model: str, encoding: str | None) -> dict[str, Any]:
    from firth.base.files import as_path
    from firth.formats import store
    from firth.formats.stored import Kind

    path = as_path(model)
    kind = store.settings_of(path).get("kind")
    if kind == Kind.CHECKPOINT:
        saved = store.load(path).settings
        run = {name: value for name, value in saved["facts"].items() if value}
        return {"kind": kind, "done": saved["done"], "run": run}
    if kind == Kind.CORPUS:
        return {"kind": kind, **firth.Corpus.read(model).info()}
    return firth.load(model, encoding=encoding).info()


def _table_rows(facts: dict[str, Any]) -> dict[str, Any]:
    """Each encoder of a task model, and each run of training, gets a row of its own."""
    if "model" in facts:  # a collection
        of_model = {f"model {name}": value for name, value in _table_rows(facts["model"]).items()}
        return {name: value for name, value in facts.items() if name != "model"} | of_model
    rows = dict(facts)
    runs = rows.pop("history", ())
    if "task" in rows:
        for number, encoder in enumerate(rows.pop("encoders"), start=1):
            rows[f"encoder {number}"] = encoder
        runs = [_with_main_scores(run) for run in runs]
    elif "method" in rows:
        rows["method"] = rows["method"] or "imported"
    for number, run in enumerate(runs, start=1):
        rows[f"run {number}"] = run
    return rows


def _with_main_scores(run: dict[str, Any]) -> dict[str, Any]:
    """That of `dev` is among the epochs' scores already."""
    shown = {name: value for name, value in run.items() if name != "dev"}
    if run.get("dev_before"):
        shown["dev_before"] = run["dev_before"]["score"]
    return shown


def _described(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {_described(part)}" for name, part in value.items())
    if isinstance(value, list):
        parts = [_described(part) for part in value]
        if len(parts) > LONGEST_LIST:
            parts = [*parts[:FIRST_ITEMS], "...", *parts[-LAST_ITEMS:]]
        return " ".join(parts)
    if isinstance(value, float):
        return f"{value:.4g}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return str(value)
