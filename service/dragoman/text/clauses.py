"""Choose where to cut a sentence in two, when a model has failed to translate it whole."""

from dragoman.text.sentences import CUT_POINTS

IDEAL_SHARE, MIN_SHARE = 0.55, 0.12  # of the sentence's length: for the first part, and for either part


def find_middle_cut(outline: str) -> int:
    """Return the offset of the best kind of place that leaves no scrap, and among those the one nearest the middle."""
    margin, ideal = int(MIN_SHARE * len(outline)), int(IDEAL_SHARE * len(outline))
    for pattern in CUT_POINTS:
        if cuts := [match.end() for match in pattern.finditer(outline, margin, len(outline) - margin)]:
            return min(cuts, key=lambda cut: abs(cut - ideal))
    return ideal
