"""Search, masks, the form of every task, and results that are guesses."""

import pytest
from playwright.sync_api import expect

import firth


def predict(page, model, texts):
    """`texts` are by the names of the fields, and those are all that is shown."""
    page.goto("/#view=task")
    page.locator("#task select").select_option(model)
    expect(page.locator("#task textarea:visible")).to_have_count(len(texts))
    for name, text in texts.items():
        page.get_by_label(name, exact=True).fill(text)
    page.get_by_role("button", name="Predict").click()
    return page.locator("article h2").first


def test_a_search_ranks_as_the_collection_does(more_page, more_models):
    page = more_page
    documents = firth.load(more_models / "documents")
    page.goto("/")
    expect(page.locator("#result")).to_contain_text("61 documents")
    page.keyboard.type("green gold")
    page.keyboard.press("Enter")
    ids = page.locator(".hits b")
    expect(ids).to_have_text([hit.id for hit in documents.search("green gold")])
    assert set(page.locator("mark").all_inner_texts()) == {"green", "gold"}
    expect(page.locator(".caution")).to_have_count(0)
    page.get_by_label("Rank by").select_option("vectors")
    expect(ids).to_have_text([hit.id for hit in documents.search("green gold", mode="vectors")])
    page.get_by_role("link", name="More").press("Enter")
    expect(page.locator(".hits li").nth(10)).to_be_focused()
    page.reload()
    expect(ids).to_have_text([hit.id for hit in documents.search("green gold", 20, mode="vectors")])


def test_documents_stay_text_and_finding_none_is_said(more_page):
    more_page.goto("/#view=search&query=zebra&mode=words")
    expect(more_page.locator(".hits b")).to_have_text(["<i>odd</i>"])
    expect(more_page.locator(".hits p")).to_have_text(["<img src=x> zebra cat"])
    more_page.goto("/#view=search&query=unicorn")
    expect(more_page.locator("article h2")).to_have_text("Nothing found for “unicorn”")


def test_a_long_passage_shows_its_best_sentence_until_it_is_opened(more_page):
    filler = "Nothing is said here. " * 6
    text = f"A title\n{filler}The taxes rose in 北京大学. {filler}The end."
    more_page.route("**/api/search", lambda route: route.fulfill(json=[{"id": "1", "score": 1, "text": text}]))
    more_page.goto("/#view=search&query=The tax rises in 北京")
    expect(more_page.locator(".passage")).to_have_text("A title … The taxes rose in 北京大学. …")
    taxes, place = more_page.locator("mark").all_text_contents()
    assert (taxes, place[:2]) == ("taxes", "北京")
    more_page.get_by_role("button", name="Whole passage").press("Enter")
    assert more_page.locator(".passage").text_content() == text


def test_hits_without_a_word_of_the_query_are_told(more_page):
    def by_vectors_alone(route):
        is_by_words = route.request.post_data_json["mode"] == "words"
        route.fulfill(json=[] if is_by_words else [{"id": "1", "score": 0.4, "text": "cat"}])

    more_page.route("**/api/search", by_vectors_alone)
    more_page.goto("/#view=search&query=zzqxjv")
    expect(more_page.locator(".caution")).to_contain_text("No document has a word of the query.")


def test_a_mask(page, tiny):
    page.goto("/#view=mask&text=the [MASK] runs")
    expect(page.locator("li span").first).to_have_text(tiny("bert").fill_mask("the [MASK] runs")[0][0].word)


def test_entities_by_line_and_none(page):
    predict(page, "tagger", {"Text": "the often cat runs often\ncat runs"})
    expect(page.locator("mark").first).to_have_text("often catPET")
    assert not any("\n" in entity for entity in page.locator("mark").all_text_contents())
    expect(predict(page, "tagger", {"Text": "the runs"})).to_have_text("No entities found")


def test_options_are_shown_by_their_texts(page):
    options = "Options, one to a line"
    heading = predict(page, "chooser", {"Context": "often", options: "the cat runs\nthe dog runs"})
    expect(heading).to_have_text("B. the dog runs")
    predict(page, "chooser", {"Context": "", options: "the cat runs"})
    expect(page.get_by_role("alert")).to_have_text("The field “Options” needs at least 2 lines.")


