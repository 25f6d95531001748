"""Terms in the forms that a `dictionary` is read from."""

import json
from pathlib import Path

from firth.base.errors import InvalidValueError, brief, warn
from firth.base.files import content_suffix
from firth.formats.extensions import is_file_suffix
from firth.formats.saving.outputs import writing

_SUFFIXES = (".txt", ".tsv", ".csv", ".json", ".jsonl")


def as_records(terms: dict[str, int]) -> list[dict[str, object]]:
    return [{"term": term, "count": count} for term, count in terms.items()]


def as_lines(terms: dict[str, int], separator: str = "\t") -> str:
    """The count makes it certain where a term ends. A term starts with a letter and has no punctuation to quote."""
    return "".join(f"{term}{separator}{count}\n" for term, count in terms.items())


def check_name(path: Path) -> None:
    suffix = content_suffix(path)
    if suffix not in _SUFFIXES and is_file_suffix(suffix):
        raise InvalidValueError(f"{path}: firth writes no terms as {suffix}. End the name in {', '.join(_SUFFIXES)}.")


def write(path: Path, terms: dict[str, int], encoding: str | None, overwrite: bool) -> int:
    """Returns the number of terms written. `encoding` is the corpus's, in which a dictionary is read too."""
    encoding = encoding or "utf-8"
    spelled = {term: count for term, count in terms.items() if _can_encode(term, encoding)}
    if len(spelled) < len(terms):  # normalizing makes a Greek letter of latin-1's µ
        example = brief(next(term for term in terms if term not in spelled))
        warn(f"Left out {len(terms) - len(spelled):,} term(s) that {encoding} cannot spell, such as {example}.")
    with writing(path, overwrite) as file:
        file.write(_as_text(spelled, content_suffix(path)).encode(encoding))
    return len(spelled)


def _as_text(terms: dict[str, int], suffix: str) -> str:
    if suffix == ".json":
        return json.dumps(as_records(terms), ensure_ascii=False, indent=1) + "\n"
    if suffix == ".jsonl":
        return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in as_records(terms))
    return as_lines(terms, "," if suffix == ".csv" else "\t")


def _can_encode(term: str, encoding: str) -> bool:
    try:
        term.encode(encoding)
    except UnicodeEncodeError:
        return False
    return True
