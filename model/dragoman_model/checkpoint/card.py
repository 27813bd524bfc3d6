"""What a model's README.md says in its front matter."""

import re
from pathlib import Path
from typing import NamedTuple


class Card(NamedTuple):
    licence: str | None = None
    note: str | None = None  # one line that its users should see; a key of our own
    languages: tuple[str, ...] = ()  # on either side


def read_card(folder: Path) -> Card:
    try:
        text = (folder / "README.md").read_text("utf-8-sig", errors="replace")
    except OSError:
        return Card()
    front_matter = text.split("\n---")[0] if text.startswith("---") else ""
    licence = re.search(r"""^license:[\s-]*["']?([\w.+-]+)""", front_matter, re.MULTILINE)
    note = re.search(r"""^note: +(["']?)([^\s|>].*)\1$""", front_matter, re.MULTILINE)
    languages = re.search(r"^language:(.*(?:\n *-.*)*)", front_matter, re.MULTILINE)
    # Some cards went through YAML, in which the code of Norwegian is a way to say false.
    codes = re.findall(r"[A-Za-z][\w-]*", languages[1].replace("false", "no")) if languages else []
    return Card(licence and licence[1], note and note[2].strip(), tuple(codes))
