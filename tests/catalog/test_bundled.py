"""The models that come with Dragoman, with their real weights."""

import re
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from huggingface_hub import constants

from dragoman import DragomanError, Translator
from dragoman.catalog.stand_ins import BUNDLED, PINNED_T5_SMALL, bundled_folder
from dragoman.cli.train import default_output_folder
from dragoman_model.checkpoint.card import read_card


@pytest.mark.parametrize("name", BUNDLED)
def test_it_is_the_papers_model_and_is_served_in_int8_with_its_note(client, name):
    model = next(model for model in client.models() if model.name == name)
    assert (model.precision, model.licence, model.architecture.family) == ("int8", "cc-by-4.0", "marian")
    assert re.search("small model for everyday sentences.*stands in", model.note)


def test_english_to_chinese_has_no_spaces_between_sentences(client):
    result = client.translate("I have two cats. Where is the station?\nThank you.", "zh")
    assert re.fullmatch(r"我\w*两\w*猫。\w*站\w*？\n\w*谢\w*。", result.text)
    assert (result.model, result.warnings) == ("en-zh", [])


def test_chinese_to_english_reads_both_scripts_alike(client):
    simplified = client.translate("我有两只猫。车站在哪里？\n谢谢。", "en")
    assert re.fullmatch(r"I have two cats\. Where.* station\?\nThank.*\.", simplified.text)
    traditional = client.translate("我有兩隻貓。車站在哪裡？\n謝謝。", "en", source="zh-TW")
    assert (traditional.text, traditional.confidence) == (simplified.text, simplified.confidence)
    assert [(translation.source, translation.warnings) for translation in (simplified, traditional)] == [
        ("zh", []),
        ("zh-Hant", []),
    ]


def test_with_no_hub_the_bundled_models_are_served_unless_t5_was_asked_for(monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    with Translator(checkpoints=tmp_path, device="cpu") as translator:
        assert translator.translate("I have two cats.", "zh").model == "en-zh"
    with pytest.raises(DragomanError, match="could not be downloaded"):
        Translator([PINNED_T5_SMALL, *BUNDLED], device="cpu")


def test_the_wheel_has_each_whole_and_under_20_mb(tmp_path):
    (wheel,) = WheelBuilder(str(Path(__file__).parents[2])).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        packed = {entry.filename: entry.file_size for entry in archive.infolist()}
    assert {"dragoman/catalog/catalogue.json", "dragoman_model/transformer.py"} <= packed.keys()
    expected = {}
    for name in BUNDLED:
        sizes = {file.name: file.stat().st_size for file in (bundled_folder() / name).iterdir()}
        assert 10**6 < sum(sizes.values()) < 20 * 10**6
        expected |= {f"dragoman/checkpoints/{name}/{file}": size for file, size in sizes.items()}
    assert {file: size for file, size in packed.items() if "/checkpoints/" in file} == expected


def test_training_does_not_aim_at_a_bundled_models_folder():
    assert [default_output_folder(("en", target)).name for target in ("zh", "de")] == ["my-en-zh", "en-de"]


@pytest.mark.parametrize(
    ("card", "expected"),
    [
        ('\ufeff---\r\nlicense: mit\r\nnote: "Small: be kind."\r\n---\r\n', ("mit", "Small: be kind.")),
        ("---\nlicense:\n- mit\nnote: It's small \n---\n", ("mit", "It's small")),
        ("---\nnote: >\n  Folded.\n---\nnote: not front matter\n", (None, None)),
    ],
)
def test_a_cards_front_matter(tmp_path, card, expected):
    (tmp_path / "README.md").write_bytes(card.encode())
    assert read_card(tmp_path)[:2] == expected


@pytest.mark.parametrize(
    "listed", [" \n- da\n- false\n- en\n", " [da, 'no', en]\n", "\r\n  - da\r\n  - no\r\n  - en\r\n"]
)
def test_a_cards_languages(tmp_path, listed):
    (tmp_path / "README.md").write_bytes(f"---\nlanguage:{listed}\ntags:\n- translation\n---\n- sv\n".encode())
    assert read_card(tmp_path).languages == ("da", "no", "en")
