"""What all views share: input, errors, addresses and the look."""

import pytest
from playwright.sync_api import expect


def fill_and_send(page, view, **texts):
    page.goto(f"/#view={view}")
    for name, text in texts.items():
        page.locator(f"form:visible [name={name}]").fill(text)
    page.locator("form:visible button").click()


def test_too_much_and_too_little_name_the_visible_field(page):
    for view, texts, sentence in [
        ("neighbors", {"word": "a" * 1001}, "“Word” has 1,001 characters, and takes up to 1,000. Shorten it."),
        ("neighbors", {"word": "   "}, "“Word” holds only spaces."),
        ("task", {"text": " \n "}, "“Text” holds only spaces."),
        ("task", {"text": "a" * 100_001}, "“Text” has 100,001 characters, and takes up to 100,000."),
        ("mask", {"text": "the cat"}, "“Text with [MASK]” has no [MASK]."),
        ("mask", {"text": "[MASK]" + "a" * 20_000}, "has 20,006 characters, and takes up to 20,000."),
        ("context", {"word": "cat", "texts": "cat\n" * 17}, "“Sentences with it” has 17 lines, and takes up to 16."),
        ("context", {"word": "cat", "texts": f"{'cat ' * 3000}\n" * 2}, "24,002 characters, and takes up to 20,000."),
    ]:
        fill_and_send(page, view, **texts)
        expect(page.get_by_role("alert")).to_contain_text(sentence)
        expect(page.locator("[aria-invalid=true]")).to_have_count(1)


def test_a_stopped_server_and_long_work_are_told(page):
    page.goto("/")
    expect(page.locator("article").first).to_be_visible()
    waiting = []
    page.route("**/api/predict", lambda route: waiting.append(route))
    fill_and_send(page, "task", text="the cat")
    expect(page.get_by_role("status")).to_contain_text("Working")
    waiting[0].abort("connectionrefused")
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer.")
    expect(page.get_by_role("status")).to_be_hidden()


def test_a_key_is_asked_for(page):
    def guard(route):
        if route.request.headers.get("authorization") == "Bearer sesame":
            route.continue_()
        else:
            route.fulfill(status=401, json={"error": "The key is missing or wrong."})

    page.route("**/api/**", guard)
    page.goto("/#view=neighbors&word=cat")
    page.get_by_label("The server's key").fill("open")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("That is not the server's key.")
    page.get_by_label("The server's key").fill("sesame")
    page.keyboard.press("Enter")
    expect(page.locator("li").first).to_be_visible()


def test_switching_views_keeps_what_was_typed(page):
    fill_and_send(page, "context", word="cat", texts="the cat runs\ndogs, cat")
    expect(page.locator("mark")).to_have_count(2)
    page.locator("#context textarea").fill("the cat runs\ndogs, cat\nand a third cat, unsent")
    page.get_by_role("link", name="Task").click()
    page.get_by_label("Text", exact=True).fill("unsent too")
    page.get_by_role("link", name="Neighbours").click()
    page.locator("#neighbors input").fill("dog")
    page.keyboard.press("Enter")
    expect(page.locator("li").first).to_be_visible()
    page.get_by_role("link", name="In context").click()
    expect(page.locator("mark")).to_have_text(["cat", "cat"])
    expect(page.locator("#context textarea")).to_have_value("the cat runs\ndogs, cat\nand a third cat, unsent")
    page.get_by_role("link", name="Task").click()
    expect(page.get_by_label("Text", exact=True)).to_have_value("unsent too")


def test_an_address_with_a_model_or_view_that_is_not_here(page):
    page.goto("/#view=map&model=gone&layout=pca")
    expect(page.get_by_role("alert")).to_contain_text("“gone”, which is not served here")
    expect(page.locator("canvas")).to_have_count(0)
    page.get_by_role("button", name="Draw").click()
    expect(page.locator("canvas")).to_be_visible()
    page.goto("/#view=map&model=bert")
    expect(page.get_by_role("alert")).to_contain_text("“bert”, which does not suit this view")
    page.goto("/#view=search&query=cat")
    expect(page.locator(".caution")).to_contain_text("the view “Search”, which no model here has")


def test_typing_through_an_input_method(page, trained):
    page.goto("/")
    field = page.locator("#neighbors input")
    expect(field).to_be_focused()
    asked = []
    page.on("request", lambda request: "prefix=" in request.url and asked.append(request.url))
    method = page.context.new_cdp_session(page)
    method.send("Input.imeSetComposition", {"text": "bei", "selectionStart": 3, "selectionEnd": 3})
    expect(field).to_have_value("bei")
    for key in ("ArrowDown", "Enter"):  # they choose among the method's own candidates
        keydown = {
            "type": "rawKeyDown",
            "key": key,
            "windowsVirtualKeyCode": 229,
            "modifiers": 2 if key == "Enter" else 0,
        }
        method.send("Input.dispatchKeyEvent", keydown)
    method.send("Input.insertText", {"text": "北"})
    expect(page.get_by_role("option")).to_have_text(["北京"])
    assert "word=" not in page.url
    assert not any("bei" in url for url in asked)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("li a").first).to_have_text(trained.most_similar("北京")[0].word)
    expect(field).to_be_focused()


@pytest.mark.parametrize("view", ["neighbors&word=cat", "map", "task&text=the often cat runs"])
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
