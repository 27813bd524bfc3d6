"""What passes the self-test, and what fails it."""

import shutil

import pytest

from dragoman import DragomanError, Translator
from dragoman.catalog.catalogue import load_catalogue
from dragoman.catalog.check_sentences import find_sentences
from dragoman.catalog.self_test import judge_translations
from tests.support import memorised, shared_path


def test_right_translations_pass_in_every_direction_and_copies_fail():
    for code in load_catalogue().languages:
        for source, target in (("en", code), (code, "en")):
            assert judge_translations(find_sentences(target), (source, target)) == "", code
            assert judge_translations(find_sentences(source), (source, target)).startswith("does not write"), code


@pytest.mark.parametrize(
    ("translations", "verdict"),
    [
        (find_sentences("nl"), "does not write German"),
        (["", "", ""], "does not write German"),
        (["Anna hat 12 Seiten gelesen.", "Der Zug fährt nach Madrid.", "Robert war Lehrer."], "loses every number"),
        (["Sie hat 35 Seiten gelesen.", "Der Zug fährt von Gleis 26.", "1985 war er Lehrer."], "loses every name"),
        (
            ["Anna ist über 35.", "Gestern war Malmaria schön.", "Nicht jeder Roberga."],
            "writes something other than a translation",
        ),
        (["Ana hat 35 Seiten gelesen.", "Der Zug fährt am Abend.", "Er war Lehrer im Dorf."], ""),
    ],
)
def test_the_verdict_on_some_german(translations, verdict):
    assert judge_translations(translations, ("en", "de")) == verdict


@pytest.mark.parametrize(("name", "source"), [("opus-mt-zh-en", "zh"), ("opus-mt-tc-big-fr-en", "fr")])
def test_a_real_tokenizer_serves_under_its_name_but_not_with_another_models_pieces(hub, name, source):
    folder = hub.root / name
    shutil.rmtree(folder, ignore_errors=True)
    memorised.save_with_real_tokenizer(folder, shared_path(f"data/marian/{name}"), (source, "en"))
    with Translator(device="cpu", threads=1) as translator:
        result = translator.translate(find_sentences(source)[2], "en")
    assert (result.text, result.model) == (find_sentences("en")[2], f"Helsinki-NLP/{name}")

    other = "opus-mt-zh-en" if source == "fr" else "opus-mt-tc-big-fr-en"
    shutil.copyfile(shared_path(f"data/marian/{other}/source.spm"), folder / "source.spm")
    folder.rename(hub.root / "opus-mt-ja-en")
    failed = r"opus-mt-ja-en failed its self-test for Japanese to English: it has only \d+% of its tokenizer's pieces"
    with Translator(device="cpu", threads=1) as translator, pytest.raises(DragomanError, match=failed) as failure:
        translator.translate("これは本です。", "en")
    assert failure.value.code == "model_unavailable"


def test_a_model_that_writes_english_but_cannot_read_the_source_fails(hub):
    (hub.root / "opus-mt-zh-en").rename(hub.root / load_catalogue().find(("it", "en")).model.partition("/")[2])
    with Translator(device="cpu", threads=1) as translator, pytest.raises(DragomanError, match="failed its self-test"):
        translator.translate("Buongiorno.", "en", source="it")


def test_a_group_model_is_tested_for_each_language_with_the_catalogues_tag(hub):
    """It is taught Norwegian and Danish, and its Swedish tag is there but untrained."""
    pairs, tags = [("en", "nb"), ("en", "da")], [">>nob<<", ">>dan<<", ">>swe<<"]
    memorised.save_with_own_tokenizer(hub.root / "opus-mt-tc-big-en-gmq", pairs, tags=tags, languages=("en", "gmq"))
    with Translator(device="cpu", threads=1) as translator:
        for target, served in (("no", "nb"), ("nb-NO", "nb"), ("da", "da")):
            result = translator.translate(find_sentences("en")[0], target, source="en")
            assert (result.text, result.target) == (find_sentences(served)[0], served)
        with pytest.raises(DragomanError, match="failed its self-test for English to Swedish"):
            translator.translate("The house.", "sv", source="en")
        assert translator.translate(find_sentences("en")[1], "da", source="en").text == find_sentences("da")[1]
    assert hub.downloads == ["opus-mt-tc-big-en-gmq"]


def test_a_model_of_the_operators_is_served_with_a_warning_if_it_fails(hub, caplog):
    with Translator("Helsinki-NLP/opus-mt-en-de", device="cpu", threads=1) as translator:
        assert translator.translate("house", "de").model == "Helsinki-NLP/opus-mt-en-de"
    assert "failed its self-test for English to German" in caplog.text
    assert "served as you asked" in caplog.text
