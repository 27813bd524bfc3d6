"""The little grammar that a glossary needs: regular plurals, and the endings that a term may take.

The model chooses the endings. These rules only recognise them, and supply a plural where the model knows none.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import product

from dragoman.text.edits import Edit, Edited
from dragoman.text.languages import base_language
from dragoman.text.scripts import SPACED, script_pattern
from dragoman.text.word_frequency import UNLISTED, zipf_frequency

# For each language, a singular's ending and the plural's in its place. The first rule that fits is the usual one.
PLURAL_RULES = {
    "en": "ss>sses sh>shes ch>ches x>xes z>zes us>uses ay>ays ey>eys oy>oys uy>uys y>ies >s o>oes f>ves fe>ves",
    "de": "e>en ung>ungen heit>heiten keit>keiten schaft>schaften ion>ionen tät>täten ant>anten ent>enten ist>isten "
    "tur>turen ik>iken nis>nisse nummer>nummern regel>regeln amt>ämter bild>bilder blatt>blätter buch>bücher "
    "dach>dächer fach>fächer feld>felder glied>glieder haus>häuser kind>kinder land>länder mann>männer rad>räder "
    "korb>körbe satz>sätze plan>pläne gang>gänge trag>träge fall>fälle lauf>läufe raum>räume schlag>schläge "
    "schild>schilder wort>wörter er>er el>el en>en ium>ien a>as i>is o>os y>ys >e >en >s a>en o>en um>en",
    "fr": "s>s x>x z>z au>aux eu>eux al>aux >s ail>aux",
    "es": "a>as e>es i>is o>os u>us z>ces ón>ones >es >s",
    "pt": "ão>ões m>ns r>res z>zes al>ais el>éis >s",
    "it": "ca>che co>chi io>i a>e o>i e>i",
    "ro": "ie>ii ă>e ă>i e>i u>i >i >e >uri",
    "nl": "e>es er>ers el>els en>ens >en >s",
}
# These look like the plural of another word.
FALSE_PLURALS = {"en": {"news", "goods", "means", "does", "https", "species", "economics", "odds", "ours", "yours"}}
# On the Zipf scale. A German form in -s or -en may be a genitive or a dative, and a short Romanian one another word.
PLURAL_HANDICAPS = {"de": {"s": 1.0, "en": 0.5}, "ro": {"uri": -1.0}}
MIN_SINGULAR_LETTERS, MAX_PLURAL_WORDS = 3, 3
HEAD_FIRST_LANGUAGES = ("fr", "es", "pt", "it", "ro")  # their noun comes first in a phrase: "mots de passe"
PREPOSITION = re.compile(r" (?:de |d['’]|du |des |del |do |da |di |à |a |en |em |in |para |par |pour |per )")
WORD = re.compile(r"[^\W\d_]+")
GERMAN_STEM_VOWEL = re.compile(r"(?i)(?:au|(?<!e)[aou])(?=[^aeiouäöü]+\Z)")
GERMAN_UMLAUT = re.compile(r"(?i)[äöü](?=u?[^aeiouäöü]+\Z)")
UMLAUTS, WITHOUT_UMLAUTS = str.maketrans("aouAOU", "äöüÄÖÜ"), str.maketrans("äöüÄÖÜ", "aouAOU")
MIN_COMPOUND_PART_LETTERS = 4  # so that "Verkauf" is no compound of "Kauf"
COMMON_WORD = 4.0  # on the Zipf scale. If such a word were a noun, the word list would have its plural too

ENDINGS = {
    "en": "s es d ed ing",
    "de": "e em en ens er ern es n nen ns s se sen ses",
    "fr": "e es le les ne nes s te tes x",
    "es": "a as es s",
    "pt": "a as es s",
    "nl": "e en n s",
}
MAX_ENDING_LETTERS = 6  # in other languages, where an ending may also replace a final vowel
FINAL_VOWEL = re.compile(r"(?<=\w{4})[aăeioyаеиоыьяйαηο]\Z")
GERMAN_ADJECTIVE_ENDING = re.compile(r"(?<=\w{3})e[mnrs]?\Z")
GERMAN_ADJECTIVE = re.compile(r"\b([a-zäöü]\w{2,}?)e[rs](?= )")
COMPOUNDING_LANGUAGES = ("de", "nl", "af", "sv", "da", "no", "nb", "is", "fi", "et", "hu")


@lru_cache(maxsize=2**14)
def list_singulars(words: str, language: str) -> tuple[str, ...]:
    """Return each word or phrase of which these words may be the regular plural."""
    language, nouns = base_language(language), _find_nouns(words, language)
    if not 0 < len(nouns) <= MAX_PLURAL_WORDS or nouns[-1][0].lower() in FALSE_PLURALS.get(language, ()):
        return ()
    return tuple(
        Edited(words, (Edit(*noun.span(), word) for noun, word in zip(nouns, singulars, strict=True))).text
        for singulars in product(*(list(_undo_rules(noun[0], language)) for noun in nouns))
    )


def guess_plural(term: str, language: str) -> str | None:
    """Return the likeliest plural of a word or a phrase, or None if it seems to be no noun.

    In a language that has no rules here, it is the term itself.
    """
    language, nouns = base_language(language), _find_nouns(term, language)
    plurals = [_guess_word_plural(noun[0], language) for noun in nouns]
    if plurals and not any(plurals):
        return None
    if language == "de" and nouns:  # an adjective before the noun ends in -e
        start = nouns[0].start()
        return GERMAN_ADJECTIVE.sub(r"\1e", term[:start]) + (plurals[0] or "")
    return Edited(
        term, (Edit(*noun.span(), plural or noun[0]) for noun, plural in zip(nouns, plurals, strict=True))
    ).text


def compile_term_pattern(forms: tuple[str, ...], language: str, *, in_compounds: bool = True) -> re.Pattern[str]:
    """Return a pattern for a term's forms with any ending, and if asked, also inside a compound."""
    language = base_language(language)
    stems = "|".join(_make_stem_pattern(form, language) for form in sorted(set(forms), key=len, reverse=True))
    before, after = "", _make_ending_pattern(language)
    if (
        in_compounds
        and language in COMPOUNDING_LANGUAGES
        and all(len(form) >= MIN_COMPOUND_PART_LETTERS for form in forms)
    ):
        before = rf"(?:{SPACED}{{{MIN_COMPOUND_PART_LETTERS},40}}?)??"
        after = rf"(?:{SPACED}{{{MIN_COMPOUND_PART_LETTERS},40}}|{after})"
    start, end = (rf"(?<!{SPACED})", rf"(?!{SPACED})")
    if not re.match(SPACED, forms[0][0]):
        start = before = ""
    if not re.match(SPACED, forms[0][-1]):
        end = after = ""
    return re.compile(rf"{start}{before}(?:{stems}){after}{end}", re.IGNORECASE)


