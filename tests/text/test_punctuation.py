import pytest

from dragoman.text.edits import Edited
from dragoman.text.punctuation import loses_final_mark, remove_stray_signs


@pytest.mark.parametrize(
    ("source", "translation", "expected"),
    [
        ("button to go", "-Taste zum Gehen", "Taste zum Gehen"),
        ("file", "Datei-", "Datei"),
        ("See X1, or (X2).", "Siehe X1 , oder ( X2 ) .", "Siehe X1, oder (X2)."),
        ("-v shows more", "-v zeigt mehr", "-v zeigt mehr"),
        ("minus five", "-5", "-5"),
        ("Use .NET ... now?", "Utilisez .NET ... maintenant ?", "Utilisez .NET ... maintenant ?"),
        ("a , b", "a , b", "a , b"),
    ],
)
def test_only_signs_that_the_model_added_are_removed(source, translation, expected):
    assert Edited(translation, remove_stray_signs(source, translation)).text == expected


@pytest.mark.parametrize(
    ("source", "translation", "language", "is_lost"),
    [
        ('He said "go."', "Il a dit « allez », et", "fr", True),
        ('He said "go."', "Il a dit « allez. »", "fr", False),
        ("He is here.", "他在这里。", "zh", False),
        ("Is he here?", "Είναι εδώ;", "el", False),
        ("He is here.", "เขาอยู่ที่นี่", "th", False),
        ("Made in the U.S.", "Hergestellt in den USA", "de", False),
    ],
)
def test_a_lost_final_mark_is_found(source, translation, language, is_lost):
    assert loses_final_mark(source, translation, language) == is_lost
