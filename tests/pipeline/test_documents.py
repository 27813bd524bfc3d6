"""Documents through the API and every client, on a real server with real weights."""

import asyncio
import base64
import json
import re

import httpx
import pytest

from dragoman import AsyncClient, Delta, DragomanError, Translator
from dragoman.catalog.stand_ins import PINNED_T5_SMALL
from tests.support.documents import docx, passage_texts, run
from tests.support.generated import FORMATS, assert_same_markup, generated, structure

LETTER, BRIEF = "<p>I have <b>read</b> the letter.</p>", "<p>Ich habe den Brief <b>gelesen</b>.</p>"


@pytest.fixture(scope="module")
def upload(server):
    def send(name="a.html", content=LETTER, accept="*/*", **fields):
        form = {"target": "de", **fields}
        return http.post("/translate/file", data=form, files={"file": (name, content)}, headers={"Accept": accept})

    with httpx.Client(base_url=server.url, timeout=120) as http:
        yield send


@pytest.mark.parametrize(
    ("format", "text", "pattern"),
    [
        ("html", LETTER, BRIEF),
        (
            "html",
            'Please open <a href="/a?x&amp;y">the red door</a> now.',
            r'.*<a href="/a\?x&amp;y">die rote Tür</a>.*',
        ),
        ("html", "<p>We have already\n\tpaid the bill.</p>", r"(?s)<p>Wir.*Rechnung.*bezahlt\.</p>"),
        (
            "html",
            "<!-- a --><p>Do not write &lt;script&gt; in the house.",
            "<!-- a --><p>[^<]*&lt;script&gt;[^<]*Haus.*",
        ),
        (
            "html",
            '<pre>the dog</pre><p translate="no">A cat.<p>The dog',
            '<pre>the dog</pre><p translate="no">A cat.<p>Der Hund',
        ),
        ("xml", "I have <g id='1'>read</g> the letter.", "Ich habe den Brief <g id='1'>gelesen</g>."),
        ("markdown", "I have **read** the `letter`.", r"Ich habe \w+ `letter` \*\*gelesen\*\*."),
        ("text", "%d files were deleted.", "%d Dateien wurden gelöscht."),
    ],
)
def test_a_sentence_is_translated_whole_and_its_markup_follows(client, format, text, pattern):
    result = client.translate(text, "de", format=format)
    assert re.fullmatch(pattern, result.text)
    assert (result.source, result.model, result.warnings) == ("en", "google-t5/t5-small", [])


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("target", ["de", "zh"])
@pytest.mark.parametrize("seeds", [[1], pytest.param([0, 2, 3], marks=pytest.mark.slow)], ids=["one", "more"])
def test_no_tag_is_lost_doubled_or_misnested(client, format, target, seeds):
    for seed in seeds:
        content = generated(format, seed)
        result = client.translate_file(content, target, format=format).content
        (tags, words), (new_tags, new_words) = structure(content, format), structure(result, format)
        assert_same_markup(tags, new_tags, format, seed)
        assert new_words != words


def test_the_branches_of_an_icu_message_are_translated_in_plain_text(client):
    message, code = "{n, plural, one {# day} other {# days}}", "`{n, plural, other {# days}}`"
    results = client.translate([message, code, "The house is small."], "ro", source="en")
    plural = "{n, plural, one {# zi} few {# zile} other {# de zile}}"
    assert [(result.text, result.warnings) for result in results] == [(plural, []), (code, []), ("Casa este mică.", [])]
    kept = client.translate(message, "ro", source="en", details=True)
    assert (kept.text, [warning.code for warning in kept.warnings]) == (message, ["text_skipped"])


def test_an_xml_file_is_read_by_its_root_and_skipped_prose_is_located(upload):
    content = '<resources><string name="a">The water is cold.</string>\n<a>one two three</a></resources>'
    reply = upload("strings.xml", content, "application/json", target="fr").json()
    assert b">L\\'eau est froide.<" in base64.b64decode(reply["content_base64"])
    [warning] = reply["warnings"]
    assert (warning["code"], warning["location"], warning["excerpt"]) == ("text_skipped", "line 2", "one two three")


