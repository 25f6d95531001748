import warnings

import numpy as np
import onnxruntime
import pytest
from helpers import refused, warned
from hypothesis import given
from hypothesis import strategies as st
from tiny_transformers import DIM, KINDS, LAYERS, POSITIONS, TEXTS, Oracle

import firth
from firth.neural.transformer.text_windows import cover

each_kind = pytest.mark.parametrize("kind", KINDS)


@each_kind
def test_a_word_is_the_mean_of_its_pieces(tiny, tiny_folder, kind):
    oracle = Oracle(tiny_folder(kind))
    text = "The catfox, 我们 runs"
    (encoding,) = tiny(kind).encode(text, layer="all")
    inputs = oracle.tokenizer(text, return_offsets_mapping=True)
    assert encoding.words == ["The", "catfox", "我们", "runs"]
    for number, (start, end) in enumerate(encoding.offsets):
        pieces = [i for i, (first, last) in enumerate(inputs["offset_mapping"]) if first < end and last > start]
        np.testing.assert_allclose(encoding.matrix[:, number], oracle.states(text)[:, pieces].mean(1), atol=1e-5)
    for layer, rows in ((None, [LAYERS]), (0, [0]), ([1, -1], [1, 2]), ("mean", [0, 1, 2])):
        np.testing.assert_allclose(
            tiny(kind).encode(text, layer=layer)[0].matrix, encoding.matrix[rows].mean(0), atol=1e-5
        )
    np.testing.assert_allclose(tiny(kind).embed(text, layer=1)[0], oracle.states(text)[1].mean(0), atol=1e-5)


def test_cls_pooling(tiny, tiny_folder):
    expected = Oracle(tiny_folder("bert")).states(TEXTS[0])[-1, 0]
    np.testing.assert_allclose(tiny("bert").embed(TEXTS, pooling="cls")[0], expected, atol=1e-5)
    with refused("one of mean;"):
        tiny("gpt2").embed(TEXTS, pooling="cls")


@each_kind
@pytest.mark.parametrize(("precision", "rounding"), [("float32", 1e-5), ("bfloat16", 0.05), ("int8", 0.2)])
def test_packing_and_padding_change_nothing_but_rounding(tiny, kind, precision, rounding):
    model = tiny(kind, precision)
    texts = [*TEXTS, "", " ".join(TEXTS * 3), ["the", "cat"], *TEXTS]
    for text, together, row in zip(texts, model.encode(texts), model.embed(texts), strict=True):
        np.testing.assert_allclose(together.matrix, tiny(kind).encode([text])[0].matrix, atol=rounding)
        np.testing.assert_allclose(row, tiny(kind).embed([text])[0], atol=rounding)
    assert (model.encode([""])[0].matrix.shape, model.embed([]).shape) == ((0, DIM), (0, DIM))
    assert not model.embed([""]).any()


@each_kind
def test_only_bert_sees_later_words(tiny, kind):
    first, second = (tiny(kind).encode(f"the cat {word}")[0].matrix[:2] for word in ("runs", "never"))
    assert np.allclose(first, second, atol=1e-5) == (kind != "bert")


def test_no_layer_past_the_last_one_asked_for_is_computed(tiny_folder):
    model = firth.load(tiny_folder("bert"), precision="float32")
    model.parts.network.blocks[1].forward = None
    assert model.embed(TEXTS, layer=1).any()


