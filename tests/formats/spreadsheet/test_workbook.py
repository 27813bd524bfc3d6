"""Which texts of a workbook stay so that its formulas give the same results. Most cases run in both formats."""

import re
from html import unescape

import pytest

from dragoman.formats.base import Languages
from dragoman.formats.spreadsheet import flow
from tests.support.documents import open_document, passage_texts, through, unzipped, word_by_word
from tests.support.office import skipped
from tests.support.sheets import excel_rows, odf_rows, ods, xlsx

ROWS = [("Apple", "Red fruit", 1), ("Pear", "Green fruit", 2), ("Plum", "Blue fruit", 3)]
KEYS, COLOURS = {"Apple", "Pear", "Plum"}, {"Red fruit", "Green fruit", "Blue fruit"}


@pytest.fixture(params=["xlsx", "odf"])
def format(request):
    return request.param


def build(format, *sheets):
    if format == "xlsx":
        return xlsx(*(excel_rows(*rows) for rows in sheets))
    return ods(*(odf_rows(*rows, name=name) for rows, name in zip(sheets, ("Sales", "Costs"), strict=False)))


def kept(format, *sheets):
    texts = {cell for rows in sheets for row in rows for cell in row if isinstance(cell, str) and cell[0] != "="}
    return texts - set(passage_texts(build(format, *sheets), format))


def translated(format, rows, words):
    content = unzipped(through(build(format, rows), format, word_by_word(lambda word: words.get(word, word))))
    xml = content["content.xml" if format == "odf" else "parts/worksheet1.xml"].decode()
    return [unescape(text) for text in re.findall(r"<(?:t|text:p)>([^<]*[^<\d])</", xml)]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("=SUM(A1:C3)*2+ROUND(C1,0)", set()),
        ("=A1", set()),
        ('=IF(A1="","",B1)', set()),
        ("=IF(A1>5,B1,B2)", set()),
        ('=COUNTIF(A:A,"*")+COUNTA(B:B)', set()),
        ('=COUNTIF(C:C,">=2")', set()),
        ("=VLOOKUP(A2,A1:C3,2,FALSE())", set()),
        ("=SUMIF(A1:A3,A2,C1:C3)", set()),
        ("=VLOOKUP(2,A1:C3,2)", set()),
        ('=COUNTIF(A1:A3,"apple")', {"Apple"}),
        ('=COUNTIF(A1:A3,"<>PEAR")', {"Pear"}),
        ('=COUNTIFS(C1:C3,1,A1:A3,"P*")', {"Pear", "Plum"}),
        ('=SUMIFS(C1:C3,B1:B3,"?ed*")', {"Red fruit"}),
        ('=COUNTIF(A1:A3,"P~*")', set()),
        ('=IF(A1="Plum",1,0)', {"Plum"}),
        ('=IF(C1>1,"Pear",B1)', {"Pear"}),
        ('=MATCH("Pear",A1:A3,0)', {"Pear"}),
        ('=SUM(COUNTIF(A1:A3,{"Apple","Pl*"}))', {"Apple", "Plum"}),
        ('=SWITCH(A1,"Apple",B1,B2)', {"Apple"}),
        ('=SUMPRODUCT(--ISNUMBER(SEARCH("green",B1:B3)))', {"Green fruit"}),
        ('=MATCH("Pear",A1:A3)', KEYS),
        ("=VLOOKUP(A1,A1:C3,2)", KEYS),
        ('=COUNTIF(A1:A3,">B")', KEYS),
        ("=A1<A2", {"Apple", "Pear"}),
        ("=LEN(A1)", {"Apple"}),
        ("=IF(LEN(TRIM(A1))>0,LEN(A2)=0,9-LEN(A3)>0)", {"Plum"}),
        ('="The "&A2', {"Pear"}),
        ("=MYMACRO(B1:B2)", {"Red fruit", "Green fruit"}),
        ("=LEFT(VLOOKUP(A1,A1:C3,2,0),3)", COLOURS),
        ("=LEN(HLOOKUP(A1,A1:B3,2,0))", {"Pear", "Green fruit"}),
        ("=LEN(INDEX(A1:C3,C1,2))", COLOURS),
        ("=LEN(XLOOKUP(A1,A1:A3,B1:B3))", COLOURS),
        ("=XLOOKUP(A1,A1:A3,B1:B3,0,-1)", KEYS),
        ('=COUNTIF(A1:A3,TEXT(C1,"mmmm"))', KEYS),
        ("=LEN(OFFSET(B1,C1,0))", COLOURS),
        ("=LEN(A1:INDEX(A1:A2,C2))", {"Apple", "Pear"}),
        ('=LEN(INDIRECT("B2"))', {"Green fruit"}),
        ('=LEN(INDIRECT("B"&C1))', KEYS | COLOURS),
        ('=SUM(INDIRECT("C"&C1))', set()),
        ('=CELL("filename",A1)', set()),
        ("=SUM(A1", KEYS | COLOURS),
        ("=" + "(" * 500 + "1" + ")" * 500, KEYS | COLOURS),
    ],
    ids=lambda value: str(value)[:40] if isinstance(value, str) else "",
)
def test_a_formula_keeps_just_the_texts_that_decide_its_result(format, formula, expected):
    assert kept(format, [*ROWS, (), (None, None, None, formula)]) == expected


