"""Go on from a prefix: find the likeliest tokens that spell its last letters, and let the beam search do the rest.

Matching the end of a prompt by letters is known as token healing. Here it is a best-first search, in which each
expansion asks the engine for one more token.
"""

import heapq
from dataclasses import replace
from typing import NamedTuple

from dragoman.catalog.model import PairModel
from dragoman.translation.prefix import TargetPrefix
from dragoman.translation.steps import DecodeRequest, Steps
from dragoman_model.checkpoint.tokenizer import WORD_START
from dragoman_model.decoding.interface import MAX_BEAM, MAX_NEXT_TOKENS, Hypothesis, length_cap

MAX_EXPANSIONS = 8


class Path(NamedTuple):
    """Some tokens that follow a prefix's forced ones. Paths sort with the likeliest first."""

    cost: float = 0  # minus the sum of the log-probabilities
    tokens: tuple[int, ...] = ()
    chosen: tuple[float, ...] = ()  # the log-probabilities of its last tokens, which have none of the caller's letters
    letters: str = ""


def find_paths(
    pair_model: PairModel, source_ids: list[int], prefix: TargetPrefix, count: int = 1, *, go_beyond: bool = False
) -> Steps[list[Path]]:
    """Return the likeliest paths that spell the prefix's letters, and if they must `go_beyond` those, one more."""
    tokenizer, frontier, found, expansions = pair_model.tokenizer, [Path()], list[Path](), 0
    while frontier and len(found) < count:
        path = heapq.heappop(frontier)
        extra = path.letters[len(prefix.letters) :].strip(WORD_START)
        if path.letters.startswith(prefix.letters) and (extra or not go_beyond):
            found.append(path)
        elif (expansions := expansions + 1) <= MAX_EXPANSIONS:
            missing = prefix.letters[len(path.letters) :]
            allowed = _list_allowed_tokens(pair_model, prefix, missing)
            request = _make_request(pair_model, source_ids, prefix, path, MAX_BEAM)
            next_tokens = allowed if len(allowed) <= MAX_NEXT_TOKENS else ()  # if so many fit, some of the best will
            one_more = replace(request.sentence, cap=len(request.sentence.target_prefix) + 1, next_tokens=next_tokens)
            for hypothesis in (yield request._replace(sentence=one_more)):
                token, score = hypothesis.tokens[-1], hypothesis.log_probability
                if token == tokenizer.special.end:
                    if missing == WORD_START and not go_beyond:  # the space may follow a finished translation
                        heapq.heappush(frontier, path._replace(cost=path.cost - score, letters=prefix.letters))
                elif not missing or token in allowed:
                    letters = path.letters + tokenizer.target.pieces[token]
                    chosen = () if missing.strip(WORD_START) else (*path.chosen, score)
                    heapq.heappush(frontier, Path(path.cost - score, (*path.tokens, token), chosen, letters))
    if found or go_beyond:
        return found
    return [Path(tokens=tuple(prefix.open_tokens))]  # the tokenizer's own spelling


def decode_from(
    pair_model: PairModel, source_ids: list[int], prefix: TargetPrefix, path: Path, beam_size: int
) -> Steps[list[Hypothesis]]:
    """Run the beam search after a path. Of the path's tokens, those that the model chose count in the score."""
    results = []
    for hypothesis in (yield _make_request(pair_model, source_ids, prefix, path, beam_size)):
        forced, scores = hypothesis.forced - len(path.chosen), list(hypothesis.token_log_probabilities)
        scores[forced : hypothesis.forced] = path.chosen
        total = hypothesis.log_probability + sum(path.chosen)
        results.append(replace(hypothesis, log_probability=total, forced=forced, token_log_probabilities=scores))
    return results


def _list_allowed_tokens(pair_model: PairModel, prefix: TargetPrefix, missing: str) -> list[int]:
    """Return the tokens that may come next, while some of the prefix's letters are still `missing`."""
    tokens, pieces = (
        pair_model.model.find_matching_tokens(missing) if missing else [],
        pair_model.tokenizer.target.pieces,
    )
    if prefix.ends_with_label:
        return [token for token in tokens if not pieces[token][len(missing) :][:1].isalnum()]
    return tokens


def _make_request(
    pair_model: PairModel, source_ids: list[int], prefix: TargetPrefix, path: Path, beam_size: int
) -> DecodeRequest:
    sentence = pair_model.direction.make_sentence(source_ids, beam_size, pair_model.max_length)
    forced = (*sentence.target_prefix, *prefix.tokens, *path.tokens)
    cap = length_cap(len(source_ids), pair_model.max_length, len(forced))
    return DecodeRequest(pair_model.model.name, replace(sentence, target_prefix=forced, cap=cap))