def _find_nouns(term: str, language: str) -> list[re.Match[str]]:
    """Return the words of a phrase that change in the plural."""
    if base_language(language) not in HEAD_FIRST_LANGUAGES:
        end = term.find(" of ") if language == "en" and " of " in term else len(term)  # "bills of lading"
        return [word for word in WORD.finditer(term) if word.end() == end]
    preposition = PREPOSITION.search(term)
    return list(WORD.finditer(term, 0, preposition.start() if preposition else len(term)))


def _guess_word_plural(word: str, language: str) -> str | None:
    """Take the commonest of the regular plurals. A compound that is in no word list follows its last part."""
    if not script_pattern(language).fullmatch(word):
        return word
    if word.isupper():
        return word + "s" if language in ("en", "de") else word
    if language == "de" and word.islower():
        return None
    usual = next(_apply_rules(word, language), word)
    if usual == word:
        return word
    last_start = len(word) - MIN_COMPOUND_PART_LETTERS if language in COMPOUNDING_LANGUAGES else 0
    for start in range(max(0, last_start) + 1):
        if (frequency := zipf_frequency(word[start:], language)) > UNLISTED:
            if listed := [
                form for form in _apply_rules(word[start:], language) if zipf_frequency(form, language) > UNLISTED
            ]:
                return word[:start] + max(listed, key=lambda form: _weigh_plural(form, language))
            return None if frequency >= COMMON_WORD and language != "de" else usual
    return usual


def _weigh_plural(plural: str, language: str) -> float:
    handicaps = PLURAL_HANDICAPS.get(language, {})
    return zipf_frequency(plural, language) - sum(handicaps[ending] for ending in handicaps if plural.endswith(ending))


def _apply_rules(word: str, language: str) -> Iterator[str]:
    """Yield a word's regular plurals, the usual one first."""
    for singular, plural in _parse_rules(language):
        if word.lower().endswith(singular):
            yield _match_case(word[: len(word) - len(singular)] + plural, word)
            if language == "de" and len(singular) > 1:  # such a rule has hardly any exceptions
                return
            if language == "de" and not singular and plural == "e":
                yield GERMAN_STEM_VOWEL.sub(lambda vowel: vowel[0][0].translate(UMLAUTS) + vowel[0][1:], word) + plural


def _undo_rules(word: str, language: str) -> Iterator[str]:
    """Yield the words of which this may be the plural. An acronym may be shorter, as in "IDs"."""
    for singular, plural in _parse_rules(language):
        stem = word[: len(word) - len(plural)]
        if word.lower().endswith(plural) and len(stem + singular) >= MIN_SINGULAR_LETTERS - stem.isupper():
            yield _match_case(stem + singular, word)
            if language == "de" and not singular and plural == "e":
                yield GERMAN_UMLAUT.sub(lambda vowel: vowel[0].translate(WITHOUT_UMLAUTS), stem)


def _match_case(form: str, word: str) -> str:
    if word.isupper():
        return form.upper()
    return form[:1].upper() + form[1:] if word[0].isupper() else form


@cache
def _parse_rules(language: str) -> list[list[str]]:
    return [rule.split(">") for rule in PLURAL_RULES.get(language, "").split()]


def _make_stem_pattern(form: str, language: str) -> str:
    """Let each word but the last take an ending too, as an adjective does before its noun."""
    words, patterns = form.split(), []
    for word in words:
        stem = word
        if language == "de" and len(words) > 1 and word.islower() and word is not words[-1]:
            stem = GERMAN_ADJECTIVE_ENDING.sub("", word)
        pattern = re.escape(stem).replace("'", "['’]")
        if language not in ENDINGS and (vowel := FINAL_VOWEL.search(word)):
            pattern = re.escape(word[: vowel.start()]) + SPACED
        patterns.append(pattern)
    return rf"{_make_ending_pattern(language)}\s".join(patterns)


def _make_ending_pattern(language: str) -> str:
    endings = "|".join(ENDINGS[language].split()) if language in ENDINGS else rf"{SPACED}{{1,{MAX_ENDING_LETTERS}}}"
    return f"(?:{endings})?"
