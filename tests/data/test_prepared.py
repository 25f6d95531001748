import mmap
import os
import sys

import numpy as np
import pytest
from grammar import CHINESE, SENTENCES, sample
from helpers import FIRTH, documents_of, refused, run, topic_lines

import firth
from firth.data.corpus.word_counter import WordCounter
from firth.formats import store
from firth.methods import METHODS
from firth.runtime import scratch
from firth.static.sgd.block_schedule import BlockSchedule
from firth.static.sgd.windows import SubsampledText, WindowPlan, plan_block

TEXT = "\n\n".join("\n".join(sample(4, i, CHINESE if i % 2 else SENTENCES)).title() + "." for i in range(100))
TINY = {"dim": 8, "epochs": 1, "hidden": 8, "layers": 1}
WITH_LITTLE_ROOM = """
import resource, sys
from firth import cli
from firth.runtime import scratch
scratch.MOST_IN_MEMORY = 1000
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
cli.main(sys.argv[1:])
"""


def tiny(kind):
    return kind(**{name: value for name, value in TINY.items() if hasattr(kind, name)})


def is_mapped(array):
    while not isinstance(array, mmap.mmap | bytearray | None):
        array = array.obj if isinstance(array, memoryview) else array.base
    return isinstance(array, mmap.mmap)


@pytest.fixture
def path(write):
    return write(TEXT)


@pytest.fixture
def prepared(path, cli, tmp_path):
    facts = cli("prepare", path, "-o", tmp_path / "prepared", "--min-count", 2, "--json")
    assert (facts["documents"], facts["lines"]) == (100, 400)
    return tmp_path / "prepared"


@pytest.fixture
def small_memory(monkeypatch):
    def shrink():
        monkeypatch.setattr(scratch, "MOST_IN_MEMORY", 64)
        monkeypatch.setattr(scratch, "ITEMS_AT_ONCE", 37)

    return shrink


@pytest.mark.parametrize("kind", METHODS.values())
def test_every_method_gives_the_same_from_text_from_a_prepared_corpus_and_from_disk(kind, path, tmp_path, small_memory):
    def trained(source):
        return firth.train(source, tiny(kind), threads=1).embed(["The cat runs", CHINESE[0]])

    expected = trained(path)
    firth.Corpus.read(path).save(tmp_path / "prepared")
    np.testing.assert_allclose(trained(tmp_path / "prepared"), expected, atol=1e-6)
    small_memory()
    np.testing.assert_allclose(trained(path), expected, atol=1e-6)


@pytest.mark.parametrize("options", [{}, {"phrases": True, "phrase_rounds": 2}, {"documents": "lines"}])
def test_large_text_goes_to_disk_by_itself(path, options, small_memory):
    whole = firth.Corpus.read(path, **options).indexed
    small_memory()
    spilled = firth.Corpus.read(path, **options).indexed
    assert (spilled.digest(), is_mapped(whole.ids)) == (whole.digest(), False)
    assert all(map(is_mapped, (spilled.ids, spilled.line_starts, spilled.document_starts)))


@pytest.mark.parametrize(
    "options",
    [{}, {"min_count": 60}, {"max_words": 5}, {"phrases": True}, {"lowercase": False}, {"tokenizer": "characters"}],
)
def test_options_mean_for_a_prepared_corpus_what_they_mean_for_its_text(path, prepared, options):
    direct = firth.Corpus.read(path, **{"min_count": 2} | options)
    lines = [line for _, line in direct.written_lines()]
    path.unlink()
    opened = firth.Corpus.read(prepared, **options)
    assert (documents_of(opened), opened.info()) == (documents_of(direct), direct.info())
    assert [line for _, line in opened.written_lines()] == lines
    assert is_mapped(opened.indexed.ids) == (options.keys() <= {"min_count", "max_words"})


