"""The names of HTML's elements, grouped by what they mean to a translator."""


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


BLOCKS = _names(
    """address article aside blockquote body caption center col colgroup datalist dd details dialog dir div dl dt
    fieldset figcaption figure footer form frame frameset h1 h2 h3 h4 h5 h6 head header hgroup hr html legend li listing
    main menu nav noframes noscript ol optgroup option p plaintext pre search section select summary table tbody td
    template textarea tfoot th thead title tr ul xmp"""
)
VOID = _names("area base br col embed frame hr img input keygen link meta param source track wbr")
RAW_TEXT = _names("iframe noembed noframes script style textarea title xmp")
NOT_PROSE = _names("code kbd listing math plaintext pre rp rt samp svg tt var") | (RAW_TEXT - {"title"})
FIGURES = _names("embed iframe img input svg")
MARKS = _names("noembed rp rt script style sub sup")  # when skipped, these are no part of their sentence
WHOLE_WORDS = _names("a button del ins label s strike")  # these never hold just a part of a word
FORMATTING = _names("b big em font i mark s small span strike strong u")
APPEARANCE = _names("color face size style")  # any other attribute, even a class, may be one that a script looks for
# These are not translated, although what they hold is shown, and is not marked as code.
WARNS_OF_PROSE = _names("iframe noembed noframes pre svg textarea")
CELLS, HEADINGS = _names("td th"), _names("h1 h2 h3 h4 h5 h6")
# For each start tag: the elements that it closes if they were left open, and those at which the search for them stops.
IMPLIED_ENDS = {
    "li": (["li"], ["ul", "ol", "menu"]),
    "tr": (["tr", *CELLS], ["table"]),
    "option": (["option"], ["select"]),
    "optgroup": (["option", "optgroup"], ["select"]),
    "body": (["head"], []),
    "a": (["a"], ["table"]),
    **dict.fromkeys(["dt", "dd"], (["dt", "dd"], ["dl"])),
    **dict.fromkeys(["rt", "rp"], (["rt", "rp"], ["ruby"])),
    **dict.fromkeys(CELLS, ([*CELLS], ["table"])),
    **dict.fromkeys(["tbody", "thead", "tfoot"], (["tbody", "thead", "tfoot", "caption", "tr", *CELLS], ["table"])),
}
ENDS_A_PARAGRAPH = BLOCKS - _names("datalist noscript optgroup option select template textarea title")
