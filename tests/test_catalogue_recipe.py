"""The rules that choose the catalogue's models, on small made-up score files."""

import json
import re
from pathlib import Path

import httpx
import pytest

from recipes.catalogue.__main__ import CATALOGUE, rebuild
from recipes.catalogue.cache import Cache
from recipes.catalogue.candidates import collect_candidates
from recipes.catalogue.rules import choose_directions

HUB = "huggingface.co/Helsinki-NLP"
GITHUB = "raw.githubusercontent.com/Helsinki-NLP"
FLORES = "flores200-devtest"


class Sources:
    """A cache folder that a test fills. It starts with a usable model from each language into English."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.add("mul-en", **{f"{code}_eng": 0.6 for code in ("deu", "jpn", "nob", "cym", "slk", "pes", "swa", "tgl")})

    def write(self, path: str, text: str) -> None:
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        with (self.folder / path).open("a", encoding="utf-8") as file:
            file.write(text)

    def add(
        self, name: str, card: str = "", licence: str = "apache-2.0", test_set: str = FLORES, **chrf: float
    ) -> None:
        self.write("Helsinki-NLP.txt", f"Helsinki-NLP/opus-mt-{name}\n")
        link = f"[weights](https://object.pouta.csc.fi/models/{name}/release.zip)"
        self.write(f"{HUB}/opus-mt-{name}/raw/main/README.md", f"license: {licence}\n{link}\n{card}\n")
        self.add_scores(f"models/{name}/release", test_set, **chrf)

    def add_scores(self, release: str, test_set: str = FLORES, board: str = "OPUS", **chrf: float) -> None:
        lines = "".join(f"{pair.replace('_', '-')}\t{test_set}\t{score}\n" for pair, score in chrf.items())
        self.write(f"{GITHUB}/{board}-MT-leaderboard/master/models/{release}.chrf-scores.txt", lines)

    def add_m2m_100(self, **chrf: float) -> None:
        self.add_scores("huggingface/facebook/m2m100_418M", board="External", **chrf)

    def choose(self) -> dict[str, tuple[str, str | None]]:
        """Return the model and the target's tag for each direction out of English."""
        chosen, _ = choose_directions(collect_candidates(Cache(self.folder)))
        return {
            winner.target: (winner.model.removeprefix("Helsinki-NLP/opus-mt-"), winner.target_tag)
            for winner in chosen
            if winner.source == "en"
        }


@pytest.fixture
def sources(tmp_path: Path) -> Sources:
    return Sources(tmp_path)


@pytest.mark.parametrize(
    ("larger", "chrf", "winner"),
    [
        ("tc-big-en-de", 0.617, "en-de"),
        ("tc-big-en-de", 0.62, "tc-big-en-de"),
        ("tc-bible-big-en-de", 0.625, "en-de"),
        ("tc-bible-big-en-de", 0.628, "tc-bible-big-en-de"),
    ],
)
def test_a_larger_model_must_gain_enough(sources: Sources, larger: str, chrf: float, winner: str) -> None:
    sources.add("en-de", eng_deu=0.6)
    sources.add(larger, eng_deu=chrf)
    assert sources.choose() == {"de": (winner, None)}


def test_the_floor_depends_on_the_target(sources: Sources) -> None:
    sources.add("en-de", eng_deu=0.32)
    sources.add("en-ja", eng_jpn=0.32)
    assert sources.choose() == {"ja": ("en-ja", None)}


def test_a_language_needs_both_directions(sources: Sources) -> None:
    sources.add("en-fi", eng_fin=0.6)
    sources.add("fi-en", fin_eng=0.44)
    chosen, left_out = choose_directions(collect_candidates(Cache(sources.folder)))
    assert chosen == []
    assert (left_out["fi"], left_out["de"]) == ("fi to en scores 44.0, under 45", "en to de has no score")


def test_m2m_100_fills_only_the_gaps_and_has_its_own_codes(sources: Sources) -> None:
    sources.add("en-mul", eng_jpn=0.05, eng_deu=0.6)
    sources.add_m2m_100(eng_jpn=0.32, eng_deu=0.62, eng_nob=0.6, eng_tgl=0.5)
    m2m = "facebook/m2m100_418M"
    assert sources.choose() == {"de": ("en-mul", None), "fil": (m2m, "tl"), "ja": (m2m, "ja"), "nb": (m2m, "no")}


def test_excluded_and_non_commercial_models_are_never_chosen(sources: Sources) -> None:
    sources.add("en-jap", eng_jpn=0.9)
    sources.add("en-de", licence="cc-by-nc-4.0", eng_deu=0.9)
    assert sources.choose() == {}


def test_scores_on_different_test_sets_are_not_compared(sources: Sources) -> None:
    sources.add("en-de", eng_deu=0.5, eng_swh=0.16)
    sources.add("en-mul", test_set="ntrex128", eng_deu=0.7, eng_swa=0.6)
    sources.add("en-cy", test_set="tatoeba-test-v2021-08-07", eng_cym=0.9)
    assert sources.choose() == {"de": ("en-de", None), "sw": ("en-mul", None)}


