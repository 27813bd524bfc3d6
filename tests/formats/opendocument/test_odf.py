"""OpenDocument texts and presentations, and the package that all three kinds share."""

import io
import zipfile
from xml.etree import ElementTree

import pytest

from dragoman.errors import DragomanError
from tests.support.documents import (
    always,
    at_random,
    backwards,
    docx,
    open_document,
    passage_texts,
    same,
    through,
    unzipped,
    uppercase,
    word_by_word,
)
from tests.support.office import places, skipped
from tests.support.sheets import BOLD, inside, odf, odf_rows, ods, repack, sample_odf
from tests.test_fuzz import mangled


def style(name, properties="", parent="", family="text"):
    parent = parent and f' style:parent-style-name="{parent}"'
    content = f"<style:text-properties {properties}/>"
    return f'<style:style style:name="{name}" style:family="{family}"{parent}>{content}</style:style>'


STYLES = (
    BOLD
    + style("B2", 'fo:font-weight="bold" officeooo:rsid="1"')
    + style("R", 'officeooo:rsid="2"')
    + style("Large", 'fo:font-size="40pt"')
    + style("Up", 'style:text-position="super 58%"')
    + style("Hidden", 'text:display="none"')
    + style("Code1", parent="Source_20_Text")
    + style("P1", parent="Preformatted_20_Text", family="paragraph")
)
NOTE = "<text:note><text:note-citation>i</text:note-citation>"
NOTE += "<text:note-body><text:p>{}</text:p></text:note-body></text:note>"
COMMENT = '<office:annotation office:name="c"><dc:creator>Anna</dc:creator><text:p>{}</text:p></office:annotation>'
START, END = '<text:bookmark-start text:name="a"/>', '<text:bookmark-end text:name="a"/>'


def span(text, name="B"):
    return f'<text:span text:style-name="{name}">{text}</text:span>'


def link(text, target="https://example.com"):
    return f'<text:a xlink:href="{target}">{text}</text:a>'


def translate(body, translator=backwards, **others):
    return inside(through(odf(body, automatic=STYLES, **others), "odf", translator), "content.xml", "office:text")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (f"one {span('two')} three &amp; four", f"FOUR &amp; THREE {span('TWO')} ONE"),
        (f"on{span('e t', 'R')}wo {span('thr')}{span('ee', 'B2')}", f"{span('THREE')} TWO ONE"),
        (span("one two three ", "Large") + span("four"), span("FOUR") + span(" THREE TWO ONE", "Large")),
        (f"one {link('two ' + span('three'))} four", f"FOUR {link(span('THREE') + ' TWO')} ONE"),
        (f"one two {span(link('three'))}", f"{span(link('THREE'))} TWO ONE"),
        ("page <text:page-number>iv</text:page-number> now", "NOW <text:page-number>iv</text:page-number> PAGE"),
        ("one two<text:tab/>three four", "TWO ONE<text:tab/>FOUR THREE"),
        ("one two<text:line-break/>Three four", "TWO ONE<text:line-break/>FOUR THREE"),
        ('<text:s text:c="4"/>one two. <text:s/>Three four', '<text:s text:c="4"/>TWO ONE. <text:s/>FOUR THREE'),
        (f"one {link(' two')}", f"{link('TWO')} ONE"),
        ("one\n   two", "TWO\n   ONE"),
        (f"one {START}two three{END} four", f"FOUR {START}THREE TWO{END} ONE"),
        (f"one two{NOTE.format('a note')} three", f"THREE TWO{NOTE.format('NOTE A')} ONE"),
        (
            f'one {COMMENT.format("too long")}two<office:annotation-end office:name="c"/>',
            f'{COMMENT.format("LONG TOO")}TWO<office:annotation-end office:name="c"/> ONE',
        ),
        (
            f"run {span('pip ', 'Code1')}{span('install', 'Teletype')} now",
            f"NOW {span('pip ', 'Code1')}{span('install', 'Teletype')} RUN",
        ),
        (f"one two{span('a', 'Up')} three", f"THREE TWO{span('a', 'Up')} ONE"),
        (
            "<text:text-input>your name</text:text-input> is here",
            "HERE IS <text:text-input>NAME YOUR</text:text-input>",
        ),
    ],
)
def test_a_paragraphs_markup_follows_its_words(source, expected):
    assert translate(f"<text:p>{source}</text:p>") == f"<text:p>{expected}</text:p>"


