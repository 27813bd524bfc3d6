"""The text files and glossaries that the commands read."""

import pytest

from dragoman.errors import DragomanError
from dragoman.files import read_text
from dragoman.translation.glossary_files import read_glossary


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_files_as_people_save_them(tmp_path, encoding):
    (tmp_path / "in.txt").write_bytes("café\r\n".encode(encoding))
    assert read_text(tmp_path / "in.txt") == "café\r\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", "door\tTür\n\nyes, sir\tjawohl"),
        ("a.csv", '\ufeffdoor, Tür,\r\n,,\r\n"yes, sir",jawohl,\r\n'),
        ("a.csv", "door;Tür\ryes, sir;jawohl\rdoor;Tür\r"),
        ("a.JSON", '{"door": "Tür", "yes, sir": "jawohl"}'),
    ],
)
def test_a_glossary_as_people_save_it(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert read_glossary(tmp_path / name) == {"door": "Tür", "yes, sir": "jawohl"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "a,b\nc\n", "line 2"),
        ("a.tsv", "a\tb\tc\n", "line 1"),
        ("a.csv", "a,b\na,c\n", "two translations of 'a'"),
        ("a.json", '{"a": "b", "a": "c"}', "two translations of 'a'"),
        ("a.json", '[["a", "b"]]', "one object"),
        ("a.csv", "\n", "no terms"),
        ("a.json", "{", "not valid JSON"),
    ],
)
def test_a_malformed_glossary_is_refused(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(DragomanError, match=message):
        read_glossary(tmp_path / name)
