"""White space, and the invisible marks that come with pasted text."""

INVISIBLE_MARKS = "\xad\u200b\u200e\u200f\u202a\u202b\u202c\u2060\ufeff"
WHITESPACE = "".join(filter(str.isspace, map(chr, range(0x3001)))) + INVISIBLE_MARKS