@pytest.mark.parametrize(
    ("naming", "options", "winner", "shown"),
    [
        ("A", ["B", "A"], "A", "A. B"),
        ("A", [f"option {number}" for number in range(1, 28)], "27", "27. option 27"),
        ("1", ["2", "1"], "1", "1. 2"),
        ("0", ["2", "1"], "1", "1. 1"),
        ("text", ["2", "1"], "1", "1"),
    ],
)
def test_an_options_name_is_not_taken_for_its_text(page, naming, options, winner, shown):
    (facts,) = [model for model in page.request.get("/api/models").json() if model["name"] == "chooser"]
    page.route("**/api/models*", lambda route: route.fulfill(json=[facts | {"first_option": naming}]))
    page.route("**/api/predict", lambda route: route.fulfill(json=[{"probabilities": {winner: 1}}]))
    page.goto("/#view=task&second=" + "%0A".join(options))
    expect(page.locator("article h2")).to_have_text(shown)


@pytest.mark.filterwarnings("ignore:.*no word that the model knows")
def test_labels_and_scores_are_the_librarys(more_page, more_models):
    pair = {"First text": "run never runs", "Second text": "the fox"}
    for name, texts, title_of in [
        ("classify", {"Text": "the fox runs"}, lambda found: found.label),
        ("several-labels", {"Text": "the cat dog runs"}, lambda found: ", ".join(found.labels)),
        ("linear", {"Text": "My refunds, charged twice?"}, lambda found: found.label),
        ("pair", pair, lambda found: found.label),
        ("similarity", pair, lambda found: f"Score: {found.score:.2f}"),
        ("cosine", pair, lambda found: f"Score: {found.score:.2f}"),
        ("answer", {"Question": "never", "Passage": "the runs often cat the"}, lambda found: found.text),
    ]:
        given = tuple(texts.values())
        (found,) = firth.load(more_models / name).predict([given if len(given) == 2 else given[0]])
        expect(predict(more_page, name, texts)).to_have_text(title_of(found))
    expect(more_page.locator("mark")).to_have_text(found.text)


def test_a_text_that_is_cut_short_is_told(more_page):
    predict(more_page, "answer", {"Question": "never " * 600, "Passage": "the cat"})
    expect(more_page.locator(".caution")).to_contain_text("tokens at once, so it saw only a part of what you typed.")


def test_an_answer_that_is_not_there(more_page):
    heading = predict(more_page, "abstaining", {"Question": "never", "Passage": "the dog runs the fox"})
    expect(heading).to_have_text("No answer")


def test_answers_are_ranked_for_a_question(more_page, more_models):
    answers = ["fox", "the cat runs", "the dog never runs"]
    ratings = firth.load(more_models / "match").predict([("the cat runs", answer) for answer in answers])
    scores = {answer: rating.score for answer, rating in zip(answers, ratings, strict=True)}
    predict(more_page, "match", {"Question": "the cat runs", "Answers, one to a line": "\n".join(answers)})
    expect(more_page.locator("li span:first-child")).to_have_text(sorted(answers, key=scores.get, reverse=True))


def test_a_vector_from_ngrams_is_called_a_guess(more_page):
    more_page.goto("/#view=neighbors&word=greenish")
    card = more_page.locator("article", has=more_page.get_by_role("heading", name="fasttext"))
    expect(card.locator(".caution")).to_contain_text("a guess from its character n-grams")
    expect(card.locator("li")).to_have_count(15)
    more_page.goto("/#view=neighbors&word=green")
    expect(card.locator(".caution")).to_have_count(0)
    expect(card.locator("li")).to_have_count(15)


def test_a_text_without_a_known_word_is_called_a_guess(more_page):
    for model in ("classify", "several-labels"):
        predict(more_page, model, {"Text": "苹果很好吃"})
        expect(more_page.locator(".caution").last).to_contain_text("so the result is a guess")


def test_several_labels_and_their_evidence(open_page, sorter_address):
    page = open_page(sorter_address)
    page.goto("/#text=the cat runs")
    expect(page.locator("article h2")).to_have_text(["Cat", "Why Cat"])
    expect(page.locator("article").last.locator("li span").first).to_have_text("cat")
