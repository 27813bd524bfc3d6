"""Every limit that the docs state, at its default: just at it, and just past it. The server's memory is capped."""

import json
import resource

import httpx
import psutil
import pytest

from tests.support.documents import docx, run, unzipped, zipped

SPARE_MEMORY = 1_500_000_000  # bytes, past what the server holds before these tests


@pytest.fixture(scope="module")
def http(server):
    pid = server.process.pid
    before = resource.prlimit(pid, resource.RLIMIT_DATA)
    resource.prlimit(pid, resource.RLIMIT_DATA, (psutil.Process(pid).memory_info().data + SPARE_MEMORY, before[1]))
    with httpx.Client(base_url=server.url, timeout=120) as http:
        yield http
    resource.prlimit(pid, resource.RLIMIT_DATA, before)
    assert "Traceback" not in server.log


def posted(**fields):
    return {"url": "/translate", "json": {"source": "en", "target": "de", **fields}}


def uploaded(content, name="a.docx"):
    return {"url": "/translate/file", "data": {"source": "en", "target": "de"}, "files": {"file": (name, content)}}


def padded_body(size):
    return {"url": "/translate", "content": json.dumps({"text": "Yes.", "target": "de"}).ljust(size)}


def unpacking_to(size):
    parts = unzipped(docx(f"<w:p>{run('Yes.')}</w:p>"))
    return uploaded(zipped(parts | {"word/media/b.png": bytes(size - sum(map(len, parts.values())))}))


def of_parts(count):
    parts = unzipped(docx(f"<w:p>{run('Yes.')}</w:p>"))
    return uploaded(zipped(parts | {f"word/media/{number}.png": b"" for number in range(count - len(parts))}))


def maps_of(tokens):
    """Of the encoder, whose 48 heads read a prefix of five tokens and the end too."""
    return {
        "url": "/attention",
        "json": {"text": "the " * (tokens - 6), "target": "de", "translation": "in", "kind": "encoder"},
    }


LIMITS = {
    "body": (20_000_000, padded_body, "body_too_large"),
    "characters": (1_000_000, lambda count: posted(text="Yes. ".ljust(count, "1")), "text_too_long"),
    "characters of a file": (1_000_000, lambda count: uploaded(b"Yes. ".ljust(count, b"1"), "a.txt"), "text_too_long"),
    "texts": (10_000, lambda count: posted(text=["Yes."] + ["12"] * (count - 1)), "too_many_texts"),
    "terms": (
        10_000,
        lambda count: posted(text="Yes.", glossary={f"a{n}": "b" for n in range(count)}),
        "too_many_terms",
    ),
    "depth of HTML": (256, lambda count: posted(text="<div>" * count + "Yes.", format="html"), "document_too_deep"),
    "depth of XML": (
        256,
        lambda count: uploaded(b"<a>" * count + b"Yes." + b"</a>" * count, "a.xml"),
        "document_too_deep",
    ),
    "markup": (1_000_000, lambda count: posted(text="Yes." + "<hr>" * count, format="html"), "document_too_large"),
    "unpacked size": (100_000_000, unpacking_to, "document_too_large"),
    "parts": (10_000, of_parts, "document_too_large"),
    "attention": (int((4_000_000 / 48) ** 0.5), maps_of, "attention_too_large"),
    "beam": (8, lambda count: posted(text="Yes.", beam_size=count), "invalid_field"),
    "alternatives": (7, lambda count: posted(text="Yes.", alternatives=count), "invalid_field"),
}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.slow) if name == "markup" else name for name in LIMITS]
)
def test_a_limit_is_exact(http, name):
    limit, request_of, code = LIMITS[name]
    assert http.post(**request_of(limit + 1)).json()["error"]["code"] == code
    accepted = http.post(**request_of(limit))
    assert accepted.status_code == 200, accepted.text


def test_the_limit_on_markup_is_exact_when_it_is_set_lower(start):
    rig = start(max_markup=100)
    rig.run_freely()
    assert [rig.http.post(**LIMITS["markup"][1](count)).status_code for count in (100, 101)] == [200, 413]


def test_a_url_has_a_limit_too(http):
    assert [http.get("/health", params={"a": "a" * size}).status_code for size in (65_000, 65_500)] == [200, 200]
    with http.stream("GET", "/health", extensions={"target": b"/health?" + b"a" * 66_000}) as refused:
        assert refused.status_code == 400
