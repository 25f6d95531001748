import shutil

import onnxruntime
import pytest
import torch
import transformers
from helpers import refused, warned
from tiny_transformers import assert_close, edit_json
from toy_tasks import finetune

import firth

PAIRS = [("the cat", "dogs run!"), ("foxes never run", "the dog"), ("the fox", "")]
TEXTS = ["the cat", "dogs never run!"]
LONG = "the cat often runs " * 9

pytestmark = pytest.mark.filterwarnings("ignore:.*no word that the model knows", "ignore:The model reads")


@pytest.fixture
def head(tiny_folder, tmp_path):
    def make(kind, tokenizer=None, task="SequenceClassification", **config):
        folder = shutil.copytree(tiny_folder(kind), tmp_path / "head")
        if tokenizer and tokenizer.get("tokenizer_class"):
            shutil.copy(tiny_folder("bert") / "vocab.txt", folder)
        edit_json(folder / "tokenizer_config.json", **tokenizer or {})
        torch.manual_seed(0)
        model = getattr(transformers, f"AutoModelFor{task}").from_pretrained(folder, **config)
        getattr(model, "score", getattr(model, "classifier", None)).weight.data *= 20
        model.save_pretrained(folder)
        return folder

    return make


@torch.no_grad()
def their_numbers(folder, inputs, at_once=False):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    batches = [inputs] if at_once else [[one] for one in inputs]
    encoded = [tokenizer(batch, padding=at_once, truncation=True, return_tensors="pt") for batch in batches]
    logits = torch.cat([model(**one).logits for one in encoded])
    return logits if logits.shape[1] == 1 or model.config.problem_type == "regression" else logits.softmax(1)


def our_numbers(model, inputs, **options):
    model = model if isinstance(model, firth.TaskModel) else firth.load(model, precision="float32")
    fields = [list(vars(result).values())[-1] for result in model.predict(inputs, **options)]
    return [list(field.values()) if isinstance(field, dict) else [field] for field in fields]


HEADS = {
    "gpt-classes": ("gpt2", None, {"num_labels": 3}),
    "gpt-number": ("gpt2", None, {"num_labels": 1}),
    "gpt-numbers": ("gpt2", {"add_bos_token": True}, {"num_labels": 3, "problem_type": "regression"}),
    "gpt-ends-in-pad": ("gpt2", {"add_eos_token": True, "pad_token": "<|endoftext|>"}, {"pad_token_id": 0}),
    "gpt-with-berts": ("gpt2", {"tokenizer_class": "BertTokenizer"}, {"pad_token_id": 0}),
    "first-gpt-number": ("openai-gpt", None, {"num_labels": 1}),
    "bert-number": ("bert", None, {"num_labels": 1}),
    "bert-numbers": ("bert", None, {"num_labels": 2, "problem_type": "regression"}),
}


@pytest.mark.parametrize("case", HEADS)
def test_a_published_head_gives_its_numbers_for_one_text_or_two(head, case, tmp_path):
    kind, tokenizer, config = HEADS[case]
    folder = head(kind, tokenizer, **config)
    inputs = [*PAIRS, *TEXTS]
    expected = their_numbers(folder, inputs)
    firth.load(folder).save(tmp_path / "saved")
    firth.load(tmp_path / "saved").export(tmp_path / "export")
    for name in ("saved", "export"):
        assert_close(our_numbers(tmp_path / name, inputs), expected)
    assert_close(their_numbers(tmp_path / "export", inputs, at_once=True), expected)


def test_the_onnx_graph_passes_over_a_closing_pad_too(head, tmp_path):
    folder = head("gpt2", HEADS["gpt-ends-in-pad"][1], pad_token_id=0, num_labels=1)
    firth.load(folder).export(tmp_path / "model.onnx", "onnx")
    inputs = dict(transformers.AutoTokenizer.from_pretrained(folder)(TEXTS, padding=True, return_tensors="np"))
    (found,) = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(["logits"], inputs)
    assert_close(found, their_numbers(folder, TEXTS))


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_long_input_is_cut_as_its_tokenizer_cuts_it(head, side):
    folder = head("bert", {"model_max_length": 14, "truncation_side": side}, num_labels=1)
    inputs = [LONG, ("the fox", LONG), (LONG, "dogs run"), ("the cat runs " * 3, "the dog runs " * 3)]
    with warned("4 example.*of 14"):
        assert_close(our_numbers(folder, inputs), their_numbers(folder, inputs))