def test_mistakes_with_a_prepared_corpus(path, prepared, trained, cli, tmp_path):
    model = tmp_path / "model"
    bare = tmp_path / "bare"
    trained.save(model)
    cli("prepare", path, "-o", bare, "--no-text")
    for call, message in [
        (lambda: firth.load(prepared), "prepared corpus, not a model"),
        (lambda: firth.Corpus.read(model), "firth model, not a corpus"),
        (lambda: firth.Corpus.read([path, prepared]), "together"),
        (lambda: firth.Corpus.read(prepared, documents="lines"), "--documents"),
        (lambda: firth.Corpus.read(bare, lowercase=False), "--no-text"),
        (lambda: firth.train(bare, tiny(firth.BERT)), "--no-text"),
        (lambda: trained.save(prepared, overwrite=True), "never replaced"),
        (lambda: firth.Corpus.read(path).save(model, overwrite=True), "never replaced"),
        (lambda: firth.Corpus.read(path).save(prepared), "--overwrite"),
    ]:
        with refused(message):
            call()
    assert cli("info", bare, "--json")["tokens"] == firth.Corpus.read(path).tokens


def test_a_prepared_corpus_serves_as_text_to_score(path, prepared):
    model = firth.train(path, tiny(firth.GPT))
    assert model.perplexity(prepared) == model.perplexity(path)


def test_a_model_saved_beside_its_text_is_not_read_as_text(path, trained):
    trained.save(path.parent / "model")
    assert firth.Corpus.read(path.parent).info() == firth.Corpus.read(path).info()


@pytest.mark.parametrize(("name", "value"), [("ids", 10**6), ("ids", -1), ("line_starts", 10**9), ("counts", 0)])
def test_wild_numbers_never_reach_a_kernel(prepared, name, value):
    stored = store.load(prepared)
    stored.arrays[name] = stored.arrays[name].copy()
    stored.arrays[name][3] = value
    store.save(prepared, stored, overwrite=True)
    with refused("damaged"):
        firth.Corpus.read(prepared)


@pytest.mark.skipif(sys.platform != "linux", reason="needs 16 GB of untouched addresses")
def test_offsets_are_right_past_two_to_the_32(topics, monkeypatch):
    far = 2**32 + 5
    near = topics.indexed
    size = far + len(near.ids)
    no_reserve = 0x4000
    ids = np.frombuffer(mmap.mmap(-1, 4 * size, mmap.MAP_PRIVATE | no_reserve), np.int32)
    ids[far:] = near.ids
    ids.flags.writeable = False
    starts = near.line_starts + far
    starts.flags.writeable = False
    plans = []
    for text, start in (((near.ids, near.line_starts), 0), ((ids, starts), far)):
        plan = WindowPlan.for_blocks(500, 1)
        plans.append(plan)
        assert (
            plan_block(SubsampledText.of(*text, np.ones(len(near.words))), 1, start + 13, start + 513, 7, 1, 1, plan)
            == 500
        )
    assert all(map(np.array_equal, *plans))
    blocks = list(BlockSchedule(size, 2**30, 1, 0.1, 0).blocks())
    assert (max(block.stop for block in blocks), sum(block.stop - block.start for block in blocks)) == (size, size)

    true_tokens = WordCounter.tokens.fget
    monkeypatch.setattr(WordCounter, "tokens", property(lambda counter: far + true_tokens(counter)))
    assert firth.Corpus.from_texts(topic_lines()).indexed.line_starts[1:].tolist() == starts[1:].tolist()


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_a_full_temporary_folder_is_named(write, tmp_path):
    arguments = "prepare", write("\n".join(topic_lines())), "-o", tmp_path / "out"
    assert run(*FIRTH, *arguments[:-1], tmp_path / "compiled").returncode == 0
    result = run(sys.executable, "-c", WITH_LITTLE_ROOM, *arguments)
    assert (result.returncode, "TMPDIR" in result.stderr, "Traceback" in result.stderr) == (1, True, False)
    assert not (tmp_path / "out").exists()
