"""Patterns for TeX in plain text. Commands and mathematics are protected, and a command's prose is translated.

Each takes linear time: its length is bounded, or it gives up at the next place where it could start again.
"""

import re
from collections.abc import Iterable, Iterator

_END = r"(?![A-Za-z])"  # of a command's name
_OPTIONS = r"(?:\[[^\[\]\n]{0,200}+\]){0,2}+"
_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]{0,200}+\}){0,200}+\}){0,300}+\}"
_ARGUMENTS = rf"\*?+{_OPTIONS}(?:{_GROUP}{_OPTIONS}){{0,9}}+"

# Commands whose last argument is prose: sentences of their own, or words of the sentence around them.
_BLOCKS = (
    "part|chapter|(?:sub){0,2}section|(?:sub)?paragraph|(?:sub|frame)?title|(?:sub)?caption|footnote(?:text)?|thanks|"
    "marginpar|todo"
)
_INLINES = (
    "text(?:bf|it|sl|sc|sf|rm|up|md|normal)?|emph|underline|uline|sout|hl|alert|enquote|[mf]box|"
    rf"(?:href|textcolor|colorbox){_GROUP}|multicolumn{_GROUP}{_GROUP}|hyperref(?=\[)"
)
_SWITCHES = "bf|it|em|sl|sc|bfseries|itshape|scshape|tiny|small|footnotesize|normalsize|[lL]arge|LARGE|[hH]uge"
# Commands whose arguments are keys, names or code, however much they look like prose.
_LITERALS = (
    "[a-zA-Z]{0,9}?(?:[cC]ite[a-z]{0,9}+|ref)|url|path|texttt|author|input|include[a-z]{0,9}+|usepackage|documentclass|"
    "bib[a-z]{0,20}+|(?:re)?new[a-z]{0,20}+|lstinline|mintinline|math[a-z]{0,9}+"
)
_LAYOUT = f"label|index|[hv]space|[hv]fill|noindent|centering|raggedright|(?:small|med|big)skip|{_SWITCHES}"
_BREAKS = (
    "begin|end|item|par|newline|linebreak|newpage|clearpage|maketitle|tableofcontents|hline|(?:top|mid|bottom)rule"
)
_SYMBOLS = "times|to|tau|theta|today|tilde|top|text[a-z]{4,20}+|rho|right(?:arrow)?|nu|neq|nabla|[lc]?dots|(?:La)?TeX"
_LITERAL_ENVIRONMENTS = (
    "equation|align|alignat|gather|multline|eqnarray|displaymath|math|verbatim|lstlisting|minted|tikzpicture"
)

# What follows the backslash of a command that is surely one, and so is neither a folder nor an escape such as \n.
SURE_COMMAND = (
    rf"(?:(?![nrt][A-Z]|N)[A-Za-z]{{2,40}}+\*?{_OPTIONS}\{{|[%&$#]"
    rf"|(?:{_LAYOUT}|{_BREAKS}|{_SYMBOLS}){_END}(?!\.\w|\\(?!\\)))"
)
_PROSE_AHEAD = r"(?=(?:[^\W\d_]{1,30}+[,.]? ){2}[^\W\d_])"
OPENER = (
    rf"\\(?:{_BLOCKS}|{_INLINES})\*?+{_OPTIONS}\{{|\{{\\(?:{_SWITCHES}){_END} ?"
    rf"|\\(?={SURE_COMMAND})(?!(?:{_LITERALS}|{_LAYOUT}|{_BREAKS}){_END})[A-Za-z]{{2,40}}+\*?+{_OPTIONS}\{{{_PROSE_AHEAD}"
)
BREAK = rf"\\item{_END}{_OPTIONS}|\\(?:{_BREAKS}){_END}(?!\\[A-Z]){_ARGUMENTS}|\\\\(?![^\s\[]){_OPTIONS}"
DISPLAY = (
    rf"\\begin\{{(?P<tex_environment>(?:{_LITERAL_ENVIRONMENTS})\*?)\}}"
    r"(?:[^\\]++|\\(?!(?:begin|end)\{(?P=tex_environment)\}))*+\\end\{(?P=tex_environment)\}"
)
ORNAMENTS = (DISPLAY, OPENER, r"\}", BREAK, rf"\\(?:{_LAYOUT}){_END}{_ARGUMENTS}")
VALUES = (
    r"\\verb\*?(?P<tex_fence>[^\w\s*])(?:(?!(?P=tex_fence)).){1,200}+(?P=tex_fence)",
    rf"~?\\(?:(?={SURE_COMMAND})|(?<![\w\\]\\)(?![nrtN]))[A-Za-z]{{2,40}}+(?!\\[A-Za-z]{{0,40}}+\.|\d){_ARGUMENTS}",
    r"\\[%&$#_]",
    r"\\\((?:[^\\]|\\[^()]){1,999}+\\\)|\\\[(?:[^\\]|\\[^\[\]]){1,2000}+\\\]",
    r"\$\$(?=[^$]{0,99}?[\\^_=])[^$]{1,2000}+\$\$",
    # Between dollar signs, as in Pandoc: no space just inside them, and no word or number just outside. What begins
    # like an amount must be short or have an operator.
    r"(?<![A-Za-z0-9$\\])\$(?:(?![\d.,])|(?=[^$\s]{1,20}+\$|[^$\n]{0,40}?[\\^_=<>+]))(?!\{|\w{2,99}+ \w\w)"
    r"[^\s$][^$\n]{0,300}+(?<![\s\\(/])\$(?![A-Za-z0-9{(])",
)
IS_BLOCK, IS_BREAK = re.compile(rf"\\(?:{_BLOCKS}){_END}"), re.compile(f"{DISPLAY}|{BREAK}")


def opens_group(ornament: str) -> bool:
    """Tell whether an ornament is the start of a prose argument, which a later "}" closes."""
    return ornament.startswith("{\\") or (ornament.startswith("\\") and ornament.endswith("{"))


def mark_sentence_ends(ornaments: Iterable[str]) -> Iterator[bool]:
    """Tell for each of a text's ornaments whether it ends a sentence, as both edges of a heading or a footnote do."""
    open_blocks: list[bool] = []
    for ornament in ornaments:
        if ornament == "}":
            yield bool(open_blocks) and open_blocks.pop()
        elif opens_group(ornament):
            open_blocks.append(IS_BLOCK.match(ornament) is not None)
            yield open_blocks[-1]
        else:
            yield IS_BREAK.fullmatch(ornament) is not None
