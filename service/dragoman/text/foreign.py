"""Tell whether one sentence is clearly in another language than the text around it.

A sentence that is wrongly taken for foreign is not translated, so the test is strict. fastText names the language, and
the script or the frequencies of the words must then confirm it. Names are no evidence, since any text may have them.
"""

import math
import re
from collections import Counter
from functools import cached_property, lru_cache
from typing import NamedTuple

import regex

from dragoman.text.detection import KANA, NOISE_PROBABILITY, is_in_script, language_probabilities, sample_prose
from dragoman.text.languages import base_language
from dragoman.text.scripts import IS_UNSPACED, latin_length, script_pattern
from dragoman.text.word_frequency import UNLISTED, has_word_list, list_everyday_words, zipf_frequency


class Standard(NamedTuple):
    """The least evidence that makes a sentence foreign."""

    words: int
    letters: int  # as `latin_length` counts them
    probability: float  # by fastText
    lead: float  # how much commoner its words are in the other language, all together, in powers of ten


# A sentence must meet one standard of its kind. The stronger its words are, the less sure fastText need be.
FULL_SENTENCE = (Standard(3, 9, probability=0.6, lead=5.5), Standard(4, 12, probability=0.2, lead=8))
PHRASE = (Standard(5, 16, probability=0.7, lead=18),)  # with no final mark, it may be a title or the name of a dish
# Beside a sentence that is clearly in that language.
NEIGHBOUR = (Standard(1, 2, probability=0, lead=1.5), Standard(1, 6, probability=0.6, lead=0))
BEFORE_ORDINAL = (Standard(1, 2, probability=0, lead=0.5),)  # English rules cut "Am 3. Mai" in two
UNCONFIRMED = Standard(5, 25, probability=0.8, lead=0)  # if one of the two languages has no list of words
MAX_OWN_PROBABILITY, MIN_VOTE_PROBABILITY = 0.15, 0.5
ENGLISH_LEAD_FACTOR = 1.5  # English words are quoted in every language, so they never lead by much
MIN_WORD_LEAD = 1.0  # a word speaks for the language in which it is ten times as common
MAX_OWN_SHARE = 0.15  # of the words. With more, it is a sentence of the text's language that quotes a foreign one
MOST = 0.6  # of a sentence's words or letters
MIN_KANA_SHARE = 0.25  # Japanese has more, and Chinese that quotes a Japanese name has less
MAX_WEIGHED_WORDS = 60
# Languages that fastText or the lists of words confuse with each other in a single sentence.
CLOSE_RELATIVES = (
    {"hr", "bs", "sr", "sh", "sl"}, {"id", "ms", "jv", "su", "min"}, {"no", "nb", "nn", "da"}, {"cs", "sk"},
    {"bg", "mk", "sr"}, {"gl", "pt"}, {"gl", "es", "ast", "an"}, {"ca", "oc"}, {"af", "nl", "li", "vls"},
    {"de", "gsw", "bar", "lb", "nds"}, {"en", "sco"}, {"tl", "fil", "ceb", "war", "ilo"}, {"tr", "az"},
    {"hi", "mr", "ne", "mai", "bho", "sa"}, {"fa", "mzn", "glk", "azb"}, {"ur", "pnb"}, {"bn", "as"},
)  # fmt: skip
FINAL_MARK = re.compile(r"""[.!?…。！？؟।։።][\s"'”’“«»)\]」』）]*+\Z""")
WORD = regex.compile(r"[\p{L}\p{M}]++(?:['’]\p{L}++)?")
CLAUSE = re.compile(r"[^.!?…。！？؟।։።\n\r\t|\\]++")  # a sentence is made of one of these, or of several
LETTERS = re.compile(r"[^\W\d_]++")


def looks_ordinary(text: str, language: str) -> bool:
    """Return True if a text plainly has no foreign sentence, at a tenth of the cost of identifying its sentences."""
    if _is_unspaced(language):
        own_script = script_pattern(language)
        has_other_clause = any(not own_script.search(part) and LETTERS.search(part) for part in CLAUSE.findall(text))
        return not has_other_clause and (language == "ja" or not KANA.search(text))
    everyday = list_everyday_words(language)
    for clause in CLAUSE.findall(text):
        words = LETTERS.findall(clause)
        others = [word for word in words if word.casefold() not in everyday]
        if 3 * len(others) < len(words):  # too few, even if none is a name
            continue
        strangers = sum(not word.istitle() or IS_UNSPACED.search(word) is not None for word in others)
        if strangers and 2 * strangers >= len(words) - len(others) and (len(words) > 1 or not clause.isascii()):
            return False
    return True


