import shutil

import pytest
from helpers import missing
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    if not program:
        missing("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser, address):
    """On leaving, no script has failed, no dialog has opened, and nothing came from another host."""
    page = browser.new_page(base_url=address)
    faults = []
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
    yield page
    page.close()
    assert faults == []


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


def test_the_map_settles_zooms_and_is_restored(page):
    page.set_viewport_size({"width": 600, "height": 600})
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
    top = page.locator("td.number").nth(1).inner_text()
    page.get_by_role("slider").press("Home")
    page.reload()
    expect(page.get_by_role("heading", name="Cosines on layer 0")).to_be_visible()
    expect(page.locator("td.number").nth(1)).not_to_have_text(top)


def test_masks_and_tasks(page, tiny):
    page.goto("/#view=mask&text=the [MASK] runs")
    expect(page.locator("li span").first).to_have_text(tiny("bert").fill_mask("the [MASK] runs")[0][0].word)
    page.goto("/#view=task&text=the often cat runs")
    expect(page.locator("mark")).to_have_text(["often catPET"])
    page.locator("#task select").select_option("chooser")
    page.get_by_label("Options, one to a line").fill("the cat runs\nthe dog runs")
    page.get_by_role("button", name="Predict").click()
    expect(page.locator("article h2")).to_have_text("B")


def test_several_labels_and_their_evidence(browser, sorter_address):
    page = browser.new_page(base_url=sorter_address)
    page.goto("/#text=the cat runs")
    expect(page.locator("article h2")).to_have_text(["Cat", "Why Cat"])
    expect(page.locator("article").last.locator("li span").first).to_have_text("cat")


@pytest.mark.parametrize("view", ["neighbors&word=cat", "map", "context&word=cat&texts=the cat%0Aa cat runs"])
def test_a_narrow_screen_needs_no_sideways_scrolling(page, view):
    page.set_viewport_size({"width": 340, "height": 640})
    page.goto(f"/#view={view}")
    expect(page.locator("article").first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_dark_follows_the_system_until_it_is_switched(page):
    page.emulate_media(color_scheme="dark")
    page.goto("/")
    expect(page.locator("article").first).to_be_visible()
    expect(page.locator("body")).to_have_css("background-color", "rgb(18, 21, 27)")
    page.locator("#theme").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 247, 249)")
