"""How the commands of collections read documents, and open a collection."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter

import firth
from firth.base.errors import InvalidValueError, MissingFileError
from firth.base.options import ComputePrecision, Documents
from firth.cli.arguments import Encoding, Files, InputFormatOption
from firth.methods.applicability import LOADING, refuse_unused

CollectionFolder = Annotated[str, Parameter(help="A folder that firth collect has made.")]
DocumentFiles = Annotated[Files, Parameter(help="Tables, text files, folders or globs; - is standard input.")]


@Parameter(name="*", group="Documents")
@dataclass(frozen=True, kw_only=True)
class DocumentOptions:
    column: str | None = None
    """The column of a table that holds the text. By default one with a usual name, such as text or body."""
    id_column: str | None = None
    """That with your ids, by default _id or id. With none, or '', a document is known by its file and line."""
    title_column: str | None = None
    """That with a title to put before the text, by default title; '' for none."""
    documents: Documents | None = None
    """What ends a document in plain text. By default each of several files; of one, its paragraphs or lines."""
    encoding: Encoding = None
    input_format: InputFormatOption = None


USUAL_DOCUMENTS = DocumentOptions()


def open_collection(
    folder: str, device: str | None = None, precision: ComputePrecision | None = None
) -> "firth.Collection":
    _require_collection(folder)
    collection = firth.load(folder, device=device, precision=precision)
    assert isinstance(collection, firth.Collection)
    if not collection.model.is_contextual:
        refuse_unused({"device": device, "precision": precision}, (), "static vectors", LOADING)
    return collection


@contextmanager
def changing(
    folder: str, device: str | None = None, precision: ComputePrecision | None = None
) -> Iterator["firth.Collection"]:
    """Opens a collection, and saves it afterwards. Other writers wait meanwhile, so that no change is lost."""
    from firth.base.files import as_path, write_errors
    from firth.formats.saving.drafts import sole_writer
    from firth.formats.saving.outputs import check_writable, real_path

    _require_collection(folder)
    path = as_path(folder)
    check_writable(path)
    with write_errors(path), sole_writer(real_path(path), waits=True):
        collection = open_collection(folder, device, precision)
        yield collection
        collection.save(path, overwrite=True)


def _require_collection(folder: str) -> None:
    """Before loading, which would take an unknown name for a model's id."""
    from firth.base.files import as_path
    from firth.formats import store
    from firth.formats.stored import Kind

    path = as_path(folder)
    if not os.path.lexists(path):
        raise MissingFileError(f"{folder}: no such folder. Check the path, or make a collection with firth collect.")
    is_damaged = os.path.isfile(path / store.MANIFEST) and not store.settings_of(path)  # loading will say how
    if store.settings_of(path).get("kind") != Kind.COLLECTION and not is_damaged:
        holds = f"{store.described(path)}, not" if store.described(path) else "not"
        raise InvalidValueError(f"{folder} is {holds} a collection. Make one with: firth collect FILE... -o FOLDER")
