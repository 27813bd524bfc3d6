"""Retries and repairs. The tests play the model's part, with t5-small's vocabulary."""

import pytest

from dragoman import Translator
from dragoman_model.decoding.interface import Hypothesis
from tests.support.text_tasks import text_task_of

LOOP = "Das ist ist ist ist ist ist gut"


@pytest.fixture(scope="module")
def play(folder_of):
    """Answer each decode request with the next list of outputs. Return the text, its warnings, and the requests."""
    with Translator(folder_of("t5-small"), device="cpu", threads=1) as translator:

        def run(text, *answers, score=-0.1, **fields):
            task, asked = text_task_of(translator, text, **fields), []
            [(_, request)], pair_model = task.first_decode_requests(), task.pair_models[0]
            for texts in answers:
                read = pair_model.tokenizer.decode_target(request.sentence.source[len(pair_model.direction.prefix) :])
                asked.append((read, request.sentence.beam_size))
                written = map(pair_model.tokenizer.encode_target, texts)
                request = task.receive(0, [Hypothesis(tokens, score * len(tokens), False) for tokens in written])
            assert request is None
            result = task.translation()
            return result.text, [(warning.code, text[slice(*warning.source)]) for warning in result.warnings], asked

        yield run


@pytest.mark.parametrize("bad_output", ["X1 sah es.", "X1 sah X2 X2.", "X1 sah X2 X3.", "X1 sah X22."])
def test_another_hypothesis_is_taken_if_a_mask_is_lost_doubled_or_made_up(play, bad_output):
    assert play("{a} saw {b}.", [bad_output, "X2 wurde von X1 gesehen."])[:2] == ("{b} wurde von {a} gesehen.", [])


def test_other_kinds_of_mask_are_tried_and_none_is_in_the_text(play):
    text, warnings, asked = play("Tom gave 17 to {a}.", ["Tom gab 17."], ["Tom gab 17."], ["Tom gab 23 17."])
    assert [read for read, _ in asked] == ["Tom gave 17 to X1.", "Tom gave 17 to Mary.", "Tom gave 17 to 23."]
    assert (text, warnings) == ("Tom gab {a} 17.", [])


def test_a_span_that_is_always_lost_is_put_in_by_its_place_with_a_warning(play):
    answers = [["X1 gab uns X das Buch."], ["Er gab uns das Buch."], ["Er gab uns das Buch."], ["X1 gab uns das Buch."]]
    text, warnings, asked = play("{a} gave us {b} the book.", *answers)
    assert asked[-1][0] == "X1 gave us the book."
    assert (text, warnings) == ("{a} gab uns {b} das Buch.", [("placement_guessed", "{b}")])


def test_a_span_that_is_always_doubled_comes_back_once_with_a_warning(play):
    answers = [[f"Er sah {label} und {label} dort."] for label in ("X1", "Tom", "17")]
    assert play("He saw {a} there.", *answers)[:2] == ("Er sah {a} und dort.", [("placement_guessed", "{a}")])


def test_a_loop_gets_a_wider_beam_then_a_cut_and_then_a_warning(play):
    source, halves = "This is really good, and that is really bad.", (["Das ist sehr gut,"], ["und das ist schlecht."])
    text, warnings, asked = play(source, [LOOP], ["Das ist wirklich gut, und das ist wirklich schlecht."], beam_size=1)
    assert (text[-9:], warnings, [beam for _, beam in asked]) == ("schlecht.", [], [1, 8])
    assert play(source, [LOOP], [LOOP], *halves)[:2] == ("Das ist sehr gut, und das ist schlecht.", [])
    assert ("repetition", source) in play(source, [LOOP], [LOOP], split_sentences=False)[1]


def test_an_omission_gets_a_cut_and_then_a_warning(play):
    source = "The children played outside, and their parents cooked."
    assert play(source, ["Die Kinder."], ["Die Kinder spielten draußen,"], ["und ihre Eltern kochten."])[1] == []
    assert play(source, ["Die Kinder."], ["Kinder,"], ["und."])[:2] == ("Die Kinder.", [("likely_omission", source)])


def test_a_hypothesis_with_the_right_number_wins_or_else_the_number_is_named(play):
    assert play("It is 250.", ["Es ist 25.", "Es sind 250."])[:2] == ("Es sind 250.", [])
    assert play("It\xad is 250.", ["Es ist 25.", "Es ist 20."])[:2] == ("Es ist 25.", [("number_changed", "250")])


def test_low_confidence_is_warned_of(play):
    assert play("Yes.", ["Ja."], score=-2)[1] == [("low_confidence", "Yes.")]


@pytest.mark.parametrize("word", ["Öffentlichkeit", "Ärger", "Öl", "Ölarbeiterstreik", "ÄNDERUNG", "Anti-Öko-Politik"])
def test_a_letter_that_the_model_cannot_write_is_restored(play, word):
    assert play("It is so.", [f"Es ist {word}."])[:2] == (f"Es ist {word}.", [])


def test_a_letter_in_an_unknown_word_is_a_guess_and_never_a_mark(play):
    text, warnings, _ = play("It is so.", ["Es ist Örqzu 王."])
    assert (text, warnings) == ("Es ist Örqzu .", [("unwritable_character", "It is so.")])
