import sys
from pathlib import Path

from helpers import TOPICS, run, topic_lines

EXAMPLES = Path(__file__).parents[1] / "examples"


def printed(script, *arguments):
    done = run(sys.executable, EXAMPLES / script, *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_items_of_one_shelf_are_neighbours(write):
    baskets = enumerate(map(str.split, topic_lines()))
    clicks = [f"{user},{item},{time}" for user, items in baskets for time, item in enumerate(items)]
    lines = printed("item_vectors.py", write("\n".join(["user,item,time", *clicks]), "clicks.csv"), "cat")
    assert {line.split()[0] for line in lines} < set(TOPICS[0])


def test_a_dictionary_grows_within_its_topic(write):
    lines = printed("expand_dictionary.py", write("\n".join(topic_lines())), "cat", "dog")
    assert {line.split()[0] for line in lines[:4]} == set(TOPICS[0][2:])


def test_a_word_that_changed_its_topic_drifts_most(write):
    text = "\n".join(topic_lines())
    later = text.replace("gold", "silver").replace("fox", "gold")
    assert printed("meaning_drift.py", write(text), write(later, "later.txt"))[0].startswith("gold\t")


def test_entities_are_learnt_from_a_few_sentences(write):
    labelled = "".join(f"{a} O\n{b} B-PET\n{c} O\n\n" for a in TOPICS[1] for b in TOPICS[0][1:] for c in TOPICS[3])
    files = write("\n".join(topic_lines())), write(labelled, "pets.conll")
    assert printed("new_field_entities.py", *files, "red cat two")[1:] == ["cat\tPET"]
