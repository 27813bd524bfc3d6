"""Seeded documents of every format, and their structure as independent parsers see it."""

import io
import random
import re
import textwrap
from collections import Counter
from html.parser import HTMLParser
from itertools import count
from xml.etree import ElementTree

from babel.messages.pofile import read_po
from markdown_it import MarkdownIt

from tests.support.documents import docx, run, unzipped
from tests.support.markup import without_anchors

FORMATS = ["text", "wrapped", "html", "xml", "markdown", "srt", "vtt", "po", "docx"]  # those that have a generator
SENTENCES = [
    "I have read the long letter",
    "Please open the red door now",
    "We have already paid the bill for the café",
    "The children are playing in the garden behind the house",
    "You can close this window when the work is done",
    "She did not want to buy the old railway station",
    "The weather will be better tomorrow",
]
# Each format's paired tags, and its objects. N is replaced by a number that makes the tag unique.
HTML = (
    [("<b id=N>", "</b>"), ('<A href="/N?a&amp;b">', "</A>"), ("<i class='cN'>", "</i >"), ("<span id=N>", "</span>")],
    ["<code id=N>x &lt; y</code>", '<img src="N.png">', "<!-- N -->", "<br id=N>", "R&amp;D", "<sup id=N>1</sup>"],
)
XML = ([(f'<{name} n="N">', f"</{name}>") for name in ("g", "term", "x:em")], ['<x n="N"/>', "<!--N-->", "R&amp;D"])
MARKDOWN = (
    [("**", "**"), ("_", "_"), ("[", "](/N)"), ("~~", "~~")],
    ["`x N`", "![](N.png)", "<http://a.org/N>", r"\*"],
)
SUBTITLE = ([("<i>", "</i>"), ("<b>", "</b>"), ("<u>", "</u>")], [])
MESSAGE = ([("<b>", "</b>"), ("<a href='N'>", "</a>")], ["%(nN)s", "%(nN)d"])


class Generator:
    """Makes random documents, with one method for each format."""

    def __init__(self, seed):
        self.rng, self._numbers = random.Random(seed), count()

    def repeat(self, make, max_count=4):
        return [make() for _ in range(self.rng.randint(1, max_count))]

    def prose(self, markup, space=" "):
        return space.join(self.repeat(lambda: self.inline(self.rng.choice(SENTENCES).split(), *markup) + ".", 2))

    def inline(self, words, spans, objects):
        parts = []
        while words:
            length = self.rng.randint(1, len(words))
            if spans and self.rng.random() < 0.25:
                (opening, closing), *others = self.rng.sample(spans, len(spans))
                parts.append(
                    self._numbered(opening) + self.inline(words[:length], others, objects) + self._numbered(closing)
                )
            else:
                length = 1
                parts += words[:1]
            words = words[length:]
            if objects and words and self.rng.random() < 0.08:
                parts.append(self._numbered(self.rng.choice(objects)))
        return " ".join(parts)

    def _numbered(self, markup):
        return markup.replace("N", str(next(self._numbers)))

    def text(self):
        return "".join(self.repeat(lambda: self.rng.choice(["", "  ", "- ", "\n"]) + self.prose(([], [])) + "\n", 6))

    def wrapped(self):
        return "\n\n".join(self.repeat(lambda: textwrap.fill(self.prose(([], [])), 30))) + "\n"

    def html(self):
        blocks = [
            "<p>{}</p>",
            "<ul>\n <li>{}</li>\n</ul>",
            "<table><tr><td>{}</td></tr></table>",
            "<div>\n  {}\n</div>",
        ]
        body = self.repeat(lambda: self.rng.choice(blocks).format(self.prose(HTML, "\n")))
        return "\n".join([*body, "<pre>the  red\nhouse</pre><script>if (a<b) say('Hello')</script>"])

    def xml(self):
        body = "\n".join(self.repeat(lambda: f"  <para>{self.prose(XML)}</para>"))
        return f'<?xml version="1.0"?>\n<doc xmlns:x="urn:x">\n{body}\n</doc>\n'

    def markdown(self):
        blocks = [
            "{}",
            "## {}",
            "- {}",
            "> {}",
            "1. {}",
            "| The end | 2 |\n|:--|--:|\n| {} | 4 |",
            "```\nthe end\n```\n{}",
        ]
        return "\n\n".join(self.repeat(lambda: self.rng.choice(blocks).format(self.prose(MARKDOWN)))) + "\n"

    def srt(self, timing="{number}\n00:00:{number:02},000 --> 00:00:{number:02},900"):
        cues = []
        for words in self.repeat(lambda: self.rng.choice(SENTENCES).split(), 5):
            cut = self.rng.randint(2, len(words))
            halves = [self.inline(half, *SUBTITLE) for half in (words[:cut], words[cut:]) if half]
            cues += [*halves[:-1], halves[-1] + "."]
        cues.append("- Is it true?\n- It is.")
        return "\n".join(f"{timing.format(number=number)}\n{cue}\n" for number, cue in enumerate(cues, start=1))

    def vtt(self):
        return "WEBVTT\n\nNOTE the end\n\n" + self.srt("cue-{number}\n00:{number:02}.000 --> 00:{number:02}.900 line:0")

    def po(self):
        entries = self.repeat(lambda: f'#: a.py:1\n#, python-format\nmsgid "{self.prose(MESSAGE)}"\nmsgstr ""\n')
        entries = [entry.replace("msgid", f'msgctxt "{number}"\nmsgid') for number, entry in enumerate(entries)]
        return "\n".join(['msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n', *entries])

    def docx(self):
        def paragraph():
            markup = ([("<b>", "</b>"), ("<a>", "</a>")], ["<note N>", "<mark N>", "<field N>"])
            parts, is_bold = [], False
            for part in re.split("(<.*?>)", self.prose(markup)):
                number, is_bold = re.sub(r"\D", "", part), {"<b>": True, "</b>": False}.get(part, is_bold)
                cut = self.rng.randint(0, len(part))  # as Word cuts runs
                parts += {
                    "<a>": f'<w:hyperlink r:id="r{next(self._numbers)}">',
                    "</a>": "</w:hyperlink>",
                    f"<note {number}>": f'<w:r><w:footnoteReference w:id="{number}"/></w:r>',
                    f"<mark {number}>": f'<w:bookmarkStart w:id="{number}"/><w:bookmarkEnd w:id="{number}"/>',
                    f"<field {number}>": f'<w:fldSimple w:instr="REF {number}">{run("7")}</w:fldSimple>',
                }.get(part) or [
                    run(half, "<w:b/>" if is_bold else "") for half in (part[:cut], part[cut:]) if part[:1] not in "<"
                ]
            return f'<w:p><w:pPr><w:jc w:val="left"/></w:pPr>{"".join(parts)}</w:p>'

        table = f"<w:tbl><w:tr><w:tc>{paragraph()}</w:tc></w:tr></w:tbl>"
        return docx("".join(self.repeat(paragraph)) + table, header1=paragraph(), footnotes=paragraph())


