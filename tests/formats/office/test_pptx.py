"""PowerPoint presentations: which parts are translated, in what order, and what is kept."""

import io

from pptx import Presentation
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from tests.support.documents import open_document, through, unzipped
from tests.support.office import Part, chart, drawing_paragraph, places, pptx, skipped


def test_slides_come_in_the_order_of_showing_each_with_what_belongs_to_it():
    first = Part(
        "slide",
        f'<p:cNvPr descr="A dog"/><a:p/>{drawing_paragraph("First")}',
        Part("notesSlide", drawing_paragraph("Note")),
        Part("comments", "<p:cm><p:text>Old comment</p:text></p:cm>"),
        Part("comments", f"<p:cm><p:txBody>{drawing_paragraph('Modern comment')}</p:txBody></p:cm>"),
        Part("chart", chart("Sales", "North"), Part("chartUserShapes", drawing_paragraph("Arrow"))),
        Part("diagramData", drawing_paragraph("Step")),
        Part("diagramDrawing", drawing_paragraph("Step")),
    )
    assert places(open_document(pptx(drawing_paragraph("Second"), first, order=[1, 0]), "pptx")[0]) == [
        ("slide 1, alt text", "A dog"),
        ("slide 1, paragraph 2", "First"),
        ("slide 1, chart, paragraph 1", "Sales"),
        ("slide 1, chart, labels", "North"),
        ("slide 1, SmartArt, paragraph 1", "Step"),
        ("slide 1, SmartArt, paragraph 1", "Step"),
        ("slide 1, drawing, paragraph 1", "Arrow"),
        ("slide 1, notes, paragraph 1", "Note"),
        ("slide 1, comments, comment 1", "Old comment"),
        ("slide 1, comments, paragraph 1", "Modern comment"),
        ("slide 2, paragraph 1", "Second"),
    ]


def test_layouts_and_masters_are_kept_with_a_warning_for_the_prose_that_slides_show():
    prompt = f"<p:sp><p:nvSpPr><p:nvPr><p:ph/></p:nvPr></p:nvSpPr>{drawing_paragraph('Click to add text')}</p:sp>"
    master = Part("slideMaster", f"{prompt}<p:sp>{drawing_paragraph('For internal ', 'use only')}</p:sp>")
    source = pptx(Part("slide", drawing_paragraph("Hello"), Part("slideLayout", prompt, master)))
    assert skipped(open_document(source, "pptx")[0]) == [("slide 1, master", "For internal use only")]
    before, after = unzipped(source), unzipped(through(source, "pptx"))
    assert [name for name in before if before[name] != after[name]] == ["parts/slide1.xml"]


def test_an_embedded_document_gets_one_warning_and_an_equation_none():
    objects = '<p:oleObj r:id="r1" progId="Word.Document.12"/>' * 2 + '<p:oleObj r:id="r2" progId="Equation.3"/>'
    assert skipped(open_document(pptx(objects), "pptx")[0]) == [("slide 1, embedded object", "Word.Document.12")]


def test_the_workbook_of_a_chart_gets_a_warning_if_labels_come_from_it():
    charts = (Part("chart", chart("Sales", label), Part("package", b"PK")) for label in ("2020", "North"))
    document = open_document(pptx(Part("slide", "", *charts)), "pptx")[0]
    assert skipped(document) == [("slide 1, workbook of a chart", "package2.xml")]


def test_python_pptx_reads_the_translation():
    deck, data, source = Presentation(), CategoryChartData(), io.BytesIO()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text, slide.notes_slide.notes_text_frame.text = "Our year\vIn books", "Speak slowly"
    slide.shapes.add_table(1, 1, 0, 0, 99, 99).table.cell(0, 0).text = "A cell"
    data.categories = ["Old books", "New books"]
    data.add_series("Sold", (3, 5))
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 99, 99, data)
    deck.save(source)

    slide = Presentation(io.BytesIO(through(source.getvalue(), "pptx"))).slides[0]
    title, table, graph = slide.shapes
    assert (title.text, table.table.cell(0, 0).text) == ("OUR YEAR\vIN BOOKS", "A CELL")
    assert title.text_frame.paragraphs[0].runs[0].font.language_id.name == "GERMAN"
    assert slide.notes_slide.notes_text_frame.text == "SPEAK SLOWLY"
    plot = graph.chart.plots[0]
    assert (list(plot.categories), plot.series[0].values) == (["OLD BOOKS", "NEW BOOKS"], (3, 5))
