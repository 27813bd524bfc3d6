"""The page in headless Chromium, against a real server with real weights."""

import re
from urllib.parse import urlencode
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import expect

from dragoman import Client
from tests.support import HOSTILE

ANIMAL = "The animal didn't cross the street because it was too tired."
HOUSE = "The house is wonderful."
VIEWS = ("Lines", "Heat map", "All heads", "Steps", "Positions")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def look_inside(page, text=HOUSE, **state):
    page.goto("/#" + urlencode({"tab": "inside", "text": text, "target": "de", **state}))
    expect(page.locator("#figure svg")).to_be_visible()


def point_at(page, locator):
    box = locator.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def refuse(status, code, message):
    return lambda route: route.fulfill(status=status, json={"error": {"code": code, "message": message}})


@pytest.fixture(scope="module")
def animal_attention(server):
    with Client(server.url) as client:
        return client.attention(ANIMAL, "de")


def test_translating_pointing_and_copying(page):
    page.goto("/")
    page.fill("#text", "𝟏.\nMy sister has never seen the sea.")
    expect(page.locator("#status")).to_contain_text("Point at a word")
    point_at(page, page.locator("#mirror span", has_text="seen"))
    expect(page.locator(".lit")).to_have_text(["seen", "gesehen"])
    page.locator("#result span", has_text="Meer").click()
    expect(page.locator(".lit")).to_have_text(["sea", "Meer"])
    page.press("#result", "ArrowRight")
    expect(page.locator(".lit")).to_have_text(["never", "nie"])
    expect(page.locator("#alternatives li")).to_have_count(3)
    press(page, "Copy")
    expect(page.locator("#status")).to_have_text("Copied.")
    assert page.evaluate("navigator.clipboard.readText()") == "𝟏.\nMeine Schwester hat das Meer nie gesehen."


def test_a_dropped_file_is_translated_and_saved(page):
    page.goto("/#target=de")
    expect(page.locator("#languages")).to_be_visible()
    dropped = page.evaluate_handle(
        """([name, text]) => {
          const transfer = new DataTransfer();
          transfer.items.add(new File([text], name));
          return transfer;
        }""",
        ["<img src=x>.md", "I have **read** the letter.\n\nHe is naïve."],
    )
    page.dispatch_event("#text", "drop", {"dataTransfer": dropped})
    expect(page.locator("#download")).to_have_text("Save <img src=x>.de.md")
    expect(page.locator("#warnings")).to_contain_text("In line 3: naïve")
    assert page.evaluate("document.getElementById('file-progress').position") == 1
    with page.expect_download() as download:
        page.click("#download")
    page.requests[:] = [url for url in page.requests if not url.startswith("blob:")]
    assert download.value.path().read_text().startswith("Ich habe den Brief **gelesen**.")


def test_a_refused_file_says_why_and_leaves_nothing_to_save(page):
    page.goto("/#tab=file&target=de")
    page.set_input_files("#picker", {"name": "a.txt", "mimeType": "text/plain", "buffer": b"Yes."})
    expect(page.locator("#download")).to_be_visible()
    page.set_input_files("#picker", {"name": "a.srt", "mimeType": "text/plain", "buffer": b"Yes."})
    expect(page.locator("#status")).to_contain_text("not valid SRT. Line 1")
    expect(page.locator("#download")).to_be_hidden()
    expect(page.locator("#file-work")).to_be_hidden()
    assert "422" in page.errors.pop()


def test_the_source_can_be_detected_and_a_pivot_names_both_models(page):
    page.goto("/#text=我有两只猫。")
    page.select_option("#source", "auto")
    expect(page.locator("#result")).to_have_text("Ich habe zwei Katzen.")
    expect(page.locator("#about")).to_contain_text("Detected language: zh. zh-en, then google-t5/t5-small")
    expect(page.locator("#swap")).to_be_disabled()
    look_inside(page, "我有两只猫。", source="zh", target="de")
    expect(page.locator("#unserved")).to_have_text("It takes two models to translate zh to de. Showing zh to en.")


def test_languages_swap_and_warnings_quote_their_sentence(page):
    page.goto("/#text=Yes.+He+is+naïve.")
    expect(page.locator("#warnings q")).to_have_text("naïve")
    page.fill("#text", "I love China.")
    page.select_option("#target", "zh")
    expect(page.locator("#result")).to_contain_text("中国")
    expect(page.locator("#copy")).to_be_enabled()
    press(page, "Swap the languages")
    expect(page.locator("#result")).to_contain_text("China")
    expect(page.locator("#warnings li")).to_have_count(0)


def test_a_stale_request_is_cancelled(page):
    held = []
    page.route("**/translate", lambda route: held.append(route), times=1)
    with page.expect_request("**/translate"):
        page.goto("/#text=Thank+you.")
    with page.expect_event("requestfailed") as cancelled:
        page.fill("#text", HOUSE)
    assert cancelled.value.post_data_json["text"] == "Thank you."
    expect(page.locator("#result")).to_have_text("Das Haus ist wunderbar.")