def generated(format, seed):
    content = getattr(Generator(seed), format)()
    return content if isinstance(content, bytes) else content.encode()


def assert_same_markup(before, after, format, seed):
    """Compare the markup of two `structure`s. Plain formatting may have come in two pieces, and nothing else."""
    if format in ("html", "markdown"):
        before, after = before.copy(), after.copy()
        for path in [path for path in before if path[-1] in [("b",), ("i",), ("em",), ("strong",), ("s",)]]:
            count = before.pop(path)
            assert count <= after.pop(path, 0) <= 2 * count, (seed, path)
    assert after == before, (seed, before, after)


class _Tags(HTMLParser):
    """Counts each tag with its ancestors, and fails if tags are misnested or left open."""

    def __init__(self, text):
        super().__init__()
        self.stack, self.tags, self.words = [], Counter(), []
        self.feed(text)
        self.close()
        assert not self.stack

    def handle_starttag(self, name, attributes):
        self.tags[*self.stack, (name, *attributes)] += 1
        if name not in ("br", "img"):
            self.stack.append((name, *attributes))

    handle_startendtag = handle_starttag

    def handle_endtag(self, name):
        assert self.stack.pop()[0] == name

    def handle_comment(self, comment):
        self.tags[*self.stack, comment] += 1

    def handle_data(self, data):
        self.words += data.split()


def _elements(element, parents=()):
    here = (*parents, (element.tag, *sorted(element.attrib.items())))
    is_run = re.search(r"\}(r|t|rPr|b)$", element.tag)  # their number depends on the words' order
    return Counter([] if is_run else [here]) + sum((_elements(child, here) for child in element), Counter())


def structure(content, format):
    """Return a document's markup, with the ancestors of each tag, and its words."""
    if format == "docx":
        parts = unzipped(content)
        roots = [ElementTree.fromstring(parts[name]) for name in parts if name.endswith(".xml")]
        words = ["".join(paragraph.itertext()) for root in roots for paragraph in root.iterfind(".//{*}p")]
        return [*map(_elements, roots), parts["word/media/a.png"]], " ".join(words).split()
    text = content.decode()
    if format == "xml":
        root = ElementTree.fromstring(text)
        return _elements(root), "".join(root.itertext()).split()
    if format == "wrapped":
        return text.count("\n\n"), text.split()
    if format == "text":
        return re.findall(r"(?m)^[ -]*", text), text.split()
    if format == "po":
        messages = [message for message in read_po(io.StringIO(text), abort_invalid=True) if message.id]
        strings = [message.string or message.id for message in messages]
        markup = [(_Tags(string).tags, sorted(re.findall(r"%\(\w+\).", string))) for string in strings]
        return markup, " ".join(strings).split()
    if format in ("srt", "vtt"):
        cues = [
            re.fullmatch(r"(?s)(.*-->[^\n]*)\n(.+)", block.strip()) for block in text.split("\n\n") if "-->" in block
        ]
        parsed = [_Tags(cue[2]) for cue in cues]
        names = Counter(path[-1] for cue in parsed for path in cue.tags.elements())
        return ([cue[1] for cue in cues], names, text.count("\n- ")), [word for cue in parsed for word in cue.words]
    if format == "markdown":
        text = MarkdownIt().enable(["table", "strikethrough"]).render(without_anchors(text)).replace("del>", "s>")
    parsed = _Tags(text)
    return parsed.tags, parsed.words
