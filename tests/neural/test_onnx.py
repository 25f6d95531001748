"""An ONNX export is used here as the manual says: with nothing but the file. And task models run in int8."""

import copy
import json
import shutil
from functools import cache

import numpy as np
import onnxruntime
import pytest
import torch
import transformers
from helpers import refused
from scipy.special import softmax
from sentence_folders import PROMPT, add_modules, dense, layer_norm
from tiny_transformers import DIM, POSITIONS, RELATIVES, TEXTS, assert_close, edit_json
from tokenizers import Tokenizer
from toy_tasks import finetune, records

import firth
from firth.formats.huggingface.sentence_modules import ACTIVATIONS

pytestmark = pytest.mark.filterwarnings("ignore::firth.FirthWarning")

PAIRS = [("the cat runs", "the dog"), ("foxes", "dogs never run"), ("the cat " * POSITIONS, "the fox")]
LABELS = ["是", "no", "perhaps"]


class Exported:
    def __init__(self, model, folder):
        self.path = folder / "model.onnx"
        model.export(self.path, overwrite=True)
        self.session = onnxruntime.InferenceSession(self.path)
        self.metadata = self.session.get_modelmeta().custom_metadata_map

    def run(self, output, texts, **optional):
        batch = Tokenizer.from_str(self.metadata["tokenizer"]).encode_batch(texts)
        fields = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
        names = [given.name for given in self.session.get_inputs()]
        inputs = {name: np.array([getattr(text, fields[name]) for text in batch]) for name in names}
        return self.session.run([output], inputs | optional)[0]


@pytest.fixture(scope="module")
def head(tiny_folder, tmp_path_factory):
    @cache
    def head(kind, task="SequenceClassification"):
        folder = shutil.copytree(tiny_folder(kind.partition("+")[0]), tmp_path_factory.mktemp("head") / "model")
        if kind == "gpt2+segments":
            edit_json(folder / "tokenizer_config.json", tokenizer_class="BertTokenizer")
            shutil.copy(tiny_folder("bert") / "vocab.txt", folder)
        torch.manual_seed(0)
        names = {} if task == "QuestionAnswering" else {"id2label": dict(enumerate(LABELS))}
        model = getattr(transformers, f"AutoModelFor{task}").from_pretrained(folder, initializer_range=0.5, **names)
        model.save_pretrained(folder)
        return folder

    return head


def probabilities(model, inputs):
    return np.array([list(result.probabilities.values()) for result in model.predict(inputs)])


@pytest.mark.parametrize("kind", ["bert", *RELATIVES, "gpt2", "gpt2+segments"])
@pytest.mark.parametrize(("precision", "rounding"), [("float32", 1e-4), ("int8", 0.06)])
def test_the_file_and_predict_classify_as_float32_does(head, kind, precision, rounding, tmp_path):
    exact = firth.load(head(kind), precision="float32")
    model = firth.load(head(kind), precision=precision)
    exported = Exported(model, tmp_path)
    assert json.loads(exported.metadata["labels"]) == LABELS
    assert exported.metadata["task"] == "classify"
    assert (b"Quantize" in exported.path.read_bytes()) == (precision == "int8")
    for inputs in (PAIRS, TEXTS):
        expected = probabilities(exact, inputs)
        np.testing.assert_allclose(softmax(exported.run("logits", inputs), 1), expected, atol=rounding)
        np.testing.assert_allclose(probabilities(model, inputs), expected, atol=rounding)
        assert np.array_equal(probabilities(model, inputs), expected) == (precision == "float32")


MODES = ["cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken"]
PROMPTS = {"prompts": {"query": "the dog ", "passage": "foxes never run "}, "default_prompt_name": "query"}
POOLINGS = {
    "modes": {"pooling": {"pooling_mode": MODES}, "after": ["Normalize"], "model": {"truncate_dim": 6 * DIM - 1}},
    "prompts": {"pooling": {"pooling_mode": MODES, "include_prompt": False}, "model": PROMPTS},
    "lowercase": {"reader": {"do_lower_case": True}, "model": PROMPT},
    "steps": {"after": ["Normalize", dense(DIM, 24, use_residual=True, bias=False), layer_norm(24)]},
    "activations": {"after": [dense(DIM, DIM, name, use_residual=True) for name in ACTIVATIONS]},
}


