"""A tagger and the line breaks of its texts."""

import pytest
from toy_tasks import finetune, records

import firth


def texts_of(tagging):
    return [entity.text for entity in tagging.entities]


def with_spans(gap_in_entity):
    """Raw texts of several lines, in which `often cat` is an entity."""
    rows = []
    for row in records("tag", 100):
        text = " ".join(row["tokens"]).replace("dog", "\ndog\n").replace("often cat", f"often{gap_in_entity}cat")
        start = text.index("often")
        rows.append({"text": f"the\n{text}", "spans": [[start + 4, start + 13, "PET"]]})
    return rows


@pytest.mark.parametrize("kind", ["bert", "skipgram"])
@pytest.mark.parametrize("line_break", ["\n", "\r\n", " \n\n ", "\u2028"])
def test_each_line_is_tagged_as_if_it_stood_alone(tuned, kind, line_break):
    tagger = tuned(kind, "tag")
    lines = ["the dog runs often", "cat runs the", " ".join(["run often cat"] * 30)]  # the last outgrows a window
    assert texts_of(tagger.predict(" ".join(lines[:2]))[0]) == ["dog", "often cat"]
    text = line_break.join(lines)
    (whole,) = tagger.predict(text)
    apart = tagger.predict(lines)
    assert whole.tags == [tag for line in apart for tag in line.tags]
    assert whole.probabilities == pytest.approx([share for line in apart for share in line.probabilities], abs=1e-4)
    assert texts_of(whole) == [entity for line in apart for entity in texts_of(line)]
    assert [text[entity.start : entity.end] for entity in whole.entities] == texts_of(whole)


@pytest.mark.parametrize(("gap", "line_break"), [(" ", "ends_entity"), ("\n", "space")])
def test_an_entity_crosses_a_line_only_if_one_did_in_training(base, tmp_path, gap, line_break):
    finetune(base("skipgram"), "tag", with_spans(gap)).save(tmp_path)
    tagger = firth.load(tmp_path)
    assert tagger.info()["line_break"] == line_break
    on_one_line, on_two = tagger.predict(["the often cat runs", "the often\ncat runs"])
    assert texts_of(on_one_line) == ["often cat"]
    assert ("often\ncat" in texts_of(on_two)) == (gap == "\n")
