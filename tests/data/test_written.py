import io
import tempfile

import pytest
from helpers import refused

import firth
from firth.data.corpus import written
from firth.runtime import scratch

TEXT = "A b.\r\n c\n\n\nD\n"


@pytest.mark.parametrize(
    ("documents", "numbers"), [("blank-lines", [0, 0, 1]), ("lines", [0, 1, 2]), ("files", [0] * 3)]
)
def test_files_and_standard_input_keep_their_lines_and_documents(write, monkeypatch, documents, numbers):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(TEXT.encode("utf-16"))))
    for source in (write(TEXT.encode("utf-16")), "-"):
        corpus = firth.Corpus.read(source, documents=documents, encoding="utf-16", min_count=1)
        assert list(corpus.written_lines()) == list(zip(numbers, ["A b.", "c", "D"], strict=True))
        assert corpus.documents == numbers[-1] + 1


def test_rows_and_items_are_documents(write):
    table = firth.Corpus.read(write('id,text\n1,"A\n\nb"\n2,c 7', "t.csv"), column="text", min_count=1)
    items = firth.Corpus.from_texts(iter(["A\n\nb", iter(["c", 7])]), min_count=1)
    assert list(table.written_lines()) == list(items.written_lines()) == [(0, "A"), (0, "b"), (1, "c 7")]


def test_a_long_copy_goes_to_a_file_that_no_kill_leaves_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(written, "BYTES_IN_MEMORY", 10)
    monkeypatch.setattr(scratch, "ITEMS_AT_ONCE", 4)  # cuts characters in two
    lines = ["北京 a", "Zoë b"] * 5
    corpus = firth.Corpus.from_texts(lines, min_count=1)
    assert list(corpus.written_lines()) == list(enumerate(lines))
    assert not list(tmp_path.iterdir())
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    with refused("TMPDIR"):
        firth.Corpus.from_texts(lines, min_count=1)
