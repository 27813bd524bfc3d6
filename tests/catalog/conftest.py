import shutil

import pytest

from dragoman.catalog.stand_ins import PINNED_T5_SMALL, bundled_folder
from tests.support import without_word_lists
from tests.support.hub import stand_in


@pytest.fixture
def hub(tmp_path, monkeypatch, folder_of):
    """A hub with the bundled weights as OPUS-MT's Chinese models, and random ones as its en-de and as t5-small."""
    with stand_in(tmp_path, monkeypatch) as server, without_word_lists():
        server.commit = PINNED_T5_SMALL.partition("@")[2]
        for name in ("en-zh", "zh-en"):
            shutil.copytree(bundled_folder() / name, server.root / f"opus-mt-{name}")
        shutil.copytree(folder_of("marian"), server.root / "opus-mt-en-de")
        shutil.copytree(folder_of("t5-v1.0"), server.root / "t5-small")
        yield server
