"""YAML files. PyYAML's loader checks the results."""

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from dragoman.errors import DragomanError
from dragoman.formats.messages.yaml_scalars import find_scalars, write_scalar
from tests.support.documents import always, passage_texts, same, through, warnings_of

TEMPLATE = """\
# é 😀 note
{}:
  a: &name {}  # note
  b: *name
  'c d': !!str '{}'
  e: ["{}", 1, true, no, ~, 2020-01-01]
  f: |+  # note

    {}
      {}

  g: >-
    {}
  h: :year
  url: https://a.org/b
"""
STYLES = ["k: a b\n", "k: 'a'\n", 'k: "a"\n', "k: [a]\n", "k: {a: a}\n", "k: |-\n  a\n", "k: >-\r\n   a\r\n   b\r\n"]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_only_the_strings_and_the_root_key_change(line_end):
    values, template = ["a door", "it''s", 'a \\"b\\"', "First.", "Second.", "a wall"], TEMPLATE.replace("\n", line_end)
    source = template.format("en", *values)
    assert through(source, "yaml") == template.format("de", *map(str.upper, values))
    assert through(source, "yaml", same) == template.format("de", *values)


@pytest.mark.parametrize(
    ("source", "expected"),
    [("en-GB:\n  a: 1", '"no":\n  a: 1'), ("en:\n  a: 1\nfr:\n  a: 1", None), ("to:\n  a: 1", None), ("en: 1", None)],
)
def test_a_root_key_is_renamed_only_if_it_is_alone_and_names_the_source(source, expected):
    assert through(source, "yaml", target="no") == (expected or source)


@pytest.mark.parametrize("source", STYLES)
@settings(max_examples=60, deadline=None)
@given(st.lists(st.sampled_from([*"ab:#'\"\\-[]{},&*!|>%@`é \t\n", "no", "1", "word " * 14]), max_size=12))
def test_any_translation_is_read_back_as_it_was_written(source, parts):
    source, text = source + "z: 1", "".join(parts)
    scalar = [scalar for scalar in find_scalars(source) if not scalar.is_key][0]  # noqa: RUF015
    text = text.strip() if scalar.line_start else text
    result = yaml.safe_load(source[: scalar.start] + write_scalar(scalar, text) + source[scalar.end :])
    assert result in ({"k": value, "z": 1} for value in (text, [text], {"a": text}))


def test_a_long_folded_text_is_wrapped_again():
    assert through("a: >\n  b\n", "yaml", always("word " * 14 + "end")) == f"a: >\n  {'word ' * 12}word\n  word end\n"


def test_tags_are_not_run_and_aliases_are_not_expanded():
    aliases = "".join(f"a{level + 1}: &a{level + 1} [{f'*a{level}, ' * 9}]\n" for level in range(30))
    source = f"a0: &a0 a door\n{aliases}b: !!python/name:no.such.module ''\nc: !own a long text\nd: ! a wall\n"
    assert passage_texts(source, "yaml") == ["a door", "a wall"]
    assert warnings_of(source, "yaml") == [("text_skipped", "line 33")]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("a: b\nc: d: e", "Line 2: mapping values"),
        ("a:\n\t- b", "Line 2: "),
        ("é: é\nb: \x7f", "Line 2: control"),
        ("[" * 300, "nested past"),
    ],
)
def test_damage_is_named_with_its_line(source, message):
    with pytest.raises(DragomanError, match=message):
        passage_texts(source, "yaml")
