"""Keeping the anchors that renderers make from the words of a heading, so that links to them outlive a translation."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import regex

NOT_IN_GITHUB_SLUG = regex.compile(r"[^\p{Alphabetic}\p{M}\p{Nd}\p{Pc} -]")
VITEPRESS_SEPARATORS = re.compile(r"[\s!-/:-@\[-`{-~“”‘’]++")


class Heading(NamedTuple):
    old: str  # its plain text
    new: str | None  # None if it is unchanged
    takes_attribute: bool  # whether {#id} may be written after it


def github_slug(text: str) -> str:
    """Return the anchor that GitHub gives a heading, as do Docusaurus, Hugo, Jekyll and Astro."""
    return NOT_IN_GITHUB_SLUG.sub("", text.lower()).replace(" ", "-")


def mkdocs_slug(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return re.sub(r"[-\s]++", "-", re.sub(r"[^\w\s-]", "", letters).strip())


def vitepress_slug(text: str) -> str:
    letters = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)).lower()
    slug = VITEPRESS_SEPARATORS.sub("-", letters).strip("-")
    return f"_{slug}" if slug[:1].isdigit() else slug


SCHEMES = [(github_slug, "-"), (mkdocs_slug, "_"), (vitepress_slug, "-")]  # each with what it puts before a number


def write_anchors(headings: Sequence[Heading], taken: Collection[str], *, allows_html: bool) -> Iterator[str]:
    """Yield what to add to the end of each heading, so that it keeps its anchors. The ids in `taken` exist already."""
    old = [list(_number((heading.old for heading in headings), *scheme)) for scheme in SCHEMES]
    # A heading must not take over another's anchor. A space before the added tag gives its own a further hyphen.
    others, texts = set(old[0]), []
    for heading in headings:
        slug = github_slug(heading.new or "")
        takes_over = slug in others and slug != github_slug(heading.old)
        texts.append(heading.old if heading.new is None else heading.new.rstrip() + " " * takes_over)
    new = [list(_number(texts, *scheme)) for scheme in SCHEMES]
    used, made = {"", *taken}, {name for names in new for name in names}
    for index, heading in enumerate(headings):
        lost = [before[index] for before, after in zip(old, new, strict=True) if before[index] != after[index]]
        # An unchanged heading loses its anchor only if that had a number, and an earlier one no longer repeats it.
        ids = [name for name in dict.fromkeys(lost) if name not in used and (heading.new or name not in made)]
        used.update(ids)
        attribute = f" {{#{ids.pop(0)}}}" if ids and heading.takes_attribute else ""
        tags = "".join(f'<a id="{name}"></a>' for name in ids if allows_html or not attribute)
        yield (" " if tags and texts[index].endswith(" ") else "") + tags + attribute


def _number(texts: Iterable[str], make_slug: Callable[[str], str], separator: str) -> Iterator[str]:
    """Yield the anchor of each heading. One whose slug is in use gets a number."""
    used, repeats = set(), Counter[str]()
    for slug in map(make_slug, texts):
        name = slug
        while slug and name in used:
            repeats[slug] += 1
            name = f"{slug}{separator}{repeats[slug]}"
        used.add(name)
        yield name