def test_the_example_opens_on_the_head_that_links_it_to_animal(page, animal_attention):
    it, animal = map(animal_attention.encoder_tokens.index, ("▁it", "▁animal"))
    weights = np.array(animal_attention.encoder_attention)[:, :, it, animal]
    layer, head = np.unravel_index(weights.argmax(), weights.shape)
    page.goto("/")
    press(page, "What does “it” mean?")
    expect(page.locator("#readout")).to_contain_text(f"“it” looks at “animal” {weights.max():.0%}")
    expect(page.locator("#figure")).to_have_attribute("aria-label", re.compile(f"layer {layer}, head {head}$"))
    press(page, "I Love China")
    expect(page.locator("#figure")).to_contain_text("中国")


def test_views_need_no_request_and_a_shared_url_shows_the_same(page):
    look_inside(page)
    requests, pictures = len(page.requests), set()
    for view in VIEWS:
        press(page, view)
        pictures.add(page.inner_html("#figure"))
    for button in ("Lines", "Cross", "None", "Head 3", "Head 6"):
        press(page, button)
    page.select_option("#layer", "2")
    page.click("[data-pick='2']")
    page.mouse.move(0, 0)
    assert (len(page.requests), len(pictures)) == (requests, len(VIEWS))
    assert len({line.get_attribute("stroke") for line in page.locator("#figure path").all()}) == 2
    expect(page).to_have_url(re.compile("kind=cross&layer=2&heads=3%2C6&focus=2"))
    before = page.inner_html("#figure")
    page.reload()
    expect(page.locator("#figure svg")).to_be_visible()
    assert page.inner_html("#figure") == before


def test_the_keyboard_reads_the_heat_map_and_its_mask(page):
    look_inside(page, view="heat", kind="decoder")
    page.press("#figure", "ArrowDown")
    expect(page.locator("#readout")).to_have_text("From “<pad>” to “<pad>”: 1.000")
    page.press("#figure", "ArrowRight")
    expect(page.locator("#readout")).to_contain_text("to “Das”: masked")
    press(page, "Steps")
    page.press("#figure", "ArrowRight")
    expect(page.locator("#readout")).to_contain_text("Step 2 of 6 writes “Haus”")


def test_the_overview_marks_heads_and_opens_one(page, animal_attention):
    look_inside(page, ANIMAL, view="overview")
    words = slice(animal_attention.prefix_length, -1)
    maps = np.array(animal_attention.encoder_attention)[:, :, words, words]
    distances = (maps * abs(np.subtract(*np.indices(maps.shape[2:])))).sum((2, 3)) / maps.sum((2, 3))
    for index, mark in ((distances.argmin(), "near"), (distances.argmax(), "far")):
        layer, head = np.unravel_index(index, distances.shape)
        expect(page.locator(f"[data-pick='{layer}.{head}']")).to_have_text(f"{mark}{distances[layer, head]:.1f}")
    press(page, "Cross")
    marked = [tile.get_attribute("data-pick") for tile in page.locator("[data-pick]", has_text="aligns").all()]
    assert marked == [f"{layer}.{head}" for layer, head in animal_attention.alignment_heads]
    page.click("[data-pick='4.2']")
    expect(page.locator("#figure")).to_have_attribute("aria-label", "Cross-attention, layer 4, head 2")


def test_the_translation_can_be_edited(page):
    look_inside(page, kind="cross")
    page.fill("#translation", "Das Haus ist schön.")
    expect(page.locator("#figure")).to_contain_text("schön")
    press(page, "Restore the model's")
    expect(page.locator("#figure")).to_contain_text("wunderbar")
    expect(page.locator("#translation")).to_have_value("Das Haus ist wunderbar.")


def test_text_stays_text_on_the_page_and_in_what_it_saves(page):
    look_inside(page, HOSTILE, translation=HOSTILE)
    for view in VIEWS:
        press(page, view)
        with page.expect_download() as download:
            press(page, "Save as SVG")
        tags = {element.tag.partition("}")[2] for element in ElementTree.parse(download.value.path()).iter()}
        assert {"title", "text"} <= tags <= {"svg", "title", "text", "rect", "g", "path", "image"}
    press(page, "Translate")
    expect(page.locator("#copy")).to_be_enabled()
    assert page.text_content("#mirror") == HOSTILE
    expect(page.locator("main script, main img")).to_have_count(0)


def test_nothing_is_wider_than_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    look_inside(page, ANIMAL, kind="cross")
    for view in (*VIEWS, "Translate"):
        press(page, view)
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_colours_follow_the_dark_mode(page):
    look_inside(page)
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        red = int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0])
        assert (red < 128) == (scheme == "dark")
        ink = page.evaluate("getComputedStyle(document.documentElement).getPropertyValue('--ink').trim()")
        expect(page.locator("#figure svg")).to_have_attribute("fill", ink)


