"""Excel workbooks. What XLSX shares with ODS is tested in `spreadsheet`."""

import io
import re
from dataclasses import replace

import openpyxl
import pytest

from dragoman.errors import DragomanError
from dragoman.formats.base import Languages
from tests.support.documents import (
    OPTIONS,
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
from tests.support.office import Part, drawing_paragraph, places, skipped
from tests.support.sheets import excel_chart, excel_rows, inside, repack, sample_xlsx, xlsx
from tests.test_fuzz import mangled

FRUIT = excel_rows(("Name", "Colour"), ("Apple", "Red"), ("Pear", "Green"))
ALL = ["Name", "Colour", "Apple", "Red", "Pear", "Green"]
SHEET = "parts/worksheet1.xml"


def run(text, style=""):
    return f'<r>{style and f"<rPr>{style}</rPr>"}<t xml:space="preserve">{text}</t></r>'


def shared(index):
    return f'<c t="s"><v>{index}</v></c>'


def translate_string(string, translator=uppercase):
    return inside(through(xlsx("", strings=[string]), "xlsx", translator), "parts/sharedStrings1.xml", "si")


def kept(content):
    return sorted(set(ALL) - set(passage_texts(content, "xlsx")))


def test_openpyxl_reads_the_translation():
    sheet = openpyxl.load_workbook(io.BytesIO(through(sample_xlsx(), "xlsx"))).active
    rows = [("THE WEATHER", "DAYS"), ("Rain", 3), ("SUN", 4), ("PLEASE OPEN THE DOOR.", '=COUNTIF(A2:A3,"Rain")')]
    assert list(sheet.values) == rows
    assert sheet["A1"].comment.text == "I HAVE READ THE LETTER."


def test_an_unchanged_translation_gives_the_same_parts():
    content = sample_xlsx()
    assert unzipped(through(content, "xlsx", same)) == unzipped(content)


def test_a_translation_that_begins_with_an_equals_sign_stays_text():
    cell = openpyxl.load_workbook(io.BytesIO(through(sample_xlsx(), "xlsx", always("=1+1")))).active["A1"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


@pytest.mark.parametrize(
    ("string", "expected"),
    [
        ("<t>Tom &amp; Jerry</t>", "<t>JERRY &amp; TOM</t>"),
        ("<t><![CDATA[a < b]]></t>", "<t>B &lt; A</t>"),
        ("<t>One day_x000D_\nTwo days</t>", "<t>DAY ONE_x000D_\nDAYS TWO</t>"),
        ("<t>One day&#10;Two_x0009_days</t>", "<t>DAY ONE&#10;TWO_x0009_DAYS</t>"),
        ("<t>bell_x0007_ _xD83D__xDE00_</t>", "<t>😀 BELL_x0007_</t>"),
        (run("Red") + run(" ro") + run("ses", "") + run(" now", "<b/>"), run("NOW", "<b/>") + run(" ROSES RED")),
        ("<t>Big </t>" + run("Rose", "<b/>"), run("ROSE", "<b/>") + run(" BIG")),
        (run("Red rose\nBig tree", "<b/>"), run("ROSE RED\nTREE BIG", "<b/>")),
    ],
)
def test_a_string_keeps_its_escapes_and_runs(string, expected):
    assert translate_string(string, backwards) == expected


def test_text_that_looks_like_an_escape_stays_text():
    assert translate_string("<t>a _x005F_x0041_</t>", same) == "<t>a _x005F_x0041_</t>"


def test_a_phonetic_reading_is_not_translated_and_stays_while_its_characters_exist():
    first, second = '<rPh sb="0" eb="1"><t>ひがし</t></rPh>', '<rPh sb="1" eb="3"><t>きょうと</t></rPh>'
    string = f'<t>東京都</t>{first}{second}<phoneticPr fontId="1"/>'
    assert passage_texts(xlsx("", strings=[string]), "xlsx") == ["東京都"]
    assert translate_string(string, always("To")) == f'<t xml:space="preserve">To</t>{first}<phoneticPr fontId="1"/>'


def test_cells_are_found_with_or_without_their_references():
    rows = '<row><c><v>1</v></c><c t="str"><v>Rain</v></c></row>'
    rows += '<row r="7"><c r="C7"><v>1</v></c><c t="s"><v>0</v></c></row>'
    document, _ = open_document(xlsx(f"<sheetData>{rows}</sheetData>", strings=["<t>Sun</t>"]), "xlsx")
    assert places(document) == [("Sales, D7", "Sun"), ("Sales, B1", "Rain")]


def test_a_formulas_last_result_follows_the_cell_that_it_shows():
    cells = ("Rain", '<c t="str"><f>A1</f><v>Rain</v></c>', "May", '<c t="str"><f>TEXT(1,"mmmm")</f><v>May</v></c>')
    result = inside(through(xlsx(excel_rows(cells)), "xlsx"), SHEET, "sheetData")
    assert result == inside(xlsx(excel_rows(cells)), SHEET, "sheetData").replace("Rain", "RAIN")


def test_shared_and_array_formulas_cover_all_their_cells():
    first, other = '<c><f t="shared" ref="C2:C3" si="0">LEN(A2)</f></c>', '<c><f t="shared" si="0"/></c>'
    array, spilled = '<c t="str"><f t="array" ref="D2:D3">B2:B3</f><v>Red</v></c>', '<c t="str"><v>Green</v></c>'
    rows = ("Name", "Colour"), ("Apple", "Red", first, array), ("Pear", "Green", other, spilled, "=LEN(D3)")
    assert kept(xlsx(excel_rows(*rows))) == ["Apple", "Green", "Pear", "Red"]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ('<cfRule type="cellIs" operator="equal"><formula>"red"</formula></cfRule>', ["Red"]),
        ('<cfRule type="containsText" text="ee"><formula>SEARCH("ee",B2)</formula></cfRule>', ["Green"]),
        ('<cfRule type="expression"><formula>LEN($A2)>4</formula></cfRule>', ["Apple", "Pear"]),
        ('<cfRule type="containsBlanks"><formula>LEN(TRIM(B2))=0</formula></cfRule>', []),
    ],
)
def test_a_conditional_format_keeps_what_it_looks_for(rule, expected):
    assert kept(xlsx(f'{FRUIT}<conditionalFormatting sqref="B2:B3">{rule}</conditionalFormatting>')) == expected


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ('<filters><filter val="Red"/></filters>', ["Red"]),
        ('<customFilters><customFilter val="g*"/></customFilters>', ["Green"]),
    ],
)
def test_a_filter_keeps_what_it_looks_for(test, expected):
    filter = f'<autoFilter ref="A1:B3"><filterColumn colId="1">{test}</filterColumn></autoFilter>'
    assert kept(xlsx(FRUIT + filter)) == expected


