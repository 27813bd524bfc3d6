"""Builders of small Excel and OpenDocument files, and readers of their cells."""

import io
import re
import zipfile
from xml.etree import ElementTree
from xml.sax.saxutils import escape, quoteattr

import openpyxl

from tests.support.documents import unzipped
from tests.support.office import OFFICE, Part, chart, office_file

ODF_TYPE = "application/vnd.oasis.opendocument"
ODF_NAMESPACES = {
    **{name: f"urn:oasis:names:tc:opendocument:xmlns:{name}:1.0" for name in ("office", "text", "table", "style")},
    **{name: f"urn:oasis:names:tc:opendocument:xmlns:{name}:1.0" for name in ("presentation", "chart", "form")},
    "draw": "urn:oasis:names:tc:opendocument:xmlns:drawing:1.0",
    "fo": "urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0",
    "svg": "urn:oasis:names:tc:opendocument:xmlns:svg-compatible:1.0",
    "of": "urn:oasis:names:tc:opendocument:xmlns:of:1.2",
    "calcext": "urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0",
    "officeooo": "http://openoffice.org/2009/office",
    "dc": "http://purl.org/dc/elements/1.1/",
    "xlink": "http://www.w3.org/1999/xlink",
}
BOLD = '<style:style style:name="B" style:family="text"><style:text-properties fo:font-weight="bold"/></style:style>'
WILDCARDS = '<table:calculation-settings table:use-regular-expressions="false" table:use-wildcards="true"/>'
REFERENCE = re.compile(r'"[^"]*"|(?:(\w+)!)?(\$?[A-Z]\$?\d+(?::\$?[A-Z]\$?\d+)?|[A-Z]:[A-Z])|,')


def xlsx(*sheets, strings=(), names="", related=()):
    """Build a workbook from parts or the XML of sheets, which are called Sales, Costs and Staff."""
    entries = "".join(
        f'<sheet name="{name}" r:id="r{index}"/>'
        for index, name in enumerate(("Sales", "Costs", "Staff")[: len(sheets)])
    )
    parts = [sheet if isinstance(sheet, Part) else Part("worksheet", sheet) for sheet in sheets]
    shared = Part("sharedStrings", "".join(f"<si>{string}</si>" for string in strings))
    main = Part("workbook", f"<sheets>{entries}</sheets><definedNames>{names}</definedNames>", *parts, shared, *related)
    content = office_file(main, f"{OFFICE}.spreadsheetml.sheet.main+xml", f"{OFFICE}.spreadsheetml.{{}}+xml")
    # Excel's own elements have no prefix.
    return repack(content, lambda xml: xml.replace(b"p:root", b"root"))


def excel_rows(*rows):
    """Return the XML of rows of numbers, formulas and texts. A string that begins with < is a cell's XML."""

    def cell(value, reference):
        if not isinstance(value, str):
            return "" if value is None else f'<c r="{reference}"><v>{value}</v></c>'
        if value.startswith("<c"):
            return value.replace("<c", f'<c r="{reference}"', 1)
        if value.startswith("="):
            return f'<c r="{reference}"><f>{escape(value[1:])}</f></c>'
        return f'<c r="{reference}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'

    def line(number, row):
        cells = (cell(value, f"{chr(65 + index)}{number}") for index, value in enumerate(row))
        return f'<row r="{number}">{"".join(cells)}</row>'

    return f"<sheetData>{''.join(line(number, row) for number, row in enumerate(rows, start=1))}</sheetData>"


def odf_rows(*rows, name="Sales", after=""):
    """Return the XML of a sheet, from rows as `excel_rows` takes them."""

    def convert(match):
        if match[2]:
            return f"[{match[1] or ''}.{match[2].replace(':', ':.')}]"
        return ";" if match[0] == "," else match[0]

    def cell(value):
        if value is None:
            return "<table:table-cell/>"
        if not isinstance(value, str):
            attributes, value = f'office:value-type="float" office:value="{value}"', str(value)
        elif value.startswith("<table:"):
            return value
        elif value.startswith("="):
            return f"<table:table-cell table:formula={quoteattr('of:' + REFERENCE.sub(convert, value))}/>"
        else:
            attributes = 'office:value-type="string"'
        return f"<table:table-cell {attributes}><text:p>{escape(value)}</text:p></table:table-cell>"

    lines = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    return f'<table:table table:name="{name}">{lines}{after}</table:table>'


def odf_part(content, root="document-content"):
    namespaces = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in ODF_NAMESPACES.items())
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<office:{root} {namespaces}>{content}</office:{root}>'


def odf(body, kind="text", automatic=BOLD, styles="", objects=(), manifest=""):
    """Build an OpenDocument file. `objects` has the kind and the body of each embedded document."""
    files = {"styles.xml": odf_part(styles, "document-styles")}
    for number, (own_kind, own_body) in enumerate([(kind, body), *objects]):
        folder = f"Object {number}/" if number else ""
        content = f"<office:body><office:{own_kind}>{own_body}</office:{own_kind}></office:body>"
        files[f"{folder}content.xml"] = odf_part(
            f"<office:automatic-styles>{automatic}</office:automatic-styles>{content}"
        )
        manifest += f'<m:file-entry m:full-path="{folder or "/"}" m:media-type="{ODF_TYPE}.{own_kind}"/>'
    namespace = "urn:oasis:names:tc:opendocument:xmlns:manifest:1.0"
    files["META-INF/manifest.xml"] = f'<m:manifest xmlns:m="{namespace}">{manifest}</m:manifest>'
    result = io.BytesIO()
    with zipfile.ZipFile(result, "w", zipfile.ZIP_DEFLATED) as package:
        package.writestr("mimetype", f"{ODF_TYPE}.{kind}", zipfile.ZIP_STORED)
        for name, content in files.items():
            package.writestr(name, content)
    return result.getvalue()


def ods(*sheets, before=WILDCARDS, after="", **others):
    return odf(before + "".join(sheets) + after, "spreadsheet", **others)


def repack(content, change):
    """Return a ZIP file with a change made to each of its parts."""
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(result, "w") as new:
        for entry in old.infolist():
            new.writestr(entry, change(old.read(entry)))
    return result.getvalue()


def inside(content, name, element):
    """Return the XML inside the first element of a name in a part, after checking that the part is well-formed."""
    xml = unzipped(content)[name]
    ElementTree.fromstring(xml)
    return re.search(f"(?s)<{element}(?: [^>]*)?>(.*)</{element}>", xml.decode())[1]


def saved(workbook):
    result = io.BytesIO()
    workbook.save(result)
    return result.getvalue()


def sample_xlsx():
    workbook = openpyxl.Workbook()
    rows = [("The weather", "Days"), ("Rain", 3), ("Sun", 4), ("Please open the door.", '=COUNTIF(A2:A3,"Rain")')]
    for row in rows:
        workbook.active.append(row)
    workbook.active["A1"].comment = openpyxl.comments.Comment("I have read the letter.", "Anna")
    return saved(workbook)


def sample_odf():
    sentence = '<text:p>I have <text:span text:style-name="B">read</text:span> the letter.</text:p>'
    return odf(f"<text:h>The weather</text:h>{sentence}{odf_rows(('Rain', 3), ('Sun', 4))}")


def excel_chart(*labels, formula="Sales!$A$1:$A$3"):
    return Part("drawing", "", Part("chart", chart("The weather", *labels, formula=formula)))


SAMPLES = {"xlsx": sample_xlsx, "odf": sample_odf}
