"""Retries and repairs. The tests play the model's part, with t5-small's vocabulary."""

import numpy as np
import pytest

from dragoman import Translator
from dragoman_model.decoding.interface import Hypothesis
from tests.support.text_tasks import text_task_of

LOOP = "Das ist ist ist ist ist ist gut"
PRAISE = "Das Frühstück war sehr reichhaltig."


class Blind(str):
    """An output for which the model's attention is only on the first `share` of the source."""

    share = 0


class Half(Blind):
    share = 0.5


def make_hypothesis(text, source, pair_model, score):
    """Return a hypothesis that is well grounded in all of its source, unless the text is `Blind`."""
    tokens, first = pair_model.tokenizer.encode_target(text), len(pair_model.direction.prefix)
    attention = np.zeros((len(tokens), len(source)), np.uint8)
    attention[:, first : first + int(getattr(text, "share", 1) * (len(source) - first))] = 200
    return Hypothesis(tokens, score * len(tokens), False, 0, [score] * len(tokens), attention.tobytes())


@pytest.fixture(scope="module")
def play(folder_of):
    """Answer each decode request with the next list of outputs, and any after those with the last list.

    Return the text, its warnings, and the requests.
    """
    with Translator(folder_of("t5-small"), device="cpu", threads=1) as translator:

        def run(text, *answers, score=-0.1, drops_beams=False, **fields):
            task, asked = text_task_of(translator, text, **fields), []
            [(_, request)], pair_model = task.first_decode_requests(), task.pair_models[0]
            while request:
                source, outputs = request.sentence.source, answers[min(len(asked), len(answers) - 1)]
                read = pair_model.tokenizer.decode_target(source[len(pair_model.direction.prefix) :])
                asked.append((read, request.sentence.beam_size))
                if request.sentence.may_drop_beams and not drops_beams:
                    outputs = outputs * request.sentence.beam_size
                request = task.receive(0, [make_hypothesis(output, source, pair_model, score) for output in outputs])
            assert len(asked) >= len(answers)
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


def test_a_loop_gets_a_wider_beam_then_carriers_and_a_cut_and_then_the_source_is_returned(play):
    source, halves = "This is really good, and that is really bad.", (["Das ist sehr gut,"], ["und das ist schlecht."])
    text, warnings, asked = play(source, [LOOP], ["Das ist wirklich gut, und das ist wirklich schlecht."], beam_size=1)
    assert (text[-9:], warnings, [beam for _, beam in asked]) == ("schlecht.", [], [1, 4])
    _, warnings, asked = play(source, [LOOP], [LOOP], [text], beam_size=1)
    assert (warnings, [beam for _, beam in asked]) == ([], [1, 4, 8])
    assert play(source, *[[LOOP]] * 5, *halves)[:2] == ("Das ist sehr gut, und das ist schlecht.", [])
    assert play(source, [LOOP])[:2] == (source, [("repetition", source)])


def test_an_empty_result_does_not_erase_its_source(play):
    assert play("Go to {a}.", ["X1."])[:2] == ("Go to {a}.", [("empty_translation", "Go to {a}.")])


def test_an_invention_gives_way_to_a_grounded_hypothesis_with_no_second_request(play):
    text, warnings, asked = play("The tap leaked.", [Blind(PRAISE), "Der Hahn tropfte."])
    assert (text, warnings, len(asked)) == ("Der Hahn tropfte.", [], 1)


@pytest.mark.parametrize(
    ("source", "output", "expected"),
    [
        ("The tap leaked.", 'Er sagte: "Der Hahn tropfte."', "Der Hahn tropfte."),
        ("The tap leaked.", 'Er sagte: "Der Hahn tropfte".', "Der Hahn tropfte."),
        ("The tap leaked.", "Er sagte, „Der Hahn tropfte.", "Der Hahn tropfte."),
        ("Did it leak?", "Er sagte : « Tropfte es? ».", "Tropfte es?"),
        ("Leak", 'Er sagte: " Leck ".', "Leck"),
        ('The sign says "leak".', 'Er sagte: Das Schild sagt "Leck".', 'Das Schild sagt "Leck".'),
    ],
)
def test_a_carrier_is_cut_away(play, source, output, expected):
    text, warnings, asked = play(source, [Blind(PRAISE)], [output])
    assert (text, warnings) == (expected, [])
    assert asked[1][0].startswith("He said: ")


