"""Checks a command's output before the work starts: that it can be written, and that it is none of the inputs."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from firth.base.errors import FirthError

if TYPE_CHECKING:
    from firth.formats.saving.outputs import FolderKind

NEVER_READ = (".npy", ".onnx", ".png", ".svg")  # these may stand in a folder that is read


def guarded(
    output: str | Path, overwrite: bool, kind: "FolderKind | None" = None, *, inputs: Iterable[str | None]
) -> AbstractContextManager[None]:
    """`inputs` are the arguments that name models, files, folders or globs."""
    from firth.base.files import as_path
    from firth.formats.saving.outputs import claimed

    return claimed(as_path(output), overwrite, kind, _paths_behind(inputs))


def guarded_folder(
    output: str | Path, overwrite: bool, *, inputs: Iterable[str | None], holds_corpus: bool = False
) -> AbstractContextManager[None]:
    """For a model or a corpus in firth's own format."""
    from firth.formats.stored import Kind

    return _guarded_store(output, overwrite, Kind.CORPUS if holds_corpus else Kind.VECTORS, inputs)


def guarded_collection(output: str, overwrite: bool, *, inputs: Iterable[str | None]) -> AbstractContextManager[None]:
    from firth.formats.stored import Kind

    return _guarded_store(output, overwrite, Kind.COLLECTION, inputs)


def _guarded_store(
    output: str | Path, overwrite: bool, kind: str, inputs: Iterable[str | None]
) -> AbstractContextManager[None]:
    from firth.base.files import as_path, write_errors
    from firth.formats import store
    from firth.formats.extensions import require_folder_name

    path = as_path(output)
    with write_errors(path):  # such as a name that is too long
        require_folder_name(path)
    return guarded(path, overwrite, store.folder_kind(kind), inputs=inputs)


def _paths_behind(inputs: Iterable[str | None]) -> Iterator[Path]:
    from firth.base.files import as_path
    from firth.data.sources import find_files
    from firth.formats import store

    for named in map(as_path, filter(None, inputs)):
        yield named
        with suppress(FirthError):  # an id or a benchmark's name; or else its reader will say what is wrong
            for path in find_files(named):
                if path.suffix.lower() not in NEVER_READ:
                    yield path
                yield from store.files_of(path)
