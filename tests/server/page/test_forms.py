"""What all views share: input, errors, addresses and the look."""

from urllib.parse import urlencode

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
        ("task", {"text": "cats " * 20_000 + "a"}, "“Text” has 100,001 characters, and takes up to 100,000."),
        ("mask", {"text": "the cat"}, "“Text with [MASK]” has no [MASK]."),
        ("mask", {"text": "[MASK]" + "a" * 20_000}, "has 20,006 characters, and takes up to 20,000."),
        ("context", {"word": "cat", "texts": "cat\n" * 17}, "“Sentences with it” has 17 lines, and takes up to 16."),
        ("context", {"word": "cat", "texts": f"{'cat ' * 3000}\n" * 2}, "24,002 characters, and takes up to 20,000."),
    ]:
        fill_and_send(page, view, **texts)
        expect(page.get_by_role("alert")).to_contain_text(sentence)
        expect(page.locator("[aria-invalid=true]")).to_have_count(1)


def test_a_stopped_server_and_long_work_are_told(page, hold):
    request = hold("predict")
    fill_and_send(page, "task", text="the cat")
    expect(page.get_by_role("status")).to_contain_text("Working")
    request().abort("connectionrefused")
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer.")
    expect(page.get_by_role("status")).to_be_hidden()


def test_a_late_answer_is_not_drawn(page, hold):
    request = hold("predict")
    fill_and_send(page, "task", text="the runs")
    late = request()
    page.locator("#task [name=text]").fill("the often cat runs")
    with page.expect_event("requestfailed", lambda failed: failed == late.request):
        page.keyboard.press("Control+Enter")
    late.continue_()
    expect(page.locator("mark")).to_have_text(["often catPET"])
    expect(page.get_by_role("alert")).to_have_count(0)


def test_the_slider_of_an_old_result_leaves_the_new_address(page, hold):
    page.goto("/#view=context&word=cat&texts=the cat%0Acat runs")
    expect(page.locator("mark")).to_have_count(2)
    request = hold("trace")
    page.locator("#context textarea").fill("cat\ncat\ncat")
    page.keyboard.press("Control+Enter")
    late = request()
    page.get_by_role("slider").press("Home")
    late.continue_()
    expect(page.locator("mark")).to_have_count(3)
    assert page.evaluate("location.hash").endswith("texts=cat%0Acat%0Acat")


def test_a_map_that_is_called_off_reports_no_stopped_server(page, hold):
    plane = page.request.get("/api/map?model=odd&size=30").json()
    poll = hold("map")
    page.route("**/api/map*", lambda route: route.fulfill(json=plane), times=1)  # a later route comes first
    page.goto("/#view=map&model=odd")
    poll()
    lookup = hold("lookup")
    page.locator("#map input").fill("cat")
    page.keyboard.press("Enter")
    lookup()
    expect(page.locator("canvas")).to_be_visible()
    assert page.get_by_role("alert").count() == 0


def test_what_is_typed_stays_text_in_every_view(page):
    text = "<img src=x onerror=alert(1)>"
    for state in [
        {"view": "analogy", "a": text, "b": "cat", "c": "dog"},
        {"view": "map", "word": text},
        {"view": "context", "word": "cat", "texts": f"cat {text}\ncat\n{text}"},
        {"view": "task", "model": "tagger", "text": text},
        {"view": "task", "model": "chooser", "second": f"{text}\ncat"},
        {"view": "mask", "model": text},
        {"view": text},
    ]:
        page.goto(f"/#{urlencode(state)}")
        expect(page.locator("#result[aria-busy=false]")).to_contain_text("<img")
        assert page.locator("img").count() == 0
        page.evaluate("document.querySelector('#result').replaceChildren()")


def test_an_empty_view_says_what_it_is_for(page):
    page.goto("/#view=task&model=tagger")
    expect(page.locator("#result")).to_contain_text("labels the words of a text")
    page.get_by_role("link", name="Analogies").click()
    page.get_by_role("link", name="man, king, woman").click()
    expect(page.get_by_label("is to word B")).to_have_value("king")
    page.get_by_role("link", name="Fill a mask").click()
    page.get_by_role("link", name="Paris is the [MASK] of France.").click()
    expect(page.locator("article h2")).to_have_text("Mask 1")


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


def test_the_link_of_the_open_view_keeps_what_was_typed(page):
    page.goto("/")
    page.locator("#neighbors input").fill("unsent")
    page.get_by_role("link", name="Neighbours").click()
    assert page.evaluate("location.hash") == ""
    expect(page.locator("#neighbors input")).to_have_value("unsent")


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
    page.route("**/api/complete?*", lambda route: (asked.append(route.request.url), route.continue_()))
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


def test_a_narrow_screen_needs_no_sideways_scrolling(page):
    page.set_viewport_size({"width": 340, "height": 640})
    for view, shown in [
        ("neighbors&word=cat", ".ranked"),
        ("map&layout=pca", "canvas"),
        (f"task&text=the often cat runs {'a' * 200}", ".passage"),
    ]:
        page.goto(f"/#view={view}")
        expect(page.locator(shown).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_dark_follows_the_system_until_it_is_switched(page):
    page.emulate_media(color_scheme="dark")
    page.goto("/")
    expect(page.locator("article").first).to_be_visible()
    expect(page.locator("body")).to_have_css("background-color", "rgb(18, 21, 27)")
    page.locator("#theme").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 247, 249)")
