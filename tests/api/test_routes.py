"""The contract, on a real server with real weights."""

import asyncio
import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest

from benchmarks.conduct import same_in_a_crowd
from dragoman import AsyncClient, Client, DragomanError
from tests.support import SENTENCES

HOUSE = {"text": "The house is wonderful.", "target": "de"}


@pytest.fixture(scope="module")
def http(server):
    with httpx.Client(base_url=server.url, timeout=120) as http:
        yield http


def assert_error(response, status, code, field=None, phrase=""):
    error = response.json()["error"]
    assert (response.status_code, error["code"], error.get("field")) == (status, code, field)
    assert phrase in error["message"]


def test_the_house_is_wonderful(http):
    form = {"Content-Type": "application/x-www-form-urlencoded"}  # what curl -d sends
    assert http.post("/translate", content=json.dumps(HOUSE), headers=form).json() == {
        "translations": [
            {
                "text": "Das Haus ist wunderbar.",
                "source": "en",
                "target": "de",
                "model": "google-t5/t5-small",
                "confidence": pytest.approx(0.78, abs=0.02),
                "warnings": [],
            }
        ]
    }


def test_a_list_keeps_its_order_and_its_white_space(client):
    texts = ["\t The house is wonderful.  Yes.\r\n\r\n***\u2028Yes. \n", "", " \n", "17 -- 🎂", "Yes."]
    results = client.translate(texts, "DE_at", source="en-US")
    assert [result.text for result in results] == [
        "\t Das Haus ist wunderbar.  Ja.\r\n\r\n***\u2028Ja. \n",
        *texts[1:4],
        "Ja.",
    ]
    assert [result.model is None and result.confidence is None for result in results] == [
        False,
        True,
        True,
        True,
        False,
    ]
    assert {(result.source, result.target) for result in results} == {("en", "de")}
    assert client.translate([], "de") == []


def test_the_other_targets(client):
    assert "maison" in client.translate(HOUSE["text"], "fr").text
    assert "Casa" in client.translate(HOUSE["text"], "ron").text


def test_split_sentences_decides_what_the_model_reads(client):
    text = "Yes. The house is wonderful."
    assert [len(list(client.stream(text, "de", split_sentences=split))) - 1 for split in (True, False)] == [2, 1]


def test_the_end_of_an_overlong_sentence_survives(client):
    text = ", and ".join(sentence[:-1] for sentence in SENTENCES * 6) + ", and then the dog slept."
    assert "Hund" in client.translate(text, "de", split_sentences=False).text[-40:]


@pytest.mark.parametrize(
    ("before", "joint", "after"), [("", ", ", "."), ('"', ". ", '."')], ids=["clauses", "quotation"]
)
def test_nothing_is_dropped_from_long_input_within_the_models_length(client, before, joint, after):
    nouns = {"dog": "Hund", "cat": "Katze", "horse": "Pferd", "teacher": "Lehrer", "king": "König", "doctor": "Arzt"}
    deeds = ["walked to the old bridge", "slept in the garden", "waited for a long time", "came home in the evening"]
    text = before + joint.join(f"The {noun} {deed}" for deed in deeds for noun in nouns) + after
    translation = client.translate(text, "de").text
    assert [noun for noun in nouns.values() if translation.count(noun) < len(deeds)] == []


def test_alternatives(client):
    result = client.translate(" The house is wonderful.\n", "de", alternatives=7, beam_size=1)
    texts = [result.text, *(alternative.text for alternative in result.alternatives)]
    confidences = [result.confidence, *(alternative.confidence for alternative in result.alternatives)]
    assert len(set(texts)) == len(texts) > 4
    assert all(text.startswith(" ") and text.endswith("\n") for text in texts)
    assert confidences == sorted(confidences, reverse=True)
    assert len(client.translate(HOUSE["text"], "de", alternatives=1).alternatives) == 1
    assert client.translate("Yes. No.", "de", alternatives=2).alternatives == []


def test_a_sentence_is_the_same_alone_and_among_32_callers(client):
    assert same_in_a_crowd(client, SENTENCES * 2 + SENTENCES[1:] * 4, "en", "de").measured == "44 of 44"


