"""What several test modules need. The checks in `tests/cuda` use it too, on hosts that have no pytest."""

import time
from pathlib import Path
from unittest import SkipTest, mock

SHARED = Path(__file__).parents[3] / "shared"

SENTENCES = [
    "The house is wonderful.",
    "Thank you.",
    "The ferry was late, so we waited inside and drank a cup of tea.",
    "My sister has never seen the sea.",
    "If it rains tomorrow, the children will play in the old barn behind the school.",
    "Prices rose by 3.5 percent in March.",
    "Where did you put the keys?",
    "The committee, which met for the first time on Monday, could not agree on a chairman.",
]
HOSTILE = "<script>alert(1)</script> \"a\" 'b' &amp; <img src=x> ]]> \x00\x1b\u202e\uffff end"


def shared_path(relative):
    path = SHARED / relative
    if not path.exists():
        raise SkipTest(f"needs ../shared/{relative}")
    return path


def wait_until(condition, seconds=60):
    """The limit only ends a test that would hang; it is no goal for speed."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.005)


def without_word_lists():
    """Return a context in which no word list is loaded to repair unknown tokens.

    A tiny test model lacks most letters, so indexing the words that it cannot write takes a second for each pair.
    """
    return mock.patch("dragoman.text.unknown_tokens.wordfreq", mock.Mock(available_languages=dict))
