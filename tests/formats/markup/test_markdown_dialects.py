"""MDX, admonitions, callouts, tabs, shortcodes and formulas in Markdown."""

import random

import pytest

from dragoman.errors import DragomanError
from tests.support.documents import always, at_random, backwards, passage_texts, same, through
from tests.support.markup import skipped_texts

# In each, what is translated is in capitals. The source is the same with those in lower case, but for «Kept» words.
CASES = [
    "import a from './a';\nimport {\n  b,\n\n  c} from 'd'\n\n"
    "ONE\n\nexport const e = () => (\n  <p>\n\n  f</p>\n)\n\nTWO",
    "IMPORT THE DATA FROM A FILE\n\nEXPORT IT",
    "<«Tabs»>\n  <«TabItem» value='a' label='go'>\n    ONE **TWO**\n"
    "    THREE\n\n    ```js\n    <«B» title='c'/>\n    ```\n"
    "\n    - FOUR\n        - FIVE\n  </«TabItem»>\n  <«TabItem» label='SIX SEVEN'>\n"
    "\n      EIGHT\n  </«TabItem»>\n</«Tabs»>",
    '<«Card»\n  title="ONE"\n  icon={<«Icon» title="a" />}\n  style={{b: "}", title: c}}\n'
    "  {...d}\n>\n    TWO\n</«Card»>",
    "ONE <«Link» to={a > b}>TWO *THREE*</«Link»> {c.map(d => d * e * f)} FOUR{/* g */} `{h` <«Code»>i</«Code»>",
    "1. ONE\n\n   <«Note»>\n       TWO\n   </«Note»>\n2. THREE\n\n> <«Note»>\n> FOUR\n> </«Note»>",
    "{/* a\n\nb */}\n\n<div «className»='notranslate'>\n  c\n</div>\n\n<div style={{d: 1}}>\n  ONE `e`\n</div>",
    "> [!note]\n> ONE\n\n> [!question]- TWO `a`\n> THREE\n> > [!tip]+ FOUR",
    '!!! note "ONE *TWO* | THREE"\n\n    FOUR\n\n        code\n'
    '\n    ???+ tip inline end "FIVE"\n\t\tSIX\n\nSEVEN\n\n    code',
    '=== "linux"\n\n    ONE\n\n    ```\n    !!! note "a"\n    ```\n\n===+ "TWO THREE"\n    FOUR',
    '- ONE\n\n    !!! note ""\n        TWO\n\n- !!! tip\n\n      THREE',
    ":::tip ONE\nTWO\n:::\n\n::::note[THREE **FOUR**]{#a}\n::: details FIVE {open}\n::: a.b\n::: {.c d=e}\n::::",
    '<!-- a -->\n\n:   !!! note "ONE"\n\n        TWO\n\n    THREE\n    { .b }',
    "/// note | ONE\nTWO\n///\n\n//// tab | rust\nTHREE\n////",
    '````\n```\n:::tip a\n```\n=== "b c"\n````\n\n<!--\n```\n-->\n\n:::tip ONE',
    '[ONE]({{< ref "a_b" >}}) TWO {{< c\n  d="*e*" >}}\n\n{{% note %}}THREE FOUR FIVE{{% /note %}}',
    "ONE \\(v = distance / time\\) TWO \\\\(a_1 * b_1\\\\) \\(THREE\\)\n\n\\[\nx^2\n- y\n\\]",
]


def spell(case):
    """Return a case's source and its translation."""
    parts = case.replace("»", "«").split("«")
    return "".join(part if at % 2 else part.lower() for at, part in enumerate(parts)), "".join(parts)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("case", CASES)
def test_prose_is_translated_and_syntax_is_kept(case, line_end):
    source, expected = spell(case.replace("\n", line_end))
    assert through(source, "markdown") == expected
    assert through(source, "markdown", same) == source
    assert skipped_texts(source, "markdown") == []


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("> [!question]- Why is it red\n> it is old", ["Why is it red", "it is old"]),
        ("<Product /> is <Icon /> here{' '}now <Badge />", ["¤ is ¤ here now"]),
        ("<Card>One</Card>\n<Card>Two</Card>", ["One\nTwo"]),
        ("A List<String> is {not code}.\n\n```\n<Foo />\n```", ["A List is {not code}."]),
    ],
)
def test_where_sentences_end(markdown, expected):
    assert passage_texts(markdown, "markdown") == expected


@pytest.mark.parametrize(
    ("place", "text", "expected"),
    [
        ("{/**/}\n\na", "{x} <y>", "{/**/}\n\n\\{x\\} \\<y\\>"),
        ("{/**/}\n\na", "import x", "{/**/}\n\n&#105;mport x"),
        ("a", ":::x", "&#58;::x"),
        (":::tip[a]", "x] y", ":::tip[x\\] y]"),
        ('<Card title="a" />', '"x" {y}', '<Card title="&quot;x&quot; {y}" />'),
    ],
)
def test_a_translation_never_becomes_syntax(place, text, expected):
    assert through(place, "markdown", always(text)) == expected


@pytest.mark.parametrize(
    "markdown",
    [
        "export const a = {b: 'Open the door'}",
        "{/**/}{a && <p>Open the door</p>}",
        '<Card hint="Open the door" class="big red box" />',
        "<Card items={['Open the door']} />",
        '{{< figure caption="Open the door" >}}',
        '{% include a text="Open the door" %}',
        "{% if a %}Open the door{% endif %}",
        "!!! note Open the door",
        '[a](b "Open the door")',
        '```py title="Open the door"\n```',
        "```{note}\nOpen the door\n```",
        "{/**/}\n\n    Open the door",
    ],
)
def test_prose_that_stays_gets_a_warning(markdown):
    [text] = skipped_texts(markdown, "markdown")
    assert "Open the door" in text


def test_attributes_stay_with_their_link():
    assert through("a [b](c){ .d } e", "markdown", backwards) == "E [B](c){ .d } A"


def test_a_damaged_page_is_read_or_refused():
    scraps, read = [*"<>{}[]\"'`\\\n\t*é", "    ", "</", "/>", "```", "\n\n", "{{<", ">}}", "![", "&amp;", "\n# "], 0
    for seed in range(600):
        chance = random.Random(seed)
        text = "\n".join(spell(case)[0] for case in chance.sample(CASES, 2))
        for _ in range(chance.randint(1, 6)):
            at = chance.randrange(len(text))
            text = text[:at] + chance.choice(scraps) + text[at + chance.randrange(3) :]
        try:
            through(text, "markdown", at_random(seed))
            read += 1
        except DragomanError as error:
            assert error.status < 500  # noqa: PT017 - most are read
    assert read > 500
