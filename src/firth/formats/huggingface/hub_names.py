"""How a model on the Hugging Face hub is named: `OWNER/NAME`, perhaps with `/SUBFOLDER` and then `@REVISION`."""

import os
import re
from pathlib import PurePosixPath
from typing import NamedTuple

from firth.base.archives import split_member
from firth.base.errors import InvalidValueError, MissingFileError, brief, option
from firth.base.files import PathLike, as_path, zip_members
from firth.formats.huggingface.settings_files import is_inside

_PART = r"\w[\w.-]*"
_FULL_NAME = re.compile(rf"(?P<id>{_PART}/{_PART})(?:/(?P<subfolder>{_PART}(?:/{_PART})*))?", re.ASCII)
_FILE_ENDINGS = (".txt", ".vec", ".bin", ".ftz", ".gz", ".bz2", ".xz", ".zst", ".zip")
# The models that are known without their owner. Any other bare word is a mistyped path, and is not sent to the hub.
_OWNERS = {
    r"bert-(base|large)-[\w-]+": "google-bert",
    r"gpt2(-\w+)?|openai-gpt|roberta-(base|large)-openai-detector": "openai-community",
    r"distilgpt2|distilroberta-base|distilbert-base-[\w-]+": "distilbert",
    r"(xlm-)?roberta-(base|large)[\w-]*|xlm-[mc]lm-[\w-]+": "FacebookAI",
    r"albert-\w+-v[12]": "albert",
    r"camembert-base": "almanach",
    r"t5-(small|base|large|3b|11b)": "google-t5",
    r"xlnet-(base|large)-cased": "xlnet",
    r"(all|paraphrase|multi-qa|msmarco|distiluse|stsb|nli|static)-[\w-]+-v\d": "sentence-transformers",
    r"LaBSE|(sentence|gtr)-t5-\w+": "sentence-transformers",
}


class HubName(NamedTuple):
    id: str  # with the owner
    subfolder: str = ""
    revision: str | None = None  # a branch, a tag or a commit

    def __str__(self) -> str:
        path = f"{self.id}/{self.subfolder}" if self.subfolder else self.id
        return f"{path}@{self.revision}" if self.revision else path

    def file(self, name: str) -> str:
        """The path of one of the model's files within the repository."""
        return f"{self.subfolder}/{name}" if self.subfolder else name


def located(path: PathLike, revision: str | None = None, subfolder: str | None = None) -> HubName | PathLike:
    """The model on the hub that a user means, or else the path here. A path that exists comes first."""
    _check_choices(revision, subfolder)
    name = _parsed(path) if isinstance(path, str) and not _is_here(path) else None
    if name is None:
        return _local_path(path, revision, subfolder)
    for keyword, value in {"revision": revision, "subfolder": subfolder}.items():
        if value and getattr(name, keyword):
            raise InvalidValueError(f"{path} names its {keyword} already. Leave out {option(keyword)}.")
    within = "/".join(PurePosixPath(subfolder or name.subfolder).parts)  # as the hub spells it, without `.` or `//`
    return HubName(name.id, within, revision or name.revision)


def _check_choices(revision: object, subfolder: object) -> None:
    if revision is not None and not (revision and is_inside(revision)):
        raise InvalidValueError(f"{option('revision')} is a branch, a tag or a commit; not {brief(revision)}.")
    if subfolder is not None and not is_inside(subfolder):
        raise InvalidValueError(f"{option('subfolder')} is a folder within the model's; not {brief(subfolder)}.")


def _is_here(name: str) -> bool:
    """`glove.6B.zip/glove.6B.50d` has the form of an id too."""
    file, member = split_member(as_path(name))
    return os.path.lexists(name) or (member is not None and zip_members(file) is not None)


def _parsed(name: str) -> HubName | None:
    path, has_revision, revision = name.partition("@")
    if has_revision and not (revision and is_inside(revision)):
        return None
    for pattern, owner in _OWNERS.items():
        if re.fullmatch(pattern, path):
            return HubName(f"{owner}/{path}", revision=revision or None)
    found = _FULL_NAME.fullmatch(path)
    if not found or path.endswith(_FILE_ENDINGS) or os.path.lexists(found["id"]):
        return None
    return HubName(found["id"], found["subfolder"] or "", revision or None)


def _local_path(path: PathLike, revision: str | None, subfolder: str | None) -> PathLike:
    if revision is not None:
        raise InvalidValueError(f"{option('revision')} is for a Hugging Face id, and {path} is a path. Leave it out.")
    if not subfolder:
        return path
    folder = as_path(path) / subfolder
    if not os.path.isdir(folder):
        raise MissingFileError(f"{folder}: no such folder. Check the path and {option('subfolder')}.")
    return folder
