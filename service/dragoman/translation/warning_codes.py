"""The warnings that a translation may carry. Their codes are stable."""

from dragoman.schemas import TranslationWarning
from dragoman.text.edits import Span
from dragoman.text.warnings import WarningCode

WARNING_MESSAGES: dict[WarningCode, str] = {
    "cap_reached": "The translation reached its length cap, so its end may be missing. Try shorter sentences.",
    "empty_translation": "The model wrote nothing for this text.",
    "encoding_guessed": "The file is not Unicode, and does not name its encoding, which was guessed. Save it as UTF-8.",
    "likely_omission": "The translation is much shorter than this text, so part of it may be missing.",
    "low_confidence": "The model was unsure of this translation.",
    "markup_guessed": "The markup of these words may be round the wrong words of the translation.",
    "number_changed": "This number is missing from the translation, or was changed.",
    "other_language": "The catalogue was for another language, and still holds its translations. Send its template.",
    "placeholders_reordered": "These placeholders have no names, so they keep an order that the translation does not.",
    "placement_guessed": "This is in the translation, but the model did not place it, so it may be in the wrong place.",
    "repetition": "The translation repeats itself, and a second try did too.",
    "source_guessed": "The text could be in more than one of the served languages. Set 'source'.",
    "unreadable_source": "The model cannot read this, so it was not translated.",
    "unsupported_source": "The text is in a language that is not served for this target, so it was not translated.",
    "untranslated": "This came back much as it was, so it may not be translated.",
    "unwritable_character": "The model cannot write a letter of the translation. It was guessed, or is left out.",
}


def warning(code: WarningCode, span: Span) -> TranslationWarning:
    return TranslationWarning(code=code, message=WARNING_MESSAGES[code], source=span)
