from itertools import pairwise

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from toy_search import MODEL

from firth import Collection

pytestmark = pytest.mark.filterwarnings("ignore:.*no known word")


def overlap(first, second):
    a, b = (set(pairwise([None, *words, None])) for words in (first, second))
    return len(a & b) / len(a | b)


@pytest.mark.parametrize("threshold", [0.1, 0.3, 0.5, 0.8, 1])
def test_the_groups_are_those_of_comparing_all_pairs(threshold):
    random = np.random.default_rng(0)
    texts = [random.integers(300, size=random.integers(1, 60)) for _ in range(50)]
    for text in texts[:40] * 2:
        is_changed = random.random(len(text)) < random.choice([0, 0.03, 0.1, 0.2, 0.4])
        texts.append(np.where(is_changed, random.integers(300, size=len(text)), text))
    _, labels = connected_components(np.array([[overlap(a, b) >= threshold for a in texts] for b in texts]))
    groups = [list(map(str, np.flatnonzero(labels == label))) for label in range(labels.max() + 1)]
    expected = sorted((group for group in groups if len(group) > 1), key=len, reverse=True)
    collection = Collection.build([" ".join(f"w{word}" for word in text) for text in texts], model=MODEL)
    assert len(expected) > 10 and collection.duplicates(threshold=threshold) == expected


def test_spelling_does_not_count_and_order_does():
    news = "国务院总理今天在人民大会堂会见了来访的{}代表团，双方就经济合作和文化交流深入交换了意见。"
    texts = ["One, two three four!", "four three two one", "one two\nTHREE four", "", "?"]
    texts += [news.format("法国"), news.format("德国"), "代表团今天参观了博物馆。"]
    assert Collection.build(texts, model=MODEL).duplicates() == [["0", "2"], ["5", "6"]]


def test_long_documents_are_compared_whole():
    chapters = [" ".join(f"w{chapter}x{word}" for word in range(100)) for chapter in range(7)]
    texts = [" ".join(chapters[:4]), " ".join(chapters[3:]), " ".join(["preface", *chapters[:4]])]
    assert Collection.build(texts, model=MODEL, passage_words=20).duplicates() == [["0", "2"]]


def test_a_crowd_of_copies_is_one_group():
    texts = [f"your order of w1 has been shipped to the address that you gave us number {n}" for n in range(3000)]
    assert list(map(len, Collection.build(texts, model=MODEL).duplicates())) == [3000]