def test_a_use_is_followed_back_through_other_cells_and_sheets(format):
    assert kept(format, ROWS, [("=Sales!B2", "=IF(1,A1,B1)", "=LEN(B1)", "=Sales!B1")]) == {"Green fruit"}


def test_texts_that_are_compared_with_a_computed_cell_stay(format):
    costs = [('=TEXT(1,"mmmm")', "=COUNTIF(Sales!A1:A2,A1)", "=Sales!A2=Sales!A3", "=Sales!B1=Sales!B2")]
    assert kept(format, ROWS, costs) == KEYS


def test_a_cell_that_is_a_criterion_stays_with_what_it_finds(format):
    costs = [("<>apple", "=COUNTIF(Sales!A:A,A1)"), ("*um", "=COUNTIF(Sales!A:A,A2)")]
    assert kept(format, ROWS, costs) == {"<>apple", "Apple", "*um", "Plum"}


def test_compared_texts_that_differ_only_in_case_stay(format):
    assert kept(format, [("Apple", "APPLE", "=A1=B1", "Pear", "PEAR")]) == {"Apple", "APPLE"}


def test_a_date_in_words_stays_only_if_it_is_calculated_with(format):
    assert kept(format, [("1 May 2020", "2 May 2020", "=A1+1", "=SUM(A1:B1)")]) == {"1 May 2020"}


def test_formulas_of_one_shape_are_each_read_if_they_use_text(format):
    assert kept(format, [(*row, f"=C{n}*2", f"=LEN(A{n})") for n, row in enumerate(ROWS, start=1)]) == KEYS


def test_past_the_limit_on_steps_more_is_kept_and_not_less(format, monkeypatch):
    monkeypatch.setattr(flow, "MAX_STEPS", 0)
    assert kept(format, ROWS, [("=CONCAT(Sales!A2:B2)",)]) > {"Pear", "Green fruit"}


@pytest.mark.parametrize(
    ("formula", "words", "expected"),
    [
        ("=COUNTIF(A1:C1,A1)", {"Big": "Groß", "Large": "Weit"}, ["Groß", "Weit", "Groß"]),
        ("=COUNTIF(A1:C1,A1)", {"Big": "Groß", "Large": "groß"}, ["Big", "Large", "Big"]),
        ("=COUNTA(A1:C1)", {"Big": "Groß", "Large": "Groß"}, ["Groß", "Groß", "Groß"]),
        ("=COUNTIF(A1:C1,A1)", {"Big": "Large"}, ["Big", "Large", "Big"]),
        ("=COUNTIF(A1:C1,A1)", {"Big": "Groß?", "Large": "Weit?"}, ["Big", "Weit?", "Big"]),
        ("=COUNTIF(A1:C1,1)+(A1=B1)", {"Big": "1", "Large": "TRUE"}, ["Big", "Large", "Big"]),
        ('=COUNTIF(A1:C1,"<>Gift")', {"Big": "Gift", "Large": "Weit"}, ["Big", "Weit", "Big"]),
        ('=COUNTIF(A1:C1,"*ei*")', {"Big": "Groß", "Large": "Weit"}, ["Groß", "Large", "Groß"]),
    ],
)
def test_a_translation_is_refused_if_a_formula_would_find_other_cells(format, formula, words, expected):
    assert translated(format, [("Big", "Large", "Big", formula)], words) == expected


def test_a_refused_translation_gets_a_warning_at_its_cell(format):
    document, _ = open_document(build(format, [(1, "Big", "Large", "=B1=C1")]), format)
    document.write({passage: ["Groß"] for passage in document.passages}, Languages("en", "de"))
    warnings = [(code, document.location(passage, (0, 1))) for code, passage in document.warnings]
    assert warnings == [("text_skipped", "Sales, B1"), ("text_skipped", "Sales, C1")]


def test_prose_that_stays_gets_a_warning_at_its_cell(format):
    rows = [(1, 2), (3, "Waiting for the parts", "Done", '=IF(B2=C2&"",1,"Call the owner today")')]
    expected = [("Sales, B2", "Waiting for the parts"), ("Sales, C2", "Done"), ("Sales, D2", "Call the owner today")]
    assert skipped(open_document(build(format, rows), format)[0]) == expected


def test_equal_cells_are_translated_once(format):
    assert passage_texts(build(format, [("Rain", "Sun")] * 50), format) == ["Rain", "Sun"]


def test_a_code_in_a_cell_is_no_prose(format):
    rows = [("OPEN-12", "US", "TRUE", "ann@a.org", "No", "Open")]
    assert kept(format, rows) == {"OPEN-12", "US", "TRUE", "ann@a.org"}
