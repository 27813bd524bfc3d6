"""PowerPoint presentations: slides, with their notes and comments. Layouts and masters are copied."""

from dragoman.errors import DragomanError
from dragoman.formats.markup.xml_tree import local_name
from dragoman.formats.office.drawingml import DrawingPart
from dragoman.formats.office.package import OfficeDocument
from dragoman.formats.office.part import OfficePart
from dragoman.formats.passage import is_prose


class Pptx(OfficeDocument):
    """A presentation. Its passages are those of each slide in the order of showing, each followed by its notes."""

    NAME, PROGRAM = "PPTX", "PowerPoint"

    def _find_text_parts(self) -> None:
        self._templates: set[str] = set()  # the layouts and masters that have been checked
        relationships = self._relationships(self._main_part)
        for number, key in enumerate(self._add_part(self._main_part, "presentation", _Presentation).slide_ids, start=1):
            if key not in relationships:
                raise self._missing_slide(number)
            if (name := relationships[key].target) not in self._parts:
                self._add_slide(name, f"slide {number}")
        self._add_properties()

    def _add_slide(self, slide: str, label: str) -> None:
        self._add_part(slide, label, DrawingPart)
        self._add_charts_with_data(slide, label)
        for kind, name in self._relationships(slide).values():
            if kind == "notesSlide" and name not in self._parts:
                self._add_part(name, f"{label}, notes", DrawingPart)
                self._add_charts_with_data(name, f"{label}, notes")
            elif kind == "comments" and name not in self._parts:
                self._add_part(name, f"{label}, comments", _Comments)
        for layout in self._related(slide, "slideLayout"):
            if layout not in self._templates:
                self._check_template(layout, f"{label}, layout")
                for master in self._related(layout, "slideMaster"):
                    self._check_template(master, f"{label}, master")

    def _check_template(self, name: str, label: str) -> None:
        """Warn of the prose that a layout or a master shows on its slides."""
        if name not in self._templates:
            self._templates.add(name)
            for text in self._read_part(name, _Template).prose:
                self._report_skipped(label, text)

    def _missing_slide(self, number: int) -> DragomanError:
        return DragomanError("damaged_document", f"The presentation lacks its slide {number}. Resave it in PowerPoint.")


class _Presentation(DrawingPart):
    """The main part, which has the order of the slides, the names of the sections and the default language."""

    def _find_passages(self) -> None:
        slides = self._child(self._parse_root(), "sldIdLst")
        entries = [node for node in self._children(slides) if local_name(node) == "sldId"] if slides else []
        self.slide_ids = list(map(self._relationship_id, entries))
        for _, section in self._find_local("section"):
            self._add_attributes(section, "section", "name")


class _Comments(DrawingPart):
    """A slide's comments. Modern ones are paragraphs, and old ones are plain text."""

    def _find_passages(self) -> None:
        super()._find_passages()
        for number, (_, text) in enumerate(self._find_local("text"), start=1):
            self._add_text(text, f"comment {number}")


class _Template(OfficePart):
    """A layout or a master. Slides show its own text, but not the prompts in its placeholders."""

    def _find_passages(self) -> None:
        self._parse_root()
        self.prose: list[str] = []
        placeholder_end = 0
        for name, node in self._find_local("sp", "p"):
            if name == "sp" and self._child(node, "nvSpPr", "nvPr", "ph"):
                placeholder_end = node.end
            elif name == "p" and node.start >= placeholder_end:
                texts = filter(None, (self._child(run, "t") for run in self._children(node)))
                if is_prose(text := "".join(map(self._plain_text, texts))):
                    self.prose.append(text)
