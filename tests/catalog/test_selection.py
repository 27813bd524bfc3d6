import pytest

from dragoman.catalog.stand_ins import BUNDLED, PINNED_T5_SMALL, bundled_folder, models_for, wanted_models
from dragoman.settings import Settings

SHIPPED = [str(bundled_folder() / name) for name in BUNDLED]


def own_model(folder):
    folder.mkdir()
    (folder / "config.json").touch()
    return str(folder)


def test_the_defaults_are_t5_then_the_users_models_then_the_bundled_ones(tmp_path):
    own = [own_model(tmp_path / name) for name in ("a", "my-en-zh")]
    assert wanted_models(Settings.read(checkpoints=tmp_path)) == [PINNED_T5_SMALL, *own, *SHIPPED]
    namesake = own_model(tmp_path / "en-zh")
    assert wanted_models(Settings.read(checkpoints=tmp_path)) == [PINNED_T5_SMALL, *own, namesake, *SHIPPED[1:]]


def test_named_models_replace_the_defaults(tmp_path):
    own = own_model(tmp_path / "own")
    named = Settings.read(checkpoints=tmp_path, model=["a/b", "own", "en-zh"], pair=["de:en"])
    assert wanted_models(named) == ["a/b", own, SHIPPED[0]]


@pytest.mark.parametrize(
    ("source", "target", "needs_t5"),
    [
        *[("auto", "zh", False), ("EN", "zh-CN", False), ("zh-TW", "en", False)],
        *[("auto", "de", True), ("fr", "zh", True), ("en", "?", True)],
    ],
)
def test_a_command_for_a_bundled_pair_leaves_t5_out(tmp_path, source, target, needs_t5):
    assert models_for(Settings.read(checkpoints=tmp_path), source, target) == (None if needs_t5 else SHIPPED)
    assert models_for(Settings.read(model=[PINNED_T5_SMALL]), source, target) == [PINNED_T5_SMALL]