@pytest.mark.parametrize("outputs", [1, 2])
def test_the_columns_tell_one_text_from_two(head, outputs, write):
    model = firth.load(head("bert", num_labels=outputs), precision="float32")
    one = our_numbers(model, ["the cat"])
    two = our_numbers(model, [("the cat", "dogs run")])
    files = {
        "a.txt": ("the cat\n", one),
        "b.csv": ("id,text,label\n7,the cat,1\n", one),
        "c.csv": ("sentence,score\nthe cat,1\n", one),
        "d.csv": ("id,premise,hypothesis\n7,the cat,dogs run\n", two),
        "e.txt": ("sentence1,sentence2\nthe cat,dogs run\n", two),
        "f.jsonl": ('{"text": "the cat", "text_pair": "dogs run"}\n', two),
    }
    if outputs == 1:
        files |= {"g.txt": ("the cat\tdogs run\n", two), "h.csv": ("query,doc\nthe cat,dogs run\n", two)}
        with refused("second text"):
            model.predict([{"query": "the cat", "doc": "dogs run", "site": "a"}])
    for name, (content, expected) in files.items():
        assert our_numbers(model, write(content, name)) == expected, name
    assert our_numbers(model, iter([("the cat", "dogs run")])) == two
    assert our_numbers(model, [{"a": "the cat", "b": "dogs run"}], column="a") == one


def test_only_one_number_is_scored(head):
    model = firth.load(head("bert", num_labels=2, problem_type="regression"))
    assert list(model.predict("the cat")[0].scores) == ["LABEL_0", "LABEL_1"]
    with refused("2 numbers"):
        firth.evaluate(model, [("the cat", 1.0), ("dogs", 2.0)])


def test_a_published_gpt_tags_a_word_by_its_first_piece(head):
    folder = head("gpt2", task="TokenClassification", num_labels=3)
    inputs = transformers.AutoTokenizer.from_pretrained(folder)("xyz", return_tensors="pt")
    theirs = transformers.AutoModelForTokenClassification.from_pretrained(folder)(**inputs).logits[0].softmax(1)
    assert len(theirs) == 3
    assert_close(firth.load(folder, precision="float32").predict("xyz")[0].probabilities, [theirs[0].max().item()])


@pytest.mark.parametrize("kind", ["own", "gpt2", "openai-gpt"])
def test_a_gpt_pair_export_takes_a_padded_batch_of_pairs(base, tiny, kind, tmp_path):
    start = base("gpt") if kind == "own" else tiny(kind)
    model = finetune(start, "pair", [(*pair, label) for pair in PAIRS[:2] for label in "ab"], {"epochs": 1})
    model.export(tmp_path)
    pairs = [*PAIRS, ("the cat", "ÿ Ċ")]
    expected = our_numbers(model, pairs)
    assert_close(their_numbers(tmp_path, pairs, at_once=True), expected)
    assert_close(our_numbers(tmp_path, pairs), expected)


def test_an_export_that_transformers_gave_another_head_has_that_head(tuned, tmp_path):
    tuned("bert", "classify").export(tmp_path / "export")
    labels = {"id2label": dict(enumerate("abc")), "label2id": {"a": 0, "b": 1, "c": 2}}
    theirs = transformers.AutoModelForSequenceClassification.from_pretrained(tmp_path / "export", **labels)
    theirs.save_pretrained(tmp_path / "export")
    assert list(firth.load(tmp_path / "export").predict("the cat")[0].probabilities) == ["a", "b", "c"]


def test_a_head_with_more_than_its_layer_is_refused(head):
    folder = head("bert", task="TokenClassification")
    model = transformers.AutoModelForTokenClassification.from_pretrained(folder)
    model.crf = torch.nn.Linear(2, 2, bias=False)
    model.save_pretrained(folder)
    with refused("crf.weight"):
        firth.load(folder)