@pytest.mark.parametrize("case", POOLINGS)
def test_the_file_gives_the_vectors_of_embed(tiny_folder, case, tmp_path):
    folder = shutil.copytree(tiny_folder("roberta"), tmp_path / "model")
    settings = POOLINGS[case]
    add_modules(folder, settings.get("after", ()), *map(settings.get, ("pooling", "reader", "model")))
    model = firth.load(folder, precision="float32")
    exported = Exported(model, tmp_path)
    texts = ["The cat runs.", "foxes", "dogs <pad> run"]
    metadata = exported.metadata
    assert_close(exported.run("sentence_embedding", [metadata["prompt"] + text for text in texts]), model.embed(texts))
    if case == "prompts":
        prompted = [json.loads(metadata["prompts"])["passage"] + text for text in texts]
        skipped = np.array([json.loads(metadata["prompt_tokens"])["passage"]])
        found = exported.run("sentence_embedding", prompted, prompt_tokens=skipped)
        assert_close(found, model.embed(texts, prompt="passage"))


def test_tags_and_answers_are_predicted_in_int8(head, tmp_path):
    tagger = head("mpnet", "TokenClassification")
    exact, fast = (firth.load(tagger, precision=kind).predict(TEXTS[0])[0] for kind in ("float32", "int8"))
    assert fast.probabilities == pytest.approx(exact.probabilities, abs=0.05)
    reader = head("bert", "QuestionAnswering")
    exact, fast = (firth.load(reader, precision=kind).predict(PAIRS[:1])[0] for kind in ("float32", "int8"))
    assert fast.probability == pytest.approx(exact.probability, abs=0.05)
    assert json.loads(Exported(firth.load(reader), tmp_path).metadata["labels"]) == ["start", "end"]


@pytest.mark.parametrize("frozen", [False, True])
def test_a_saved_task_model_runs_in_int8_and_is_copied(tiny, frozen, cli, write, tmp_path):
    model = finetune(tiny("distilbert"), "classify", records("classify", 20), {"epochs": 1}, frozen=frozen)
    model.save(tmp_path / "sorter")
    fast = firth.load(tmp_path / "sorter", precision="int8")
    assert fast.encoders[0].info()["precision"] == "int8"
    np.testing.assert_allclose(probabilities(fast, TEXTS), probabilities(model, TEXTS), atol=0.05)
    assert copy.deepcopy(fast).predict(TEXTS) == fast.predict(TEXTS)
    (ours,) = fast.predict(TEXTS[0])
    assert ours.label in cli("predict", tmp_path / "sorter", write(TEXTS[0]), "--precision", "int8")


def test_int8_is_refused_where_it_would_not_serve(tiny_folder, head, trained, tmp_path):
    finetune(trained, "classify", records("classify", 20), {"epochs": 1}).save(tmp_path / "static")
    with refused("int8 is for"):
        firth.load(tmp_path / "static", precision="int8")
    firth.load(head("openai-gpt")).save(tmp_path / "first-gpt")
    for folder in (head("openai-gpt"), tmp_path / "first-gpt", tiny_folder("openai-gpt")):
        with refused("int8 changes the vectors of openai-gpt"):
            firth.load(folder, precision="int8")


@pytest.mark.parametrize("kind", ["bert", *RELATIVES])
def test_the_files_tokenizer_reads_no_special_piece_from_a_text(tiny, kind, tmp_path):
    texts = ["the <s>cat</s> runs", "<pad> <mask> [SEP]"]
    assert_close(Exported(tiny(kind), tmp_path).run("sentence_embedding", texts), tiny(kind).embed(texts))