def test_the_raised_ending_of_an_ordinal_is_part_of_its_word():
    translator = word_by_word(lambda word: "3." if word == "3rd" else word)
    assert translate(f"<text:p>the 3{span('rd', 'Up')} floor</text:p>", translator) == "<text:p>the 3. floor</text:p>"


def test_spaces_in_a_translation_are_written_as_elements():
    assert translate("<text:p>one</text:p>", always("a  b\tc")) == "<text:p>a <text:s/>b<text:tab/>c</text:p>"


def test_wrong_links_still_give_well_formed_xml_with_each_mark_once():
    crossing = (
        f"one {START}two {span('three ' + link(f'four{END} five') + NOTE.format('six'))} {COMMENT.format('x')}seven"
    )
    for seed in range(40):
        result = translate(f"<text:p>{crossing}</text:p>", at_random(seed))
        assert [result.count(tag) for tag in (START, END, "<text:a ", "<text:note>", "<dc:creator>")] == [1] * 5


def test_text_is_found_wherever_it_lies():
    frame = "<draw:frame><draw:text-box><text:p>Box</text:p></draw:text-box><svg:desc>A cat</svg:desc></draw:frame>"
    body = (
        f"<text:h>Title{NOTE.format('Note')}</text:h><text:list><text:list-item><text:p>Item{frame}</text:p>"
        f"</text:list-item></text:list>{odf_rows(('Cell', '1E3', 1e30))}"
    )
    master = "<office:master-styles><style:footer><text:p>Foot</text:p></style:footer></office:master-styles>"
    assert places(open_document(odf(body, styles=master), "odf")[0]) == [
        ("paragraph 1", "Title"),
        ("paragraph 1, note", "Note"),
        ("paragraph 2", "Item"),
        ("paragraph 2, paragraph 1", "Box"),
        ("paragraph 2, alt text", "A cat"),
        ("paragraph 3", "Cell"),
        ("paragraph 4", "1E3"),
        ("footer, paragraph 1", "Foot"),
    ]


def test_slides_and_their_notes_are_translated_but_not_a_masters_prompts():
    def box(text, kind="title"):
        return f'<draw:frame presentation:class="{kind}"><text:p>{text}</text:p></draw:frame>'

    body = f"<draw:page>{box('One')}</draw:page>"
    body += f"<draw:page><presentation:notes>{box('Two')}</presentation:notes></draw:page>"
    master = f"<office:master-styles>{box('Click to edit')}{box('Our firm', 'footer')}</office:master-styles>"
    assert places(open_document(odf(body, "presentation", styles=master), "odf")[0]) == [
        ("slide 1, paragraph 1", "One"),
        ("slide 2, notes, paragraph 1", "Two"),
        ("master page, paragraph 1", "Our firm"),
    ]


def test_code_stays_with_no_warning_and_other_prose_that_stays_gets_one():
    deleted = (
        "<text:tracked-changes><text:deletion><text:p>We cut this out</text:p></text:deletion></text:tracked-changes>"
    )
    body = (
        f'{deleted}<text:p text:style-name="P1">print the whole list</text:p>'
        f"<text:p>{span('Nobody sees this text', 'Hidden')}<text:chapter>The first long chapter</text:chapter></text:p>"
    )
    content = odf(body, automatic=STYLES, objects=[("text", "<text:p>An embedded long letter</text:p>")])
    document, _ = open_document(content, "odf")
    assert not document.passages
    assert skipped(document) == [
        ("deletion", "We cut this out"),
        ("paragraph 2", "Nobody sees this text"),
        ("paragraph 2", "The first long chapter"),
        ("embedded object", "An embedded long letter"),
    ]


