"""Language codes. Every spelling of a language has one canonical code."""

from collections.abc import Container
from functools import cache, lru_cache

from langcodes import Language
from langcodes.registry_parser import parse_registry

MAX_CODE_CHARACTERS = 35  # RFC 5646, section 4.4.1
NOT_LANGUAGES = ("collection", "special", "private-use")  # scopes in IANA's registry, such as those of roa and mul
MODELS_OWN_CODES = {"ns": "nso"}  # M2M-100 has a code of its own for Northern Sotho
SAME_IN_PRACTICE = {"no": "nb", "nb": "no"}  # written Norwegian is Bokmål unless it says otherwise


def canonical_language(code: str) -> str | None:
    """Return the language, with its script if that is not the usual one, or None if `code` names no language.

    For example, de-AT is de, zho is zh, and zh-TW is zh-Hant.
    """
    return _canonicalise(code) if len(code) <= MAX_CODE_CHARACTERS and code.isascii() else None


def match_language(canonical_code: str, known: Container[str]) -> str:
    """Return the code under which a language is `known`: nb for no, if only that is there. Else return it as it is."""
    other = SAME_IN_PRACTICE.get(canonical_code)
    return other if other and other in known and canonical_code not in known else canonical_code


def base_language(canonical_code: str) -> str:
    """Return a canonical code without its script: zh for zh-Hant."""
    return canonical_code.partition("-")[0]


def script_of(canonical_code: str) -> str | None:
    """Return the script that a language is written in, such as Arab or Latn."""
    script: str | None = Language.get(canonical_code).maximize().script
    return script


def short_code(code: str) -> str:
    """Return the language as it was spelled, without script or region, in two letters if it has them: de for deu-AT."""
    spelled = code.lower().replace("_", "-").partition("-")[0]
    language = Language.get(spelled)
    return str(language.language) if spelled in (language.to_alpha3(), language.to_alpha3("B")) else spelled


def spelling_rank(code: str) -> tuple[bool, bool]:
    """Return a sort key that puts the best spelling of a language first: one with no region, then one with a script."""
    language = Language.get(code)
    return language.territory is not None, language.script is None


def language_name(code: str) -> str:
    """Return the English name of a canonical code."""
    language, _, script = code.partition("-")
    name = _subtag_names().get(("language", language), language)
    return f"{name} ({_subtag_names().get(('script', script), script)})" if script else name


# Callers choose the codes, so every cache of them must be bounded. Those inside langcodes are, as of its 3.5.2.
@lru_cache(maxsize=1024)
def _canonicalise(code: str) -> str | None:
    try:
        parsed = Language.get(MODELS_OWN_CODES.get(code, code)).prefer_macrolanguage()
        if ("language", parsed.language) not in _subtag_names():
            return None
        script, usual_script = parsed.maximize().script, Language.make(parsed.language).maximize().script
    except ValueError:
        return None
    is_usual = script == usual_script or (script, usual_script) == ("Hang", "Kore")  # Korean is nearly all Hangul
    return parsed.language if is_usual else f"{parsed.language}-{script}"


@cache
def _subtag_names() -> dict[tuple[str, str | None], str]:
    """Return the English names in IANA's registry, by type and subtag."""
    entries = (entry for entry in parse_registry() if "Subtag" in entry and entry.get("Scope") not in NOT_LANGUAGES)
    names = {(entry["Type"], entry["Subtag"]): entry["Description"][0].partition(" (")[0] for entry in entries}
    return names | {("script", "Hans"): "Simplified", ("script", "Hant"): "Traditional"}
