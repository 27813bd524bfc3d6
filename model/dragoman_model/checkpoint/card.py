"""Read the licence, the languages and a note from the front matter of a model's README.md."""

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
    # Some cards were written by a YAML library, which turned Norwegian's code, "no", into "false".
    codes = re.findall(r"[A-Za-z][\w-]*", languages[1].replace("false", "no")) if languages else []
    return Card(licence and licence[1], note and note[2].strip(), tuple(codes))
