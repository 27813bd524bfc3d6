"""What the settings ask for."""

import shutil

import pytest

from dragoman import DragomanError
from dragoman.catalog.catalogue import load_catalogue
from dragoman.catalog.selection import choose_languages, list_operators_models
from dragoman.catalog.stand_ins import PINNED_T5_SMALL, bundled_folder
from dragoman.settings import Settings


def own_model(folder):
    folder.mkdir()
    (folder / "config.json").touch()
    return str(folder)


def test_a_copy_of_a_bundled_model_is_not_the_operators_but_a_namesake_is(tmp_path):
    shutil.copytree(bundled_folder() / "zh-en", tmp_path / "zh-en")
    own = [own_model(tmp_path / name) for name in ("a", "en-zh")]
    assert list_operators_models(Settings.read(checkpoints=tmp_path)) == own


def test_short_names_are_found(tmp_path, hub):
    own = own_model(tmp_path / "t5-own")
    names = ["a/t5-small", "t5-own", "en-zh", "t5-small", "flan-t5-base", "opus-mt-de-en", "other"]
    assert list_operators_models(Settings.read(checkpoints=tmp_path, model=names)) == [
        *["a/t5-small", own, str(bundled_folder() / "en-zh"), PINNED_T5_SMALL],
        *["google/flan-t5-base", "Helsinki-NLP/opus-mt-de-en", "other"],
    ]


@pytest.mark.parametrize("given", [["de,nb,zh-Hant"], ["DE", "no", "zh_TW"], "en, deu;nob de-AT,zh-Hant,"])
def test_languages_are_read_however_they_are_typed(given):
    assert choose_languages(Settings.read(languages=given), ["fr"]).offered == ["de", "nb", "zh-Hant"]


def test_all_offers_every_language_and_names_none():
    choice = choose_languages(Settings.read(languages="All"), ["fr"])
    assert (sorted(choice.offered), choice.named) == (load_catalogue().languages, [])


@pytest.mark.parametrize(
    ("given", "message"),
    [("de,German", "'German' is not a language code"), ("tlh", "--pair en:tlh"), ("en", "besides English")],
)
def test_a_wrong_language_is_refused(given, message):
    with pytest.raises(DragomanError, match=message):
        choose_languages(Settings.read(languages=given), [])
