"""The title and the description in the front matter of Markdown."""

import tomllib

import pytest
import yaml

from tests.support.documents import always, same, through
from tests.support.markup import skipped_texts

TEXTS = ["a: b # c", "\"a\" 'b' \\", "- [a]", "true", "12", "a\n---\n+++\nb", "é\x7f"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            "title: é # b\nslug: c\ndescription: 'd'\ne:\n  title: f",
            "title: É # b\nslug: c\ndescription: 'D'\ne:\n  title: f",
        ),
        ("title: 2024\ndescription: >-\n  a\n", "title: 2024\ndescription: >-\n  A\n"),
    ],
)
def test_only_the_title_and_the_description_are_translated(source, expected):
    assert through(f"---\n{source}\n---\nz", "markdown") == f"---\n{expected}\n---\nZ"


def test_toml_is_read_too():
    source = '+++\n# title = \'a\'\ntitle = \'b\'\ndescription = """c"""\n[menu]\ntitle = "d"\n+++\n'
    assert through(source, "markdown") == source.replace("'b'", "'B'").replace('"""c"""', '"C"')
    assert through(source, "markdown", same) == source


@pytest.mark.parametrize("text", TEXTS)
@pytest.mark.parametrize("quote", ["", "'", '"'])
def test_the_result_is_valid_however_it_is_punctuated(text, quote):
    result = through(f"---\ntitle: {quote}a{quote}\nb: c\n---\n", "markdown", always(text))
    assert yaml.safe_load(result.split("\n---\n")[0]) == {"title": text, "b": "c"}
    if quote:
        result = through(f"+++\ntitle = {quote}a{quote}\n+++\n", "markdown", always(text))
        assert tomllib.loads(result[4:].split("\n+++\n")[0]) == {"title": text}


def test_other_prose_and_invalid_front_matter_get_a_warning():
    assert skipped_texts("---\nauthor: Anna Maria Berg\nlead: Open the door\n---\n", "markdown") == ["Open the door"]
    invalid = "---\ntitle: Help: open the door\n---\n"
    assert (through(invalid, "markdown"), skipped_texts(invalid, "markdown")) == (invalid, [invalid[4:-4]])
