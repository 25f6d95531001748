import pytest
from helpers import refused

import firth

RIVER = [
    "They fished from the bank of the river.",
    "The river bank was muddy.",
    "Reeds grow on the bank of the stream.",
]
MONEY = ["The bank raised its interest rate.", "She got a loan from the Bank.", "The bank charges a fee for cash."]


@pytest.fixture(scope="module")
def model(published):
    return published("sentence-transformers/all-MiniLM-L6-v2", precision="float32")


def test_uses_are_grouped_by_their_sense(model, write):
    corpus = write(" ".join([*RIVER, "Bankers and embankments are other words.", *MONEY]) + "\n" + RIVER[0])
    found = firth.senses(model, "BANK", corpus)
    assert [(sense.uses, set(sense.sentences)) for sense in found] == [(4, set(RIVER)), (3, set(MONEY))]
    assert len(firth.senses(model, "bank", corpus, k=3)) == 3
    assert sum(sense.uses for sense in firth.senses(model, "bank", corpus, max_uses=5)) == 5


def test_a_word_with_one_use_or_none(tiny, language_model, trained):
    assert firth.senses(tiny("bert"), "北京", ["我们学习中文。他们喜欢北京"]) == [firth.Sense(1, 1, ["他们喜欢北京"])]
    assert len(firth.senses(language_model("elmo"), "cat", ["the cat often runs"] * 9)) == 1
    with refused("0 sentence"):
        firth.senses(tiny("bert"), "yak", RIVER)
    with refused("Static vectors"):
        firth.senses(trained, "cat", RIVER)