def test_behind_a_path_prefix(page, server):
    page.route("**/tools/mt/**", lambda route: route.continue_(url=route.request.url.replace("/tools/mt/", "/")))
    page.route(lambda url: "/tools/mt/" not in url, lambda route: route.abort())
    page.goto("/tools/mt/#text=Yes.")
    expect(page.locator("#result")).to_have_text("Ja.")
    press(page, "Look inside")
    expect(page.locator("#figure svg")).to_be_visible()


def test_a_link_with_impossible_values_still_opens(page):
    look_inside(page, source="xx", target="yy", view="no", kind="no", layer=99, heads="a,77,1", focus=999, step=-1)
    expect(page.locator("#figure")).to_have_attribute("aria-label", "Encoder self-attention, layer 5, head 1")


def test_the_page_waits_for_the_models_asks_for_a_key_and_recovers(page):
    page.route("**/translate", refuse(503, "overloaded", "The queue is full."), times=1)
    page.route("**/languages", refuse(401, "unauthorized", ""), times=1)
    page.route("**/languages", refuse(503, "starting", ""), times=1)
    page.goto("/#text=Yes.")
    expect(page.locator("#status")).to_contain_text("Enter a valid API key")
    page.keyboard.type("secret\n")
    expect(page.locator("#status")).to_have_text("The queue is full.")
    with page.expect_request("**/translate") as sent:
        press(page, "Try again")
    assert sent.value.headers["authorization"] == "Bearer secret"
    expect(page.locator("#result")).to_have_text("Ja.")
    assert [re.search(r"\d{3}", page.errors.pop(0))[0] for _ in range(3)] == ["503", "401", "503"]


@pytest.mark.parametrize(("tab", "field"), [("translate", "#text"), ("inside", "#sentence")])
def test_swapping_waits_for_the_translation_of_what_was_typed(page, tab, field):
    page.goto(f"/#tab={tab}&kind=cross&target=zh&text=Thank+you.")
    expect(page.locator("#result" if tab == "translate" else "#figure")).to_contain_text("谢")
    page.fill(field, "I love China.")
    press(page, "Swap the languages")
    expect(page.locator(field)).to_have_value(re.compile("中国"))
    expect(page.locator("#source")).to_have_value("zh")


def test_back_restores_the_text_that_an_example_replaced(page):
    page.goto("/")
    page.fill("#text", HOUSE)
    press(page, "I Love China")
    expect(page.locator("#figure")).to_contain_text("中国")
    expect(page).to_have_url(re.compile("layer="))  # the page writes its URL a moment after it draws
    page.go_back()
    expect(page.locator("#text")).to_have_value(HOUSE)
    expect(page.locator("#result")).to_have_text("Das Haus ist wunderbar.")


def test_a_link_takes_the_codes_of_the_api_and_says_what_is_not_served(page):
    look_inside(page, "我爱中国。", source="zh-CN", target="EN")
    expect(page.locator("#source")).to_have_value("zh")
    expect(page.locator("#unserved")).to_be_hidden()
    look_inside(page, target="ja", translation="家")
    expect(page.locator("#unserved")).to_have_text("This server does not translate en to ja. Showing en to de.")
    expect(page.locator("#translation")).to_have_value("Das Haus ist wunderbar.")
    page.select_option("#source", "zh")
    expect(page.locator("#unserved")).to_be_hidden()


def test_looking_inside_more_than_a_sentence_says_so(page):
    look_inside(page, f"{HOUSE} Yes.")
    expect(page.locator("#warnings")).to_contain_text("as one sentence")
    page.fill("#sentence", HOUSE * 200)
    expect(page.locator("#status.error")).to_contain_text("tokens")
    expect(page.locator("#retry")).to_be_hidden()
    assert "413" in page.errors.pop()


def test_the_token_in_focus_and_the_status_stay_in_sight(page):
    page.set_viewport_size({"width": 390, "height": 600})
    page.goto("/")
    page.fill("#text", "1\n" * 60)
    expect(page.locator("#status")).to_be_in_viewport()
    press(page, "What does “it” mean?")
    expect(page.locator("[data-in-focus='true']")).to_have_text("it")
    expect(page.locator("[data-in-focus='true']")).to_be_in_viewport()


def test_a_saved_picture_names_its_sentence_and_its_colours(page):
    look_inside(page, heads="2,5")
    with page.expect_download() as download:
        press(page, "Save as SVG")
    texts = set(ElementTree.parse(download.value.path()).getroot().itertext())
    assert {f"google-t5/t5-small: {HOUSE}", "Head 2", "Head 5"} <= texts
