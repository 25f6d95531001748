import numpy as np
import onnxruntime
import pytest
import torch
import transformers
from helpers import refused
from scipy.special import softmax
from toy_tasks import TASKS, finetune, records

import firth
from firth.neural.tasks.problems.problem import Example

EXPORTS = [*(("bert", task) for task in TASKS), *(("gpt", task) for task in ("classify", "pair", "tag", "answer"))]


def their_inputs(tokenizer, task):
    first = "the cat often runs"
    second = "run dog often cat run"
    other = "the fox"
    if task == "choice":
        inputs = tokenizer([first] * 2, [second, other], padding=True, return_tensors="pt")
        return (first, [second, other]), {name: ids[None] for name, ids in inputs.items()}
    if task in ("classify", "tag"):
        return first, tokenizer(first, return_tensors="pt")
    return (first, second), tokenizer(first, second, return_tensors="pt")


@torch.no_grad()
def their_logits(model, inputs, task):
    outputs = model(**inputs)
    if task == "answer":
        return torch.stack([outputs.start_logits, outputs.end_logits], 2).numpy()
    return outputs.logits.numpy()


@pytest.mark.parametrize(("kind", "task"), EXPORTS)
def test_transformers_and_onnx_give_the_same_scores(tuned, kind, task, tmp_path):
    model = tuned(kind, task)
    folder = tmp_path / "export"
    model.export(folder)
    name = transformers.AutoConfig.from_pretrained(folder).architectures[0]
    theirs, report = getattr(transformers, name).from_pretrained(folder, output_loading_info=True)
    assert not report["missing_keys"]
    given, inputs = their_inputs(transformers.AutoTokenizer.from_pretrained(folder), task)
    logits = their_logits(theirs, inputs, task)
    (ours,) = model.predict([given])
    if task == "similarity":
        assert ours.score == pytest.approx(logits.item(), abs=1e-3)
    elif task == "tag":
        first_word = 1 if kind == "bert" else 0  # after [CLS]
        chosen = [theirs.config.label2id[tag] for tag in ours.tags]
        expected = softmax(logits[0], 1)[first_word + np.arange(4), chosen]
        assert ours.probabilities == pytest.approx(expected, abs=1e-4)
    elif task == "answer":
        network = model.parts.network
        ((item,),) = network.items_of([Example(given)])
        scores, _ = network([item])
        np.testing.assert_allclose(scores, logits[0, item.sequences[0].rows], atol=1e-3)
    else:
        assert list(ours.probabilities.values()) == pytest.approx(softmax(logits[0]), abs=1e-4)

    (again,) = firth.load(folder, precision="float32").predict([given])
    if task == "similarity":
        assert again.score == pytest.approx(ours.score)
    else:
        assert again == ours
    model.export(tmp_path / "model.onnx", "onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    flat = {x.name: inputs[x.name].flatten(0, -2).numpy() for x in session.get_inputs()}
    np.testing.assert_allclose(session.run(["logits"], flat)[0].ravel(), logits.ravel(), atol=2e-3)


def test_the_first_gpt_is_tuned_and_exported(tiny, tmp_path):
    model = finetune(tiny("openai-gpt"), "classify")
    model.export(tmp_path)
    theirs = transformers.pipeline("text-classification", str(tmp_path))("the fox runs")[0]
    (ours,) = model.predict("the fox runs")
    assert (ours.label, ours.probability) == ("Fox", pytest.approx(theirs["score"], abs=1e-4))


def test_what_has_no_such_form_is_refused(tuned, tmp_path):
    for message, kind, task in [("is frozen", "skipgram", "tag"), ("no GPT2 for similarity", "gpt", "similarity")]:
        with refused(message):
            tuned(kind, task).export(tmp_path / "export")


def test_a_classifier_from_elsewhere_reads_texts_and_pairs(tiny_folder, tmp_path):
    theirs = transformers.BertForSequenceClassification.from_pretrained(tiny_folder("bert"), id2label={0: "a", 1: "b"})
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_folder("bert"))
    theirs.classifier.weight.data *= 50
    theirs.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    model = firth.load(tmp_path, precision="float32")
    for texts in [("the cat",), ("the cat", "dogs run")]:
        expected = theirs(**tokenizer(*texts, return_tensors="pt")).logits.softmax(1)[0, 1].item()
        assert model.predict([texts if texts[1:] else texts[0]])[0].probabilities["b"] == pytest.approx(
            expected, abs=1e-4
        )
    assert finetune(model, "tag", records("tag", 20), {"epochs": 1}).info()["task"] == "tag"


@pytest.mark.slow
def test_a_published_tagger_finds_entities(published):
    (tagging,) = published("dslim/bert-base-NER").predict(["Steve Jobs founded Apple in Cupertino."])
    found = [(entity.text, entity.label) for entity in tagging.entities]
    assert found == [("Steve Jobs", "PER"), ("Apple", "ORG"), ("Cupertino", "LOC")]


@pytest.mark.slow
def test_a_published_reader_answers_as_in_transformers(published):
    name = "deepset/bert-base-cased-squad2"
    question = "Where do water droplets collide with ice crystals to form precipitation?"
    passage = (
        "Precipitation forms as smaller droplets coalesce via collision with other rain drops or ice crystals within "
        "a cloud."
    )
    (span,) = published(name, precision="float32").predict([(question, passage)])
    inputs = transformers.AutoTokenizer.from_pretrained(name)(question, passage, return_tensors="pt")
    with torch.no_grad():
        theirs = transformers.AutoModelForQuestionAnswering.from_pretrained(name)(**inputs)
    first, last = (inputs.token_to_chars(int(logits.argmax())) for logits in (theirs.start_logits, theirs.end_logits))
    assert span.text == passage[first.start : last.end] == "within a cloud"
