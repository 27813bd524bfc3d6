"""Zipped documents: the parts that are not rewritten keep their compressed bytes, however the file was packed."""

import io
import shutil
import struct
import subprocess
import zipfile

import pytest

from dragoman.errors import DragomanError
from dragoman.formats import zip_writer
from dragoman.formats.zip_package import ZipPackage
from tests.support.documents import unzipped, zipped

PARTS = {"mimetype": b"kind", "folder/": b"", "text.xml": b"<old/>", "média/a.png": bytes(range(256)) * 9}


class Pipe(io.BytesIO):
    """A file that cannot seek, so `zipfile` puts each part's sizes after it, in a data descriptor."""

    def seek(self, *args):
        raise OSError


def packed(method, file_type=io.BytesIO, *, zip64=False):
    result = file_type()
    with zipfile.ZipFile(result, "w") as package:
        for name, content in PARTS.items():
            entry = zipfile.ZipInfo(name, (2021, 12, 31, 23, 59, 58))
            entry.compress_type = zipfile.ZIP_STORED if name == "mimetype" else method
            with package.open(entry, "w", force_zip64=zip64) as part:
                part.write(content)
    return result.getvalue()


def open_package(content):
    return ZipPackage(content, 1_000_000, kind="DOCX", program="Word")


def listing(content):
    entries = zipfile.ZipFile(io.BytesIO(content)).infolist()
    return [(entry.filename, entry.compress_type, entry.date_time, entry.external_attr) for entry in entries]


def assert_rewritten(source, tmp_path):
    result = open_package(source).rewrite({"text.xml": [b"<new", b"/>"]})
    assert unzipped(result) == PARTS | {"text.xml": b"<new/>"}
    assert listing(result) == listing(source)
    if shutil.which("unzip"):
        (tmp_path / "a.zip").write_bytes(result)
        subprocess.run(["unzip", "-tq", tmp_path / "a.zip"], check=True)
    return result


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("file_type", [io.BytesIO, Pipe])
@pytest.mark.parametrize("zip64", [False, True])
def test_one_part_is_replaced_and_the_rest_stay_the_same(method, file_type, zip64, tmp_path):
    result = assert_rewritten(packed(method, file_type, zip64=zip64), tmp_path)
    assert result[30:42] == b"mimetypekind"  # where EPUB and ODF need it


def test_numbers_too_large_for_32_bits_go_in_zip64_records(monkeypatch, tmp_path):
    monkeypatch.setattr(zip_writer, "MAX_PLAIN_NUMBER", 50)
    result = assert_rewritten(packed(zipfile.ZIP_DEFLATED), tmp_path)
    assert b"PK\x06\x06" in result
    assert assert_rewritten(result, tmp_path) == result


def test_a_part_that_is_not_asked_for_is_never_unpacked():
    source, garbage = zipped({"a.png": bytes(range(256)), "text.xml": "old"}), b"\xff" * 20  # which cannot be inflated
    start = source.index(b"a.png") + len("a.png")
    package = open_package(source[:start] + garbage + source[start + len(garbage) :])
    assert package.read("text.xml") == b"old"
    assert garbage in package.rewrite({"text.xml": [b"new"]})
    with pytest.raises(DragomanError, match="damaged"):
        package.read("a.png")


@pytest.mark.parametrize("share", [0.7, 2])
def test_parts_that_overlap_or_pass_the_end_of_the_file_are_refused(share):
    content = bytearray(zipped({"a": "", "b": "", "c": bytes(range(256)) * 9}))
    first = content.index(b"PK\x01\x02")
    for header in (first, content.index(b"PK\x01\x02", first + 1)):
        struct.pack_into("<L", content, header + 20, int(share * len(content)))  # the compressed size
    with pytest.raises(DragomanError, match="DOCX file is damaged"):
        open_package(bytes(content))
