"""Multipart forms as clients write them."""

import asyncio
import tempfile
import threading

import pytest

from dragoman.api.forms import MAX_FIELD_BYTES, MAX_UPLOAD_PARTS, read_upload
from dragoman.errors import DragomanError

FILE = b'name="file"; filename="a.txt"', b"Yes."


def read(*parts, end=b"--x--\r\n"):
    body = b"".join(b"--x\r\nContent-Disposition: form-data; %s\r\n\r\n%s\r\n" % part for part in parts) + end
    return asyncio.run(read_upload("multipart/form-data; boundary=x", bytearray(body)))


def code_of(*parts, **options):
    with pytest.raises(DragomanError) as refusal:
        read(*parts, **options)
    return refusal.value.code


def test_a_large_upload_never_reaches_the_disk(monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: pytest.fail("The upload was written to disk."))
    content = bytes(range(256)) * 78_000
    assert read((FILE[0], content), (b'name="target"', b"de")) == (("a.txt", content), {"target": "de"})


@pytest.mark.parametrize(
    ("parameters", "filename"),
    [
        ('filename="é; %22b%22 100%.txt"'.encode(), 'é; "b" 100%.txt'),  # browsers and curl
        (b"filename=\"=?utf-8?B?w6kudHh0?=\"; filename*=utf-8''%C3%A9.txt", "é.txt"),  # .NET
        (b"filename*=utf-8''%C3%A9.txt", "é.txt"),  # older versions of urllib3
        (b"filename=a.txt", "a.txt"),
    ],
)
def test_a_files_name(parameters, filename):
    assert read((b'name="file"; ' + parameters, b"\xe9"))[0] == (filename, b"\xe9")


def test_a_file_with_no_name_keeps_its_bytes_and_needs_a_format():
    nameless = b'name="file"', b"caf\xe9"
    assert read(nameless, (b'name="format"', b"text"))[0] == ("", b"caf\xe9")
    assert code_of(nameless) == "invalid_field"


def test_a_field_may_be_sent_as_a_file_or_be_empty():
    glossary = b'name="glossary"; filename="terms.json"', '\ufeff{"a": "é"}'.encode()
    assert read(FILE, glossary, (b'name="model"', b""))[1] == {"glossary": {"a": "é"}}


def test_nothing_is_silently_changed_or_lost():
    assert code_of(FILE, (b'name="glossary"', b'{"a": "\xe9"}')) == "invalid_field"
    assert code_of(FILE, (b'name="target"', b"de"), (b'name="target"', b"fr")) == "malformed_request"
    assert code_of(FILE, (b'name="source"', b"en"), end=b"") == "malformed_request"


def test_the_limits_on_fields_are_exact():
    fields = [(b'name="a%d"' % number, b"") for number in range(MAX_UPLOAD_PARTS)]
    assert read(FILE, *fields[1:])[1] == {}
    assert code_of(FILE, *fields) == "malformed_request"
    assert len(read(FILE, (b'name="a"', b"a" * MAX_FIELD_BYTES))[1]["a"]) == 5_000_000
    assert code_of(FILE, (b'name="a"', b"a" * (MAX_FIELD_BYTES + 1))) == "body_too_large"


def test_a_large_form_is_parsed_off_the_event_loop(monkeypatch):
    threads = []
    monkeypatch.setattr(
        "dragoman.api.forms._find_filename", lambda _: threads.append(threading.current_thread()) or "a"
    )
    for size in (10, 100_000):
        read((FILE[0], bytes(size)))
    assert [thread is threading.main_thread() for thread in threads] == [True, False]


def test_a_file_name_that_is_too_long_is_named_as_the_cause():
    with pytest.raises(DragomanError, match="file name"):
        read((b'name="file"; filename="%s.txt"' % (b"a" * 5000), b"Yes."))
