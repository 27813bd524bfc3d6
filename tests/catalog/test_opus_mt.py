"""Finding an OPUS-MT model for a pair that the catalogue lacks, against a stand-in for the hub."""

import shutil

import pytest

from dragoman import DragomanError, Translator
from dragoman.catalog import opus_mt
from dragoman.catalog.catalogue import load_catalogue
from dragoman.cli.pull import pull
from dragoman_model.checkpoint import CheckpointError
from tests.support import tiny, without_word_lists
from tests.support.hub import stand_in

ON_THE_HUB = {
    "en-de": {"languages": ("en", "de")},
    "zh-en": {"languages": ("zho", "eng")},
    "tc-big-en-pt": {"languages": ("en", "pt"), "tags": [">>por<<", ">>pob<<"]},
    "en-zlw": {"languages": ("eng", "zlw"), "tags": [">>ces<<", ">>pol<<"]},
    "en-trk": {"languages": ("eng", "trk"), "tags": [">>tur<<"]},
    "ROMANCE-en": {"languages": (None, None)},
    "en-mul": {"languages": ("eng", "mul"), "tags": [">>jpn<<", ">>kaz_Cyrl<<", ">>deu<<"]},
    "mul-en": {"languages": ("mul", "eng")},
}


@pytest.fixture(scope="module", autouse=True)
def _no_word_lists():
    with without_word_lists():
        yield


@pytest.fixture(autouse=True)
def _empty_catalogue(monkeypatch):
    monkeypatch.setattr(load_catalogue(), "_entries", {})
    monkeypatch.setattr(load_catalogue(), "languages", [])


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    root = tmp_path_factory.mktemp("opus")
    for name, options in ON_THE_HUB.items():
        tiny.save_marian(root / f"opus-mt-{name}", **options)
    (root / "opus-mt-mul-en" / "README.md").write_text("---\nlanguage:\n- ta\n- ka\n- mul\n- en\n---\n")
    for name, source in (("own", "en"), ("scripts", "zh+zh-Hant"), ("traditional", "zh-Hant")):
        tiny.save_marian(root / name, languages=(source, "de" if source == "en" else "en"))
    return root


@pytest.fixture
def hub(tmp_path, monkeypatch, models):
    with stand_in(tmp_path, monkeypatch) as server:
        shutil.copytree(models, server.root)
        yield server


@pytest.mark.parametrize(
    ("pair", "name"), [("DEU:en-GB", "de-en"), ("en:tl", "en-tl"), ("en:swc", "en-swc"), ("en:zh_TW", "en-zh")]
)
def test_the_first_names_that_are_tried(pair, name):
    assert list(opus_mt.candidate_names(pair))[:2] == [f"{opus_mt.PREFIX}tc-big-{name}", opus_mt.PREFIX + name]


@pytest.mark.parametrize(
    ("pair", "name", "tag"),
    [
        ("en:de", "en-de", None),
        ("en:pt-BR", "tc-big-en-pt", ">>por<<"),
        ("en:pl", "en-zlw", ">>pol<<"),
        ("en:kk", "en-mul", ">>kaz_Cyrl<<"),
        ("pt:en", "ROMANCE-en", None),
        ("ka:en", "mul-en", None),
    ],
)
def test_a_pair_gets_its_model_and_tag_and_no_other_weights(hub, models, pair, name, tag):
    source, target = pair.split(":")
    with Translator(models / "own", pair=pair, device="cpu", threads=1) as translator:
        shown = translator.attention("house", target, source=source, kind="encoder", translation="a")
        assert len(translator.models()[1].pairs) == 1
    assert (shown.model, shown.encoder_tokens[: shown.prefix_length]) == (opus_mt.PREFIX + name, [tag] if tag else [])
    assert {path.split("/")[2] for path in hub.requests if "safetensors" in path} == {f"opus-mt-{name}"}


@pytest.mark.parametrize(
    ("pair", "message"),
    [
        ("en:ko", "no model for en to ko.*en-ko, en-mul.*--model"),
        ("sw:en", "sw to en"),
        ("de:ja", "--pair de:en --pair en:ja"),
    ],
)
def test_a_pair_with_no_model_says_so(hub, models, pair, message):
    with pytest.raises(DragomanError, match=message):
        Translator(models / "own", pair=pair)


def test_pull_takes_a_pair_and_then_no_network_is_needed(hub, monkeypatch, capsys):
    pull(["en:ja"])
    assert capsys.readouterr().out.split("\t")[:2] == ["Helsinki-NLP/opus-mt-en-mul", "en:ja"]
    assert opus_mt.find("en:de").name.endswith("en-de")  # and not the group that is at hand
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert opus_mt.find("en:ja").name.endswith("en-mul")
    with pytest.raises(CheckpointError, match=r"opus-mt-tc-big-en-pl is not a folder.*network"):
        opus_mt.find("en:pl")


def test_a_group_that_is_named_serves_the_languages_on_its_card(models):
    with Translator(models / "opus-mt-mul-en", device="cpu", threads=1) as translator:
        assert [(pair.source, pair.target) for pair in translator.models()[0].pairs] == [("ta", "en"), ("ka", "en")]


@pytest.mark.parametrize(
    ("listed", "pair", "winners"),
    [
        ("own", "en:de", {"en": "opus-mt-en-de"}),
        ("scripts", "zh:en", {"zh": "opus-mt-zh-en", "zh-TW": "opus-mt-zh-en"}),
        ("scripts", "zh-TW:en", {"zh": "scripts", "zh-TW": "opus-mt-zh-en"}),
        ("traditional", "zh:en", {"zh": "opus-mt-zh-en", "zh-TW": "traditional"}),
    ],
)
def test_a_model_added_for_a_pair_wins_it(hub, models, listed, pair, winners):
    """With a short word, since a longer Latin one in Chinese text is protected, and no model runs."""
    with Translator(models / listed, pair=pair, device="cpu", threads=1) as paired:
        results = {source: paired.translate("is", pair[-2:], source=source) for source in winners}
    assert {source: result.model.rpartition("/")[2] for source, result in results.items()} == winners
