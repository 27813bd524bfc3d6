"""Costly and large Excel and OpenDocument files."""

from collections.abc import Iterable

from benchmarks.hard_files.office import OFFICE_RELATIONSHIPS, PACKAGE_NAMESPACES
from benchmarks.hard_files.samples import MANY_TAGS, SENTENCE, SampleFile, pack

EXCEL_NAMESPACE = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
EXCEL_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
ODF_NAMESPACES = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "text", "table")
)


def excel_file(row: str, count: int) -> bytes:
    """Build a workbook with one sentence, and `count` rows. `row` has their cells, with {0} for the row's number."""
    return pack_workbook(row.format(number) for number in range(2, count + 2))


def pack_workbook(cells_by_row: Iterable[str]) -> bytes:
    def relate(kind: str, target: str) -> str:
        entry = f'<Relationship Id="r1" Type="{OFFICE_RELATIONSHIPS}/{kind}" Target="{target}"/>'
        return f'<Relationships xmlns="{PACKAGE_NAMESPACES}/relationships">{entry}</Relationships>'

    first = f'<row r="1"><c r="A1" t="inlineStr"><is><t>{SENTENCE}</t></is></c></row>'
    rows = "".join(f'<row r="{number}">{cells}</row>' for number, cells in enumerate(cells_by_row, start=2))
    return pack(
        {
            "[Content_Types].xml": f'<Types xmlns="{PACKAGE_NAMESPACES}/content-types">'
            '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
            f'<Override PartName="/xl/workbook.xml" ContentType="{EXCEL_TYPE}.sheet.main+xml"/>'
            f'<Override PartName="/xl/sheet.xml" ContentType="{EXCEL_TYPE}.worksheet+xml"/></Types>',
            "_rels/.rels": relate("officeDocument", "xl/workbook.xml"),
            "xl/_rels/workbook.xml.rels": relate("worksheet", "sheet.xml"),
            "xl/workbook.xml": f'<workbook xmlns="{EXCEL_NAMESPACE}" xmlns:r="{OFFICE_RELATIONSHIPS}">'
            '<sheets><sheet name="Sales" sheetId="1" r:id="r1"/></sheets></workbook>',
            "xl/sheet.xml": f'<worksheet xmlns="{EXCEL_NAMESPACE}"><sheetData>{first}{rows}</sheetData></worksheet>',
        }
    )


def odf_file(kind: str, body: str) -> bytes:
    media_type = f"application/vnd.oasis.opendocument.{kind}"
    content = f"<office:body><office:{kind}>{body}</office:{kind}></office:body>"
    return pack(
        {
            "mimetype": media_type,
            "content.xml": f"<office:document-content {ODF_NAMESPACES}>{content}</office:document-content>",
            "META-INF/manifest.xml": '<m:manifest xmlns:m="urn:oasis:names:tc:opendocument:xmlns:manifest:1.0">'
            f'<m:file-entry m:full-path="/" m:media-type="{media_type}"/>'
            '<m:file-entry m:full-path="content.xml" m:media-type="text/xml"/></m:manifest>',
        }
    )


def calc_file(row: str, count: int) -> bytes:
    """Do as `excel_file` does, in OpenDocument."""
    first = f'<table:table-cell office:value-type="string"><text:p>{SENTENCE}</text:p></table:table-cell>'
    cells = [first, *(row.format(number) for number in range(2, count + 2))]
    rows = "".join(f"<table:table-row>{row}</table:table-row>" for row in cells)
    return odf_file("spreadsheet", f'<table:table table:name="Sales">{rows}</table:table>')


def excel_numbers(rows: int = 200_000) -> bytes:
    return excel_file("".join(f'<c r="{column}{{0}}" s="0"><v>{{0}}.5</v></c>' for column in "ABCDEFGHIJ"), rows)


def calc_numbers(rows: int = 50_000) -> bytes:
    cell = '<table:table-cell office:value-type="float" office:value="{0}.5"><text:p>{0}.5</text:p></table:table-cell>'
    return calc_file(cell * 10, rows)


def excel_lookups(rows: int = MANY_TAGS // 12) -> bytes:
    """Build a workbook in which every row searches all the rows above it."""
    key = '<c r="A{0}" t="inlineStr"><is><t>{0}</t></is></c>'
    return excel_file(key + '<c r="B{0}"><f>VLOOKUP(A{0},$A$2:B{0},2,0)</f></c>', rows)


def text_with_empty_spans(count: int = MANY_TAGS // 5) -> bytes:
    paragraph = '<text:p><text:span text:style-name="T1">1</text:span></text:p>'
    return odf_file("text", f"<text:p>{SENTENCE}</text:p>{paragraph * count}")


HARD_FILES: dict[str, SampleFile] = {
    "xlsx with a lookup in every row": SampleFile("lookups.xlsx", "xlsx", excel_lookups),
    "odt with many spans": SampleFile("spans.odt", "odf", text_with_empty_spans),
}
REAL_FILES: dict[str, SampleFile] = {
    "xlsx of numbers": SampleFile("numbers.xlsx", "xlsx", excel_numbers),
    "ods of numbers": SampleFile("numbers.ods", "odf", calc_numbers),
}