def test_a_typed_list_of_choices_stays_and_a_list_in_cells_is_used_as_its_cell_is():
    def validation(cells, choices):
        return f'<dataValidation type="list" sqref="{cells}"><formula1>{choices}</formula1></dataValidation>'

    assert kept(xlsx(FRUIT + validation("B2:B3", '"Red, Green"') + validation("C1", "$A$2:$A$3"))) == ["Green", "Red"]
    assert kept(xlsx(FRUIT, excel_rows(("=LEN(C1)",)) + validation("C1", "Sales!$A$2:$A$3"))) == ["Apple", "Pear"]


def test_defined_names_are_followed_and_one_that_is_broken_matters_only_if_it_is_used():
    names = '<definedName name="Fruit">Sales!$A$2:$B$3</definedName><definedName name="Old">SUM(</definedName>'
    local = '<definedName name="fruit" localSheetId="1">Sales!$A$1:$B$1</definedName>'
    sheet = excel_rows(("=LEN(VLOOKUP(1,Fruit,2,0))",))
    assert kept(xlsx(FRUIT, sheet, names=names)) == ["Green", "Red"]
    assert kept(xlsx(FRUIT, sheet, names=names + local)) == ["Colour"]
    assert kept(xlsx(FRUIT, excel_rows(("=Old",)), names=names)) == sorted(ALL)


def test_a_tables_headings_stay_and_its_columns_are_followed():
    columns = '<tableColumn name="Name"/><tableColumn name="Colour"/>'
    table = Part("table", f"<tableColumns>{columns}</tableColumns>")
    content = xlsx(Part("worksheet", FRUIT, table), excel_rows(("=LEN(Fruit[[#This Row],[colour]])",)))
    content = repack(content, lambda xml: xml.replace(b"<root", b'<root displayName="Fruit" ref="A1:B3"'))
    assert kept(content) == ["Colour", "Green", "Name", "Red"]


def test_a_pivot_table_and_its_source_stay():
    cache = Part("pivotCacheDefinition", '<worksheetSource ref="A1:A3" sheet="Sales"/>')
    sheet = Part("worksheet", FRUIT, Part("pivotTable", '<location ref="B3"/>'))
    assert kept(xlsx(sheet, related=[cache])) == ["Apple", "Green", "Name", "Pear"]


def test_a_charts_labels_agree_with_its_cells():
    rows = excel_rows(("Rain", '=COUNTIF(A:A,"Rain")'), ("Sun",), ("Big",), ("Large",))
    content = xlsx(Part("worksheet", rows, excel_chart("Rain", "Sun", "Big")))
    words = {"Rain": "Regen", "Sun": "Sonne", "Big": "Groß", "Large": "Groß", "weather": "Wetter"}
    result = through(content, "xlsx", word_by_word(lambda word: words.get(word, word)))
    assert re.findall("<t>(.*?)<", inside(result, SHEET, "root")) == ["Rain", "Sonne", "Big", "Large"]
    assert re.findall("<c:v>(.*?)<", inside(result, "parts/chart1.xml", "c:cat")) == ["Rain", "Sonne", "Big"]
    assert "The Wetter" in inside(result, "parts/chart1.xml", "c:title")


