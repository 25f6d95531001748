"""What `firth.compare` gives."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from firth.base.errors import InvalidValueError, require_extra
from firth.base.files import PathLike, as_path, content_suffix
from firth.comparison import tables
from firth.comparison.rows import ComparedModel
from firth.formats.saving.outputs import writing

_HTML_SUFFIXES = (".html", ".htm")


@dataclass(frozen=True, repr=False)
class Comparison:
    """A row for each method or model, in the given order. It prints as a table, in a notebook too."""

    rows: tuple[ComparedModel, ...]
    """Each model's scores and costs."""

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write a report.

        Args:
            path: A `.json` or `.csv` file, or a self-contained `.html` page, which needs the `web` extra.
            overwrite: Replace the file if it exists.

        Raises:
            FirthError: If the extension is another, or the file is there and `overwrite` is not set, or cannot be
                written.
        """
        target = as_path(path)
        suffix = report_suffix(target)
        if suffix == ".json":
            text = json.dumps(self.records(), ensure_ascii=False, indent=1) + "\n"
        elif suffix == ".csv":
            text = tables.csv_table(self.rows)
        else:
            from firth.comparison.report import html_page  # loads Matplotlib

            text = html_page(self.rows)
        with writing(target, overwrite) as file:
            file.write(text.encode(errors="backslashreplace"))

    def records(self) -> list[dict[str, Any]]:
        """The rows as mappings, as the `.json` report has them.

        Returns:
            A dictionary of `ComparedModel`'s fields for each row.
        """
        return [asdict(row) for row in self.rows]

    def __repr__(self) -> str:
        return tables.text_table(self.rows)

    def _repr_html_(self) -> str:
        return tables.html_table(self.rows)


def report_suffix(path: Path) -> str:
    """Refuses a kind of report that cannot be written."""
    suffix = content_suffix(path)
    if suffix in _HTML_SUFFIXES:
        require_extra("web", "matplotlib", "An HTML report")
    elif suffix not in (".csv", ".json"):
        raise InvalidValueError(f"{path} must end in .html, .csv or .json, which says what to write.")
    return suffix
