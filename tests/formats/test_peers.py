import gzip
import pickle
import struct
import tarfile
import tracemalloc
import zipfile

import numpy as np
import pytest
from gensim.models import KeyedVectors
from helpers import random_vectors, refused, to_gensim, warned
from hypothesis import given
from hypothesis import strategies as st

import firth

ODD_WORDS = ["the", "<unk>", "</s>", "nan", "null", "北京", "Café", "1", "\u00a0", "\u3000", "a\x85b", "c\u2028d"]
GENSIM_OPTIONS = {"word2vec-text": {}, "word2vec-binary": {"binary": True}, "glove": {"no_header": True}}
ROWS = "cat 1 0.5\ndog 0.25 -2\n"


def record(word, *numbers, end=b"\n"):
    return word + b" " + struct.pack(f"<{len(numbers)}f", *numbers) + end


def contents(vectors):
    return dict(zip(vectors.words, vectors.matrix.tolist(), strict=True))


@pytest.mark.parametrize("suffix", ["vec", "gz", "bz2", "xz"])
@pytest.mark.parametrize("format", GENSIM_OPTIONS)
def test_gensim_reads_what_firth_writes_and_the_reverse(tmp_path, format, suffix):
    vectors = random_vectors(ODD_WORDS)
    ours = tmp_path / f"ours.{suffix}"
    theirs = tmp_path / f"theirs.{suffix}"
    vectors.export(ours, format=format)
    keyed = KeyedVectors.load_word2vec_format(str(ours), **GENSIM_OPTIONS[format])
    assert contents(firth.Vectors(keyed.index_to_key, keyed.vectors)) == contents(vectors)
    to_gensim(vectors).save_word2vec_format(str(theirs), binary="binary" in format, write_header=format != "glove")
    assert contents(firth.load(theirs)) == contents(firth.load(ours)) == contents(vectors)


@pytest.mark.parametrize("format", GENSIM_OPTIONS)
def test_files_of_many_blocks(tmp_path, format):
    vectors = random_vectors(9000, dim=70)
    vectors.export(tmp_path / "big", format)
    assert contents(firth.load(tmp_path / "big")) == contents(vectors)


@given(st.integers(1, 3), st.integers(1, 5), st.integers(0, 10**6), st.sampled_from(list(GENSIM_OPTIONS)))
def test_the_format_of_a_tiny_file_is_known_from_its_content(tmp_path_factory, words, dim, seed, format):
    vectors = random_vectors(words, dim, seed)
    path = tmp_path_factory.mktemp("tiny") / "vectors"
    vectors.export(path, format)
    assert contents(firth.load(path)) == contents(vectors)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("word2vec/euclidean_vectors.bin", {"binary": True}),
        ("word2vec/high_precision.kv.bin", {"binary": True}),
        ("word2vec/high_precision.kv.txt", {}),
        ("word2vec/word2vec_pre_kv_c", {}),
        ("glove/test_glove.txt", {"no_header": True}),
        ("fasttext/crime-and-punishment.vec", {}),
    ],
)
def test_files_of_the_original_tools(data, name, options):
    ours = firth.load(data / "formats" / name)
    theirs = KeyedVectors.load_word2vec_format(data / "formats" / name, **options)
    assert (ours.words, ours.matrix.tobytes()) == (theirs.index_to_key, theirs.vectors.tobytes())


@pytest.mark.parametrize(
    "content",
    [
        *(
            variant
            for text in (ROWS, "2 2\n" + ROWS)
            for variant in (
                text,
                text.rstrip(),
                text.replace("\n", " \n"),
                text.replace(" ", "\t"),
                text.replace(" ", "  "),
                text.replace("\n", "\r\n"),
                text.replace("\n", "\r"),
                "\ufeff" + text,
                "\n" + text.replace("\n", "\n\n") + " \n",
            )
        ),
        b"2 2\n" + record(b"cat", 1, 0.5) + record(b"dog", 0.25, -2),
        b"2 2\n" + record(b"cat", 1, 0.5, end=b"") + record(b"dog", 0.25, -2, end=b""),
    ],
)
def test_files_as_tools_and_people_write_them(write, content):
    assert contents(firth.load(write(content, "vectors.bin"))) == {"cat": [1, 0.5], "dog": [0.25, -2]}


@pytest.mark.parametrize("header", ["", "4 2\n"])
def test_a_word_is_all_that_stands_before_the_numbers(write, header):
    vectors = firth.load(write(f"{header}. . . 0 1\nthe 1 0\nat a@b.org 1 1\nwindows 7 2 2"))
    assert contents(vectors) == {". . .": [0, 1], "the": [1, 0], "at a@b.org": [1, 1], "windows 7": [2, 2]}


def test_a_row_with_a_number_too_many_warns(write):
    with warned("more than 2 numbers.*'fox 0.5'"):
        firth.load(write(ROWS + "fox 0.5 1 2"))


def test_of_a_repeated_word_the_first_is_kept(write):
    with warned("2 duplicate.*'cat'") as warnings:
        assert contents(firth.load(write("4 2\ncat 1 0\ndog 0 1\ncat 5 5\ndog 6 6\n"))) == {
            "cat": [1, 0],
            "dog": [0, 1],
        }
    assert len(warnings) == 1


