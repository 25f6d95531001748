"""What is compared: methods to train, and models as they are."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, fields, replace
from typing import Any, NamedTuple

from firth.base.errors import InvalidValueError, brief, option
from firth.methods import METHODS
from firth.methods.base import Method
from firth.models.encoder import Encoder, is_encoder
from firth.models.task_model import TaskModel

STATIC = ("one-hot", "lsa", "ppmi", "glove", "cbow", "skipgram", "fasttext")


class Entrant(NamedTuple):
    name: str
    source: Any  # a method, a model, or what `firth.load` takes


def entrants_of(given: Any, has_corpus: bool, dim: int | None) -> list[Entrant]:
    is_one = isinstance(given, str | os.PathLike | Encoder) or not isinstance(given, Iterable)
    listed = [given] if is_one else list(given.values() if isinstance(given, Mapping) else given)
    if not listed and not has_corpus:
        raise InvalidValueError(f"Name the models to compare, or a {option('corpus')} to train methods on.")
    found, seen = [_entrant(item, has_corpus) for item in listed or STATIC], Counter[str]()
    if isinstance(given, Mapping) and given:
        found = [Entrant(str(name), entrant.source) for name, entrant in zip(given, found, strict=True)]
    for number, (name, source) in enumerate(found):
        seen[name] += 1
        if isinstance(source, Method) and dim is not None and getattr(source, "dim", 0) == _usual(source).get("dim"):
            source = replace(source, **{"dim": dim})
        found[number] = Entrant(name if seen[name] == 1 else f"{name} ({seen[name]})", source)
    return found


def _entrant(item: Any, has_corpus: bool) -> Entrant:
    """With a corpus, a method's name wins over a folder of that name."""
    if isinstance(item, str) and item.partition(":")[0].lower() in METHODS and (has_corpus or not os.path.exists(item)):
        item = _method(item)
    if isinstance(item, type) and item in METHODS.values():
        item = item()
    if isinstance(item, str | os.PathLike):
        return Entrant(os.fspath(item), item)
    if is_encoder(item) or isinstance(item, TaskModel):
        return Entrant(item.info().get("method") or item.info().get("task") or "imported", item)
    if type(item) not in METHODS.values():
        raise InvalidValueError(f"Expected a method, a model, or the path or id of one; not {brief(item)}.")
    if not has_corpus:
        raise InvalidValueError(f"{item.name} is a method, and needs a {option('corpus')} to train on.")
    usual = _usual(item)
    changed = ",".join(f"{name}={value}" for name, value in asdict(item).items() if value != usual[name])
    return Entrant(f"{item.name}:{changed}" if changed else item.name, item)


def _usual(method: Method) -> dict[str, Any]:
    return asdict(type(method)())


def _method(text: str) -> Method:
    """Of `skipgram:dim=300,loss=hierarchical`."""
    name, _, rest = text.partition(":")
    kind, settings = METHODS[name.lower()], {}
    known = [field.name for field in fields(kind)]
    for part in filter(None, rest.split(",")):
        keyword, _, value = (piece.strip() for piece in part.partition("="))
        if (keyword := keyword.replace("-", "_")) not in known or not value:
            cure = f"Write {name}:NAME=VALUE,NAME=VALUE with these names: {', '.join(known) or 'it has none'}."
            raise InvalidValueError(f"{brief(part)} is no setting of {name}. {cure}")
        try:
            settings[keyword] = json.loads(value.lower())
        except ValueError:
            settings[keyword] = value
    return kind(**settings)
