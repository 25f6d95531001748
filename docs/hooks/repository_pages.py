"""MkDocs hooks. The manual is written to be read in the repository, and these make the same text work as a site."""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[2]
TOP_PAGES = ["README.md", "README.zh.md", "CONTRIBUTING.md", "CHANGELOG.md"]

# On the site, the top pages lie beside those of docs/.
LINKS = {"](docs/": "](", "](../": "](", "](examples)": "](examples.md)", "](LICENSE)": "](LICENSE.md)"}
TABLE_ROW = re.compile(r"^\|.*", re.MULTILINE)
CODE_SPAN = re.compile(r"`[^`]*`")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    pages = {name: (ROOT / name).read_text("utf-8") for name in TOP_PAGES}
    pages["LICENSE.md"] = (ROOT / "LICENSE").read_text("utf-8")
    pages["examples.md"] = _examples()
    for name, text in pages.items():
        files.append(File.generated(config, name, content=text))
    return files


def on_page_markdown(markdown: str, *, page, **_: object) -> str:
    is_in_subfolder = "/" in page.file.src_uri
    if not is_in_subfolder:
        for in_repository, on_site in LINKS.items():
            markdown = markdown.replace(in_repository, on_site)
    return TABLE_ROW.sub(_with_plain_bars, markdown)


def _with_plain_bars(row: re.Match[str]) -> str:
    """GitHub needs a bar in a cell's code escaped, but here the backslash would show."""
    return CODE_SPAN.sub(lambda code: code[0].replace("\\|", "|"), row[0])


def _examples() -> str:
    programs = sorted(ROOT.glob("examples/*.py"))
    sections = [f"## {program.name}\n\n```python\n{program.read_text('utf-8')}```" for program in programs]
    return "\n\n".join(["# Whole programs", "These are in the repository's folder `examples/`.", *sections])