def test_a_link_to_a_heading_follows_its_translation():
    result = translate(
        f"<text:h>Our plan</text:h><text:p>See {link('it', '#1.Our%20plan%7Coutline')}</text:p>", uppercase
    )
    assert link("IT", "#1.OUR%20PLAN|outline") in result


@pytest.mark.parametrize(
    ("properties", "target", "expected"),
    [
        ('fo:language="en" fo:color="red" fo:country="GB"', "de", 'fo:language="de" fo:country="DE" fo:color="red"'),
        ('fo:language="en"', "ja", 'fo:language="en" style:language-asian="ja" style:country-asian="JP"'),
        (
            'fo:language="en" style:language-complex="hi"',
            "ar",
            'fo:language="en" style:language-complex="ar" style:country-complex="EG"',
        ),
        ('fo:language="zxx"', "de", 'fo:language="zxx"'),
        ('fo:language="fr"', "de", 'fo:language="fr"'),
        ('fo:color="red"', "de", 'fo:color="red"'),
    ],
)
def test_the_proofing_language_becomes_the_targets(properties, target, expected):
    default = '<style:default-style><style:text-properties fo:language="it"/></style:default-style>'
    default = f"<office:styles>{default}</office:styles>"
    result = through(
        odf("<text:p>One</text:p>", automatic=style("A", properties), styles=default), "odf", target=target
    )
    assert inside(result, "content.xml", "office:automatic-styles") == style("A", expected)
    assert f'="{target}"' in inside(result, "styles.xml", "office:styles")


def test_other_prefixes_are_read():
    content = repack(
        sample_odf(), lambda xml: ElementTree.tostring(ElementTree.fromstring(xml)) if b"<" in xml else xml
    )
    assert b"ns0:" in unzipped(content)["content.xml"]
    assert passage_texts(through(content, "odf"), "odf") == ["THE WEATHER", "I HAVE READ THE LETTER.", "RAIN", "SUN"]


def test_an_unchanged_translation_gives_the_same_parts_with_the_type_first_and_stored():
    content = sample_odf()
    result = through(content, "odf", same)
    assert unzipped(result) == unzipped(content)
    assert result[30:].startswith(b"mimetypeapplication/vnd.oasis.opendocument.text")
    assert zipfile.ZipFile(io.BytesIO(result)).testzip() is None


@pytest.mark.parametrize(
    ("content", "code", "message"),
    [
        (odf("", manifest="<m:file-entry><m:encryption-data/></m:file-entry>"), "encrypted_document", "password"),
        (docx(""), "unsupported_format", "not an OpenDocument file"),
        (odf("\n<text:p>"), "damaged_document", r"content\.xml.*Line 3"),
        (odf("<text:list>" * 300 + "</text:list>" * 300), "document_too_deep", "256"),
    ],
    ids=["encrypted", "word", "unclosed", "deep"],
)
def test_a_bad_file_is_refused_by_its_cause(content, code, message):
    with pytest.raises(DragomanError, match=message) as raised:
        open_document(content, "odf")
    assert raised.value.code == code


@pytest.mark.parametrize("tags", ["<text:span>", "<text:a>", "<draw:frame><text:p>"])
def test_nesting_up_to_the_limit_is_read(tags):
    count, end_tags = 250 // tags.count("<"), "".join(f"</{tag}" for tag in tags.split("<")[:0:-1])
    assert "ONE" in translate(f"<text:p>{f'{tags}one ' * count}{end_tags * count}</text:p>")


def test_mangled_parts_are_translated_or_refused_with_a_4xx():
    statuses, sheet = set(), ods(odf_rows(("Rain", 1, '=COUNTIF(A1:B1,"R*")'), ("Sun", "=A2")))
    for seed in range(200):
        content = repack(
            sheet if seed % 2 else sample_odf(), lambda xml, seed=seed: mangled(xml, seed) if b"body" in xml else xml
        )
        try:
            through(content, "odf", at_random(seed))
            statuses.add(200)
        except DragomanError as error:
            statuses.add(error.status)
    assert {200, 422} <= statuses <= {200, 413, 415, 422}
