"""Questions that their passage does not answer."""

import json
from functools import cache

import pytest
from helpers import refused, warned
from task_reading import learnt
from tiny_transformers import edit_json
from toy_tasks import finetune, records

import firth
from firth.formats.huggingface.model_config import OWN_TASK
from firth.neural.tasks import abstaining
from firth.neural.tasks.problems.answers import Answers
from firth.runtime.checkpoints import Checkpoints

UNANSWERED = ("never", "the dog runs the fox")


def questions(count=200, seed=0):
    """Every other passage lacks the answer."""
    rows = records("answer", count, seed)
    for row in rows[::2]:
        row |= {"context": row["context"].replace("often cat", "fox"), "answer": []}
    return rows


@pytest.fixture(scope="module")
def reader(base):
    return cache(lambda kind: finetune(base(kind), "answer", questions(), {"epochs": 6}))


@pytest.mark.parametrize("kind", ["bert", "gpt", "skipgram"])
def test_a_model_learns_to_abstain(reader, kind, tmp_path):
    reader(kind).save(tmp_path / "model")
    model = firth.load(tmp_path / "model", precision="float32")
    span, none = model.predict([("never", "the dog runs the often cat runs the fox run"), UNANSWERED])
    assert (span.text, none.text, none.start, none.end) == ("often cat", "", 0, 0)
    assert none.probability > 0.5
    assert firth.evaluate(model, questions(40, seed=1)).score > 0.9


def test_the_option_overrules_what_was_learnt(reader, tuned, cli, write, tmp_path):
    model = reader("skipgram")
    assert model.predict([UNANSWERED], abstain=False)[0].text
    assert not model.predict([UNANSWERED])[0].text
    model.save(tmp_path / "model")
    file = write("\n".join(map(json.dumps, questions(10))), "test.jsonl")
    scores = {row["metric"]: row["score"] for row in cli("eval", tmp_path / "model", file, "--no-abstain", "--json")}
    assert scores["f1/unanswerable"] == 0
    assert all(row["text"] for row in cli("predict", tmp_path / "model", file, "--no-abstain", "--json"))
    with refused("abstain.* is for models that answer"):
        tuned("skipgram", "classify").predict("the cat", abstain=True)


def test_only_an_empty_list_says_that_there_is_no_answer(write):
    asked = [
        {"question": "a", "answers": [{"text": "Rome", "answer_start": 3}]},
        {"question": "b", "answers": [], "is_impossible": True, "plausible_answers": [{"text": "in"}]},
    ]
    squad = write(json.dumps({"data": [{"paragraphs": [{"context": "in Rome", "qas": asked}]}]}), "squad.json")
    problem, examples = learnt("answer", squad)
    assert (problem.abstains, [example.target for example in examples]) == (True, [(3, 7), None])
    with warned("1 question.* blank.*line 3"):
        problem, examples = learnt("answer", write("question,context,answer\na,in Rome,Rome\nb,in Rome,\n", "a.csv"))
    assert (problem.abstains, len(examples)) == (False, 1)


def test_scores_are_those_of_squad_2():
    """Its script drops a true answer that is only an article, and takes such a prediction for none."""
    golds = [["in Rome", "Rome"], ["the", "Rome"], ["the"], [], [], [], ["Rome"]]
    predicted = ["Rome today", "", "", "", "Rome", "the", ""]
    _, examples = learnt("answer", [("q", "the day in Rome", answers) for answers in golds])
    score = Answers(longest_answer=30, rules=2).score("x", examples, [firth.Span(text, 0, 0, 1) for text in predicted])
    overall = [(2 / 3 + 3) / 7, 3 / 7]
    answerable = [(2 / 3 + 1) / 4, 1 / 4]
    assert [part.score for part in (score, *score.details)] == pytest.approx([*overall, *answerable, 2 / 3, 2 / 3])
    assert [(part.metric, part.total) for part in score.details[1::2]] == [("f1/answerable", 4), ("f1/unanswerable", 3)]


def test_one_window_with_an_answer_is_enough(reader):
    passage = "the fox runs " * 40 + "often cat runs " + "the dog runs " * 40
    span, none = reader("bert").predict([("never", passage), ("never", passage.replace("often cat", "fox"))])
    assert (span.text, none.text) == ("often cat", "")


@pytest.mark.parametrize("abstains", [True, False])
def test_a_published_model_is_asked_whether_it_abstains(base, tmp_path, monkeypatch, abstains):
    passage = "the dog runs the often cat runs"
    monkeypatch.setattr(abstaining, "QUIZZES", [abstaining.Quiz(passage, "never", "often cat", ("fox",))])
    train = records("answer", 60)
    train += [row | {"question": "fox", "answer": [] if abstains else row["answer"]} for row in train]
    finetune(base("bert"), "answer", train).export(tmp_path / "model")
    edit_json(tmp_path / "model/config.json", **{OWN_TASK: None})
    model = firth.load(tmp_path / "model", precision="float32")
    assert model.predict([("fox", passage)])[0].text == ("" if abstains else "often cat")
    assert model.info().get("abstains", False) == abstains


def test_a_run_that_began_without_such_questions_goes_on_without_them(base, tmp_path, monkeypatch):
    """The first release left them out, and its checkpoints say nothing of them."""

    def run(train, **options):
        return finetune(base("skipgram"), "answer", train, {"epochs": 2}, checkpoint=tmp_path / "run", **options)

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoints, "finish", lambda checkpoints: None)
        run(questions(60)[1::2], checkpoint_minutes=1e-9)
    manifest = json.loads((tmp_path / "run/firth.json").read_bytes())
    del manifest["facts"]["unanswerable"]
    (tmp_path / "run/firth.json").write_text(json.dumps(manifest))
    facts = run(questions(60), resume=True).info()
    assert ("abstains" in facts, facts["history"][0]["examples"]) == (False, 27)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "expected"),
    [("deepset/bert-base-cased-squad2", ""), ("distilbert/distilbert-base-cased-distilled-squad", "Paris")],
)
def test_real_published_models(published, name, expected):
    passage = "Marie Curie was born in Warsaw, and studied in Paris."
    found = published(name).predict([("Where was Curie born?", passage), ("Where did Einstein study?", passage)])
    assert [span.text for span in found] == ["Warsaw", expected]
