"""What is peculiar to the checkpoints of M2M-100, SMaLL-100, NLLB-200 and MADLAD-400."""

import shutil

import pytest
import torch

from dragoman_model.alignment.scoring import choose_direction
from dragoman_model.backends.device import UnsupportedRuntimeError
from dragoman_model.backends.runtime import Blueprint, prepare
from dragoman_model.checkpoint import CheckpointError, load_checkpoint
from tests.support import multilingual
from tests.support.tiny import edit_json

MODELS = ["m2m-100", "small-100", "nllb", "madlad"]


@pytest.fixture
def copy_of(folder_of, tmp_path):
    return lambda name: shutil.copytree(folder_of(name), tmp_path / name)


def spelled_prefixes(folder):
    tokenizer = load_checkpoint(folder).tokenizer
    direction = choose_direction(tokenizer)
    return tokenizer.source.spell(direction.prefix), tokenizer.target.spell(direction.target_prefix)


@pytest.mark.parametrize(
    ("name", "prefix", "target_prefix"),
    [
        ("m2m-100", ["__en__"], ["__de__"]),
        ("small-100", ["__de__"], []),
        ("nllb", ["eng_Latn"], ["deu_Latn"]),
        ("madlad", ["▁", "<2de>"], []),
    ],
)
def test_each_model_names_its_languages_in_its_own_way(folder_of, name, prefix, target_prefix):
    assert spelled_prefixes(folder_of(name)) == (prefix, target_prefix)


def test_small_100_is_known_without_its_python_file(copy_of, tmp_path):
    saved_by_its_class = copy_of("small-100")
    (saved_by_its_class / "tokenization_small100.py").unlink()
    assert spelled_prefixes(saved_by_its_class) == (["__en__"], ["__de__"])  # now nothing tells it from M2M-100
    edit_json(saved_by_its_class / "tokenizer_config.json", tokenizer_class="SMALL100Tokenizer")
    multilingual.save_m2m_100(tmp_path / "shallow", encoder_layers=12, decoder_layers=3)
    assert spelled_prefixes(saved_by_its_class) == spelled_prefixes(tmp_path / "shallow") == (["__de__"], [])


@pytest.mark.parametrize("name", ["m2m-100", "nllb"])
def test_a_folder_whose_tokenizer_names_no_class(copy_of, folder_of, name):
    folder = copy_of(name)
    (folder / "tokenizer_config.json").write_text("{}")
    assert spelled_prefixes(folder) == spelled_prefixes(folder_of(name))


@pytest.mark.parametrize("name", MODELS)
def test_the_tokenizer_files_are_known_before_they_are_fetched_and_are_enough(folder_of, tmp_path, name):
    """The hub's small files come first, and then those that the family asks for."""
    whole, family = folder_of(name), load_checkpoint(folder_of(name)).family
    for file in ("config.json", "tokenizer_config.json", "model.safetensors", "pytorch_model.bin"):
        if (whole / file).exists():
            shutil.copy(whole / file, tmp_path)
    wanted = family.tokenizer_files(tmp_path)
    for file in wanted:
        shutil.copy(whole / file, tmp_path)
    assert family.tokenizer_files(tmp_path) == wanted
    assert load_checkpoint(tmp_path).tokenizer.special == load_checkpoint(whole).tokenizer.special


@pytest.mark.parametrize("name", MODELS)
def test_tags_and_filler_rows_are_never_read_from_text_or_generated(folder_of, name):
    checkpoint = load_checkpoint(folder_of(name))
    tokenizer, banned = checkpoint.tokenizer, set(checkpoint.tokenizer.special.banned)
    (directions,) = tokenizer.direction_sets
    tags = {directions.make(code, code).prefix[-1] for code in directions.targets}
    filler = set(range(checkpoint.config.target_vocab_size)) - tokenizer.target.pieces.keys()
    assert len(tags) == len(directions.targets)
    assert {1, *tags, *filler} <= banned  # 1 is padding
    assert banned.isdisjoint(tokenizer.encode_target("Das Haus 王"))
    reserved = {*banned, tokenizer.source_end}
    for piece in [*tokenizer.source.spell(sorted(reserved)), "＜2de＞", "<mask>"]:
        for text in (piece, f"a {piece} b", f"a{piece}{piece}"):
            tokens = tokenizer.source.encode(text)
            assert reserved.isdisjoint(tokens), text
            assert len(tokenizer.source.offsets(text)) == len(tokens)


