"""Builders of small Word and PowerPoint files that have relationships, charts and the like."""

import re

from tests.support.documents import NAMESPACES, WORD_TYPE, run, unzipped, zipped

OFFICE = "application/vnd.openxmlformats-officedocument"
DRAWING_NAMESPACES = 'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main" xmlns:c="urn:c" xmlns:p="urn:p"'
TYPES = {  # by the kind of the relationship that leads to a part
    "chart": f"{OFFICE}.drawingml.chart+xml",
    "chartEx": "application/vnd.ms-office.chartex+xml",
    "chartUserShapes": f"{OFFICE}.drawingml.chartshapes+xml",
    "diagramData": f"{OFFICE}.drawingml.diagramData+xml",
    "diagramDrawing": "application/vnd.ms-office.drawingml.diagramDrawing+xml",
    "core-properties": "application/vnd.openxmlformats-package.core-properties+xml",
    "package": f"{OFFICE}.spreadsheetml.sheet",
}


class Part:
    """A part, and the parts that it has relationships to. It is saved as `kind` and a number, such as slide2.xml."""

    def __init__(self, kind, content="", *related):
        self.kind, self.content, self.related = kind, content, related


def office_file(main, main_type, other_type):
    """Pack a part with all that it is related to. The first relationship of each has the id r0."""
    files, types, counts = {}, [], {}

    def add(part, content_type):
        counts[part.kind] = counts.get(part.kind, 0) + 1
        name = f"{part.kind}{counts[part.kind]}.xml"
        types.append(f'<Override PartName="/parts/{name}" ContentType="{content_type}"/>')
        is_xml = isinstance(part.content, str)
        xml = f"<p:root {NAMESPACES} {DRAWING_NAMESPACES}>{part.content}</p:root>"
        files[f"parts/{name}"] = xml if is_xml else part.content
        targets = [
            (other.kind, add(other, TYPES.get(other.kind, other_type.format(other.kind)))) for other in part.related
        ]
        entries = (
            f'<Relationship Id="r{index}" Type="urn:x/{kind}" Target="../parts/{target}"/>'
            for index, (kind, target) in enumerate(targets)
        )
        files[f"parts/_rels/{name}.rels"] = f"<Relationships>{''.join(entries)}</Relationships>"
        return name

    add(main, main_type)
    return zipped({"[Content_Types].xml": f"<Types>{''.join(types)}</Types>", **files})


def word_file(body, *related):
    return office_file(Part("body", body, *related), f"{WORD_TYPE}.document.main+xml", f"{WORD_TYPE}.{{}}+xml")


def pptx(*slides, order=None):
    """Build a presentation from parts, or from the XML of slides. `order` has their indexes as they are shown."""
    ids = "".join(f'<p:sldId id="{256 + index}" r:id="r{index}"/>' for index in order or range(len(slides)))
    parts = (slide if isinstance(slide, Part) else Part("slide", slide) for slide in slides)
    main = Part("presentation", f"<p:sldIdLst>{ids}</p:sldIdLst>", *parts)
    return office_file(main, f"{OFFICE}.presentationml.presentation.main+xml", f"{OFFICE}.presentationml.{{}}+xml")


def part_of(content, name):
    """Return what is inside the root of a part, such as "slide1"."""
    return re.fullmatch("(?s)<[^>]*>(.*)</p:root>", unzipped(content)[f"parts/{name}.xml"].decode())[1]


def places(document):
    """Return the place and the text of each of a document's passages."""
    return [(document.location(passage, (0, 1)), passage.text) for passage in document.passages]


def skipped(document):
    """Return the place and the text of each warning about text that stays as it is."""
    return [(document.location(passage, (0, 1)), passage.text.strip()) for passage in document.skipped]


def drawing_run(text, attributes="", inside="", language="en-US"):
    return f'<a:r><a:rPr lang="{language}"{attributes}>{inside}</a:rPr><a:t>{text}</a:t></a:r>'


def drawing_paragraph(*parts):
    """Return a DrawingML paragraph. A part that is not XML becomes a run."""
    return f"<a:p>{''.join(part if part.startswith('<') else drawing_run(part) for part in parts)}</a:p>"


def chart(title, *labels, formula="Sheet1!$A$2:$A$3"):
    points = "".join(f'<c:pt idx="{index}"><c:v>{label}</c:v></c:pt>' for index, label in enumerate(labels))
    return (
        f"<c:title><c:tx><c:rich>{drawing_paragraph(title)}</c:rich></c:tx></c:title>"
        f"<c:cat><c:strRef><c:f>{formula}</c:f><c:strCache>{points}</c:strCache></c:strRef></c:cat>"
        '<c:val><c:numRef><c:numCache><c:pt idx="0"><c:v>1E3</c:v></c:pt></c:numCache></c:numRef></c:val>'
    )


def sample_pptx():
    sentence = drawing_paragraph("I have ", drawing_run("read", ' b="1"'), " the letter.")
    notes = Part("notesSlide", drawing_paragraph("Please open the door."))
    return pptx(Part("slide", sentence, notes, Part("chart", chart("The weather", "Rain", "Sun"))), sentence)


def sample_docx():
    styles = Part("styles", '<w:style w:styleId="Code"><w:name w:val="Code"/></w:style>')
    body = f"<w:p>{run('I have ')}{run('read', '<w:b/>')}{run(' the letter.')}</w:p>"
    return word_file(body, styles, Part("chart", chart("The weather", "Rain", "Sun")))


SAMPLES = {"docx": sample_docx, "pptx": sample_pptx}
