"""Word documents: code styles, drop caps, ordinals, objects, and the warnings about what stays."""

import pytest

from tests.formats.office.test_docx import field, paragraph
from tests.support.documents import always, backwards, open_document, passage_texts, run, same, through, word_by_word
from tests.support.office import Part, chart, drawing_paragraph, part_of, places, skipped, word_file

DROP_CAP = '<w:pPr><w:framePr w:dropCap="drop" w:lines="3"/></w:pPr>'
LARGE, RAISED = '<w:sz w:val="96"/>', '<w:vertAlign w:val="superscript"/>'
JUSTIFIED = '<w:pPr><w:jc w:val="both"/></w:pPr>'


def style(key, name, parent=None, font=None):
    based_on = f'<w:basedOn w:val="{parent}"/>' if parent else ""
    fonts = f'<w:rPr><w:rFonts w:ascii="{font}"/></w:rPr>' if font else ""
    return f'<w:style w:styleId="{key}"><w:name w:val="{name}"/>{based_on}{fonts}</w:style>'


def translate(body, translator, *related):
    return part_of(through(word_file(body, *related), "docx", translator), "body1")


def control(binding, text):
    return f"<w:sdt><w:sdtPr>{binding}</w:sdtPr><w:sdtContent>{text}</w:sdtContent></w:sdt>"


@pytest.mark.parametrize(
    ("styles", "is_code"),
    [
        (style("S", "HTML Preformatted"), True),
        (style("S", "Source Code"), True),
        (style("S", "Mine", "B") + style("B", "Yours", "C") + style("C", "Verbatim Char"), True),
        (style("S", "Shell Command", "B") + style("B", "Base", font="Consolas"), True),
        (style("S", "Postal Code", font="Arial"), False),
        (style("S", "Screenplay", font="Courier New"), False),
        (style("S", "Title of a sample", "C", font="Arial") + style("C", "Code"), False),
        (style("S", "One", "B") + style("B", "Two", "S"), False),
    ],
)
def test_a_paragraph_or_a_run_in_a_style_for_code_stays(styles, is_code):
    code = '<w:rStyle w:val="S"/>'
    body = paragraph('<w:pPr><w:pStyle w:val="S"/></w:pPr>', run("pip install it"))
    body += paragraph(run("Type "), run("git ", code), run("pull", code), run(" now"))
    source = word_file(body, Part("styles", styles))
    assert passage_texts(source, "docx") == (["Type ¤ now"] if is_code else ["pip install it", "Type git pull now"])
    assert not open_document(source, "docx")[0].skipped


def test_code_moves_with_its_sentence():
    code = run("git pull", '<w:rStyle w:val="S"/>')
    result = translate(paragraph(code, run(" it now")), backwards, Part("styles", style("S", "HTML Code")))
    assert result == paragraph(run("NOW IT "), code)


@pytest.mark.parametrize(
    ("cap", "rest", "translation", "new_cap", "new_rest"),
    [
        ("T", "he house", "Das Haus", "D", "as Haus"),
        ("A", " house", "Ein Haus", "E", "in Haus"),
        ("“T", "he house”", "„Das Haus“", "„D", "as Haus“"),
        ("S", "ummer", "E\u0301te\u0301", "E\u0301", "te\u0301"),
    ],
)
def test_a_drop_cap_is_the_first_letter_of_the_translation(cap, rest, translation, new_cap, new_rest):
    def body(first, others):
        return paragraph(DROP_CAP, run(first, LARGE)) + paragraph(JUSTIFIED, run(others))

    assert passage_texts(word_file(body(cap, rest)), "docx") == [cap + rest]
    assert translate(body(cap, rest), always(translation)) == body(new_cap, new_rest)


def test_a_drop_cap_keeps_bookmarks_and_the_style_of_its_word():
    start, end = '<w:bookmarkStart w:id="1"/>', '<w:bookmarkEnd w:id="1"/>'
    body = paragraph(DROP_CAP, start, run("T", LARGE)) + paragraph(end, run("he", "<w:b/>"), run(" house is red"))
    assert translate(body, same) == body


