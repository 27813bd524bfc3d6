"""Put a caller's prefix into the form that a model writes: with labels for its protected spans, and as tokens."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property

from dragoman.catalog.model import PairModel
from dragoman.errors import DragomanError, quoted
from dragoman.text import casing
from dragoman.text.alphabet import PLAIN_FORMS
from dragoman.text.cleaning import clean_text
from dragoman.text.edits import Edit, Edited, Span
from dragoman.text.masks import Mask, PlacedSpan, apply_masks
from dragoman.text.protected import ProtectedSpan, blank_out
from dragoman.text.scripts import SPACED
from dragoman.text.word_frequency import is_own_letter
from dragoman.translation.preprocess import PreparedSentence
from dragoman_model.checkpoint.tokenizer import WORD_START

MAX_OPEN_TOKENS = 6  # so many of the last word's tokens are matched by their letters
SPARE_TOKENS = 16  # of the model's length, for matching those letters and for going on
MIN_STARTED_CHARACTERS = 2  # a prefix that ends with so much of a protected span's start is taken to mean that span
BYTE_PIECE = re.compile(r"<0x..>")


class TargetPrefix:
    """A prefix, prepared for one model and one set of masks. Making one raises 422 if the model cannot write it.

    The decoder is forced to write `tokens`, and then tokens that begin with `letters`: the prefix may end in the middle
    of a word, whose tokens depend on how it goes on.
    """

    def __init__(self, text: str, sentence: PreparedSentence, masks: Sequence[Mask], pair_model: PairModel) -> None:
        self.text, spans = _find_masked_spans(text, masks)
        self.placed = {index: PlacedSpan(masks[index].protected, span) for index, span in spans.items()}
        in_prefix = [
            Mask(masks[index].protected._replace(start=start, end=end), masks[index].label)
            for index, (start, end) in spans.items()
        ]
        self.prose = blank_out(self.text, [mask.protected for mask in in_prefix])
        masked = clean_text(Edited(self.text, apply_masks(self.text, in_prefix)).text).text
        vocabulary = pair_model.tokenizer.target
        if sentence.is_all_caps or sentence.caps_runs:  # the model reads and writes those words in normal case
            masked = Edited(masked, casing.truecase(masked, (0, len(masked)), vocabulary.cost, pair_model.target)).text
        tokens = vocabulary.encode("".join(_make_writable(masked, pair_model)))
        if len(tokens) > (limit := pair_model.max_length - SPARE_TOKENS):
            raise refuse_prefix(f"has {len(tokens)} tokens, and the model's limit is {limit}. Send a shorter one")
        self.model_text = vocabulary.decode(tokens)
        self.ends_with_space = self.text[-1:].isspace() and bool(tokens)
        is_closed = self.ends_with_space or not self.prose[-1:].strip()  # or it ends with a label, which is whole
        first_open = len(tokens) if is_closed else _find_last_word(tokens, pair_model)
        self.tokens, self.open_tokens = tokens[:first_open], tokens[first_open:]
        self.letters = WORD_START if self.ends_with_space else "".join(vocabulary.spell(self.open_tokens))

    def count_covered(self, output: str) -> int:
        """Return how many characters at the start of the model's output stand for the prefix."""
        length = len(self.model_text)
        return length + (self.ends_with_space and output[length : length + 1] == " ")

    @cached_property
    def from_model_text(self) -> Edited:
        """The edits that turn what the model wrote for the prefix into the caller's own text."""
        changes = SequenceMatcher(None, self.model_text, self.text, autojunk=False).get_opcodes()
        edits = (
            Edit(start, end, self.text[first:last]) for kind, start, end, first, last in changes if kind != "equal"
        )
        return Edited(self.model_text, edits)


def refuse_prefix(problem: str) -> DragomanError:
    return DragomanError("invalid_field", f"The field 'prefix' {problem}.", "prefix")


def _find_masked_spans(text: str, masks: Sequence[Mask]) -> tuple[str, dict[int, Span]]:
    """Find the masks' spans in a prefix, in order. If it ends inside one, return the prefix with the rest of that."""
    spans: dict[int, Span] = {}
    unclaimed = text
    for index in sorted(range(len(masks)), key=lambda index: -len(masks[index].protected.text)):
        if found := re.search(_pattern_of(masks[index].protected.text), unclaimed):
            spans[index] = start, end = found.span()
            unclaimed = unclaimed[:start] + "\0" * (end - start) + unclaimed[end:]
    started = [
        (begins_at, index)
        for index, mask in enumerate(masks)
        if index not in spans and (begins_at := _find_started(unclaimed, mask.protected)) is not None
    ]
    if started:
        start, index = min(started)
        text = text[:start] + masks[index].protected.text
        spans[index] = start, len(text)
    return text, dict(sorted(spans.items(), key=lambda item: item[1]))


def _pattern_of(span_text: str) -> str:
    """Return a pattern for a span's text that does not match inside a longer word."""
    before = rf"(?<!{SPACED})" if re.match(SPACED, span_text[:1]) else ""
    after = rf"(?!{SPACED})" if re.match(SPACED, span_text[-1:]) else ""
    return before + re.escape(span_text) + after


def _find_started(text: str, protected: ProtectedSpan) -> int | None:
    """Return where the text ends with the beginning of a protected span, if it does."""
    for start in range(max(0, len(text) - len(protected.text)), len(text)):
        is_inside_word = start > 0 and re.fullmatch(f"{SPACED}{{2}}", text[start - 1 : start + 1])
        is_telling = len(text) - start >= MIN_STARTED_CHARACTERS or not text[start].isalnum()
        if is_telling and not is_inside_word and text[start:].strip() and protected.text.startswith(text[start:]):
            return start
    return None


def _make_writable(text: str, pair_model: PairModel) -> Iterator[str]:
    """Yield each character in a form that the model can write. A letter that it lacks becomes the unknown token."""
    can_write = pair_model.tokenizer.target.reading
    for character in text:
        if character.isspace():
            yield " "
        elif can_write(character) is not None or is_own_letter(character, pair_model.target):
            yield character
        elif character in PLAIN_FORMS and can_write(PLAIN_FORMS[character]):
            yield PLAIN_FORMS[character]
        else:
            raise refuse_prefix(f"has {quoted(character)}, which {pair_model.model.name} cannot write. Leave it out")


def _find_last_word(tokens: list[int], pair_model: PairModel) -> int:
    """Return the index of the first of the last word's tokens, as far back as they can be matched by their letters."""
    vocabulary, first = pair_model.tokenizer.target, len(tokens)
    for token in reversed(tokens[-MAX_OPEN_TOKENS:]):
        piece = vocabulary.pieces[token]
        if token == vocabulary.unknown_id or BYTE_PIECE.fullmatch(piece):
            break
        first -= 1
        if piece.startswith(WORD_START):
            break
    return first
