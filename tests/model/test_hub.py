"""Downloads, against a stand-in for the hub on loopback."""

import shutil

import pytest

from dragoman_model.checkpoint import CheckpointError, load_checkpoint, locate
from tests.support.hub import COMMIT, stand_in
from tests.support.tiny import edit_json


@pytest.fixture
def hub(tmp_path, monkeypatch, folder_of):
    with stand_in(tmp_path, monkeypatch) as server:
        for name in ("marian-separate-bin", "marian-sharded"):
            shutil.copytree(folder_of(name), server.root / name)
        yield server


@pytest.mark.parametrize("name", ["acme/marian-separate-bin", f"acme/marian-sharded@{COMMIT}"])
def test_a_downloaded_model_needs_no_network(hub, name):
    location = locate(name)
    assert (location.name, location.revision) == (name.partition("@")[0], COMMIT)
    assert load_checkpoint(location.folder).family.name == "marian"
    hub.requests.clear()
    assert locate(name) == location
    assert hub.requests == []


def test_only_needed_files_are_fetched(hub):
    for file in ("pytorch_model.bin", "tf_model.h5", "modeling_custom.py"):
        (hub.root / "marian-sharded" / file).write_text("unwanted")
    assert not any(file.read_bytes() == b"unwanted" for file in locate("acme/marian-sharded").folder.iterdir())


def test_an_interrupted_download_is_completed(hub):
    shard = sorted(locate("acme/marian-sharded").folder.glob("model-*"))[-1]
    shard.unlink()
    locate("acme/marian-sharded")
    assert shard.exists()


def test_an_update_takes_effect_only_once_it_is_whole(hub):
    name, needed = "acme/marian-separate-bin", hub.root / "marian-separate-bin/target.spm"
    locate(name)
    hub.commit, aside = "b" * 40, needed.rename(hub.root / "aside")
    with pytest.raises(CheckpointError):
        locate(name, refresh=True)
    assert locate(name).revision == COMMIT
    aside.rename(needed)
    locate(name, refresh=True)
    assert locate(name).revision == hub.commit


def test_force_mends_a_damaged_file(hub):
    folder = locate("acme/marian-separate-bin").folder
    (folder / "pytorch_model.bin").write_bytes(b"damaged")
    assert load_checkpoint(locate("acme/marian-separate-bin", force=True).folder).family.name == "marian"


def test_an_unsupported_model_is_refused_before_its_weights_are_fetched(hub):
    edit_json(hub.root / "marian-sharded/config.json", model_type="llama")
    with pytest.raises(CheckpointError, match="llama"):
        locate("acme/marian-sharded")
    assert not any("safetensors" in path for path in hub.requests)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("acme/nothing", "acme/nothing is not a folder.*Check the name"),
        ("acme/marian-sharded@v2", "no such revision"),
        ("acme/marian-separate-bin", "has no target.spm"),
        ("./no/such/folder", "neither a folder nor a hub name"),
        ("", "neither a folder nor a hub name"),
        (__file__, "is a file"),
    ],
)
def test_what_cannot_be_found_is_named(hub, name, message):
    (hub.root / "marian-separate-bin/target.spm").unlink()
    with pytest.raises(CheckpointError, match=message):
        locate(name)