def test_only_a_prefix_in_words_is_a_prompt(folder_of):
    tokenizers = {name: load_checkpoint(folder_of(name)).tokenizer for name in [*MODELS, "marian", "t5-v1.0"]}
    assert [name for name, each in tokenizers.items() if each.has_prompt(choose_direction(each))] == ["t5-v1.0"]


@pytest.fixture(scope="module")
def madlad(folder_of):
    return load_checkpoint(folder_of("madlad")).tokenizer


def test_madlad_offers_only_the_tags_that_are_languages(madlad):
    (directions,) = madlad.direction_sets
    assert directions.sources == directions.targets == ["ace", "de", "en", "fr", "zh_Hant"]
    assert (madlad.special.start, madlad.special.end) == (0, 2)


def test_madlad_reads_a_tag_in_a_text_as_its_characters(madlad):
    assert madlad.source.reading("a <2de> b") == "a <2de> b"


def test_madlad_gives_each_byte_of_a_source_its_character(madlad):
    text = "a 王b"
    assert [text[start:end] for start, end in madlad.source.offsets(text)] == ["a", " ", "王", "王", "王", "b"]


@pytest.mark.parametrize(
    ("pieces", "text"),
    [
        (["▁a", "<0xE7>", "<0x8E>", "<0x8B>", "b"], "a王b"),
        (["▁a", "<0xE7>", "<0x8E>", "b", "<0xE7>"], "a⁇b⁇"),  # characters that were left unfinished
        (["▁a", "\n", "b", "<0x0A>", "b", "<0x00>", "b", "\n"], "a b b b"),
        (["<0xF4>", "<0x80>", "<0x80>", "<0x80>"], "⁇"),  # the service keeps this plane for a document's objects
    ],
)
def test_madlad_writes_bytes_as_text_on_one_line(madlad, pieces, text):
    tokens = [madlad.target.ids[piece] for piece in pieces]
    assert madlad.decode_target(tokens) == text
    spans = madlad.target.decoded_offsets(tokens)
    assert (len(spans), "".join(text[start:end] for start, end in spans)) == (len(tokens), text)


def test_a_stored_table_of_positions_is_ignored(copy_of, folder_of):
    folder = copy_of("m2m-100")
    tensors = torch.load(folder / "pytorch_model.bin")
    tables = {f"model.encoder.embed_positions.{leaf}": torch.ones(98, 64) for leaf in ("weight", "weights")}
    torch.save(tensors | tables, folder / "pytorch_model.bin")
    ours, plain = (load_checkpoint(each).build_model().encoder.positions for each in (folder, folder_of("m2m-100")))
    assert torch.equal(ours.table, plain.table)


@pytest.mark.parametrize(
    ("name", "file", "change", "phrase"),
    [
        ("m2m-100", "tokenizer_config.json", {"language_codes": "other"}, "m2m100, wmt21"),
        ("m2m-100", "config.json", {"vocab_size": 200}, "the tokenizer has 221 tokens"),
        ("nllb", "tokenizer_config.json", {"legacy_behaviour": True}, "legacy_behaviour"),
        ("nllb", "tokenizer.json", {"added_tokens": ["deu_Latn"]}, "added_tokens"),
        ("nllb", "tokenizer.json", {"added_tokens": [{"id": 9, "content": "deu_Latn"}]}, "same model"),
    ],
)
def test_a_tokenizer_that_does_not_fit_is_refused(copy_of, name, file, change, phrase):
    folder = copy_of(name)
    edit_json(folder / file, **change)
    with pytest.raises(CheckpointError, match=f"{file}.*{phrase}"):
        load_checkpoint(folder)


def test_m2m_100_is_refused_in_fp16(folder_of):
    model = Blueprint.of(load_checkpoint(folder_of("m2m-100")), "m2m-100")
    with pytest.raises(UnsupportedRuntimeError, match="overflow fp16"):
        prepare(model, torch.device("cpu"), "fp16")
