"""DrawingML: the runs of paragraphs, their language, alt text, and the strings of charts."""

import pytest

from dragoman.formats.office.drawingml import ChartPart, ChartString
from tests.support.documents import OPTIONS, always, backwards, passage_texts, same, through, word_by_word
from tests.support.office import Part, chart, drawing_paragraph, drawing_run, part_of, pptx

FIELD = '<a:fld id="{1}" type="slidenum"><a:t>seven</a:t></a:fld>'
BREAK = '<a:br><a:rPr b="1"/></a:br>'
LINK = '<a:hlinkClick r:id="r9"/>'


def german(text, attributes="", inside=""):
    return drawing_run(text, attributes, inside, "de-DE")


def translate(xml, translator=backwards, target="de"):
    return part_of(through(pptx(xml), "pptx", translator, target), "slide1")


def test_runs_are_joined_and_a_style_follows_its_word():
    runs = drawing_run("one t", ' err="1"'), drawing_run("wo ", ' dirty="0"', language="en-GB")
    source = drawing_paragraph('<a:pPr lvl="1"/>', *runs, drawing_run("three", ' b="1"'), '<a:endParaRPr lang="en"/>')
    expected = '<a:pPr lvl="1"/>', german("THREE", ' b="1"'), german(" TWO ONE"), '<a:endParaRPr lang="de-DE"/>'
    assert translate(source) == drawing_paragraph(*expected)


def test_fields_breaks_and_indexes_are_kept():
    index = german("2", ' baseline="-25000"')
    source = drawing_paragraph("Slide ", FIELD, BREAK, "On CO", index)
    assert passage_texts(pptx(source), "pptx") == ["Slide ¤\nOn CO"]
    assert translate(source, same) == drawing_paragraph(german("Slide "), FIELD, BREAK, german("On CO"), index)


def test_a_link_stays_on_its_words_even_if_it_is_most_of_the_paragraph():
    source = drawing_paragraph("a ", drawing_run("wonderfully comprehensive documentation", inside=LINK))
    assert translate(source) == drawing_paragraph(
        german("DOCUMENTATION COMPREHENSIVE WONDERFULLY", "", LINK), german(" A")
    )


def test_the_raised_ending_of_an_ordinal_goes_with_its_word():
    source = drawing_paragraph("the 3", drawing_run("rd", ' baseline="30000"'), " floor")
    translator = word_by_word({"the": "der", "3rd": "3.", "floor": "Stock"}.get)
    assert translate(source, translator) == drawing_paragraph(german("der 3. Stock"))


@pytest.mark.parametrize(
    ("target", "code"), [("fr", "fr-FR"), ("zh-Hant", "zh-TW"), ("he", "he-IL"), ("sr", "sr-Cyrl-RS")]
)
def test_a_run_with_no_language_gets_the_target(target, code):
    source = '<a:p><a:r><a:t>a</a:t></a:r></a:p><p xmlns="urn:a"><r><rPr b="1"/><t>b</t></r></p>'
    assert translate(source, target=target) == (
        f'<a:p><a:r><a:rPr lang="{code}"/><a:t>A</a:t></a:r></a:p>'
        f'<p xmlns="urn:a"><r><rPr lang="{code}" b="1"/><t>B</t></r></p>'
    )


def test_words_in_another_language_keep_their_mark():
    french = drawing_run("Bonjour", language="fr-FR")
    result = translate(drawing_paragraph(french, " is what they say"), same)
    assert result == drawing_paragraph(french, german(" is what they say"))


def test_alt_text_and_tooltips_are_translated_and_escaped():
    source = """<p:cNvPr id="2" name="Picture 1" descr="A dog" title='A cat'/>"""
    assert translate(source, always("<\"a\" 'b'\nc>")) == (
        """<p:cNvPr id="2" name="Picture 1" descr="&lt;&quot;a&quot; 'b'&#xA;c&gt;" """
        """title='&lt;"a" &#39;b&#39;&#xA;c&gt;'/>"""
    )
    link = '<a:hlinkClick tooltip="{}"/>'
    result = translate(drawing_paragraph(drawing_run("here", inside=link.format("open it"))))
    assert result == drawing_paragraph(german("HERE", inside=link.format("IT OPEN")))


@pytest.mark.parametrize(
    "xml",
    [
        '<c:strLit><c:pt idx="0"><c:v>{}</c:v></c:pt></c:strLit>',
        "<c:multiLvlStrRef><c:f>A1</c:f><c:multiLvlStrCache><c:lvl><c:pt><c:v>{}</c:v></c:pt></c:lvl>"
        "</c:multiLvlStrCache></c:multiLvlStrRef>",
        "<c:ser><c:tx><c:v>{}</c:v></c:tx></c:ser>",
        "<c:trendline><c:name>{}</c:name></c:trendline>",
        '<c:strDim type="cat"><c:f>A1</c:f><c:lvl><c:pt idx="0">{}</c:pt></c:lvl></c:strDim>',
        "<c:tx><c:txData><c:f>A1</c:f><c:v>{}</c:v></c:txData></c:tx>",
    ],
)
def test_each_kind_of_label_in_a_chart_is_translated(xml):
    result = through(pptx(Part("slide", "", Part("chart", xml.format("old books")))), "pptx")
    assert part_of(result, "chart1") == xml.format("OLD BOOKS")


def test_the_caller_decides_which_strings_of_a_chart_stay():
    asked = []
    xml = f'<c xmlns:a="a" xmlns:c="c">{chart("Sales", "North", "South")}</c>'
    part = ChartPart(xml, OPTIONS, keeps=lambda string: asked.append(string) or string.point == 0)
    assert asked == [ChartString("North", "Sheet1!$A$2:$A$3", 0), ChartString("South", "Sheet1!$A$2:$A$3", 1)]
    assert [passage.text for passage in part.passages] == ["Sales", "South"]
