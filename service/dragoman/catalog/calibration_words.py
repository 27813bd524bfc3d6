"""The words from which a model's thresholds and its screen are calibrated."""

from dragoman.text.languages import base_language
from dragoman.text.scripts import script_pattern
from dragoman.text.word_frequency import list_common_words
from dragoman_model.checkpoint import Checkpoint
from dragoman_model.checkpoint.tokenizer import WORD_START, Vocabulary

TEST_WORD_RANKS = slice(100, 1000)  # the first hundred are function words, which have no translation of their own


def list_words(checkpoint: Checkpoint, language: str) -> list[str]:
    """Return a language's words, the commonest first: from its word list, or else from the model's vocabulary."""
    return list_common_words(base_language(language)) or _list_vocabulary_words(checkpoint.tokenizer.source)


def list_test_words(checkpoint: Checkpoint, language: str) -> list[str]:
    """Return common words of a language, without its function words: from its word list, or else the vocabulary."""
    if words := list_common_words(base_language(language))[TEST_WORD_RANKS]:
        return words
    words = _list_vocabulary_words(checkpoint.tokenizer.source)
    in_script = list(filter(script_pattern(language).fullmatch, words))
    return in_script[TEST_WORD_RANKS] or in_script or words


def _list_vocabulary_words(vocabulary: Vocabulary) -> list[str]:
    """Return a vocabulary's pieces as text, the commonest first. They stand in for a language's word list."""
    return list(filter(None, (piece.removeprefix(WORD_START) for piece in vocabulary.commonest_first())))
