"""The embedding projector's two files: vectors as TSV, and beside them a word on each line."""

from pathlib import Path

from firth.base.files import is_compressed
from firth.formats.decimals import format_rows
from firth.formats.saving.outputs import writing_together
from firth.formats.word_table import WordTable, check_words


def metadata_path(path: Path) -> Path:
    """`wiki.metadata.tsv` for `wiki.tsv`."""
    uncompressed = path.with_suffix("") if is_compressed(path) else path
    return uncompressed.with_suffix(".metadata.tsv")


def write(path: Path, table: WordTable, overwrite: bool) -> None:
    check_words(table.words, "projector", "\t\r\n")
    with writing_together([path, metadata_path(path)], overwrite) as (vectors, metadata):
        for words, matrix in table.in_blocks():
            vectors.write(format_rows(matrix, b"\t"))
            metadata.write("".join(f"{word}\n" for word in words).encode())
