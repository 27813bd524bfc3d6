"""Language codes. Every spelling of a language has one canonical code."""

from functools import cache, lru_cache

from langcodes import Language
from langcodes.registry_parser import parse_registry

LONGEST_CODE = 35  # RFC 5646, section 4.4.1
NOT_LANGUAGES = ("collection", "special", "private-use")  # scopes in the registry, such as those of roa and mul


def canonical_language(code: str) -> str | None:
    """The language, and its script if that is not the usual one: de-AT -> de, zho -> zh, zh-TW -> zh-Hant.

    None if `code` names no language.
    """
    return _canonical(code) if len(code) <= LONGEST_CODE and code.isascii() else None


def short_code(code: str) -> str:
    """The language as it was spelled, without script or region, and in two letters if it has them: deu-AT -> de."""
    spelled = code.lower().replace("_", "-").partition("-")[0]
    language = Language.get(spelled)
    return str(language.language) if spelled in (language.to_alpha3(), language.to_alpha3("B")) else spelled


def specificity(code: str) -> tuple[bool, bool]:
    """Orders the spellings of one language by how well they stand for it: no region first, then a stated script."""
    language = _parse(code)
    return language.territory is not None, language.script is None


def language_name(code: str) -> str:
    """The English name of a canonical code."""
    language, _, script = code.partition("-")
    name = _names().get(("language", language), language)
    return f"{name} ({_names().get(('script', script), script)})" if script else name


@lru_cache(maxsize=1024)
def _canonical(code: str) -> str | None:
    try:
        parsed = _parse(code)
        if ("language", parsed.language) not in _names():
            return None
        script, usual_script = parsed.maximize().script, Language.make(parsed.language).maximize().script
    except ValueError:
        return None
    finally:
        # langcodes remembers every tag that it sees, and callers choose the tags.
        if len(Language._INSTANCES) + len(Language._PARSE_CACHE) > 10_000:
            Language._INSTANCES.clear()
            Language._PARSE_CACHE.clear()
    return parsed.language if script == usual_script else f"{parsed.language}-{script}"


def _parse(code: str) -> Language:
    return Language.get(code).prefer_macrolanguage()


@cache
def _names() -> dict[tuple[str, str | None], str]:
    """IANA's registry of subtags."""
    entries = (entry for entry in parse_registry() if "Subtag" in entry and entry.get("Scope") not in NOT_LANGUAGES)
    names = {(entry["Type"], entry["Subtag"]): entry["Description"][0].partition(" (")[0] for entry in entries}
    return names | {("script", "Hans"): "Simplified", ("script", "Hant"): "Traditional"}
