"""Telling whether two lines are in different languages, so that they are not joined into one sentence."""

import re

LETTER = re.compile(r"[^\W\d_]")
OTHER_THAN_LATIN = re.compile(r"[^\W\d_\x00-\u036f\u1e00-\u1eff]")
MIN_WORDS = 3  # fastText cannot tell the language of fewer
MIN_PROBABILITY, MAX_OTHER_PROBABILITY = 0.7, 0.02  # of a line's own language, and of the other line's
MAX_SAMPLE_CHARACTERS = 200


def changes_language(earlier: str, later: str) -> bool:
    """Say whether the script changes, or a line with a capital is clearly in another language than the one before."""
    earlier, later = earlier[-MAX_SAMPLE_CHARACTERS:], later[:MAX_SAMPLE_CHARACTERS]
    if _is_latin(earlier) != _is_latin(later):
        return len((earlier if _is_latin(earlier) else later).split()) > 1  # one word may be a name
    if not later[:1].isupper() or min(len(earlier.split()), len(later.split())) < MIN_WORDS:
        return False
    return _is_other_language(earlier, later)


def _is_latin(text: str) -> bool:
    return text.isascii() or 4 * len(OTHER_THAN_LATIN.findall(text)) <= len(LETTER.findall(text))


def _is_other_language(earlier: str, later: str) -> bool:
    from dragoman.text.detection import language_probabilities  # slow to import, and most documents never need it

    one, other = language_probabilities(earlier), language_probabilities(later)
    return all(
        probability >= MIN_PROBABILITY and rival[language] <= MAX_OTHER_PROBABILITY
        for own, rival in ((one, other), (other, one))
        for language, probability in own.most_common(1)
    )