def test_markup_holds_across_a_pivot(client):
    result = client.translate("<p>我有两只<b>猫</b>。</p>", "de", format="html")
    assert (result.text, result.via.language) == ("<p>Ich habe zwei <b>Katzen</b>.</p>", "en")


def test_a_count_is_read_as_one_or_as_many(client):
    entry = b'#, c-format\nmsgid "%d year"\nmsgid_plural "%d years"\nmsgstr[0] ""\nmsgstr[1] ""\n'
    result = client.translate_file(entry, "de", filename="a.pot")
    assert result.content.endswith(b'msgstr[0] "%d Jahr"\nmsgstr[1] "%d Jahre"\n')


def test_terms_are_escaped_and_named_tags_are_ignored(client):
    options = {"glossary": {"ticket": "<R&D>"}, "ignore_tags": ["sku"]}
    text = "<r><a>Close the ticket.</a><sku>red house</sku></r>"
    expected = "<r><a>Schließen Sie das &lt;R&amp;D&gt;.</a><sku>red house</sku></r>"
    result = client.translate(text, "de", format="xml", **options).text
    assert re.sub(r"\b(den|die)\b", "das", result) == expected
    assert client.translate_file(text.encode(), "de", format="xml", **options).content.decode() == result


def test_a_warning_points_into_the_source_or_at_its_line(client):
    text = "<p>Yes &amp; no.</p>\n<p>He is <b>naïve</b>.</p>"
    [warning] = client.translate(text, "de", format="html").warnings
    assert (warning.code, text[slice(*warning.source)]) == ("unreadable_source", "naïve")
    [warning] = client.translate_file(text.encode(), "de", format="html").warnings
    assert (warning.location, warning.excerpt, warning.source) == ("line 2", "naïve", None)


def test_a_document_that_needs_no_model_or_has_none_comes_back_as_it_is(client):
    spanish = "<html lang=es><p>La casa de mi abuela es muy grande y tiene un jardín precioso.".encode("cp1252")
    result = client.translate_file(spanish, "de", format="html")
    assert (result.content, result.source) == (spanish, "es")
    assert [(warning.code, warning.location) for warning in result.warnings] == [
        ("unsupported_source", "the file"),
        ("encoding_guessed", "the file"),
    ]
    assert client.translate_file(b"", "de", format="srt").content == b""


def test_a_guessed_encoding_is_named_in_a_warning_and_a_declared_one_gives_none(client):
    page = "<p>It is a house.</p><!-- Die Straße ist schön. -->".encode("cp1252")
    result = client.translate_file(page, "de", format="html")
    [warning] = result.warnings
    assert result.content == "<p>Es ist ein Haus.</p><!-- Die Straße ist schön. -->".encode()
    assert (warning.code, warning.location) == ("encoding_guessed", "the file")
    assert "Windows-1252" in warning.message
    assert client.translate_file(b"<meta charset=windows-1252>" + page, "de", format="html").warnings == []


def test_each_text_of_a_stream_has_one_delta(client):
    *deltas, reply = client.stream([LETTER + LETTER, "<br>", LETTER], "de", format="html", alternatives=2)
    assert deltas == [Delta(index=index, text=text) for index, text in enumerate([BRIEF + BRIEF, "<br>", BRIEF])]
    assert [(text.text, text.alternatives) for text in reply.translations] == [(delta.text, []) for delta in deltas]


def test_the_reply_is_a_file_or_json_or_events_as_accepted(upload):
    file = upload('Mein "Brief" ü.HTML')
    assert (file.text, file.headers["Content-Type"], file.headers["Dragoman-Warnings"]) == (BRIEF, "text/html", "0")
    assert file.headers["Content-Disposition"] == (
        "attachment; filename=\"Mein _Brief_ u.de.HTML\"; filename*=UTF-8''Mein%20%22Brief%22%20%C3%BC.de.HTML"
    )
    reply = upload(accept="application/json").json()
    content = base64.b64encode(BRIEF.encode()).decode()
    assert reply == {"filename": "a.de.html", "content_base64": content, "source": "en", "target": "de", "warnings": []}
    events = re.findall(r"event: (\w+)\ndata: (.*)\n\n", upload(accept="text/event-stream").text)
    assert events[0] == ("progress", '{"done":0,"total":1}')
    assert [(name, json.loads(data)) for name, data in events[-2:]] == [
        ("progress", {"done": 1, "total": 1}),
        ("done", reply),
    ]