def test_the_stream(http):
    request = {"text": [" ".join(SENTENCES), "42", "Yes.\u2028No.\n"], "target": "de"}
    response = http.post("/translate", json=request | {"stream": True})
    assert response.headers["content-type"].startswith("text/event-stream")
    lines = response.text.splitlines()
    names, data = lines[0::3], [json.loads(line.removeprefix("data: ")) for line in lines[1::3]]
    assert names == ["event: delta"] * (len(SENTENCES) + 3) + ["event: done"]
    assert data[-1] == http.post("/translate", json=request).json()
    for index, translation in enumerate(data[-1]["translations"]):
        assert "".join(delta["text"] for delta in data[:-1] if delta["index"] == index) == translation["text"]


def test_attention(http, client):
    shown = http.get("/attention", params=HOUSE).json()
    assert shown == http.post("/attention", json=HOUSE).json()
    assert shown["translation"] == client.translate(HOUSE["text"], "de", split_sentences=False).text
    assert "".join(shown["encoder_tokens"]) == "▁translate▁English▁to▁German:▁The▁house▁is▁wonderful.</s>"
    assert shown["output_tokens"] == ["▁Das", "▁Haus", "▁ist", "▁wunderbar", ".", "</s>"]
    assert shown["decoder_tokens"] == ["<pad>", *shown["output_tokens"][:-1]]
    for kind, shape in {"encoder": (11, 11), "decoder": (6, 6), "cross": (6, 11)}.items():
        weights = np.array(shown[f"{kind}_attention"])
        assert weights.shape == (6, 8, *shape)
        assert np.array_equal(weights, weights.round(5))
        np.testing.assert_allclose(weights.sum(axis=-1), 1, atol=1e-4)
    assert not np.triu(shown["decoder_attention"], 1).any()

    narrow = http.get("/attention", params=HOUSE | {"kind": "cross", "layer": 3, "head": 5}).json()
    assert (narrow["layers"], narrow["heads"], narrow["cross_attention"]) == (
        [3],
        [5],
        [[shown["cross_attention"][3][5]]],
    )
    assert not {"encoder_attention", "decoder_attention"} & narrow.keys()


def test_attention_reads_the_same_tokens_as_the_translation_did(client):
    plain, marked = (client.attention(text, "de", kind="cross") for text in ("Yes.", "\u202aYes.\u202c"))
    assert (marked.encoder_tokens, marked.cross_attention) == (plain.encoder_tokens, plain.cross_attention)


def test_attention_for_a_supplied_translation(client):
    own = client.attention(HOUSE["text"], "de", kind="cross")
    supplied = client.attention(HOUSE["text"], "de", kind="cross", translation="Das Haus ist schön.")
    assert (supplied.translation, supplied.output_tokens[3]) == ("Das Haus ist schön.", "▁schön")
    ours, theirs = np.array(own.cross_attention), np.array(supplied.cross_attention)
    assert np.array_equal(ours[:, :, :4], theirs[:, :, :4])
    assert not np.array_equal(ours[:, :, 4], theirs[:, :, 4])


def test_too_much_attention_can_be_narrowed(http):
    long = {"text": "house " * 300, "translation": "Haus", "target": "de"}
    assert_error(http.post("/attention", json=long), 413, "attention_too_large", phrase="'layer'")
    assert np.shape(http.post("/attention", json=long | {"layer": 0}).json()["encoder_attention"]) == (1, 8, 306, 306)


@pytest.mark.parametrize(
    ("query", "status", "code", "field"),
    [
        ("target=de", 422, "missing_field", "text"),
        ("text=+&target=de", 422, "invalid_field", "text"),
        ("text=a&target=de&layer=6", 422, "invalid_field", "layer"),
        ("text=a&target=de&head=-1", 422, "invalid_field", "head"),
        ("text=a&target=de&head=x", 422, "invalid_field", "head"),
        ("text=a&target=de&kind=self", 422, "invalid_field", "kind"),
        ("text=a&target=de&layers=1", 422, "unknown_field", "layers"),
        ("text=a&text=b&target=de", 400, "malformed_request", "text"),
        ("text=%ED%A0%80&target=de", 400, "malformed_request", None),
        pytest.param(f"text={'house+' * 600}&target=de", 413, "text_too_long", "text", id="long text"),
        pytest.param(
            f"text=a&target=de&translation={'Haus+' * 600}", 413, "text_too_long", "translation", id="long translation"
        ),
    ],
)
def test_bad_attention_queries(http, query, status, code, field):
    assert_error(http.get(f"/attention?{query}"), status, code, field)


