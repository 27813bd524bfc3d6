"""Translators that need no model, to take a document through its format and back."""

import io
import random
import re
import zipfile

from dragoman.formats.base import DocumentOptions
from dragoman.formats.placement import Placement
from dragoman.formats.projection import Translated, WordLink
from dragoman.formats.registry import open_file

OPTIONS = DocumentOptions(max_characters=1_000_000, max_depth=256, max_markup=1_000_000, max_unpacked=100_000_000)
SENTENCE = re.compile(r"[^\s.-][^.\n\t]*(?<=\S)")
WORD_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml"
NAMESPACES = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:r="urn:r"'


def word_by_word(rewrite=str, order=list):
    """Each sentence's words are rewritten and put in another order, with true links."""

    def translate(text):
        written, sentences, links, done = "", [], [], 0
        for sentence in SENTENCE.finditer(text):
            written += text[done : sentence.start()]
            start, words = len(written), list(re.compile(r"\S+").finditer(text, *sentence.span()))
            gaps = [text[a.end() : b.start()] for a, b in zip(words, words[1:], strict=False)]  # noqa: RUF007
            for word, gap in zip(order(words), [*gaps, ""], strict=True):
                new = rewrite(word[0])
                links.append(WordLink(word.span(), (len(written), len(written) + len(new)), 1))
                written += new + gap
            sentences.append((sentence.span(), (start, len(written))))
            done = sentence.end()
        return Translated(written + text[done:], sentences, sorted(links))

    return translate


same = word_by_word()
shouted = word_by_word(str.upper)
backwards = word_by_word(str.upper, reversed)


def at_random(seed):
    """The words are shuffled, and the links are wrong, missing or doubled."""
    chance = random.Random(seed)
    shuffled = word_by_word(str.upper, lambda words: chance.sample(words, len(words)))

    def translate(text):
        result = shuffled(text)
        links = [
            WordLink(link.source, chance.choice(result.links).target, chance.random() + 0.01)
            for link in result.links
            for _ in range(chance.randrange(3))
        ]
        return result._replace(links=links)

    return translate


def always(translation):
    return lambda text: Translated(translation, [((0, len(text)), (0, len(translation)))])


def opened(content, format, options=OPTIONS):
    return open_file(content.encode() if isinstance(content, str) else content, format, options)


def texts(content, format, options=OPTIONS):
    """What a model is asked to translate, with ¤ for each object."""
    passages = opened(content, format, options)[0].passages
    return [re.sub("[\U00100000-\U0010fffd]", "¤", passage.text).strip() for passage in passages]


def through(content, format, translate=shouted, target="de", options=OPTIONS):
    """Every passage is written anew, even if its text has not changed."""
    document, encode = opened(content, format, options)
    translations = {each: Placement(each, translate(each.text)).written() for each in document.passages}
    result = document.write(translations, ("en", target))
    return result if isinstance(content, str) or isinstance(result, bytes) else encode(result)


def run(text, style=""):
    properties = f"<w:rPr>{style}</w:rPr>" if style else ""
    return f'<w:r>{properties}<w:t xml:space="preserve">{text}</w:t></w:r>'


def docx(body, **others):
    """`others` are parts such as footer1="<w:p>...</w:p>"."""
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