@pytest.mark.parametrize("content", [b"1 2\n" + record("语言".encode()[:-1], 1, 2), "语言".encode()[:-1] + b" 1 2"])
def test_a_word_cut_inside_a_character_loads(write, content):
    with warned("middle of a character") as warnings:
        assert firth.load(write(content)).words == ["语\ufffd"]
    assert len(warnings) == 1


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_other_encodings_are_refused_until_named(write, encoding):
    path = write("1 2\n北京 1 2\n".encode(encoding))
    with refused("--encoding"):
        firth.load(path)
    assert contents(firth.load(path, encoding=encoding)) == {"北京": [1, 2]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("3 3\ncat 1 0 0\ndog 0 1\nfox 0 0 1\n", "line 3: .*3 numbers"),
        ("2 3\ncat 1 0\ndog 0 1 0\n", "line 2: .*3 numbers"),
        ("cat 1 0 0\r\n\r\ndog 0 1\r\nfox 0 0 1\r\n", "line 3: .*3 numbers"),
        ("3 2\n" + ROWS, "line 1: .*claims 3 words, and 2 follow"),
        ("1 2\n" + ROWS, "line 1: .*claims 1 words, and 2 follow"),
        ("2 1\n" + ROWS, "line 1: .*dim 1"),
        ("0 2\n", "no vectors"),
        *((f"{ROWS}fox 1 {bad}\n", "line 3: .*finite") for bad in ("nan", "-inf", "1e99", "1e", "-", "1.2.3", "1_0")),
        (ROWS * 100_000 + "fox 1", "line 200,001"),
        ("cat 0,5 0,1\n", "line 1: .*point for decimals"),
        ("Some prose, and no vectors.", "not a file of word vectors"),
        ("", "empty"),
        (b"2 2\n" + record(b"cat", 1, 0.5) + record(b"dog", 1, 2)[:-4], "ends after 1.*cut off"),
        (b"1 2\n" + record(b"cat", 1, 0.5) + record(b"dog", 1, 2), "more follows"),
        (b"2 2\n" + record(b"cat", 1, 0.5) + record(b"dog", 1, np.nan), "'dog'.*nan"),
        (pickle.dumps({"cat": 1}), "pickle.*save_word2vec_format"),
        ("<!DOCTYPE html>\n<html><body>404</body></html>", "HTML"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 36\n", "Git LFS"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_broken_files_are_refused_with_the_cause(write, content, message):
    with refused(f"vectors.txt.*{message}"):
        firth.load(write(content, "vectors.txt"))


@pytest.mark.parametrize("name", ["huge.txt", "huge.gz"])
@pytest.mark.parametrize("header", [b"1000000000 2\n", b"1 100000000000\n"])
@pytest.mark.parametrize("row", [b"cat 1 0\n", record(b"cat", 1, 0)])
def test_a_huge_header_is_refused_with_nothing_allocated(write, name, header, row):
    path = write(gzip.compress(header + row) if name.endswith("gz") else header + row, name)
    firth.load(write(ROWS))
    tracemalloc.start()
    with refused("cut off"):
        firth.load(path)
    assert tracemalloc.get_traced_memory()[1] < 20e6
    tracemalloc.stop()


@pytest.mark.parametrize("format", GENSIM_OPTIONS)
def test_a_word_that_a_format_cannot_hold_is_refused(tmp_path, format):
    with refused("'new york'"):
        random_vectors(["a", "new york"]).export(tmp_path / "out", format)
    assert not list(tmp_path.iterdir())


def test_projector_files(tmp_path):
    vectors = random_vectors(["new york", "北京"])
    vectors.export(tmp_path / "map.tsv", "projector")
    np.testing.assert_array_equal(np.loadtxt(tmp_path / "map.tsv", np.float32, delimiter="\t"), vectors.matrix)
    assert (tmp_path / "map.metadata.tsv").read_text("utf-8") == "new york\n北京\n"


def test_an_export_replaces_a_file_only_when_told(write):
    path = write("precious")
    with pytest.raises(FileExistsError, match="overwrite"):
        random_vectors().export(path)
    assert path.read_text() == "precious"
    random_vectors().export(path, overwrite=True)
    assert len(firth.load(path)) == 200


def test_cased_vectors_keep_the_case_of_queries(write):
    vectors = firth.load(write("Apple 1 0\napple 0 1\n"))
    assert vectors.embed(["Apple!", "apple"]).tolist() == [[1, 0], [0, 1]]
    assert "APPLE" not in vectors
    assert "APPLE" in firth.load(write("apple 0 1\n"))


@pytest.mark.parametrize(
    "content",
    [
        "3 2\nsun 1 2\n  3 4\nmoon 5 6\n",
        "3 2\r\n 3 4\r\nsun 1 2\r\nmoon 5 6\r\n",
        "\n  0.3 4\nsun 1 2\nmoon 5 6\n",
        "sun\t1\t2\nmoon\t5\t6\n\t3\t4",
        b"3 2\n" + record(b"sun", 1, 2) + record(b"", 3, 4) + record(b"moon", 5, 6),
    ],
)
def test_a_blank_word_is_left_out(write, content):
    with warned("left out 1 vector.* blank word"):
        assert contents(firth.load(write(content))) == {"sun": [1, 2], "moon": [5, 6]}


@pytest.mark.parametrize("row", ["1990 3", "  star 3", "  3"])
def test_a_short_row_is_no_blank_word(write, row):
    with refused("line 3.*cut off"):
        firth.load(write(f"3 2\nsun 1 2\n{row}\nmoon 5 6\n"))


@pytest.mark.parametrize("header", ["", "2 10\n", "2 200000\n"])
def test_sparse_vectors_are_refused_by_name(write, header):
    with refused("sparse vectors"):
        firth.load(write(f"{header}山 0:1.5 9:0.25\n水 3:0.5 7:0.25 8:1\n"))


@pytest.mark.parametrize("name", ["out.tsv", "out.tsv.gz"])
@pytest.mark.parametrize("matrix", [random_vectors(3).matrix, np.abs(random_vectors(3).matrix), np.eye(3)])
def test_the_projectors_file_is_refused_by_name(tmp_path, name, matrix):
    firth.Vectors(["a", "b", "c"], matrix).export(tmp_path / name)
    with refused("projector"):
        firth.load(tmp_path / name)


def test_so_is_a_bare_matrix(tmp_path):
    np.savetxt(tmp_path / "matrix.txt", random_vectors().matrix)
    with refused("numbers without words"):
        firth.load(tmp_path / "matrix.txt")


@pytest.mark.parametrize("content", ["7\t1\t2\n8\t5\t6\n", "250.01 1 2\n401.9 5 6\n", "2 2\n-1\t1\t2\n0.5\t5\t6\n"])
def test_words_may_be_numbers(write, content):
    assert firth.load(write(content)).matrix.tolist() == [[1, 2], [5, 6]]


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("format", [*GENSIM_OPTIONS, "fasttext"])
def test_zstandard_and_an_archive_of_one_file(tmp_path, format):
    vectors = random_vectors(5000)
    vectors.export(tmp_path / "plain", format)
    vectors.export(tmp_path / "packed.zst", format)
    assert (tmp_path / "packed.zst").read_bytes().startswith(b"\x28\xb5\x2f\xfd")
    members = {"in/vectors.txt": (tmp_path / "plain").read_bytes(), "__MACOSX/in/._vectors.txt": "x"}
    for path in (tmp_path / "packed.zst", zipped(tmp_path / "one.zip", members)):
        assert contents(firth.load(path)) == contents(vectors)


def test_compression_is_known_without_its_extension(write):
    assert firth.load(write(gzip.compress(ROWS.encode()))).words == ["cat", "dog"]


def test_of_several_files_in_an_archive_one_is_named(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("firth.formats.huggingface.hub.download", None)
    zipped("glove.6B.zip", {"glove.6B.2d.txt": ROWS, "glove.6B.3d.txt": "cat 1 2 3\n"})
    with refused("glove.6B.zip/glove.6B.2d.txt.*glove.6B.3d.txt"):
        firth.load("glove.6B.zip")
    with refused("no file .*9d.*2d.*3d"):
        firth.load("glove.6B.zip/glove.6B.9d.txt")
    assert contents(firth.load("glove.6B.zip/glove.6B.3d.txt")) == {"cat": [1, 2, 3]}
    assert cli("info", "glove.6B.zip/glove.6B.2d.txt", "--json")["dim"] == 2
    assert cli("convert", "glove.6B.zip/glove.6B.2d.txt", "out.vec.zst", "--json")["format"] == "word2vec-text"
    assert firth.load("out.vec.zst").words == ["cat", "dog"]


@pytest.mark.parametrize("encoding", [None, "latin-1"])
@pytest.mark.parametrize(
    ("name", "kind"),
    [("a.parquet", "Parquet"), ("a.feather", "Arrow"), ("a.xlsx", "workbook"), ("a.json", "JSON"), ("a.csv", "CSV")],
)
def test_a_table_is_no_model(tmp_path, name, kind, encoding):
    import pandas as pd

    frame = pd.DataFrame({"word": ["cat", "dog"], "x": [1.0, 0.25], "y": [0.5, -2.0]})
    path = tmp_path / name
    getattr(frame, "to_excel" if kind == "workbook" else f"to_{path.suffix[1:]}")(path)
    with refused(f"{kind}.*not a model"):
        firth.load(path, encoding=encoding)


def test_vectors_may_be_named_as_a_table(write):
    assert firth.load(write(ROWS.replace(" ", "\t"), "a.tsv")).words == ["cat", "dog"]
    assert firth.load(write(f"2 2\n{ROWS}", "a.csv")).words == ["cat", "dog"]


def test_a_tar_archive_is_refused_by_name(write, tmp_path):
    with tarfile.open(tmp_path / "a.tar.gz", "w:gz") as archive:
        archive.add(write(ROWS), "vectors.txt")
    with refused("tar archive"):
        firth.load(tmp_path / "a.tar.gz")