def test_shapes_comments_and_prompts_have_their_places():
    author = run("Anna:", "<b/>")
    text = author + run("\nToo high")
    comment = f'<author>Anna</author><comment ref="B7" authorId="0"><text>{text}</text></comment>'
    xml = '<dataValidation sqref="C2:C9" prompt="Type a day"/><headerFooter><oddFooter>Draft</oddFooter></headerFooter>'
    content = xlsx(Part("worksheet", xml, Part("comments", comment), Part("drawing", drawing_paragraph("A box"))))
    assert places(open_document(content, "xlsx")[0]) == [
        ("Sales, C2, validation", "Type a day"),
        ("Sales, footer", "Draft"),
        ("Sales, B7, comment", "\nToo high"),
        ("Sales, drawing, paragraph 1", "A box"),
    ]
    assert inside(through(content, "xlsx"), "parts/comments1.xml", "text") == author + run("\nTOO HIGH")


def test_a_mention_in_a_threaded_comment_stays_and_its_offset_moves():
    comment = '<text>{}</text><mentions><mention startIndex="{}" length="10"/></mentions>'
    xml = f'<threadedComment ref="A1">{comment.format("😀 Ask @Anna Berg about 😀 it", 7)}</threadedComment>'
    result = through(xlsx(Part("worksheet", "", Part("threadedComment", xml))), "xlsx", backwards)
    expected = comment.format("IT 😀 ABOUT @Anna Berg ASK 😀", 12)
    assert inside(result, "parts/threadedComment1.xml", "threadedComment") == expected


@pytest.mark.parametrize(
    ("header", "translator", "expected"),
    [
        ('&L&"Arial,Bold"&12Our plan&RPage &P of &N', backwards, '&L&"Arial,Bold"&12PLAN OUR&R&N OF &P PAGE'),
        ("&BSalt && pepper\nNew line", backwards, "&BPEPPER && SALT\nLINE NEW"),
        ("&C&12Year 2020", backwards, "&C&12 2020 YEAR"),
        ("&CDraft", word_by_word(lambda word: word * 60), "&CDraft"),
    ],
)
def test_a_header_keeps_its_codes(header, translator, expected):
    content = xlsx(f"<oddHeader>{header.replace('&', '&amp;')}</oddHeader>")
    assert inside(through(content, "xlsx", translator), SHEET, "oddHeader") == expected.replace("&", "&amp;")


def test_a_prompt_that_would_be_too_long_for_excel_stays_with_a_warning():
    document, _ = open_document(xlsx('<dataValidation sqref="A1" promptTitle="Day" prompt="Day"/>'), "xlsx")
    result = document.write({passage: ['"Tag" ' * 6] for passage in document.passages}, Languages("en", "de"))
    assert f'promptTitle="Day" prompt="{"&quot;Tag&quot; " * 6}"' in inside(result, SHEET, "root")
    assert [code for code, _ in document.warnings] == ["text_skipped"]


def test_the_prose_of_a_control_gets_a_warning():
    button = Part("vmlDrawing", b'<xml><div><font size="2">Send the\n  report now<br></font></div>')
    assert skipped(open_document(xlsx(Part("worksheet", "", button)), "xlsx")[0]) == [
        ("Sales, control", "Send the report now")
    ]


def test_numbers_do_not_count_as_markup():
    rows = excel_rows(("Rain", shared(0)), *[(1, 2.5, 3)] * 2000, (None, "Sun"))
    document, _ = open_document(xlsx(rows, strings=["<t>Fog</t>"]), "xlsx", replace(OPTIONS, max_markup=100))
    assert places(document) == [("Sales, B1", "Fog"), ("Sales, A1", "Rain"), ("Sales, B2002", "Sun")]
    with pytest.raises(DragomanError, match="max-markup"):
        open_document(xlsx(*[excel_rows(*[("a",)] * 6)] * 3), "xlsx", replace(OPTIONS, max_markup=100))


def test_another_kind_of_file_is_refused_by_name():
    with pytest.raises(DragomanError, match="a Word document, not an Excel workbook"):
        open_document(docx(""), "xlsx")


def test_mangled_parts_are_translated_or_refused_with_a_4xx():
    statuses, content = set(), sample_xlsx()
    for seed in range(150):
        parts = list(unzipped(content).values())
        target = parts[seed % len(parts)]
        try:
            through(
                repack(content, {**{part: part for part in parts}, target: mangled(target, seed)}.get),
                "xlsx",
                at_random(seed),
            )
            statuses.add(200)
        except DragomanError as error:
            statuses.add(error.status)
    assert {200, 422} <= statuses <= {200, 413, 415, 422}
