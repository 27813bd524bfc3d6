"""OpenDocument spreadsheets. What ODS shares with XLSX is tested in `spreadsheet`."""

from dataclasses import replace

import pytest

from tests.support.documents import OPTIONS, open_document, passage_texts, through
from tests.support.office import places
from tests.support.sheets import WILDCARDS, inside, odf_rows, ods

ROWS = [("Name", "Colour"), ("Apple", "Red"), ("Pear", "Green")]
ALL = sorted(text for row in ROWS for text in row)


def cell(attributes, *lines):
    return f"<table:table-cell {attributes}>{''.join(f'<text:p>{line}</text:p>' for line in lines)}</table:table-cell>"


def string(value, *lines, formula=""):
    formula = formula and f'table:formula="of:={formula}" '
    return cell(f'{formula}office:value-type="string" office:string-value="{value}"', *lines)


def kept(content):
    return sorted(set(ALL) - set(passage_texts(content, "odf")))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (string("Rain", "Rain"), string("RAIN", "RAIN")),
        (string("Rain"), string("RAIN")),
        (string("Rain", "Rain today"), string("RAIN", "RAIN today")),
        (string("One&#10;Two", "One", "Two"), string("ONE&#xA;TWO", "ONE", "TWO")),
        (cell("", "Rain"), cell("", "RAIN")),
        (string("Sun", "Sun", formula="[.A1]"), string("SUN", "SUN", formula="[.A1]")),
        (string("Fog", "Fog", formula="T(&quot;Fog&quot;)"), None),
        (cell('office:value-type="date" office:date-value="2020-05-01"', "Friday, 1 May"), None),
        (cell('office:value-type="boolean" office:boolean-value="true"', "True"), None),
    ],
)
def test_only_text_cells_change_and_their_values_agree_with_what_they_show(source, expected):
    result = through(ods(odf_rows(("Sun", source, source))), "odf")
    assert inside(result, "content.xml", "office:spreadsheet") == WILDCARDS + odf_rows(
        ("SUN", *[expected or source] * 2)
    )


def test_places_count_repeated_rows_columns_and_numbers():
    empty = cell('table:number-columns-repeated="999"')
    empty = f'<table:table-row table:number-rows-repeated="5">{empty}</table:table-row>'
    comment = "<table:table-cell><office:annotation><text:p>Check</text:p></office:annotation></table:table-cell>"
    sheet = odf_rows(('<table:covered-table-cell table:number-columns-repeated="26"/>', *[1] * 1000, "Rain", comment))
    content = ods(
        sheet.replace("<table:table-row>", f"<table:table-row-group>{empty}</table:table-row-group><table:table-row>")
    )
    document, _ = open_document(content, "odf", replace(OPTIONS, max_markup=100))
    assert places(document) == [("Sales, AMM6", "Rain"), ("Sales, AMN6, comment", "Check")]


@pytest.mark.parametrize("count", [3, 10**9])
def test_a_repeated_text_is_in_each_of_its_cells(count):
    sheet = odf_rows((cell(f'table:number-columns-repeated="{count}"', "Apple"),), ("=LEN(C1)", "Pear"))
    assert passage_texts(ods(sheet), "odf") == ["Pear"]


@pytest.mark.parametrize(
    ("settings", "criterion", "expected"),
    [
        (WILDCARDS, "P.*", []),
        ("", "P.*", ["Apple", "Name", "Pear"]),
        ("", "Pear", ["Pear"]),
        (
            '<table:calculation-settings table:search-criteria-must-apply-to-whole-cell="false"/>',
            "Pe",
            ["Apple", "Name", "Pear"],
        ),
    ],
)
def test_the_files_settings_decide_what_a_criterion_finds(settings, criterion, expected):
    assert kept(ods(odf_rows(*ROWS, (None, None, f'=COUNTIF(A:A,"{criterion}")')), before=settings)) == expected


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("=&quot;red&quot;", ["Red"]),
        ("contains-text(&quot;ee&quot;)", ["Green"]),
        ("formula-is(LEN([.$A2])&gt;4)", ["Apple", "Pear"]),
        ("between(1,2)", []),
        ("above-average", []),
    ],
)
def test_a_conditional_format_keeps_what_it_looks_for(condition, expected):
    rules = (
        '<calcext:conditional-formats><calcext:conditional-format calcext:target-range-address="Sales.B2:Sales.B3">'
        f'<calcext:condition calcext:value="{condition}" calcext:base-cell-address="Sales.B2"/>'
        "</calcext:conditional-format></calcext:conditional-formats>"
    )
    assert kept(ods(odf_rows(*ROWS, after=rules))) == expected


def test_the_standards_own_conditional_format_is_read_too():
    style = '<style:style><style:map style:condition="cell-content()=&quot;Red&quot;"/></style:style>'
    assert kept(ods(odf_rows(*ROWS), automatic=style)) == ["Red"]


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ('<table:named-range table:name="Fruit" table:cell-range-address="$Sales.$B$2:.$B$3"/>', ["Green", "Red"]),
        ("<table:source-cell-range table:cell-range-address=\"'Sales'.A1:'Sales'.A2\"/>", ["Apple", "Name"]),
        (
            '<table:database-range table:target-range-address="Sales.A1:Sales.B3">'
            '<table:filter-condition table:value="Pe" table:operator="begins-with"/></table:database-range>',
            ["Pear"],
        ),
    ],
)
def test_names_pivot_tables_and_filters_are_followed(after, expected):
    assert kept(ods(odf_rows(*ROWS, (None, None, "=LEN(Fruit)")), after=after)) == expected


def test_a_validations_list_stays_and_its_prompt_is_translated():
    validation = (
        '<table:content-validation table:name="v"'
        ' table:condition="of:cell-content-is-in-list(&quot;Red&quot;;&quot;Blue&quot;)">'
        '<table:help-message table:title="Hint"><text:p>Pick one</text:p></table:help-message>'
        "</table:content-validation>"
    )
    assert passage_texts(ods(odf_rows(("Red", "Pear")), before=validation), "odf") == ["Hint", "Pick one", "Pear"]


def test_a_charts_own_table_agrees_with_the_cells():
    address = "<table:table-cell><draw:g><svg:desc>Sales.A1:Sales.B1</svg:desc></draw:g></table:table-cell>"

    def chart(title, *labels):
        return f"<chart:title><text:p>{title}</text:p></chart:title>{odf_rows((*labels, address), name='local-table')}"

    content = ods(odf_rows(("Rain", "Sun", "=LEN(A1)")), objects=[("chart", chart("Days", "Rain", "Sun"))])
    assert inside(through(content, "odf"), "Object 1/content.xml", "office:chart") == chart("DAYS", "Rain", "SUN")
