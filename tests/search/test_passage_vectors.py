import pytest
from helpers import warned
from toy_search import MODEL, random_texts

import firth


def test_copies_do_not_lower_the_recall_of_an_index():
    collection = firth.Collection.build(random_texts(4) * 400, model=MODEL)
    collection.index()  # a warning would be an error
    assert collection.info()["index"]["recall"] == pytest.approx(1)


def test_a_network_warns_of_a_query_that_it_cannot_read(tiny):
    collection = firth.Collection.build(["the cat", "a dog"], model=tiny("bert"))
    with warned("The model reads"):
        collection.search("ภาษา ไทย " * 20)