BAD_FIELDS = {
    "no text": ({"text": ...}, 422, "missing_field", "text", "required"),
    "number as text": ({"text": 5}, 422, "invalid_field", "text", "string or a list"),
    "null item": ({"text": ["a", None]}, 422, "invalid_field", "text", "item 1"),
    "lone surrogate": ({"text": ["a", "b\ud800"]}, 422, "invalid_field", "text", "U+D800, at offset 1"),
    "surrogate in a code": ({"target": "\udfff"}, 422, "invalid_field", "target", "surrogate"),
    "surrogate in a name": ({"\ud800": 1}, 422, "unknown_field", "\\ud800", "no field"),
    "typo": ({"beamsize": 2}, 422, "unknown_field", "beamsize", "'beam_size'"),
    "wide beam": ({"beam_size": 9}, 422, "invalid_field", "beam_size", "8"),
    "beam as text": ({"beam_size": "4"}, 422, "invalid_field", "beam_size", "integer"),
    "beam as flag": ({"beam_size": True}, 422, "invalid_field", "beam_size", "integer"),
    "beam as NaN": ({"beam_size": float("nan")}, 422, "invalid_field", "beam_size", "integer"),
    "alternatives": ({"alternatives": 8}, 422, "invalid_field", "alternatives", "8"),
    "not a code": ({"target": "German"}, 422, "invalid_field", "target", "not a language code"),
    "unserved target": ({"target": "zh-TW", "stream": True}, 422, "unsupported_pair", "target", "zh-Hant"),
    "unserved source": ({"source": "fr"}, 422, "unsupported_pair", "source", "en to de"),
    "path as model": ({"model": "/etc"}, 422, "unknown_model", "model", "google-t5/t5-small"),
    "many texts": ({"text": [""] * 10_001}, 413, "too_many_texts", "text", "10,000"),
    "long text": ({"text": ["a" * 500_000, "a" * 500_001]}, 413, "text_too_long", "text", "1,000,000"),
}
BAD_BODIES = {
    "empty": (b"", 400, "malformed_request", None, "not valid JSON"),
    "cut": (b'{"text": "a', 400, "malformed_request", None, "column"),
    "list": (b"[]", 400, "malformed_request", None, "object"),
    "latin-1": (b'{"text": "\xe9"}', 400, "malformed_request", None, "UTF-8"),
    "deep": (b"[" * 100_000, 400, "malformed_request", None, "nested"),
    "digits": (b'{"beam_size": ' + b"9" * 10_000 + b"}", 400, "malformed_request", None, "digits"),
    "repeat": (b'{"text": "a", "text": "b"}', 400, "malformed_request", "text", "twice"),
    "swarm": (b'{"text": [' + b"[]," * 2_000_000 + b"[]]}", 413, "body_too_large", None, "more texts"),
    "large": (b" " * 20_000_001, 413, "body_too_large", None, "20,000,000"),
} | {
    name: (json.dumps({key: value for key, value in (HOUSE | change).items() if value is not ...}).encode(), *error)
    for name, (change, *error) in BAD_FIELDS.items()
}


@pytest.mark.parametrize("name", BAD_BODIES)
def test_bad_requests_name_their_cause(http, name):
    body, *error = BAD_BODIES[name]
    assert_error(http.post("/translate", content=body), *error)


def test_other_callers_notice_nothing_of_bad_requests(http, client, server):
    expected = client.translate(SENTENCES * 4, "de")
    with ThreadPoolExecutor(1) as pool:
        bystander = pool.submit(client.translate, SENTENCES * 4, "de")
        assert all(http.post("/translate", content=body).is_client_error for body, *_ in BAD_BODIES.values())
        assert bystander.result() == expected
    assert "Traceback" not in server.log


