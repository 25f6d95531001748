"""`Match` on static vectors."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from helpers import refused
from toy_pairs import ANSWER_OF, FILLERS, pairs

import firth

pytestmark = pytest.mark.filterwarnings("ignore:.*also stand in train")


@pytest.fixture(scope="module")
def start():
    words = [*ANSWER_OF, *ANSWER_OF.values(), *FILLERS, "k"]
    return firth.Vectors(words, np.random.default_rng(0).normal(size=(len(words), 16)))


@pytest.fixture(scope="module")
def matcher(start):
    return firth.finetune(start, firth.Match(batch_size=16), train=pairs(), threads=1)


def test_questions_learn_to_find_their_answers(matcher, start):
    test = pairs(60, seed=1)
    (run,) = matcher.info()["history"]
    assert run["dev_before"]["score"] < 0.8 < run["dev"]["score"]
    assert firth.evaluate(matcher, test).score > 0.9
    assert isinstance(matcher.encoders[0], firth.Vectors)
    assert pickle.loads(pickle.dumps(matcher)).predict(test) == matcher.predict(test)


@pytest.mark.filterwarnings("ignore:.*no word that", "ignore:.*no known word")
def test_a_text_without_a_known_word_is_a_guess(matcher):
    with pytest.warns(firth.FirthWarning, match="results are guesses. The first is input 2"):
        assert matcher.predict([("cat", "k"), ("cat", "qqq")])[1].score == 0


def test_it_needs_no_pytorch(matcher, tmp_path):
    matcher.save(tmp_path / "matcher")
    program = f"""
import sys, firth
sys.modules["torch"] = None
again = firth.finetune(sys.argv[1], firth.Match(epochs=1), train={pairs(40)}, threads=1)
print(firth.load(sys.argv[1]).predict([("cat", "k")])[0].score)
"""
    done = subprocess.run([sys.executable, "-c", program, tmp_path / "matcher"], capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr.decode()
    assert float(done.stdout) == matcher.predict([("cat", "k")])[0].score


def test_the_settings_of_a_network_are_refused(start):
    with refused("dropout.* is for a transformer"):
        firth.finetune(start, firth.Match(dropout=0.2), train=pairs())
    with refused("precision.* is for a transformer"):
        firth.finetune(start, firth.Match(), train=pairs(), precision="float32")