class SentenceEvidence:
    """What one sentence shows of its language. Each part is worked out when it is first needed."""

    def __init__(self, prose: str) -> None:
        """Take a sentence whose protected spans are blanked out."""
        self._prose = prose

    @cached_property
    def sample(self) -> str:
        return sample_prose(self._prose)

    @cached_property
    def probabilities(self) -> Counter[str]:
        """The opinion of fastText. It reads only the words, since it does not know a word that touches a sign."""
        return language_probabilities(" ".join(self._words)) if self._words else Counter()

    @cached_property
    def likeliest_language(self) -> str:
        """The language that fastText and the words favour together: "Close the door" is Dutch to fastText alone."""
        ranked = [language for language, _ in self.probabilities.most_common(2)] or ["und"]
        if not has_word_list(ranked[0]) or not _is_latin(ranked[0]):
            return ranked[0]

        def score(language: str) -> float:
            opinion = math.log10(self.probabilities[language] + NOISE_PROBABILITY)
            return opinion + sum(_frequency(word, language) for word in self._plain_words)

        rivals = [language for language in ranked if self.probabilities[language] > NOISE_PROBABILITY]
        return max([ranked[0], *rivals, "en"], key=score)

    @property
    def is_telling(self) -> bool:
        """Whether `likeliest_language` is likely enough to count as a vote for the language of the whole text."""
        if not self._has_several_words:
            return False
        language = self.likeliest_language
        is_everyday = all(word.casefold() in list_everyday_words(language) for word in self._plain_words)
        return self.probabilities[language] >= MIN_VOTE_PROBABILITY or is_everyday

    @property
    def _has_several_words(self) -> bool:
        """Whether it is more than one word, or one name of several words."""
        return len(self._plain_words) > 1 or IS_UNSPACED.search(self.sample) is not None

    def find_foreign_language(self, own: str) -> str | None:
        """Return the sentence's language if it is clearly not `own`, or else None."""
        if looks_ordinary(self._prose, own) or not self.probabilities:
            return None
        may_be_own = self.probabilities[base_language(own)] > MAX_OWN_PROBABILITY and is_in_script(own, self.sample)
        if may_be_own or not self._has_several_words:
            return None
        standards = FULL_SENTENCE if FINAL_MARK.search(self._prose.rstrip()[-10:]) else PHRASE
        language = self.likeliest_language
        return language if any(self._meets(standard, language, own) for standard in standards) else None

    def leans_to(self, language: str, own: str) -> bool:
        """Return whether the sentence, which may be a single word, is more like `language` than like `own`."""
        is_name = len(self._words) > 1 and not self._has_several_words and not FINAL_MARK.search(self._prose[-10:])
        standards = BEFORE_ORDINAL if self._prose[-2:-1].isdecimal() and self._prose.endswith(".") else NEIGHBOUR
        return bool(self._words) and not is_name and any(self._meets(standard, language, own) for standard in standards)

    @cached_property
    def _words(self) -> list[str]:
        return WORD.findall(self.sample.lower() if self.sample.isupper() else self.sample)[:MAX_WEIGHED_WORDS]

    @cached_property
    def _plain_words(self) -> list[str]:
        """The words that are not names: the first, and those with no capital."""
        return self._words[:1] + [word for word in self._words[1:] if word == word.lower()]

    def _meets(self, standard: Standard, language: str, own: str) -> bool:
        sample = self.sample
        if language == "und" or _are_close_relatives(language, own) or not is_in_script(language, sample):
            return False
        if latin_length(sample) < standard.letters or (
            len(self._words) < standard.words and not _is_unspaced(language)
        ):
            return False
        if {base_language(own), language} == {"zh", "ja"}:  # Japanese may have no kana, but Chinese never has many
            return language == "ja" and len(KANA.findall(sample)) >= MIN_KANA_SHARE * len(sample)
        if not _is_latin(language) and self._lacks_words_of(own):
            return True  # the script settles it
        if self.probabilities[language] < standard.probability:
            return False
        if not script_pattern(own).search(sample):  # Latin letters may also be a product or a command
            return not has_word_list(language) or self._share_listed_in(language) >= MOST
        if _is_unspaced(own) or _is_unspaced(language):  # it has both scripts, and its words cannot be counted
            return False
        if not (has_word_list(own) and has_word_list(language)):
            return self._is_sure_without_both_lists(language, own)
        leads = self._leads(language, own)
        own_words = sum(lead <= -MIN_WORD_LEAD for lead in leads)
        total_lead = sum(leads) * (ENGLISH_LEAD_FACTOR if language == "en" else 1)
        return total_lead >= standard.lead and own_words <= MAX_OWN_SHARE * len(leads)

    def _lacks_words_of(self, own: str) -> bool:
        """Return whether nothing is in the script of `own`, apart from the Latin names that any script quotes."""
        runs = script_pattern(own).findall(self.sample)
        if not (runs and _is_latin(own)):
            return not runs
        has_everyday_word = any(run in list_everyday_words(own) for run in runs if len(run) > 1)
        return not has_everyday_word and latin_length("".join(runs)) <= (1 - MOST) * latin_length(self.sample)

    def _is_sure_without_both_lists(self, language: str, own: str) -> bool:
        is_long = len(self._plain_words) >= UNCONFIRMED.words and latin_length(self.sample) >= UNCONFIRMED.letters
        if not is_long or self.probabilities[language] < UNCONFIRMED.probability:
            return False
        if has_word_list(own):
            return 1 - self._share_listed_in(own) >= MOST
        # fastText may not know the text's own language at all, and then takes it for any other.
        return self._share_listed_in(language) >= 1 - MAX_OWN_SHARE

    def _leads(self, language: str, other: str) -> list[float]:
        """Return how much commoner each word is in `language` than in `other`, in powers of ten."""
        return [_frequency(word, language) - _frequency(word, other) for word in self._plain_words]

    def _share_listed_in(self, language: str) -> float:
        listed = sum(_frequency(word, language) > UNLISTED for word in self._plain_words)
        return listed / max(1, len(self._plain_words))


def _frequency(word: str, language: str) -> float:
    """Return a word's Zipf frequency. The lists have "don't" as one word, but "l'eau" as two."""
    word = word.replace("’", "'")
    return max(zipf_frequency(word, language), min(zipf_frequency(part, language) for part in word.split("'")))


def _are_close_relatives(one: str, other: str) -> bool:
    pair = {base_language(one), base_language(other)}
    return len(pair) == 1 or any(pair <= group for group in CLOSE_RELATIVES)


def _is_latin(language: str) -> bool:
    return script_pattern(language).match("a") is not None


@lru_cache(maxsize=1024)
def _is_unspaced(language: str) -> bool:
    """Return whether the language is written in Han, Thai, Lao, Tibetan, Myanmar or Khmer letters, with no spaces."""
    return script_pattern(language).search("中ไທབမក") is not None and language != "ko"