def test_an_invention_that_nothing_mends_is_not_handed_back(play):
    source, invented = "The tap leaked.", [Blind(f'Er sagte: "{PRAISE}"')]
    text, warnings, asked = play(source, invented)
    assert (text, warnings) == (source, [("invented", source)])
    assert [read for read, _ in asked] == [source, f'He said: "{source}"', f'"{source}"', f'Tom: "{source}"']
    assert play(source, invented, glossary={"tap": "Hahn"})[0] == "The Hahn leaked."


def test_a_lost_ending_gets_a_cut_at_a_clause_and_then_a_warning(play):
    source, short = (
        "The children played outside, while their parents cooked.",
        [Half("Die Kinder spielten lange draußen im Garten.")],
    )
    text, warnings, asked = play(source, short, ["Die Kinder spielten draußen."], ["Während ihre Eltern kochten."])
    assert (text, warnings) == ("Die Kinder spielten draußen, während ihre Eltern kochten.", [])
    assert [read for read, _ in asked[1:]] == ["The children played outside,", "while their parents cooked."]
    assert play(source, short, split_sentences=False)[:2] == (short[0], [("cut_short", source)])
    text, warnings, asked = play(source, short, [LOOP])  # the second part is of no use once the first has failed
    assert (text, warnings) == (short[0], [("cut_short", source)])
    assert not any("cooked" in read for read, _ in asked[1:])


def test_a_long_translation_that_stops_without_the_final_mark_is_cut_short(play):
    source = "The children played outside while their parents cooked."
    assert play(source, ["Die Kinder spielten draußen, während ihre Eltern"], split_sentences=False)[1] == [
        ("cut_short", source)
    ]
    assert play("The end.", ["Das Ende"])[1] == []


def test_an_omission_gets_a_cut_and_then_a_warning(play):
    source = "The children played outside, and their parents cooked."
    assert play(source, ["Die Kinder."], ["Die Kinder spielten draußen,"], ["und ihre Eltern kochten."])[1] == []
    assert play(source, ["Die Kinder."], ["Kinder,"])[:2] == ("Die Kinder.", [("likely_omission", source)])


def test_a_hypothesis_with_the_right_number_wins_or_else_the_number_is_masked_or_named(play):
    assert play("It is 250.", ["Es ist 25.", "Es sind 250."])[:2] == ("Es sind 250.", [])
    assert play("It is 48,213.", ["Es sind 48."], ["Es sind 17."])[:2] == ("Es sind 48.213.", [])
    assert play("Come at 10:35.", ["Komm um 10:36."], ["Komm um X1."])[:2] == ("Komm um 10:35.", [])
    assert play("It\xad is 250.", ["Es ist 25.", "Es ist 20."])[:2] == ("Es ist 25.", [("number_changed", "250")])


def test_a_changed_unit_is_masked_in_the_targets_words_or_else_named(play):
    assert play("It is 10 feet.", ["Es sind 10 Meter."], ["Es sind X1."])[:2] == ("Es sind 10 Fuß.", [])
    assert play("It is 10 feet.", ["Es sind 3 Meter."], ["Es sind X1."])[:2] == ("Es sind 10 Fuß.", [])
    assert play("It is 10 feet.", ["Es sind 10 Meter."])[:2] == ("Es sind 10 Meter.", [("unit_changed", "10 feet")])


