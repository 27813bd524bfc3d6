"""Find the main language of a text that may mix several, and the sentences that are in another."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from dragoman.text.cleaning import clean_text
from dragoman.text.detection import Detection, detect_language, to_served_code
from dragoman.text.edits import Span
from dragoman.text.foreign import SentenceEvidence, looks_ordinary
from dragoman.text.languages import base_language
from dragoman.text.protected import blank_out, find_protected_spans, make_outline
from dragoman.text.quotations import find_quotations, is_quoted
from dragoman.text.scripts import latin_length
from dragoman.text.sentences import split_sentences

MAX_VOTERS = 60  # so many sentences, spread over the text, choose its language
FULL_VOTE, FULL_VOTE_LETTERS = 1000, 15  # a shorter sentence counts for less. Each letter adds one, to break ties


class Sentence(NamedTuple):
    span: Span
    evidence: SentenceEvidence


class ForeignSentence(NamedTuple):
    span: Span
    language: str


class MixedText:
    """One text, for a request that can translate from `sources` to `target`. It is split only if it may be mixed."""

    def __init__(self, text: str, sources: Sequence[str], target: str) -> None:
        self._text, self._sources, self._target = text, sources, target
        self._clean = clean_text(text)
        self._sentences: list[Sentence] | None = None
        self._is_ordinary: dict[str, bool] = {}  # by language

    def detect_main_language(self, quotations: Sequence[Span] | None, is_at_hand: Callable[[str], bool]) -> Detection:
        """Detect the text's language without its foreign sentences, since one accent can outweigh many plain words.

        Quoted sentences count only if no others tell. They are found in the text, unless `quotations` gives them.
        A language that is not `is_at_hand`, as one whose model would have to be downloaded, needs two sentences to win
        against one that is.
        """
        whole = detect_language(self._text, self._sources, self._target)
        if self._looks_ordinary(whole.language) and is_at_hand(whole.language):
            return whole
        sentences = self._split(whole.language)
        quotations = find_quotations(self._text) if quotations is None else quotations
        if len(sentences) < 2 or not (leader := self._elect(sentences, quotations, is_at_hand)):
            return whole
        languages = _identify(sentences, leader)
        rest = [sentence for sentence, language in zip(sentences, languages, strict=True) if not language]
        if len(rest) in (0, len(sentences)):
            return whole
        main = self._detect(rest)
        return Detection(leader, len(rest) / len(sentences)) if main.language != leader and is_at_hand(leader) else main

    def find_foreign_sentences(self, own: str) -> list[ForeignSentence]:
        """Return the sentences that are clearly not in the language `own`, each with its language as it is served."""
        if self._looks_ordinary(own):
            return []
        sentences = self._split(own)
        found = (
            ForeignSentence(sentence.span, self._to_served_code(language, sentence))
            for sentence, language in zip(sentences, _identify(sentences, own), strict=True)
            if language
        )
        return [sentence for sentence in found if base_language(sentence.language) != base_language(own)]

    def _looks_ordinary(self, language: str) -> bool:
        if language not in self._is_ordinary:
            self._is_ordinary[language] = looks_ordinary(self._clean.text, language)
        return self._is_ordinary[language]

    def _split(self, language: str) -> list[Sentence]:
        if self._sentences is None:
            clean = self._clean
            protected = find_protected_spans(clean.text)
            prose = blank_out(clean.text, protected)
            self._sentences = [
                Sentence(clean.to_original((start, end)), SentenceEvidence(prose[start:end]))
                for start, end in split_sentences(make_outline(clean.text, protected), language)
            ]
        return self._sentences

    def _detect(self, sentences: list[Sentence]) -> Detection:
        text = "\n".join(self._text[slice(*sentence.span)] for sentence in sentences)
        return detect_language(text, self._sources, self._target)

    def _elect(
        self, sentences: list[Sentence], quotations: Sequence[Span], is_at_hand: Callable[[str], bool]
    ) -> str | None:
        """Return the language that most of the sentences are in, or None if none of them tells."""
        own = [sentence for sentence in sentences if not is_quoted(sentence.span[0], quotations)]
        votes, backers = self._vote(sentences)
        own_votes, own_backers = self._vote(own)
        if eligible := [code for code in votes | own_votes if (backers | own_backers)[code] > 1 or is_at_hand(code)]:
            return max(eligible, key=lambda code: (own_votes[code], votes[code]))
        unclear = [sentence for sentence in sentences[:MAX_VOTERS] if not sentence.evidence.is_telling]
        if unclear and is_at_hand(language := self._detect(unclear).language):
            return language
        return max(votes, key=lambda code: (own_votes[code], votes[code]), default=None)

    def _vote(self, sentences: list[Sentence]) -> tuple[Counter[str], Counter[str]]:
        """Return the weight of the votes for each language, and their number. An unclear sentence has no vote."""
        votes: Counter[str] = Counter()
        backers: Counter[str] = Counter()
        for sentence in sentences[:: len(sentences) // MAX_VOTERS + 1]:
            if sentence.evidence.is_telling:
                code = self._to_served_code(sentence.evidence.likeliest_language, sentence)
                letters = int(latin_length(sentence.evidence.sample))
                votes[code] += FULL_VOTE * min(letters, FULL_VOTE_LETTERS) // FULL_VOTE_LETTERS + letters
                backers[code] += 1
        return votes, backers

    def _to_served_code(self, language: str, sentence: Sentence) -> str:
        return to_served_code(language, sentence.evidence.sample, self._sources, self._target)


def _identify(sentences: list[Sentence], own: str) -> list[str | None]:
    """Return the language of each foreign sentence, and None for the others.

    A sentence that is too short to tell by itself, such as the "Danke." of a quoted reply, goes with a foreign
    neighbour if its words lean the same way.
    """
    languages = [sentence.evidence.find_foreign_language(own) for sentence in sentences]
    forwards = [(index, index - 1) for index in range(1, len(sentences))]
    for index, neighbour in [*forwards, *((before, after) for after, before in reversed(forwards))]:
        language = languages[neighbour]
        if language and not languages[index] and sentences[index].evidence.leans_to(language, own):
            languages[index] = language
    return languages
