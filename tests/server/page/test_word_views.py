"""Neighbours, analogies, the map, and a word in context."""

import numpy as np
import pytest
from playwright.sync_api import expect


def words_of(page, model):
    return page.locator("article", has=page.get_by_role("heading", name=model)).locator("li a")


def test_a_search_by_keyboard_and_its_address(page, trained):
    page.goto("/")
    page.get_by_role("link", name="Neighbours").focus()
    page.keyboard.press("/")
    page.keyboard.type("ca")
    expect(page.get_by_role("option")).to_have_text(["cat", "Catalan"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    for _ in range(2):
        expect(words_of(page, "topics")).to_have_text([near.word for near in trained.most_similar("cat", 15)])
        expect(words_of(page, "odd")).to_have_count(15)
        page.reload()
    words_of(page, "topics").first.click()
    page.go_back()
    expect(page.locator("#neighbors input")).to_have_value("cat")


def test_an_analogy_and_an_unknown_word(page, trained):
    page.goto("/#view=analogy&a=cat&b=北京&c=dog")
    expect(words_of(page, "topics").first).to_have_text(trained.analogy("cat", "北京", "dog")[0].word)
    expect(page.get_by_role("alert").first).to_contain_text("北京")


def test_words_stay_text(page):
    page.goto("/")
    page.locator("#neighbors input").fill("<")
    expect(page.get_by_role("option")).to_have_text(["<script>alert(1)</script>", "<img/src=x/onerror=alert(1)>"])
    page.get_by_role("option").last.click()
    expect(words_of(page, "odd")).to_have_count(15)
    expect(page.get_by_role("alert").first).to_contain_text("<img/src")
    assert page.locator("main img, main script").count() == 0


def test_a_suggested_word_can_be_clicked(page, trained):
    page.goto("/#view=neighbors&word=greeen")
    page.get_by_role("alert").get_by_role("link", name="green").press("Enter")
    expect(page.locator("#neighbors input")).to_have_value("green")
    expect(words_of(page, "topics").first).to_be_focused()
    page.goto("/#view=analogy&a=cat&b=greeen&c=dog")
    page.get_by_role("alert").get_by_role("link", name="green").click()
    expect(words_of(page, "topics").first).to_have_text(trained.analogy("cat", "green", "dog")[0].word)


def test_the_map_settles_zooms_and_is_restored(page):
    page.set_viewport_size({"width": 600, "height": 600})
    page.emulate_media(reduced_motion="reduce")
    page.goto("/#view=map&model=odd")
    canvas = page.locator("canvas")
    expect(canvas).to_have_attribute("data-layout", "tsne")
    assert 20 < int(canvas.get_attribute("data-labels")) < 300  # the others would overlap
    canvas.press("+")
    canvas.press("ArrowLeft")
    page.wait_for_url(lambda url: "1.400" in url and "camera=0.000" not in url)
    centred = canvas.get_attribute("data-hovered")
    page.reload()
    expect(canvas).to_have_attribute("data-layout", "tsne")
    canvas.press("ArrowLeft")
    canvas.press("ArrowRight")
    canvas.press("Enter")
    expect(page.locator("#map input")).to_have_value(centred)


def test_a_map_keeps_its_word_in_the_middle_and_the_focus(page):
    page.goto("/#view=map&model=odd&word=word7")
    canvas = page.locator("canvas")
    expect(canvas).to_have_attribute("data-central", "word7")
    expect(canvas).to_have_attribute("data-layout", "tsne")
    expect(canvas).to_have_attribute("data-central", "word7")
    answers = [page.request.get(f"/api/map?model=odd&word=word7&size=300&layout={name}") for name in ("pca", "tsne")]
    covariance = np.cov(*(np.array(answer.json()["points"]).T for answer in answers))[:2, 2:]
    assert covariance[0, 1] == pytest.approx(covariance[1, 0], abs=1e-4)  # no turn would bring them nearer
    assert np.linalg.eigvalsh(covariance).min() > -1e-4  # and no mirror

    page.goto("/#view=map&model=odd&word=word7&layout=pca")
    expect(canvas).to_have_attribute("data-layout", "pca")
    for _ in range(3):
        canvas.press("ArrowLeft")
    chosen = canvas.get_attribute("data-hovered")
    page.keyboard.press("Enter")
    expect(page.locator("#map input")).to_have_value(chosen)
    expect(canvas).to_have_attribute("data-central", chosen)
    expect(canvas).to_be_focused()


def test_the_word_in_the_middle_stays_there_when_tsne_arrives(page):
    plane = page.request.get("/api/map?model=odd&size=30").json()
    mirrored = plane | {"points": (-np.array(plane["points"])).tolist(), "layout": "tsne"}
    answers = [plane]
    page.route("**/api/map?*", lambda route: route.fulfill(json=answers[-1]))
    x, y = plane["points"][3]
    page.goto(f"/#view=map&model=odd&camera={x},{y},5")
    canvas = page.locator("canvas")
    canvas.press("+")
    expect(canvas).to_have_attribute("data-central", plane["words"][3])
    answers.append(mirrored)
    expect(canvas).to_have_attribute("data-layout", "tsne")
    expect(canvas).to_have_attribute("data-central", plane["words"][3])


def test_the_map_opens_a_model_that_has_the_word(page):
    page.goto("/#view=map&model=odd&word=北京&layout=pca")
    expect(page.get_by_role("alert")).to_contain_text("not in this model's vocabulary")
    expect(page.locator("#result").get_by_role("link")).to_have_text(["topics"])
    page.get_by_role("link", name="Neighbours").click()
    expect(words_of(page, "topics")).to_have_count(15)
    page.get_by_role("link", name="Map").click()
    expect(page.locator("canvas")).to_have_attribute("data-central", "北京")
    page.get_by_role("link", name="Neighbours").click()
    page.locator("#neighbors input").fill("word7")
    page.keyboard.press("Enter")
    expect(words_of(page, "odd")).to_have_count(15)
    page.get_by_role("link", name="Map").click()
    expect(page.locator("canvas")).to_have_attribute("data-central", "word7")
    expect(page.locator("#map [name=model]")).to_have_value("odd")


def test_enter_opens_the_word_in_the_middle_of_a_map_that_has_not_moved(page, api_points):
    x, y = api_points["cat"]
    page.goto(f"/#view=map&model=topics&layout=pca&camera={x},{y},200")
    page.locator("canvas").press("Enter")
    expect(page.locator("#map input")).to_have_value("cat")


def test_hovering_names_a_word_on_the_map(page, api_points):
    page.goto("/#view=map&model=topics&layout=pca")
    canvas = page.locator("canvas")
    expect(canvas).to_have_attribute("data-layout", "pca")
    box = canvas.bounding_box()
    x, y = api_points["北京"]
    canvas.hover(position={"x": box["width"] / 2 * (1 + x) - 36 * x, "y": box["height"] / 2 * (1 + y) - 36 * y})
    assert canvas.get_attribute("data-hovered") in ["北京", "上海", "天津", "重庆", "南京", "广州"]


def test_the_pointer_drags_and_zooms_the_map(page):
    page.goto("/#view=map&model=topics&layout=pca&camera=0,0,1")
    canvas = page.locator("canvas")
    expect(canvas).to_have_attribute("data-layout", "pca")
    box = canvas.bounding_box()
    x = box["x"] + box["width"] / 2
    y = box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 50, y)
    page.mouse.up()
    page.wait_for_url(lambda url: "camera=-0." in url)
    page.mouse.wheel(0, -400)
    page.wait_for_url(lambda url: "2.718" in url)
    canvas.press("0")
    page.wait_for_url(lambda url: "camera=0.000000%2C0.000000%2C1.000000" in url)


@pytest.fixture
def api_points(page):
    found = page.request.get("/api/map?model=topics").json()
    return dict(zip(found["words"], found["points"], strict=True))


def test_a_word_in_context_layer_by_layer(page):
    page.goto("/#view=context")
    page.locator("#context input").fill("cat")
    page.locator("#context textarea").fill("🙂 the cat runs\ndogs, cat")
    page.keyboard.press("Control+Enter")
    expect(page.locator("mark")).to_have_text(["cat", "cat"])
    top = page.locator("td").nth(1).inner_text()
    page.get_by_role("slider").press("Home")
    page.reload()
    expect(page.get_by_role("heading", name="Cosines on layer 0")).to_be_visible()
    expect(page.locator("td").nth(1)).not_to_have_text(top)


def test_the_lines_are_named_and_the_numbers_are_told(page):
    page.goto("/#view=context&word=the cat&texts=the cat runs%0Adogs run%0Aoften The  cat")
    expect(page.locator("mark")).to_have_text(["the cat", "The cat"])
    expect(page.locator(".caution")).to_contain_text("is not there as a whole word: “dogs run”")
    expect(page.locator("svg text", has_text="use")).to_have_text(["cosine with use 1", "use 2"])
    cosine = page.locator("td").nth(1).inner_text()
    expect(page.locator("article").first).to_contain_text(f"On layer 2, the two uses have a cosine of {cosine}.")


def test_a_use_within_a_longer_word_is_told(page):
    page.goto("/#view=context&word=cat&texts=the Cat runs%0Athe cat's dog")
    expect(page.locator(".caution").last).to_contain_text("this compares “cat's”, and not “cat” alone")


def test_an_example_to_start_from_and_a_word_that_the_model_lacks(page):
    page.goto("/#view=context")
    page.get_by_role("link", name="apple").click()
    expect(page.locator("mark")).to_have_text(["Apple", "Apple", "apple", "apple"])
    expect(page.locator(".caution")).to_have_count(0)
    page.go_back()
    page.get_by_role("link", name="苹果").click()
    expect(page.locator(".caution")).to_contain_text(["words as [UNK]", "does not know “苹果”"])


def test_six_sentences_fit_a_phone(page):
    page.set_viewport_size({"width": 340, "height": 640})
    page.goto("/#view=context&word=cat&texts=" + "%0A".join(["the cat never runs"] * 6))
    expect(page.locator("td")).to_have_count(36)
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    assert page.locator(".uses").bounding_box()["height"] < 6 * 30  # a line for each
