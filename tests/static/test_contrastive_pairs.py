"""The contrastive loss on pairs, for static vectors."""

import numpy as np
import pytest
from helpers import random_vectors, refused
from static_folders import write_sentence_model

import firth
from firth.models.tasks.definition import Example
from firth.models.tasks.pair_table import PairTable
from firth.models.vectors.storage import unit
from firth.runtime.run import Run
from firth.static.contrastive.pairs import train_on_pairs

RUN = Run(threads=1)
QUESTIONS = [f"how q{number}" for number in range(20)]
ANSWERS = [f"so a{number}" for number in range(20)]
START = random_vectors(["how", "so", *(f"q{number}" for number in range(20))], dim=32)


def table_of(questions=QUESTIONS, answers=ANSWERS, wrong=()):
    return PairTable(Example(texts, wrong) for texts in zip(questions, answers, strict=True))


def cosines(vectors, questions=QUESTIONS, answers=ANSWERS, prompt=None):
    return unit(vectors.embed(questions, prompt=prompt)) @ unit(vectors.embed(answers)).T


def test_questions_find_answers_whose_words_the_start_lacks():
    trained = train_on_pairs(START, table_of(), RUN, score=None, epochs=30)
    assert cosines(trained).argmax(axis=1).tolist() == list(range(20))
    assert trained.words[: len(START)] == START.words


def test_a_given_wrong_answer_is_pushed_away():
    start = firth.Vectors(["question", "answer", "decoy"], [[1, 0, 0, 1], [0, 1, 0, 1], [1, 0.1, 0, 1]])
    pairs = table_of(["question"], ["answer"], wrong=("decoy",))
    trained = train_on_pairs(start, pairs, RUN, score=None, epochs=30, learning_rate=0.5)
    assert trained.similarity("question", "answer") > trained.similarity("question", "decoy")


def test_the_best_epoch_is_kept():
    scored = []

    def score(vectors):
        scored.append(vectors)
        return -abs(len(scored) - 2)

    trained = train_on_pairs(START, table_of(), RUN, score=score, batch_size=4)
    assert (len(scored), trained.info()["history"][-1]["stopped"]) == (4, "early")
    np.testing.assert_array_equal(trained.matrix, scored[1].matrix)
    assert not np.allclose(trained.matrix, scored[3].matrix)


def test_a_model_of_pieces_learns_with_its_prompts(tmp_path):
    start = firth.load(write_sentence_model(tmp_path / "start", prompts={"query": "the "}))
    texts = (["cat", "dog"], ["runs", "sleeps"])
    trained = train_on_pairs(start, table_of(*texts), RUN, score=None, epochs=30)
    assert cosines(trained, *texts, prompt="query").argmax(axis=1).tolist() == [0, 1]
    assert trained.similarity("the", start["the"]) != pytest.approx(1, abs=1e-3)  # it stands only in the prompt


def test_pairs_without_words_are_refused():
    with refused("no words"):
        train_on_pairs(START, table_of(["?"], ["!"]), RUN, score=None)
