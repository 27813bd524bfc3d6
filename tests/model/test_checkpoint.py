import json
import os
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file

from dragoman_model.checkpoint import CheckpointError, load_checkpoint
from tests.support import tiny
from tests.support.tiny import edit_json


@pytest.fixture
def copy_of(folder_of, tmp_path):
    return lambda name: shutil.copytree(folder_of(name), tmp_path / name)


def assert_refused(folder, *phrases):
    with pytest.raises(CheckpointError) as refusal:
        load_checkpoint(folder)
    for phrase in phrases:
        assert phrase in str(refusal.value)
    assert "\n" not in str(refusal.value)


NEEDED_FILES = [
    *(("marian-separate", file) for file in ("config.json", "model.safetensors", "source.spm", "target.spm")),
    *(("marian-separate", file) for file in ("vocab.json", "target_vocab.json", "tokenizer_config.json")),
    ("marian-bin", "pytorch_model.bin"),
    ("t5-v1.0", "spiece.model"),
    *(("m2m-100", file) for file in ("sentencepiece.bpe.model", "vocab.json", "tokenizer_config.json")),
    ("nllb", "tokenizer.json"),
]


@pytest.mark.parametrize(("name", "file"), NEEDED_FILES)
@pytest.mark.parametrize("kept", [None, 0, 0.5], ids=["missing", "empty", "cut"])
def test_a_missing_or_partial_file_is_named_with_the_way_out(copy_of, name, file, kept):
    folder = copy_of(name)
    if kept is None:
        (folder / file).unlink()
    else:
        os.truncate(folder / file, int((folder / file).stat().st_size * kept))
    assert_refused(folder, file, "dragoman pull")


def test_a_missing_shard_is_named(copy_of):
    folder = copy_of("marian-sharded")
    shard = sorted(folder.glob("model-*.safetensors"))[1]
    shard.unlink()
    assert_refused(folder, shard.name)


def test_shards_cannot_lie_outside_the_folder(copy_of):
    folder = copy_of("marian-sharded")
    edit_json(folder / "model.safetensors.index.json", weight_map={"lm_head.weight": "../model.safetensors"})
    assert_refused(folder, "model.safetensors.index.json", "same folder")


def test_a_git_lfs_pointer_is_recognised(copy_of):
    folder = copy_of("marian")
    (folder / "model.safetensors").write_text("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n")
    assert_refused(folder, "git lfs pull")


@pytest.mark.parametrize(
    ("change", "phrase"),
    [
        ({"model_type": "mbart"}, "marian, t5, m2m_100"),
        ({"activation_function": "mish"}, "activation_function"),
        ({"d_model": None}, '"d_model" is missing'),
        ({"d_model": "64"}, "must be of type int"),
        ({"dropout": float("inf")}, "from 0 up to 1"),
        ({"encoder_layers": 0}, "from 1 to"),
        ({"encoder_layers": 10**6}, "from 1 to 256"),
        ({"vocab_size": 10**30}, "from 1 to"),
        ({"d_model": 2**20}, "from 1 to"),
        ({"max_position_embeddings": 10**9}, "from 1 to"),
        ({"decoder_attention_heads": 2}, "must be equal"),
        ({"decoder_ffn_dim": 64}, "fc1.weight is torch.float32 of shape (80, 64)"),
        ({"encoder_layers": 4}, "lacks the tensor model.encoder.layers.3"),
        ({"encoder_layers": 2}, "has fewer layers"),
        ({"vocab_size": 20}, "vocab.json"),
    ],
)
def test_a_config_that_is_unsupported_or_not_the_weights_own(copy_of, change, phrase):
    folder = copy_of("marian")
    edit_json(folder / "config.json", **change)
    assert_refused(folder, "config.json", phrase)