@pytest.mark.parametrize(
    ("fields", "status", "code", "field"),
    [
        ({"name": "a.pdf"}, 415, "unsupported_format", "file"),
        ({"name": "a.txt", "content": b"%PDF-1.4"}, 415, "unsupported_format", "file"),
        ({"name": "a.docx"}, 422, "damaged_document", "file"),
        ({"content": "<b>" * 257, "accept": "text/event-stream"}, 413, "document_too_deep", "file"),
        ({"content": "a" * 1_000_001}, 413, "text_too_long", "file"),
        ({"format": "pdf"}, 422, "invalid_field", "format"),
        ({"glossary": "{"}, 422, "invalid_field", "glossary"),
        ({"beam_size": "9"}, 422, "invalid_field", "beam_size"),
        ({"name": "a.txt", "ignore_tags": "b"}, 422, "invalid_field", "ignore_tags"),
        ({"target": ""}, 422, "missing_field", "target"),
        ({"target": ["de", "fr"]}, 400, "malformed_request", "target"),
        ({"target": "ja"}, 422, "unsupported_pair", "target"),
        ({"taget": "de"}, 422, "unknown_field", "taget"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_upload_is_refused_with_its_status_code_and_field(upload, fields, status, code, field):
    response = upload(**fields)
    error = response.json()["error"]
    assert (response.status_code, error["code"], error["field"]) == (status, code, field)


@pytest.mark.parametrize(
    ("kind", "body", "code"),
    [
        ("application/json", b"{}", "malformed_request"),
        ("multipart/form-data; boundary=x", b"nonsense", "malformed_request"),
        (
            "multipart/form-data; boundary=x",
            b'--x\r\nContent-Disposition: form-data; name="file"\r\n\r\ncut',
            "malformed_request",
        ),
        ("multipart/form-data; boundary=x", b"--x\r\nA: b\r\n\r\n\r\n--x--\r\n", "malformed_request"),
        ("multipart/form-data; boundary=x", b"--x--\r\n", "missing_field"),
    ],
)
def test_a_broken_form_is_refused(server, kind, body, code):
    response = httpx.post(f"{server.url}/translate/file", content=body, headers={"Content-Type": kind})
    assert response.json()["error"]["code"] == code


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("html", "<h1>Tom &amp; Ann</h1>" + LETTER),
        ("xml", f"<doc>{LETTER}</doc>"),
        ("markdown", "> I have **read** the letter."),
        ("wrapped", "I have read\r\n  the letter."),
    ],
)
@pytest.mark.parametrize(
    ("target", "expected"),
    [("de", {("read", "gelesen"), ("letter", "Brief")}), ("en", {("read", "read"), ("letter", "letter")})],
)
def test_word_links_point_into_the_markup(client, format, text, target, expected):
    result = client.translate(text, target, source="en", format=format, alignment=True)
    assert expected <= {(text[slice(*link.source)], result.text[slice(*link.target)]) for link in result.alignment}


def test_every_client_translates_a_file_and_reports_its_progress(server, client, tmp_path):
    path, steps = tmp_path / "a.docx", []
    path.write_bytes(docx(f"<w:p>{run('I have ')}{run('read', '<w:b/>')}{run(' the letter.')}</w:p>"))

    async def translate_async():
        async with AsyncClient(server.url) as async_client:
            return await async_client.translate_file(path, "de", on_progress=steps.append)

    with Translator(PINNED_T5_SMALL, device="cpu") as translator:
        results = [api.translate_file(str(path), "de", on_progress=steps.append) for api in (client, translator)]
        with pytest.raises(DragomanError, match="Cannot read"):
            translator.translate_file(tmp_path / "none.docx", "de")
    for result in [*results, asyncio.run(translate_async())]:
        assert (result.filename, passage_texts(result.content, "docx")) == (
            "a.de.docx",
            ["Ich habe den Brief gelesen."],
        )
    assert [step.done for step in steps] == [0, 1] * 3
