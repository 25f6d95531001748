"""RoBERTa, XLM-R, DistilBERT and MPNet can do what BERT can. transformers says what is right."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import tokenizers
import torch
import transformers
from grammar import SENTENCES
from tiny_transformers import (
    POSITIONS,
    RELATIVES,
    TEXTS,
    Oracle,
    assert_close,
    assert_parity,
    edit_json,
    write_unigrams,
)
from toy_tasks import finetune, records

import firth
from firth.data.pieces import piece_learning
from firth.data.pieces.piece_tokenizer import PieceTokenizer
from firth.data.text.tokenizer import Tokenizer
from firth.models.tasks.definition import Example
from firth.neural.transformer.distances import DistanceBias
from firth.neural.transformer.pretraining.piece_text import PieceText

each_kind = pytest.mark.parametrize("kind", RELATIVES)
pytestmark = pytest.mark.filterwarnings("ignore:The model reads", "ignore:.*no word that the model knows")

FIRST = "the cat often runs"
SECOND = "the dog"


@each_kind
@pytest.mark.parametrize(("precision", "rounding"), [("int16", 0.01), ("bfloat16", 0.05), ("int8", 0.1)])
def test_every_precision_gives_nearly_the_same_vectors(tiny, kind, precision, rounding):
    texts = [*TEXTS, "the cat runs " * POSITIONS]
    np.testing.assert_allclose(tiny(kind, precision).embed(texts), tiny(kind).embed(texts), atol=rounding)


@each_kind
def test_a_word_is_the_mean_of_the_pieces_that_its_tokenizer_gives_it(tiny, tiny_folder, kind):
    text = "the catfox  runs, 北京"
    oracle = Oracle(tiny_folder(kind))
    offsets = oracle.tokenizer(text, return_offsets_mapping=True)["offset_mapping"]
    states = oracle.states(text)[-1]
    (encoding,) = tiny(kind).encode(text)
    assert encoding.words == ["the", "catfox", "runs", "北京"]
    for (start, end), row in zip(encoding.offsets, encoding.matrix, strict=True):
        assert_close(row, states[[first < end and last > start for first, last in offsets]].mean(0))


def test_a_unigram_model_says_which_piece_is_unknown():
    library = tokenizers.Tokenizer(tokenizers.models.Unigram([("unk_id", -1.0), ("<unk>", -1.0), ("[UNK]", 0.0)], 2))
    assert PieceTokenizer(library.to_str(pretty=True)).unknown == 2


def test_the_space_before_an_unknown_word_does_not_make_it_known(tiny):
    assert tiny("xlm-roberta").encode("the ЖЖ")[0].known.tolist() == [True, False]


@each_kind
def test_a_special_piece_is_never_read_from_a_text(tiny, kind):
    parts = tiny(kind).parts
    specials = [piece for role, piece in parts.template.names.items() if role != "unk_token"]
    for split in (parts.tokenizer.split, parts.tokenizer.split_quickly):
        for pieced in split([f"a{piece}b {piece}" for piece in specials]):
            assert len(pieced.ids) > 4
            assert set(map(parts.tokenizer.piece, pieced.ids)).isdisjoint(specials)


@each_kind
def test_either_spelling_of_a_mask_is_filled_with_readable_pieces(tiny, tiny_folder, kind):
    oracle = Oracle(tiny_folder(kind))
    mask = oracle.tokenizer.mask_token
    inputs, outputs = oracle(f"the{mask} runs.")
    expected = outputs.logits[inputs["input_ids"] == oracle.tokenizer.mask_token_id][0].softmax(0)
    for spelling in ("[MASK]", mask):
        (guesses,) = tiny(kind).fill_mask(f"the {spelling} runs.", k=len(expected))
        assert_close([guess.score for guess in guesses], expected.sort(descending=True).values)
    assert "never" in [guess.word for guess in guesses]


def test_distances_fall_into_transformers_buckets():
    encoder = transformers.MPNetModel(
        transformers.MPNetConfig(vocab_size=4, hidden_size=12, num_hidden_layers=0)
    ).encoder
    bias = DistanceBias(32, 12)
    bias.weight = encoder.relative_attention_bias.weight
    assert torch.equal(bias.of_length(300), encoder.compute_position_bias(torch.zeros(1, 300, 12))[0])


@pytest.mark.parametrize(
    ("kind", "config"),
    [("roberta", {"pad_token_id": 3, "hidden_act": "relu"}), ("distilbert", {"activation": "relu"})],
)
def test_an_untied_model_with_other_settings_equals_transformers(tiny_folder, kind, config, tmp_path):
    folder = shutil.copytree(tiny_folder(kind), tmp_path / "model")
    edit_json(folder / "config.json", tie_word_embeddings=False, **config)
    torch.manual_seed(0)
    oracle = Oracle(folder)
    torch.nn.init.normal_(oracle.model.get_output_embeddings().weight)
    oracle.model.save_pretrained(folder)
    model = firth.load(folder, precision="float32")
    model.export(tmp_path / "export")
    for source in (oracle, Oracle(tmp_path / "export")):
        assert_parity(model, source, TEXTS[:2])


@each_kind
def test_adapting_at_the_defaults_learns_masked_words_and_new_terms(tiny, kind, tmp_path):
    lines = [f"{sentence} zebra 北很" for sentence in SENTENCES] * 20
    method = firth.BERT(add_terms=3, whole_words=True, learning_rate=0.01)
    model = firth.train(firth.Corpus.from_texts(lines, min_count=1), method, start=tiny(kind), threads=1)
    (history,) = model.info()["history"]
    assert history["held_out"]["masked_word_loss"] < history["held_out_before"]["masked_word_loss"]
    assert not history["settings"]["next_sentence"]
    assert len(model.parts.tokenizer) > len(tiny(kind).parts.tokenizer)
    model.export(tmp_path)
    assert_parity(model, Oracle(tmp_path), ["the zebra runs"])


def test_a_bert_with_xlm_rs_tokenizer_is_adapted_on_single_texts(tiny_folder, tmp_path):
    folder = shutil.copytree(tiny_folder("bert"), tmp_path / "model")
    write_unigrams(folder)
    model = firth.train(firth.Corpus.from_texts(SENTENCES * 5), firth.BERT(), start=folder, threads=1)
    assert not model.info()["history"][0]["settings"]["next_sentence"]


@pytest.mark.parametrize("kind", ["roberta", "xlm-roberta", "mpnet"])
def test_a_term_becomes_one_piece_and_other_words_keep_theirs(tiny, kind):
    old = tiny(kind).parts.tokenizer
    terms = ["zebra", "北京北"]
    new, _ = piece_learning.with_terms(old, terms, most=2)
    assert [len(ids) for ids in new.split_words(terms)] == [1, 1]
    assert new.split([FIRST])[0].ids.tolist() == old.split([FIRST])[0].ids.tolist()


@pytest.mark.parametrize("kind", ["roberta", "xlm-roberta"])
def test_each_whole_word_has_one_beginning(tiny, kind):
    text = PieceText.of([(0, "北京 zebra")], tiny(kind).parts.tokenizer, line_end=[], words=Tokenizer("words"))
    starts = [start for start, _ in tiny(kind).parts.tokenizer.split(["北京 zebra"])[0].offsets]
    assert len(starts) > 4
    space = 2  # which byte pairs may have as a piece
    assert [start for start in np.array(starts)[text.begins_word] if start != space] == [0, 3]


@each_kind
def test_distilled_vectors_spell_unseen_words_and_senses_are_found(tiny, kind):
    vectors = firth.distill(tiny(kind), firth.Corpus.from_texts(SENTENCES * 5), threads=1)
    assert np.linalg.norm(vectors["catfox"]) > 0
    assert firth.senses(tiny(kind), "cat", firth.Corpus.from_texts(SENTENCES * 5), k=1)


def their_logits(folder, task):
    name = transformers.AutoConfig.from_pretrained(folder).architectures[0]
    model, report = getattr(transformers, name).from_pretrained(folder, output_loading_info=True)
    assert not report["missing_keys"]
    if name == "XLMRobertaForMultipleChoice" and model.roberta.pooler is None:
        pytest.skip("this version of transformers cannot run its own head, for lack of a pooler")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    texts = [FIRST] if task in ("classify", "tag") else [FIRST, SECOND]
    inputs = tokenizer(*texts, return_tensors="pt")
    if task == "choice":
        inputs = {name: ids[None] for name, ids in inputs.items()}
    with torch.no_grad():
        outputs = model(**inputs)
    return torch.stack([outputs.start_logits, outputs.end_logits], 2)[0] if task == "answer" else outputs.logits[0]


def assert_same_logits(model, logits, task):
    texts = {"classify": (FIRST,), "tag": (FIRST.split(),)}.get(task, (FIRST, SECOND))
    network = model.parts.network
    one_line = SimpleNamespace(lines=[slice(0, 4)])
    ((item,),) = network.items_of([Example(texts, ["O"] * 4, one_line) if task == "tag" else Example(texts)])
    scores, _ = network.eval()([item])
    assert_close(scores, logits[None] if network.problem.pools else logits[item.sequences[0].rows])


HEADS = {
    "pair": "SequenceClassification",
    "choice": "MultipleChoice",
    "tag": "TokenClassification",
    "answer": "QuestionAnswering",
}


@each_kind
@pytest.mark.parametrize("task", HEADS)
def test_a_published_head_gives_transformers_logits(tiny_folder, kind, task, tmp_path):
    folder = shutil.copytree(tiny_folder(kind), tmp_path / "head")
    torch.manual_seed(0)
    theirs = getattr(transformers, f"AutoModelFor{HEADS[task]}").from_pretrained(folder, initializer_range=0.5)
    theirs.save_pretrained(folder)
    logits = their_logits(folder, task)
    assert_same_logits(firth.load(folder, precision="float32"), logits, task)


@each_kind
@pytest.mark.parametrize("task", HEADS)
def test_a_tuned_model_is_saved_and_exported_whole(tiny, kind, task, tmp_path):
    model = finetune(tiny(kind), task, records(task, 8), {"epochs": 1})
    model.save(tmp_path / "saved")
    firth.load(tmp_path / "saved").export(tmp_path / "export")
    logits = their_logits(tmp_path / "export", task)
    for ours in (model, firth.load(tmp_path / "export", precision="float32")):
        assert_same_logits(ours, logits, task)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_mpnets_bias_of_distances_is_trained(tiny, precision):
    train = records("classify", 8)
    model = finetune(tiny("mpnet"), "classify", train, {"epochs": 2, "weight_decay": 0}, precision=precision)
    before, after = (each.parts.network.distances.weight for each in (tiny("mpnet"), model.encoders[0]))
    assert not torch.equal(before[1], after[1])
