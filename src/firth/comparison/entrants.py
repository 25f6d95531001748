"""What is compared: methods to train, and models as they are."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, fields, replace
from typing import Any, NamedTuple

from firth.base.errors import InvalidValueError, brief, option
from firth.base.files import PathLike, as_path
from firth.formats import store
from firth.formats.stored import Kind
from firth.methods import METHODS
from firth.methods.base import Method
from firth.models.encoder import Encoder, is_encoder
from firth.models.loading import is_loaded, model_of
from firth.models.task_model import TaskModel

DEFAULT_METHODS = ("one-hot", "lsa", "ppmi", "glove", "cbow", "skipgram", "fasttext")
SEARCH_METHODS = ("contrastive", "lsa", "skipgram")  # the default ones on a BEIR folder's own documents


class Entrant(NamedTuple):
    """Just one of `method`, `path` and `model` is set."""

    name: str
    method: Method | None = None
    path: PathLike | None = None  # or a published model's id
    model: Encoder | TaskModel | None = None

    def options(self) -> set[str]:
        """Those of a comparison that may have an effect on it."""
        if self.method is not None:
            taken = {*self.method.options, *asdict(self.method)}
            return taken | {"layer"} if self.method.needs_pytorch else taken
        if self.model is not None:
            return {"layer"} if is_contextual(self.model) else set()
        if self.path is not None and store.settings_of(as_path(self.path)).get("kind") == Kind.VECTORS:
            return set()
        return {"layer", "device", "precision"}  # what another path holds is known only once it is loaded


def first_encoder(model: Encoder | TaskModel) -> Encoder | None:
    """A classifier of n-grams alone has none."""
    return next(iter(model.encoders), None) if isinstance(model, TaskModel) else model


def is_contextual(model: Encoder | TaskModel) -> bool:
    encoder = first_encoder(model)
    return encoder is not None and encoder.is_contextual


def entrants_of(given: Any, has_corpus: bool, dim: int | None, usual: Iterable[str] = DEFAULT_METHODS) -> list[Entrant]:
    """From the `models` of `firth.compare`."""
    items = _as_list(given)
    if not items and not has_corpus:
        raise InvalidValueError(f"Name the models to compare, or a {option('corpus')} to train methods on.")
    entrants = [_entrant(model_of(item), has_corpus) for item in items or usual]
    if isinstance(given, Mapping) and given:
        entrants = [entrant._replace(name=str(name)) for name, entrant in zip(given, entrants, strict=True)]
    if dim is not None:
        entrants = [_with_dim(entrant, dim) for entrant in entrants]
    return _with_distinct_names(entrants)


def _as_list(given: Any) -> list[Any]:
    if isinstance(given, str) or is_loaded(given) or not isinstance(given, Iterable):
        return [given]
    return list(given.values() if isinstance(given, Mapping) else given)


def _entrant(item: Any, has_corpus: bool) -> Entrant:
    if isinstance(item, str) and _names_a_method(item, has_corpus):
        item = _parsed_method(item)
    if isinstance(item, type) and item in METHODS.values():
        item = item()
    if isinstance(item, str | os.PathLike):
        return Entrant(os.fspath(item), path=item)
    if is_encoder(item) or isinstance(item, TaskModel):
        facts = item.info()
        return Entrant(facts.get("method") or facts.get("task") or "imported", model=item)
    if type(item) not in METHODS.values():
        raise InvalidValueError(f"Expected a method, a model, or the path or id of one; not {brief(item)}.")
    if not has_corpus:
        raise InvalidValueError(f"{item.name} is a method, and needs a {option('corpus')} to train on.")
    changed = ",".join(f"{name}={value}" for name, value in _changed_settings(item).items())
    return Entrant(f"{item.name}:{changed}" if changed else item.name, method=item)


def _names_a_method(text: str, has_corpus: bool) -> bool:
    """With a corpus, a method's name wins over a folder of that name."""
    name, _, _ = text.partition(":")
    return name.lower() in METHODS and (has_corpus or not os.path.exists(text))


def _parsed_method(text: str) -> Method:
    """Of a text such as `skipgram:dim=300,loss=hierarchical`."""
    name, _, assignments = text.partition(":")
    kind = METHODS[name.lower()]
    known = [field.name for field in fields(kind)]
    settings = {}
    for assignment in filter(None, assignments.split(",")):
        keyword, _, value = assignment.partition("=")
        keyword = keyword.strip().replace("-", "_")
        value = value.strip()
        if keyword not in known or not value:
            cure = f"Write {name}:NAME=VALUE,NAME=VALUE with these names: {', '.join(known) or 'it has none'}."
            raise InvalidValueError(f"{brief(assignment)} is no setting of {name}. {cure}")
        settings[keyword] = _parsed_value(value)
    return kind(**settings)


def _parsed_value(text: str) -> Any:
    """A number or a truth value, or else the text itself."""
    try:
        return json.loads(text.lower())
    except ValueError:
        return text


def _changed_settings(method: Method) -> dict[str, Any]:
    defaults = asdict(type(method)())
    return {name: value for name, value in asdict(method).items() if value != defaults[name]}


def _with_dim(entrant: Entrant, dim: int) -> Entrant:
    """A method that names its own dim keeps it."""
    method: Any = entrant.method
    if not hasattr(method, "dim") or "dim" in _changed_settings(method):
        return entrant
    return entrant._replace(method=replace(method, dim=dim))


def _with_distinct_names(entrants: list[Entrant]) -> list[Entrant]:
    seen: Counter[str] = Counter()
    renamed = []
    for entrant in entrants:
        seen[entrant.name] += 1
        count = seen[entrant.name]
        renamed.append(entrant if count == 1 else entrant._replace(name=f"{entrant.name} ({count})"))
    return renamed