def test_a_term_gets_the_least_force_that_works(play):
    source, glossary, wrong = "Close the ticket.", {"ticket": "Vorgang"}, ["Schließen Sie das Ticket."]
    answers = [wrong, wrong, ["Schließen Sie X1."]]
    text, warnings, asked = play(source, *answers, glossary=glossary)
    assert [read for read, _ in asked] == [source, "Close the Vorgang.", "Close the X1."]
    assert (text, warnings) == ("Schließen Sie Vorgang.", [])
    text, _, asked = play(source, [*wrong, "Ende des Vorgangs."], glossary=glossary)
    assert (text, len(asked)) == ("Ende des Vorgangs.", 1)


def test_a_longer_word_of_the_models_own_choice_is_not_the_term(play):
    answers = ["Der Ausverkauf endete."], ["Der Kauf endete."]
    assert play("The sale ended.", *answers, glossary={"sale": "Kauf"})[0] == "Der Kauf endete."


def test_a_made_up_plural_of_a_term_is_corrected(play):
    text = play("The ends of the tickets.", ["Die Enden der Vorgangs."], glossary={"ticket": "Vorgang"})[0]
    assert text == "Die Enden der Vorgänge."


def test_a_bare_x_is_a_stray_label(play):
    assert play("My {a} is red.", ["Mein X X1 ist rot.", "Mein X1 ist rot."])[0] == "Mein {a} ist rot."
    assert play("X has {a}.", ["X hat X1."])[:2] == ("X hat {a}.", [])


def test_an_ordinary_word_that_is_copied_is_warned_of_but_a_name_or_a_loanword_is_not(play):
    assert [len(play(word, [word])[1]) for word in ("Filthy!", "Smith", "Hotel")] == [1, 0, 0]


def test_a_sentence_that_needed_a_carrier_is_warned_of_unless_the_model_is_sure(play):
    answers = [Blind(PRAISE)], ['Er sagte: "Der Hahn tropfte."']
    assert play("The tap leaked.", *answers, score=-0.7)[1] == [("low_confidence", "The tap leaked.")]


def test_a_term_that_is_mapped_to_itself_takes_no_ending(play):
    answers = ["Es ist Annas Hut."], ["Es ist der Hut von X1."]
    assert play("It is Anna's hat.", *answers, glossary={"Anna": "Anna"})[0] == "Es ist der Hut von Anna."


def test_beams_that_were_dropped_are_decoded_after_all_for_a_fault_or_for_alternatives(play):
    text, _, asked = play("It is 250.", ["Es ist 25."], ["Es ist 25.", "Es sind 250."], drops_beams=True)
    assert (text, asked) == ("Es sind 250.", [("It is 250.", 4)] * 2)
    assert len(play("It is 250.", ["Es sind 250."], drops_beams=True)[2]) == 1
    text, _, asked = play("It is 250.", ["Es sind 250."], ["Es ist 250."], drops_beams=True, alternatives=1)
    assert (text, len(asked)) == ("Es sind 250.", 2)


def test_low_confidence_is_warned_of(play):
    assert play("Yes.", ["Ja."], score=-2)[1] == [("low_confidence", "Yes.")]


@pytest.mark.parametrize("word", ["Öffentlichkeit", "Ärger", "Öl", "Ölarbeiterstreik", "ÄNDERUNG", "Anti-Öko-Politik"])
def test_a_letter_that_the_model_cannot_write_is_restored(play, word):
    assert play("It is so.", [f"Es ist {word}."])[:2] == (f"Es ist {word}.", [])


def test_a_letter_in_an_unknown_word_is_a_guess_and_never_a_mark(play):
    text, warnings, _ = play("It is so.", ["Es ist Örqzu 王."])
    assert (text, warnings) == ("Es ist Örqzu.", [("unwritable_character", "It is so.")])


@pytest.mark.parametrize("sentence", ["We sell the {} today.", "{} is here", "We sell {}"])
def test_a_sentence_is_never_cut_inside_a_term(play, sentence):
    term, translation = (" ".join(f"{letter}{number}x{number}y{number}z" for number in range(12)) for letter in "ab")
    *_, asked = play(sentence.format(term), [LOOP], glossary={term: translation})
    with_term = [read for read, _ in asked if any(word in read for word in term.split())]
    assert len(set(with_term)) > 1
    assert all(term in read for read in with_term)
