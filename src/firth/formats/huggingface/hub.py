"""From a Hugging Face id to a folder in the hub's cache, with only the files that firth reads."""

from collections.abc import Callable
from pathlib import Path, PurePosixPath

import huggingface_hub as hub
from huggingface_hub import errors

from firth.base.errors import FileError, MissingFileError, brief, option
from firth.base.files import listed
from firth.formats.huggingface import hub_cache, sentence_files, weight_files
from firth.formats.huggingface.hub_cache import FIRST_FILES, Snapshot
from firth.formats.huggingface.hub_names import HubName
from firth.formats.huggingface.settings_files import CONFIG
from firth.runtime.machine import require_memory

TIMEOUT = 5  # seconds
_WEIGHT_BYTES = 4  # every weight is held as a float32
_REFUSING_STATUSES = (401, 403, 404)


def download(name: HubName, check: Callable[[Path], object]) -> Path:
    """`check` sees the folder before any weights are fetched. Without a network the cache serves, if it is whole."""
    try:
        facts = hub.model_info(name.id, revision=name.revision, timeout=TIMEOUT)
    except Exception as error:  # its HTTP library, and so its errors, differ from version to version
        snapshot = None if isinstance(error, errors.HFValidationError) else Snapshot.cached(name)
        if snapshot is None:
            raise _not_found(name, error) from error
        hub_cache.require_whole(snapshot)
        return snapshot.folder
    if facts.safetensors and not name.subfolder:  # the hub counts the numbers of a repository's main model
        require_memory(_WEIGHT_BYTES * facts.safetensors.total, str(name), "Use a smaller model.")
    in_repository = {file.rfilename for file in facts.siblings or ()}
    return Download(name, facts.sha, in_repository).fetch_all(check)


class Download:
    """All files come from one commit. The cache turns to it last, so that an earlier one serves until then."""

    def __init__(self, name: HubName, commit: str | None, in_repository: set[str]) -> None:
        self._name = name
        self._commit = commit
        self._in_repository = in_repository

    def fetch_all(self, check: Callable[[Path], object]) -> Path:
        first_file = self._first_file()
        snapshot = Snapshot(self._name, self._fetch(first_file, self._commit).parent)
        for file in hub_cache.small_files(snapshot.folder):
            if self._has(file):
                self._fetch(file, self._commit)
            else:
                snapshot.note_absent(file)
        self._fetch_weights(snapshot.folder, check)
        if Snapshot.cached(self._name) != snapshot:
            self._fetch(first_file, self._name.revision)  # only a download by a branch or tag makes the cache note it
        return snapshot.folder

    def _has(self, file: str) -> bool:
        return self._name.file(file) in self._in_repository

    def _first_file(self) -> str:
        for file in FIRST_FILES:
            if self._has(file):
                return file
        subfolders = _model_folders(self._in_repository)
        cure = "firth loads transformers, sentence-transformers and model2vec models from there."
        if subfolders:
            cure = f"These folders have one: {listed(subfolders)}. Name one as the {option('subfolder')}."
        raise FileError(f"{self._name} on Hugging Face has no {' or '.join(FIRST_FILES)}. {cure}")

    def _fetch_weights(self, folder: Path, check: Callable[[Path], object]) -> None:
        modules = sentence_files.modules_with_weights(folder)
        entries = {module: weight_files.entry_files(self._files_in(module.file(""))) for module in modules}
        is_cached = all(files and (folder / module.file(files[0])).is_file() for module, files in entries.items())
        if not is_cached:  # or else loading is about to make the same checks
            check(folder)
        for module, files in entries.items():
            if not files:
                wanted = " or ".join(map(module.file, weight_files.WHOLE_FILES))
                raise FileError(f"{self._name} on Hugging Face has no {wanted}. firth reads no other weights.")
        for module, files in entries.items():
            self._fetch(module.file(files[0]), self._commit)
            for file in weight_files.required_files(folder / module.path, files):
                self._fetch(module.file(file), self._commit)

    def _files_in(self, folder: str) -> list[str]:
        wanted = Path(self._name.subfolder, folder)
        return [path.name for path in map(Path, self._in_repository) if path.parent == wanted]

    def _fetch(self, file: str, revision: str | None) -> Path:
        try:
            return Path(hub.hf_hub_download(self._name.id, self._name.file(file), revision=revision))
        except errors.GatedRepoError as error:
            raise _gated(self._name) from error
        except Exception as error:
            raise FileError(f"{file} of {self._name} could not be downloaded ({error}). Try again.") from error


def _model_folders(in_repository: set[str]) -> list[str]:
    """A module of sentence-transformers, such as `1_Pooling`, has a `config.json` too."""
    paths = list(map(PurePosixPath, in_repository))
    with_modules = {path.parent for path in paths if path.name == sentence_files.MODULES}
    networks = {path.parent for path in paths if path.name == CONFIG and path.parent.parent not in with_modules}
    return sorted(map(str, with_modules | networks))


def _not_found(name: HubName, hub_error: Exception) -> FileError:
    if isinstance(hub_error, errors.GatedRepoError):
        return _gated(name)
    if isinstance(hub_error, errors.RevisionNotFoundError):
        cure = f"Give one of its branches, tags or commits as the {option('revision')}."
        return MissingFileError(f"{name.id} on Hugging Face has no revision {brief(name.revision)}. {cure}")
    status = getattr(getattr(hub_error, "response", None), "status_code", None)
    if isinstance(hub_error, errors.HFValidationError) or status in _REFUSING_STATUSES:
        cause = "and Hugging Face has no model of that name that you may read. Check the path or the id"
    else:
        cause = f"no such model in the Hugging Face cache, and no answer from the hub ({type(hub_error).__name__})"
    return MissingFileError(f"{name}: no such file or folder, {cause}.")


def _gated(name: HubName) -> FileError:
    return FileError(
        f"{name.id} is a gated model. Ask for access on its page at Hugging Face. Then log in with `hf auth login`, "
        "or set HF_TOKEN to a token of that account."
    )
