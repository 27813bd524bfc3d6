"""The message for each warning code. Codes are stable across releases, but messages may be reworded."""

from dragoman.catalog.routing import Route
from dragoman.schemas import TranslationWarning
from dragoman.text.edits import Span
from dragoman.text.encoding import GUESS_MESSAGE
from dragoman.text.warnings import WarningCode

WITHHELD = "Unless you gave a prefix, the text is left untranslated. Try rephrasing it."
WARNING_MESSAGES: dict[WarningCode, str] = {
    "cap_reached": "The translation reached its length limit, so its end may be missing. Try shorter sentences.",
    "cut_short": "The model stopped before the end of this sentence. Check its last words, or split it in two.",
    "empty_translation": f"The model wrote nothing for this text. {WITHHELD}",
    "encoding_guessed": GUESS_MESSAGE,  # which has a place for the name of the encoding
    "invented": f"The model made up words that this text does not say. {WITHHELD}",
    "likely_omission": "Part of this text seems to be missing from the translation. Check it.",
    "low_confidence": "The model was unsure of this translation. Check it.",
    "markup_guessed": "The formatting of these words may be on the wrong words in the translation. Check it.",
    "number_changed": "This number is missing from the translation, or was changed. Check it.",
    "other_language": "The catalogue has translations into another language, which were kept. Use its template.",
    "placeholders_reordered": "These placeholders have no names, so they had to keep their order. Check the result.",
    "placement_guessed": "The model did not place this in the translation, so its position is a guess. Check it.",
    "plural_forms_missing": "The target language has plural forms that this message does not cover. Add or check them.",
    "repetition": f"The model kept repeating itself. {WITHHELD}",
    "source_guessed": "The text could be in several languages, so one was guessed. Set 'source' to its language.",
    "text_skipped": "Some text here is not translated, since that could break the file. Translate it by hand.",
    "unit_changed": "This number has another unit or currency in the translation. Check it.",
    "unreadable_source": "The model cannot read some of these characters, so this was not translated.",
    "unsupported_source": "No model here translates this text's language to the target, so what is in it is unchanged.",
    "untranslated": "This came back almost unchanged, so it may not be translated.",
    "unwritable_character": "The model cannot write one of the letters, which was guessed or left out. Check it.",
}


def make_warning(code: WarningCode, span: Span, route: Route) -> TranslationWarning:
    return TranslationWarning(code=code, message=warning_message(code, route), source=span)


def warning_message(code: WarningCode, route: Route) -> str:
    has_advice = code == "unsupported_source" and route.advice
    return f"{WARNING_MESSAGES[code]} {route.advice}" if has_advice else WARNING_MESSAGES[code]
