"""The proofing language of a Word document."""

import re

import pytest

from dragoman.formats.base import Languages
from dragoman.formats.office.proofing import replace_tags, retarget_word_tag
from tests.support.documents import run, same, through
from tests.support.office import Part, part_of, word_file

GERMAN = '<w:lang w:val="de-DE"/>'


def defaults(properties):
    return f"<w:docDefaults><w:rPrDefault><w:rPr>{properties}</w:rPr></w:rPrDefault></w:docDefaults>"


@pytest.mark.parametrize(
    ("source", "target", "before", "after"),
    [
        ("en", "de", 'val="en-GB" bidi="ar-SA"', 'val="de-DE" bidi="ar-SA"'),
        ("en", "de", 'val="fr-FR"', 'val="fr-FR"'),
        ("en", "de", 'val="x-none"', 'val="x-none"'),
        ("en", "de", 'eastAsia="zh-CN"', 'eastAsia="zh-CN"'),
        ("en", "ja", 'val="en-US"', 'val="en-US" eastAsia="ja-JP"'),
        ("en", "ja", 'eastAsia="zh-CN"', 'eastAsia="ja-JP"'),
        ("en", "he", 'val="en-US" bidi="ar-SA"', 'val="en-US" bidi="he-IL"'),
        ("en", "ar", 'val="en-US" bidi="ar-SA"', 'val="en-US" bidi="ar-SA"'),
        ("en", "hi", 'val="en-US"', 'val="en-US" bidi="hi-IN"'),
        ("ja", "de", 'val="en-US" eastAsia="ja-JP"', 'val="de-DE" eastAsia="ja-JP"'),
        ("zh", "zh-Hant", 'eastAsia="zh-CN"', 'eastAsia="zh-TW"'),
        ("no", "en", 'val="nb-NO"', 'val="en-US"'),
    ],
)
def test_the_attribute_for_the_script_of_the_target_is_set(source, target, before, after):
    assert retarget_word_tag(f"<lang {before}/>", Languages(source, target), "") == f"<lang {after}/>"


def test_runs_paragraph_marks_and_styles_follow_the_target_unless_they_name_another_language():
    english, french = '<w:lang w:val="en-US"/>', '<w:lang w:val="fr-FR"/>'
    body = (
        f"<w:p><w:pPr><w:rPr>{english}</w:rPr></w:pPr>{run('Bonjour', french)}{run(' is what they say', english)}</w:p>"
    )
    styles = defaults(english) + "".join(f"<w:style><w:rPr>{mark}</w:rPr></w:style>" for mark in (english, french))
    result = through(word_file(body, Part("styles", styles)), "docx", same)
    assert part_of(result, "body1") == body.replace(english, GERMAN)
    assert part_of(result, "styles1") == styles.replace(english, GERMAN)


def test_the_default_becomes_the_target_whatever_it_was():
    polish = '<w:lang w:val="pl-PL"/>'
    styles = f'{defaults(polish)}<w:style w:default="1"><w:rPr>{polish}</w:rPr></w:style>'
    result = through(
        word_file("", Part("styles", styles), Part("settings", '<w:themeFontLang w:val="pl-PL"/>')), "docx"
    )
    assert part_of(result, "styles1") == styles.replace(polish, GERMAN)
    assert part_of(result, "settings1") == '<w:themeFontLang w:val="de-DE"/>'


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("<w:style/>", f"{defaults(GERMAN)}<w:style/>"),
        ("<w:docDefaults><w:rPrDefault/></w:docDefaults>", defaults(GERMAN)),
        (defaults("<w:b/>"), defaults(f"<w:b/>{GERMAN}")),
        (defaults("<w:b/><c:ligatures/>"), defaults(f"<w:b/>{GERMAN}<c:ligatures/>")),
    ],
)
def test_a_missing_default_is_added_where_the_schema_wants_it(before, after):
    assert part_of(through(word_file("", Part("styles", before)), "docx"), "styles1") == after


def test_a_tag_is_found_wherever_the_chunks_are_cut():
    xml = "<a><b c/>text<b d/></a>"
    for cut in range(len(xml)):
        assert (
            "".join(replace_tags([xml[:cut], xml[cut:]], re.compile("<b[^>]*>"), str.upper))
            == "<a><B C/>text<B D/></a>"
        )