def test_a_body_is_refused_by_its_declared_size_or_as_it_grows(http, server):
    with socket.create_connection(("127.0.0.1", httpx.URL(server.url).port), timeout=60) as connection:
        connection.sendall(b"POST /translate HTTP/1.1\r\nHost: a\r\nContent-Length: 999999999999\r\n\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 413")
    assert_error(http.post("/translate", content=(b" " * 1_000_000 for _ in range(21))), 413, "body_too_large")


@pytest.mark.slow  # test_limits.py tries each limit by itself
def test_a_request_at_both_limits_of_size_is_accepted(client):
    assert len(client.translate(["1," * 50] * 10_000, "de")) == 10_000


def test_unknown_routes_and_methods_have_the_same_shape(http):
    assert_error(http.get("/nothing"), 404, "not_found")
    assert_error(response := http.get("/translate"), 405, "method_not_allowed")
    assert (response.headers["allow"], http.put("/attention").headers["allow"]) == ("POST", "GET, POST")


def test_languages_models_and_probes(http, client):
    languages = {language.code: (language.name, language.targets) for language in client.languages()}
    assert languages == {
        "de": ("German", []),
        "en": ("English", ["de", "fr", "ro", "zh"]),
        "fr": ("French", []),
        "ro": ("Romanian", []),
        "zh": ("Chinese", ["de", "en", "fr", "ro"]),
        "zh-Hant": ("Chinese (Traditional)", ["de", "en", "fr", "ro"]),
    }
    model = client.models()[0]
    assert (model.device, model.precision, model.licence, model.revision[:7]) == (
        "cpu",
        "int8",
        "apache-2.0",
        "df1b051",
    )
    assert (model.architecture.family, model.architecture.max_length, len(model.pairs)) == ("t5", 512, 3)
    assert [http.request(method, path).status_code for path in ("/health", "/ready") for method in ("GET", "HEAD")] == [
        200
    ] * 4


def test_docs_need_no_other_host_and_their_examples_work(http):
    page = http.get("/docs").text
    assets = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert "//" not in page
    assert [http.get(asset).status_code for asset in assets] == [200] * 3
    paths = http.get("/openapi.json").json()["paths"]
    for path in ("/translate", "/attention"):
        examples = paths[path]["post"]["requestBody"]["content"]["application/json"]["examples"]
        assert {http.post(path, json=example["value"]).status_code for example in examples.values()} == {200}
    query = {each["name"]: each["example"] for each in paths["/attention"]["get"]["parameters"] if "example" in each}
    assert http.get("/attention", params=query).status_code == 200


def test_no_text_reaches_the_log(http, server):
    assert http.get("/attention", params={"text": "Confidential", "target": "de"}).status_code == 200
    assert "Confidential" not in server.log


def test_the_async_client_agrees_with_the_plain_one(server, client):
    async def use():
        async with AsyncClient(server.url) as own:
            with pytest.raises(DragomanError) as refusal:
                await anext(own.stream("a", "ja"))
            assert (refusal.value.status, refusal.value.code, refusal.value.field) == (
                422,
                "unsupported_pair",
                "target",
            )
            events = [event async for event in own.stream("Yes. No.", "de")]
            return events, *await asyncio.gather(
                own.translate("Yes.", "de"), own.attention("Yes.", "de"), own.languages(), own.models()
            )

    expected = list(client.stream("Yes. No.", "de")), client.translate("Yes.", "de"), client.attention("Yes.", "de")
    assert asyncio.run(use()) == (*expected, client.languages(), client.models())


def test_a_closed_client_says_so(server):
    with Client(server.url, timeout=None) as closed:
        assert closed.models()
    with pytest.raises(DragomanError, match="closed"):
        closed.models()


def test_a_client_with_the_wrong_url_says_so():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))  # ours, and not listening
        with (
            Client(f"http://127.0.0.1:{reserved.getsockname()[1]}") as lost,
            pytest.raises(DragomanError, match="that the server is running"),
        ):
            lost.translate("a", "de")
