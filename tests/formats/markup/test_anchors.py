"""A translated Markdown heading keeps the anchors that were made from its words."""

import pytest

from tests.support.documents import same, through, word_by_word

WORDS = {"Usage": "Gebrauch", "Setup": "Installation", "new": "neu", "Café": "Kaffee"}
german = word_by_word(lambda word: WORDS.get(word, word))


def anchors(*names):
    return "".join(f'<a id="{name}"></a>' for name in names)


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("# Usage #\n[Usage](#usage)", f"# Gebrauch{anchors('usage')} #\n[Gebrauch](#usage)"),
        ("Usage\n---", f"Gebrauch{anchors('usage')}\n---"),
        ("# *Usage* of `a<b` [c](d)", f"# *Gebrauch* of `a<b` [c](d){anchors('usage-of-ab-c', 'usage-of-a-b-c')}"),
        ("# Usage\n# Usage", f"# Gebrauch{anchors('usage')}\n# Gebrauch{anchors('usage-1', 'usage_1')}"),
        ("# Café & tea", f"# Kaffee & tea{anchors('café--tea', 'cafe-tea')}"),
        (
            "<h2>Usage</h2>\n\n# Usage",
            f"<h2>Gebrauch{anchors('usage')}</h2>\n\n# Gebrauch{anchors('usage-1', 'usage_1')}",
        ),
        ("# Setup\n# Installation", f"# Installation {anchors('setup')}\n# Installation"),
        ("# Usage\n# `usage`", f"# Gebrauch{anchors('usage')}\n# `usage`{anchors('usage-1', 'usage_1')}"),
        ("# Setup {#a}\n# Usage", "# Installation {#a}\n# Gebrauch {#usage}"),
        ("# Usage {/* #a */}", "# Gebrauch {/* #a */}"),
        ("{{< toc >}}\n# Café", "{{< toc >}}\n# Kaffee {#café}"),
        ('<a name="usage"></a>\n\n# Usage', '<a name="usage"></a>\n\n# Gebrauch'),
        ('!!! note "Usage"\n\n# API', '!!! note "Gebrauch"\n\n# API'),
    ],
)
def test_a_changed_heading_gets_its_old_anchors(markdown, expected):
    assert through(markdown, "markdown", german) == expected
    assert through(markdown, "markdown", same) == markdown
