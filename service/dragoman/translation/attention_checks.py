"""Check a translation against the model's own attention, for text that it invented and text that it left out."""

from typing import NamedTuple

from dragoman_model.alignment.grounding import Grounding
from dragoman_model.alignment.thresholds import Thresholds

# A stretch with no ground is an invention if it is as long as the source, within these bounds, in letters.
MIN_INVENTED_LETTERS, MAX_INVENTED_LETTERS = 4, 16
UNSURE_CAUTION = 1.2  # a translation that the model is unsure of needs this much more grounding
# So many letters of the source must go unread to count. Less is often an auxiliary verb that needs no translation.
MIN_LOST_ENDING_LETTERS, MIN_SKIPPED_LETTERS = 10, 22
MIN_LAST_WORD_LETTERS = 3  # if the final mark is lost too
MIN_LETTERS_TO_NEED_MARK = 40  # a shorter sentence may become a heading, with no stop


class Verdict(NamedTuple):
    is_invented: bool = False
    is_doubtful: bool = False  # it is worth another try, as every invention is
    is_cut_short: bool = False
    skips_words: bool = False


def judge_attention(
    grounding: Grounding, thresholds: Thresholds, first_token: int, *, loses_mark: bool, is_unsure: bool
) -> Verdict:
    """Judge a translation. The tokens before `first_token` are the caller's, so no part of them is an invention."""
    source_letters, target_letters = grounding.letter_counts
    stops_early = loses_mark and source_letters >= MIN_LETTERS_TO_NEED_MARK
    if not thresholds.trusts_grounding:
        return Verdict(is_cut_short=stops_early)
    gaps = grounding.find_gaps(thresholds.invented, first_token)
    mean = grounding.mean()
    max_gap = min(max(MIN_INVENTED_LETTERS, source_letters), MAX_INVENTED_LETTERS)
    if target_letters and (mean < thresholds.invented or gaps.in_target >= max_gap):
        return Verdict(is_invented=True, is_doubtful=True)
    min_mean = thresholds.doubtful * (UNSURE_CAUTION if is_unsure else 1)
    is_doubtful = mean < min_mean or gaps.in_target >= max(MIN_INVENTED_LETTERS, max_gap / 2)
    is_cut_short = stops_early or gaps.at_source_end >= (
        MIN_LAST_WORD_LETTERS if loses_mark else MIN_LOST_ENDING_LETTERS
    )
    skips_words = gaps.in_source >= MIN_SKIPPED_LETTERS and gaps.in_source > gaps.at_source_end
    return Verdict(is_doubtful=is_doubtful, is_cut_short=is_cut_short, skips_words=skips_words)
