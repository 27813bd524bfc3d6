"""The stand-ins: models that have been run here, and that serve where the catalogue's model cannot be had."""

from pathlib import Path

from dragoman.catalog.catalogue import ModelFacts, load_catalogue
from dragoman.catalog.pairs import LanguagePair

T5_SMALL, FLAN_T5_BASE = "google-t5/t5-small", "google/flan-t5-base"
PINNED_T5_SMALL = f"{T5_SMALL}@df1b051c49625cf57a3d0d8d3863ed4d13564fe4"
BUNDLED = ("en-zh", "zh-en")  # each is named for its pair
STAND_INS: dict[LanguagePair, str] = {
    **{("en", target): T5_SMALL for target in ("de", "fr", "ro")},
    **{(source, "en"): FLAN_T5_BASE for source in ("de", "fr", "ro", "es")},
    ("en", "zh"): "en-zh",
    **{(source, "en"): "zh-en" for source in ("zh", "zh-Hant")},
}
_T5 = {"family": "t5", "positions": "relative", "max_length": 512, "licence": "apache-2.0"}
_FACTS = {
    T5_SMALL: _T5 | {"encoder_layers": 6, "decoder_layers": 6, "heads": 8, "d_model": 512, "megabytes": 242},
    FLAN_T5_BASE: _T5 | {"encoder_layers": 12, "decoder_layers": 12, "heads": 12, "d_model": 768, "megabytes": 990},
}


def find_facts(name: str) -> ModelFacts | None:
    """Return what is known of a hub model, if it is in the catalogue or is a stand-in."""
    return ModelFacts.model_validate(_FACTS[name]) if name in _FACTS else load_catalogue().models.get(name)


def reference_of(name: str) -> str:
    """Return what to pass to `locate` for a stand-in or a model of the catalogue."""
    if name in BUNDLED:
        return str(bundled_folder() / name)
    return PINNED_T5_SMALL if name == T5_SMALL else name


def bundled_folder() -> Path:
    """Return the bundled models' folder: inside the package, or in an editable install, at the repository's top."""
    package = Path(__file__).resolve().parents[1]
    return packaged if (packaged := package / "checkpoints").is_dir() else package.parents[1] / "checkpoints"
