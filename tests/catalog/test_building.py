"""Which model gets a pair: the catalogue's, the operator's, a stand-in, or what an earlier release left."""

import shutil

import pytest

from dragoman import DragomanError, Translator
from dragoman.catalog.stand_ins import PINNED_T5_SMALL, T5_SMALL
from dragoman.cli.pull import pull
from dragoman_model.checkpoint import locate
from tests.support import memorised

EN_DE, EN_ZH, ZH_EN = (f"Helsinki-NLP/opus-mt-{pair}" for pair in ("en-de", "en-zh", "zh-en"))


@pytest.fixture(scope="module")
def working_en_de(tmp_path_factory):
    folder = tmp_path_factory.mktemp("memorised") / "opus-mt-en-de"
    memorised.save_with_own_tokenizer(folder, [("en", "de")])
    return folder


@pytest.fixture
def hub(hub, working_en_de):
    shutil.copytree(working_en_de, hub.root / "opus-mt-en-de", dirs_exist_ok=True)
    return hub


def model_for(target="de", **settings):
    with Translator(device="cpu", threads=1, **settings) as translator:
        return translator.translate("The book is new.", target, source="en", beam_size=1).model


@pytest.mark.parametrize("ask", [lambda: pull(["en:de"]), lambda: model_for(languages="de")], ids=["pull", "languages"])
def test_t5_small_from_an_earlier_release_keeps_its_directions_until_better_is_asked_for(hub, caplog, ask):
    locate(PINNED_T5_SMALL)  # as that release did
    hub.requests.clear()
    with caplog.at_level("INFO", "dragoman"):
        assert (model_for(), hub.requests) == (T5_SMALL, [])
    assert caplog.text.count("there are better models. To switch, run `dragoman pull --languages de,fr,ro`") == 1
    ask()
    assert model_for() == EN_DE


def test_t5_small_that_only_stood_in_gives_way_at_the_next_start(hub):
    aside = (hub.root / "opus-mt-en-de").rename(hub.root / "aside")
    assert model_for() == T5_SMALL
    aside.rename(hub.root / "opus-mt-en-de")
    assert model_for() == EN_DE


def test_naming_t5_small_once_does_not_make_it_the_default(hub):
    assert (model_for(model="t5-small"), model_for()) == (T5_SMALL, EN_DE)


def test_a_model_in_the_checkpoints_comes_before_the_catalogues_but_not_before_a_pair(hub, tmp_path, folder_of):
    shutil.copytree(folder_of("marian"), tmp_path / "own" / "mine")
    assert (model_for(checkpoints=tmp_path / "own"), hub.downloads) == ("mine", [])
    assert model_for(checkpoints=tmp_path / "own", pair="en:de") == EN_DE


def test_a_pair_falls_back_to_the_older_model_that_an_earlier_release_took(hub, monkeypatch):
    memorised.save_with_own_tokenizer(hub.root / "opus-mt-en-fr", [("en", "fr")], languages=("en", "fr"))
    locate("Helsinki-NLP/opus-mt-en-fr")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert model_for("fr", model="en-zh", pair="en:fr") == "Helsinki-NLP/opus-mt-en-fr"
    with pytest.raises(DragomanError, match="No model for English to Italian is available") as failure:
        model_for(model="en-zh", pair="en:it")
    assert failure.value.code == "bad_checkpoint"


def test_pull_fetches_the_best_or_else_the_stand_in_and_then_no_download_serves_just_those(hub, capsys):
    with pytest.raises(DragomanError, match=r"No model is available for French to English\."):
        pull(["zh,fr"])
    assert [line.split("\t")[:2] for line in capsys.readouterr().out.splitlines()] == [
        *[[EN_ZH, "en:zh"], [ZH_EN, "zh:en zh-Hant:en"]],
        *[[T5_SMALL, "en:fr"]],
    ]
    hub.requests.clear()
    with Translator(no_download=True, device="cpu", threads=1) as translator:
        assert translator.translate("I have two cats.", "zh").model == EN_ZH
        models = {model.name: model for model in translator.models()}
        with pytest.raises(DragomanError, match=r"run `dragoman pull --languages ja`, and then start Dragoman again"):
            translator.translate("The house.", "ja", source="en")
    assert (models.keys(), hub.requests) == ({EN_ZH, ZH_EN, T5_SMALL, "en-zh", "zh-en"}, [])
    assert EN_DE in models[T5_SMALL].stands_in_for
    with pytest.raises(DragomanError, match="is not on disk"):
        Translator(EN_DE, no_download=True)


@pytest.mark.parametrize(
    ("settings", "source", "target", "advice"),
    [
        ({"languages": "zh"}, "en", "ja", "To add Japanese, start Dragoman with --languages zh,ja "),
        ({"languages": "zh"}, "no", "zh", "To add Norwegian Bokmål, start Dragoman with --languages zh,nb "),
        ({"model": "en-zh"}, "it", "de", "To add Italian and German, start Dragoman with --languages it,de "),
        ({"model": "en-zh"}, "ta", "zh", "no model for Tamil to English. Try --pair ta:en, or"),
    ],
)
def test_a_language_that_is_not_served_gets_the_option_that_adds_it(hub, settings, source, target, advice):
    with Translator(device="cpu", threads=1, **settings) as translator, pytest.raises(DragomanError, match=advice):
        translator.translate("house", target, source=source)


def test_a_detected_language_that_is_not_served_gets_it_too():
    with Translator("en-zh", device="cpu", threads=1) as translator:
        for result in (
            translator.translate("<p>これは本です。</p>", "zh", format=format) for format in ("text", "html")
        ):
            assert result.warnings[0].message.count("start Dragoman with --languages ja ") == 1
