"""Reading training text: a TSV, or two aligned files."""

import gzip

import pytest

from dragoman.cli.parallel_text import read_pairs
from dragoman.errors import DragomanError

PAIRS = [('"Hi," he said.', "“你好”"), ('"Yes."', "是\u2028的")]
TSV = "".join(f"{source}\t{target}\n" for source, target in PAIRS)


@pytest.fixture
def read(tmp_path):
    def read(*contents, **options):
        for name, content in zip("ab", contents, strict=False):
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_pairs([tmp_path / name for name in "ab"[: len(contents)]], ("en", "zh"), **options)

    return read


@pytest.mark.parametrize(
    "content",
    [
        TSV.rstrip(),
        "\ufeff" + TSV.replace("\n", "\r\n"),
        TSV.replace("\n", "\r"),
        TSV.encode("utf-16"),
        TSV.encode("utf-16-le"),
        gzip.compress(TSV.encode(), mtime=0),
        "\n" + TSV.replace("\n", "\n\n\t\n"),
        TSV.replace("\n", "\tCC-BY 2.0 #123\n"),
        "".join('"{}"\t"{}"\n'.format(source.replace('"', '""'), target) for source, target in PAIRS),
        "English\tChinese\n" + TSV,
        "source\ttarget\tcredit\n" + TSV,
        "Phrases\t\n# Exported\nzh\ten\n" + "".join(f"{target}\t{source}\n" for source, target in PAIRS),
        "id\tzh-CN\ten\n" + "".join(f"7\t{target}\t{source}\n" for source, target in PAIRS),
        "source\ten\tzh-TW\n" + "".join(f"wiki\t{source}\t{target}\n" for source, target in PAIRS),
        "Chinese (Simplified)\tEnglish\n" + "".join(f"{target}\t{source}\n" for source, target in PAIRS),
        "zh-Hant\ten\tzh\n" + "".join(f"是\t{source}\t{target}\n" for source, target in PAIRS),
        TSV.replace('"Hi," he said.', '"""Hi,"" he said."'),
    ],
)
def test_a_tsv_as_people_save_it(read, content):
    assert read(content) == PAIRS


def test_a_guessed_encoding_is_logged_with_its_file(read, caplog):
    assert read("a\nb\n", "1\nDie Straße ist schön.\n".encode("cp1252")) == [("a", "1"), ("b", "Die Straße ist schön.")]
    [message] = caplog.messages
    assert "/b: " in message
    assert "Windows-1252" in message


def test_a_swapped_tsv_and_a_line_with_no_tab(read):
    assert read(TSV + "alone", swap=True) == [*(pair[::-1] for pair in PAIRS), ("", "alone")]
    assert read("alone\n" + TSV) == [("alone", ""), *PAIRS]
    assert read("source\ttarget\n" + TSV, swap=True) == [pair[::-1] for pair in PAIRS]
    assert read("en\tzh\n" + TSV, swap=True) == PAIRS  # a language's name leaves no doubt


def test_aligned_files_keep_their_lines_together(read):
    assert read("a\tb\r\n\r\nc\rd\r\n\r\ne\r\n\r\n", "1\n\n2\n3\n4") == [
        ("a\tb", "1"),
        ("c\rd", "2"),
        ("", "3"),
        ("e", "4"),
    ]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (("a\nb\nc\n", "1\n2\n"), r"a has 3 lines and .*b has 2, so .*a, line 3"),
        (("a\nb\n", "是\n否".encode()[:-1]), "b: Line 2 is not UTF-8"),
        ((gzip.compress(TSV.encode(), mtime=0)[:-9],), "damaged or partial gzip"),
        (("a,b\nc,d\n",), "not a TSV"),
        (("Mandarin\tEnglish\n是\tYes\n",), "column 2 is headed 'English'.*as en and zh"),
        (("1276\tYes\t5350\t是\n",), "column 1 holds numbers"),
        (("en\tzh\n",), "no sentences"),
        (("",), "no sentences"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(read, contents, message):
    with pytest.raises(DragomanError, match=message):
        read(*contents)