def test_tags_are_spelled_as_the_model_spells_them(sources: Sources) -> None:
    needs_tag = "* a sentence initial language token is required"
    sources.add("en-CELTIC", f"* target languages: ga,cy\n{needs_tag}", eng_cym=0.6)
    sources.add("en-iir", needs_tag, eng_pes=0.5, eng_prs=0.6)
    sources.add("en-ces_slk", '* target language(s): ces\nsrc_text = [\n    ">>ces<< Hello."\n]', eng_slk=0.6)
    sources.add("en-de", f'{needs_tag}\nsrc_text = [\n    "Hello."\n]', eng_deu=0.6)
    assert sources.choose() == {
        "cy": ("en-CELTIC", "cy"),
        "de": ("en-de", None),
        "fa": ("en-iir", "pes"),
        "sk": ("en-ces_slk", "slk"),
    }


def test_a_release_of_2024_needs_no_card_but_must_be_on_the_hub(sources: Sources) -> None:
    listed, unlisted = "Tatoeba-MT-models/deu+eng-gmq/release", "Tatoeba-MT-models/deu+eng-gem/release"
    sources.write(f"{GITHUB}/Opus-MT/master/hf/opus-mt-releases-2024-10-10.txt", f"{listed}\n{unlisted}\n")
    sources.write("Helsinki-NLP.txt", "Helsinki-NLP/opus-mt-tc-bible-big-deu_eng-gmq\n")
    sources.add_scores(listed, eng_nob=0.6)
    sources.add_scores(unlisted, eng_nob=0.7)
    assert sources.choose() == {"nb": ("tc-bible-big-deu_eng-gmq", "nob")}


def test_the_file_holds_a_cards_score_and_the_hubs_shape_and_size(sources: Sources, tmp_path: Path) -> None:
    sources.add("en-de", "| eng-deu | flores101-devtest | 0.61234 | 35.0 | 1012 | 25094 |", "cc-by-4.0")
    config = {"model_type": "marian", "encoder_layers": 4, "decoder_layers": 2, "encoder_attention_heads": 4}
    config |= {"d_model": 256, "encoder_ffn_dim": 1024, "max_position_embeddings": 128, "vocab_size": 8000}
    sources.write(f"{HUB}/opus-mt-en-de/raw/main/config.json", json.dumps(config))
    files = [{"path": "pytorch_model.bin", "size": 80_000_000}, {"path": "model.safetensors", "size": 40_000_000}]
    sources.write("huggingface.co/api/models/Helsinki-NLP/opus-mt-en-de/tree/main", json.dumps(files))
    rebuild(sources.folder, tmp_path / "catalogue.json", offline=True)
    text = (tmp_path / "catalogue.json").read_text()
    assert len(json.loads(text)["directions"]) == 2
    assert (
        '\n  "Helsinki-NLP/opus-mt-en-de": {"family": "marian", "encoder_layers": 4, "decoder_layers": 2, "heads": 4, '
        '"d_model": 256, "d_ff": 1024, "positions": "sinusoidal_halves", "max_length": 128, "megabytes": 40, '
        '"licence": "cc-by-4.0"},\n'
    ) in text
    assert (
        '\n  {"source": "en", "target": "de", "model": "Helsinki-NLP/opus-mt-en-de", "source_tag": null, "target_tag": '
        'null, "metric": "chrF", "score": 61.2, "test_set": "flores101-devtest", "score_source": "model-card"},\n'
    ) in text


def test_an_empty_choice_writes_nothing(sources: Sources, tmp_path: Path) -> None:
    with pytest.raises(SystemExit, match="No language has usable scores"):
        rebuild(sources.folder, tmp_path / "catalogue.json", offline=True)
    assert not (tmp_path / "catalogue.json").exists()


def test_a_download_is_kept_and_only_a_missing_file_is_passed_over(tmp_path: Path) -> None:
    transport = httpx.MockTransport(lambda request: httpx.Response(int(request.url.path[1:]), text="scores"))
    with httpx.Client(transport=transport) as client:
        cache = Cache(tmp_path, client)
        assert (cache.read("https://example.test/200"), cache.read("https://example.test/404")) == ("scores", None)
        with pytest.raises(httpx.HTTPStatusError):
            cache.read("https://example.test/503")
    assert Cache(tmp_path).read("https://example.test/200") == "scores"


def test_every_language_of_the_catalogue_has_its_check_sentences() -> None:
    languages = {direction["source"] for direction in json.loads(CATALOGUE.read_text("utf-8"))["directions"]}
    table = json.loads(CATALOGUE.with_name("check_sentences.json").read_text("utf-8"))
    assert set(table) == languages
    for sentences in table.values():
        assert [re.findall("[0-9]+", sentence) for sentence in sentences] == [["35"], ["26"], ["1985"]]
        assert [len(re.findall(r"\[[^]]+\]", sentence)) for sentence in sentences] == [1, 1, 1]
