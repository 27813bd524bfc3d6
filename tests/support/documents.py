"""Scripted translators, which need no model, and helpers that build, open and translate documents."""

import io
import random
import re
import zipfile
from dataclasses import replace
from itertools import pairwise

from dragoman.formats.base import DocumentOptions, Languages
from dragoman.formats.placement import Placement
from dragoman.formats.projection import AlignedText, WordLink
from dragoman.formats.registry import open_file

OPTIONS = DocumentOptions(max_characters=1_000_000, max_depth=256, max_markup=1_000_000, max_unpacked=100_000_000)
SENTENCE = re.compile(r"[^\s.-][^.\n\t]*(?<=\S)")
WORD_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml"
NAMESPACES = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:r="urn:r"'


def word_by_word(rewrite=str, order=list):
    """Return a translator that rewrites each word and reorders each sentence, and gives correct links."""

    def translate(text):
        output, sentences, links, done = "", [], [], 0
        for sentence in SENTENCE.finditer(text):
            output += text[done : sentence.start()]
            start, words = len(output), list(re.compile(r"\S+").finditer(text, *sentence.span()))
            gaps = [text[left.end() : right.start()] for left, right in pairwise(words)]
            for word, gap in zip(order(words), [*gaps, ""], strict=True):
                new = rewrite(word[0])
                links.append(WordLink(word.span(), (len(output), len(output) + len(new)), 1))
                output += new + gap
            sentences.append((sentence.span(), (start, len(output))))
            done = sentence.end()
        return AlignedText(output + text[done:], sentences, sorted(links))

    return translate


same = word_by_word()
uppercase = word_by_word(str.upper)
backwards = word_by_word(str.upper, reversed)


def at_random(seed):
    """Return a translator that shuffles the words, and gives wrong, missing or doubled links."""
    rng = random.Random(seed)
    shuffled = word_by_word(str.upper, lambda words: rng.sample(words, len(words)))

    def translate(text):
        result = shuffled(text)
        links = [
            WordLink(link.source, rng.choice(result.links).target, rng.random() + 0.01)
            for link in result.links
            for _ in range(rng.randrange(3))
        ]
        return result._replace(links=links)

    return translate


def always(translation):
    """Return a translator that gives the same translation for any text, with no links."""
    return lambda text: AlignedText(translation, [((0, len(text)), (0, len(translation)))])


def open_document(content, format, options=OPTIONS):
    return open_file(content.encode() if isinstance(content, str) else content, format, options)


def passage_texts(content, format, options=OPTIONS):
    """Return the texts that a model would be asked to translate, with ¤ for each object."""
    passages = open_document(content, format, options)[0].passages
    return [re.sub("[\U00100000-\U0010fffd]", "¤", passage.text).strip() for passage in passages]


def through(content, format, translate=uppercase, target="de", options=OPTIONS):
    """Translate a document with a scripted translator. Every passage is written again, even if it is unchanged."""
    document, encode = open_document(content, format, replace(options, target=target))
    translations = {passage: Placement(passage, translate(passage.text)).marked_text() for passage in document.passages}
    result = document.write(translations, Languages("en", target))
    return result if isinstance(content, str) or isinstance(result, bytes) else encode(result)


def warnings_of(content, format, translate=uppercase, target="de"):
    """Return the code and the location of each warning that a document gives when it is translated."""
    document = open_document(content, format, replace(OPTIONS, target=target))[0]
    translations = {passage: Placement(passage, translate(passage.text)).marked_text() for passage in document.passages}
    document.write(translations, Languages("en", target))
    warnings = [*document.warnings, *(("text_skipped", passage) for passage in document.skipped)]
    return [(code, passage and document.location(passage, (0, 1))) for code, passage in warnings]


def run(text, style=""):
    """Return the XML of a Word run."""
    properties = f"<w:rPr>{style}</w:rPr>" if style else ""
    return f'<w:r>{properties}<w:t xml:space="preserve">{text}</w:t></w:r>'


def docx(body, **others):
    """Build a Word document. `others` are its other parts, such as footer1="<w:p>...</w:p>"."""
    parts = {"document": (f"<w:document {NAMESPACES}><w:body>{body}</w:body></w:document>", "document.main")}
    parts |= {name: (f"<w:part {NAMESPACES}>{xml}</w:part>", name.rstrip("12")) for name, xml in others.items()}
    types = "".join(
        f'<Override PartName="/word/{name}.xml" ContentType="{WORD_TYPE}.{kind}+xml"/>'
        for name, (_, kind) in parts.items()
    )
    files = {f"word/{name}.xml": f'<?xml version="1.0" encoding="UTF-8"?>\r\n{xml}' for name, (xml, _) in parts.items()}
    return zipped({"[Content_Types].xml": f"<Types>{types}</Types>", **files, "word/media/a.png": bytes(range(256))})


def zipped(files):
    result = io.BytesIO()
    with zipfile.ZipFile(result, "w", zipfile.ZIP_DEFLATED) as package:
        for name, content in files.items():
            package.writestr(name, content)
    return result.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        return {name: package.read(name) for name in package.namelist()}