@given(st.integers(0, 200), st.integers(1, 40), st.booleans())
def test_windows_keep_each_piece_once_with_its_context(pieces, size, is_causal):
    windows = cover(pieces, size, is_causal)
    assert [i for window in windows for i in range(pieces)[window.kept]] == list(range(pieces))
    for read, kept in windows:
        assert read.stop - read.start == min(size, pieces)
        assert kept.start - read.start >= min(kept.start, size // 2 if is_causal else size // 8)
        assert read.stop - kept.stop >= (0 if is_causal else min(pieces - kept.stop, size // 8))


def test_every_word_of_a_long_text_gets_its_vector(tiny):
    model = tiny("bert")
    words = np.random.default_rng(0).choice(["the", "cat", "dog", "runs"], 500).tolist()
    (long,) = model.encode([words])
    last = model.encode([words[2 - POSITIONS :]])[0]
    assert (len(long.matrix), long.known.all(), np.isfinite(long.matrix).all()) == (500, True, True)
    np.testing.assert_allclose(long.matrix[-3:], last.matrix[-3:], atol=1e-5)
    for pooling in ("mean", "cls"):
        assert not np.array_equal(*model.embed([words, [*words[:-1], "fox"]], pooling=pooling))


@each_kind
@given(text=st.text(st.characters(), max_size=30) | st.text("a é🙂\u0301\u200b\ud83d北京[]", max_size=30))
def test_any_text_gets_rows_whose_offsets_index_it(tiny, kind, text):
    with warnings.catch_warnings(action="ignore", category=firth.FirthWarning):
        raw, listed = tiny(kind).encode([text, text.split(" ")])
    assert [text[start:end] for start, end in raw.offsets] == raw.words
    assert (len(raw.matrix), listed.words, len(listed.matrix)) == (len(raw.words), text.split(" "), len(listed.words))


def test_a_word_without_pieces_keeps_its_row(tiny):
    odd, plain = tiny("bert").encode([["the", "\u200b", "", "cat", "\u00ad"], ["the", "cat"]])
    assert odd.known.tolist() == [True, False, False, True, False]
    np.testing.assert_allclose(odd.matrix[odd.known], plain.matrix, atol=1e-5)


@pytest.mark.parametrize(("kind", "special"), [("bert", "[SEP]"), ("bert", "[MASK]"), ("gpt2", "<|endoftext|>")])
def test_special_pieces_in_a_text_stay_text(tiny, kind, special):
    tokenizer = tiny(kind).parts.tokenizer
    assert tokenizer.id_of(special) not in [None, *tokenizer.split([f"the {special} cat"])[0].ids]


def test_many_unknown_words_are_warned_of(tiny_folder):
    with warned(r"2 word.*\[UNK\].*'CAT'.*--lowercase"):
        firth.load(tiny_folder("bert"), lowercase=False).embed("the CAT RUNS")


@each_kind
@pytest.mark.parametrize(("precision", "rounding"), [("float32", 1e-4), ("int8", 0.2)])
def test_the_onnx_export_gives_the_hidden_states(tiny, tiny_folder, kind, precision, rounding, tmp_path):
    tiny(kind, precision).export(tmp_path / "model.onnx", "onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    oracle = Oracle(tiny_folder(kind))
    inputs, outputs = oracle(TEXTS[0], TEXTS[2]) if kind == "bert" else oracle(TEXTS[0])
    padded = {given.name: np.pad(inputs[given.name], ((0, 0), (0, 2))) for given in session.get_inputs()}
    np.testing.assert_allclose(
        session.run(["last_hidden_state"], padded)[0][:, :-2], outputs.hidden_states[-1], atol=rounding
    )


def test_word_benchmarks_encode_each_word_alone(tiny, write):
    model = tiny("bert")
    pairs = [("cat", "dog", 3), ("cat", "the", 1), ("Catfox", "runs", 2), ("fox", "dog", 7)]
    rows = firth.Vectors(range(8), [model.encode([[w]], layer=1)[0].matrix[0] for pair in pairs for w in pair[:2]])
    expected = np.corrcoef([rows.similarity(i, i + 1) for i in range(0, 8, 2)], [pair[2] for pair in pairs])[0, 1]
    score = firth.evaluate(model, write("".join("{} {} {}\n".format(*pair) for pair in pairs)), layer=1)
    assert score.details[0].score == pytest.approx(expected, abs=1e-4)
    with refused("distill"):
        _ = model.vectors