def test_a_checkpoint_never_runs_code(copy_of, tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    folder = copy_of("marian-bin")
    torch.save({"model.shared.weight": Payload()}, folder / "pytorch_model.bin")
    assert_refused(folder, "pytorch_model.bin", "could run code")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("value", [torch.nan, torch.inf, -torch.inf])
def test_weights_that_are_not_numbers(copy_of, value):
    folder = copy_of("marian-bin")
    tensors = torch.load(folder / "pytorch_model.bin")
    tensors["model.encoder.layers.0.fc1.weight"][3, 5] = value
    torch.save(tensors, folder / "pytorch_model.bin")
    assert_refused(folder, "pytorch_model.bin", "NaN or infinite")


def assert_same_weights(first, second):
    weights = [load_checkpoint(folder).build_model().state_dict() for folder in (first, second)]
    torch.testing.assert_close(*weights, rtol=0, atol=0)


@pytest.mark.parametrize(
    "alias", ["model.encoder.embed_tokens.weight", "model.decoder.embed_tokens.weight", "lm_head.weight"]
)
def test_any_one_alias_of_a_tied_table_is_enough(copy_of, folder_of, alias):
    folder = copy_of("marian")
    tensors = {name: tensor.clone() for name, tensor in load_file(folder / "model.safetensors").items()}
    tensors[alias] = tensors.pop("model.shared.weight")
    save_file(tensors, folder / "model.safetensors")
    assert_same_weights(folder, folder_of("marian"))


def test_a_wrong_copy_of_a_tied_head_is_ignored_with_a_warning(copy_of, folder_of, caplog):
    folder = copy_of("marian-bin")
    load_checkpoint(folder)
    assert not caplog.text
    tensors = torch.load(folder / "pytorch_model.bin")
    torch.save(tensors | {"lm_head.weight": -tensors["lm_head.weight"]}, folder / "pytorch_model.bin")
    assert_same_weights(folder, folder_of("marian-bin"))
    assert "lm_head.weight is ignored" in caplog.text


def test_weights_that_changed_after_loading_are_not_mixed_in(copy_of):
    checkpoint = load_checkpoint(copy_of("marian"))
    os.utime(weights := checkpoint.folder / "model.safetensors", (0, 0))
    checkpoint.build_model()
    weights.write_bytes(weights.read_bytes()[:-4] + bytes(4 * [1]))
    os.utime(weights, (0, 0))
    with pytest.raises(CheckpointError, match=r"model\.safetensors has changed"):
        checkpoint.build_model()


def test_bin_shards_in_the_format_before_zip(copy_of, folder_of):
    folder = copy_of("marian-bin")
    tensors = torch.load(folder / "pytorch_model.bin")
    (folder / "pytorch_model.bin").unlink()
    shard_of = {name: f"part-{index % 2}.bin" for index, name in enumerate(tensors)}
    for shard in set(shard_of.values()):
        part = {name: tensor for name, tensor in tensors.items() if shard_of[name] == shard}
        torch.save(part, folder / shard, _use_new_zipfile_serialization=False)
    (folder / "pytorch_model.bin.index.json").write_text(json.dumps({"weight_map": shard_of}))
    assert_same_weights(folder, folder_of("marian-bin"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_as_windows_saves_it(copy_of, folder_of, encoding):
    folder = copy_of("marian")
    (folder / "config.json").write_text((folder / "config.json").read_text(), encoding, newline="\r\n")
    assert load_checkpoint(folder).config == load_checkpoint(folder_of("marian")).config


def test_generation_config_wins_and_config_is_the_fallback(copy_of):
    folder = copy_of("marian")
    edit_json(folder / "generation_config.json", eos_token_id=[7])
    assert load_checkpoint(folder).tokenizer.special.end == 7
    (folder / "generation_config.json").unlink()
    assert load_checkpoint(folder).tokenizer.special.end == json.loads((folder / "vocab.json").read_text())["</s>"]


def test_text_cannot_spell_a_tag_or_a_special_token(tmp_path, folder_of):
    tiny.save_marian(tmp_path / "model", tags=[">>fra<<", ">>deu<<"])
    marian, t5 = (load_checkpoint(folder).tokenizer for folder in (tmp_path / "model", folder_of("t5-small")))
    assert {(way.target, *marian.source.spell(way.prefix)) for way in marian.directions} == {
        ("fra", ">>fra<<"),
        ("deu", ">>deu<<"),
    }
    for tokenizer in (marian, t5):
        reserved = {
            tokenizer.source_end,
            *tokenizer.special.banned,
            *(marian.directions[0].prefix * (tokenizer is marian)),
        }
        for text in (">>fra<< a", ">>deu<<", "a </s> b", "<pad>", "<extra_id_0>"):
            assert not reserved & set(tokenizer.source.encode(text))


def test_offsets_count_code_points(folder_of):
    text, vocabulary = "🎂 Hé  house", load_checkpoint(folder_of("t5-small")).tokenizer.source
    assert [text[start:end].strip() for start, end in vocabulary.offsets(text)] == ["", "🎂", "H", "é", "house"]
