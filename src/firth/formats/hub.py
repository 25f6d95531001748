"""From a Hugging Face id to a folder in the hub's cache, with only the files that firth reads."""

import os
import re
from collections.abc import Callable
from fnmatch import filter as matching
from pathlib import Path

from firth.errors import FileError, MissingExtraError, MissingFileError, require_extra
from firth.formats.huggingface import CONFIG, SMALL_FILES, WEIGHTS

TIMEOUT = 5  # seconds
_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*(?<!\.txt)(?<!\.vec)(?<!\.bin)(?<!\.gz)", re.ASCII)
_OWNERS = {r"bert-(base|large)-[\w-]+": "google-bert", r"gpt2(-\w+)?|openai-gpt": "openai-community"}


def id_named(name: str) -> str | None:
    """A name that is no path here, but could be a model's. The oldest models are known without their owner."""
    if os.path.lexists(name):
        return None
    owner = next((owner for pattern, owner in _OWNERS.items() if re.fullmatch(pattern, name)), None)
    return f"{owner}/{name}" if owner else name if _ID.fullmatch(name) else None


def download(model: str, check: Callable[[Path], object]) -> Path:
    """`check` sees the folder before the weights are fetched. Without a network, the cache alone serves."""
    looked_for = f"{model}: no such file or folder"
    try:
        require_extra("neural", "huggingface_hub", "A Hugging Face model")
    except MissingExtraError as error:
        raise MissingExtraError(f"{looked_for}. {error}") from error
    import huggingface_hub as hub

    try:
        facts = hub.model_info(model, timeout=TIMEOUT)
    except Exception as error:  # its HTTP library, and so its errors, differ from version to version
        is_invalid = isinstance(error, hub.errors.HFValidationError)
        if not is_invalid and isinstance(cached := hub.try_to_load_from_cache(model, CONFIG), str):
            return Path(cached).parent
        status = getattr(getattr(error, "response", None), "status_code", None)
        if is_invalid or status in (401, 403, 404):
            cause = "and Hugging Face has no model of that name that you may read. Check the path or the id"
        else:
            cause = f"no such model in the Hugging Face cache, and no answer from the hub ({type(error).__name__})"
        raise MissingFileError(f"{looked_for}, {cause}.") from error

    def fetch(name: str) -> Path:
        try:
            cached = hub.try_to_load_from_cache(model, name, revision=facts.sha)
            return Path(cached if isinstance(cached, str) else hub.hf_hub_download(model, name))
        except Exception as error:
            raise FileError(f"{name} of {model} could not be downloaded ({error}). Try again.") from error

    names = [file.rfilename for file in facts.siblings or ()]
    if CONFIG not in names:
        raise FileError(f"{model} on Hugging Face has no {CONFIG}. firth loads BERT and GPT models from there.")
    check(folder := fetch(CONFIG).parent)
    weights = next(filter(None, (matching(names, pattern) for pattern in WEIGHTS)), [])
    for name in [*(name for name in SMALL_FILES if name in names), *weights]:
        fetch(name)
    return folder