def test_a_drop_cap_with_no_paragraph_after_it_is_read_alone():
    body = f"<w:tc>{paragraph(DROP_CAP, run('A'))}</w:tc><w:tc>{paragraph(run('house'))}</w:tc>"
    assert passage_texts(word_file(body), "docx") == ["A", "house"]


def test_the_raised_ending_of_an_ordinal_goes_with_its_word():
    body = paragraph(run("the 3"), run("rd", RAISED), run(" floor"))
    assert translate(body, word_by_word({"the": "der", "3rd": "3.", "floor": "Stock"}.get)) == paragraph(
        run("der 3. Stock")
    )
    assert translate(body, same) == body


def test_charts_smartart_comments_and_alt_text_are_translated():
    picture = '<w:r><w:drawing><p:docPr name="Picture 1" descr="A dog"/></w:drawing></w:r>'
    body = paragraph(run("See "), picture, f'<w:hyperlink w:tooltip="Our site">{run(" here")}</w:hyperlink>')
    graphics = Part("chart", chart("Sales", "North")), Part("diagramData", drawing_paragraph("Step"))
    source = word_file(body + '<w:tblCaption w:val="Prices"/>', *graphics, Part("comments", paragraph(run("Why"))))
    assert places(open_document(through(source, "docx"), "docx")[0])[1:] == [
        ("body, alt text", "A DOG"),
        ("body, tooltip", "OUR SITE"),
        ("body, alt text", "PRICES"),
        ("body, chart, paragraph 1", "SALES"),
        ("body, chart, labels", "NORTH"),
        ("body, SmartArt, paragraph 1", "STEP"),
        ("comments, paragraph 1", "WHY"),
    ]


@pytest.mark.parametrize(
    ("body", "place", "text"),
    [
        (paragraph(run("not to ", "<w:vanish/>"), run("be seen", "<w:vanish/>")), "paragraph 1", "not to be seen"),
        (paragraph("<w:del><w:r><w:delText>it was here</w:delText></w:r></w:del>"), "paragraph 1", "it was here"),
        (paragraph(field("REF a", run("The first chapter"))), "paragraph 1", "The first chapter"),
        (paragraph(f'<w:fldSimple w:instr="TITLE">{run("My old book")}</w:fldSimple>'), "paragraph 1", "My old book"),
        ('<p:textpath string="Draft"/>', "WordArt", "Draft"),
        (
            '<p:OLEObject ProgID="Excel.Sheet.12"/><p:OLEObject ProgID="Equation.3"/>',
            "embedded object",
            "Excel.Sheet.12",
        ),
        (
            '<w:comboBox><w:listItem w:displayText="Yes"/><w:listItem w:value="No"/></w:comboBox>',
            "drop-down list",
            "Yes, No",
        ),
        (control('<w:dataBinding w:xpath="/a"/>', paragraph(run("It is bound"))), "form control", "It is bound"),
        (paragraph(control('<w:dataBinding w:xpath="/a"/>', run("It is bound"))), "form control", "It is bound"),
    ],
)
def test_prose_that_stays_gets_a_warning(body, place, text):
    assert skipped(open_document(word_file(body), "docx")[0]) == [(f"body, {place}", text)]
    assert translate(body, backwards) == body


def test_an_inserted_file_gets_a_warning():
    source = word_file('<w:altChunk r:id="r0"/>', Part("aFChunk", b"<p>Hello</p>"))
    assert skipped(open_document(source, "docx")[0]) == [("body, inserted file", "aFChunk1.xml")]


def test_a_control_that_shows_the_title_is_translated_as_the_title_is():
    body = control('<w:dataBinding w:xpath="/ns1:coreProperties[1]/ns0:title[1]"/>', paragraph(run("My book")))
    source = word_file(body, Part("core-properties", "<c:title>My book</c:title>"))
    assert passage_texts(source, "docx") == ["My book", "My book"]
