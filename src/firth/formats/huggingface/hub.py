"""From a Hugging Face id to a folder in the hub's cache, with only the files that firth reads."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from firth.base.errors import FileError, MissingExtraError, MissingFileError, require_extra
from firth.formats.huggingface import hub_cache, weight_files
from firth.formats.huggingface.settings_files import CONFIG

TIMEOUT = 5  # seconds
_REFUSING_STATUSES = (401, 403, 404)
# An owner and a name, unless the name ends as a file of vectors does.
_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*(?<!\.txt)(?<!\.vec)(?<!\.bin)(?<!\.gz)", re.ASCII)
# The oldest models are known without their owner.
_OWNERS = {r"bert-(base|large)-[\w-]+": "google-bert", r"gpt2(-\w+)?|openai-gpt": "openai-community"}


def id_named(name: str) -> str | None:
    """The full id, for a name that is no path here but could be a model's."""
    if os.path.lexists(name):
        return None
    for pattern, owner in _OWNERS.items():
        if re.fullmatch(pattern, name):
            return f"{owner}/{name}"
    return name if _ID.fullmatch(name) else None


def download(model: str, check: Callable[[Path], object]) -> Path:
    """`check` sees the folder before the weights are fetched. Without a network the cache serves, if it is whole."""
    try:
        require_extra("neural", "huggingface_hub", "A Hugging Face model")
    except MissingExtraError as error:
        raise MissingExtraError(f"{model}: no such file or folder. {error}") from error
    import huggingface_hub as hub

    try:
        facts = hub.model_info(model, timeout=TIMEOUT)
    except Exception as error:  # its HTTP library, and so its errors, differ from version to version
        folder = _cached_folder(model, error)
        check(folder)
        hub_cache.require_whole(model, folder)
        return folder
    names = {file.rfilename for file in facts.siblings or ()}
    return _fetch_revision(model, facts.sha, names, check)


def _cached_folder(model: str, hub_error: Exception) -> Path:
    """If the cache lacks the model too, the hub's error tells why it was not found."""
    import huggingface_hub as hub

    is_invalid = isinstance(hub_error, hub.errors.HFValidationError)
    cached = None if is_invalid else hub.try_to_load_from_cache(model, CONFIG)
    if isinstance(cached, str):
        return Path(cached).parent
    response = getattr(hub_error, "response", None)
    if is_invalid or getattr(response, "status_code", None) in _REFUSING_STATUSES:
        cause = "and Hugging Face has no model of that name that you may read. Check the path or the id"
    else:
        cause = f"no such model in the Hugging Face cache, and no answer from the hub ({type(hub_error).__name__})"
    raise MissingFileError(f"{model}: no such file or folder, {cause}.") from hub_error


def _fetch_revision(model: str, revision: str | None, names: set[str], check: Callable[[Path], object]) -> Path:
    """All files come from one revision. The cache turns to it last, so that an earlier one serves until then."""
    import huggingface_hub as hub

    def fetch(name: str, revision: str | None = revision) -> Path:
        try:
            return Path(hub.hf_hub_download(model, name, revision=revision))
        except Exception as error:
            raise FileError(f"{name} of {model} could not be downloaded ({error}). Try again.") from error

    if CONFIG not in names:
        raise FileError(f"{model} on Hugging Face has no {CONFIG}. firth loads BERT and GPT models from there.")
    folder = fetch(CONFIG).parent
    check(folder)
    for name in hub_cache.small_files(folder):
        if name in names:
            fetch(name)
        else:
            hub_cache.note_absent(folder, name)
    check(folder)
    entry_files = weight_files.entry_files(names)
    if entry_files:
        fetch(entry_files[0])
        for name in weight_files.required_files(folder, entry_files):
            fetch(name)
    if hub.try_to_load_from_cache(model, CONFIG) != str(folder / CONFIG):
        fetch(CONFIG, revision=None)  # only a download without a revision makes the cache turn to the newest
    return folder
