"""Keep a model's measured scores on disk between starts. A cache that fails only means measuring them again."""

import hashlib
import json
import logging
import tempfile
import zlib
from pathlib import Path

import numpy as np

from dragoman_model.alignment.scoring import WordTest
from dragoman_model.checkpoint import Checkpoint
from dragoman_model.checkpoint.files import weight_files
from dragoman_model.compiled import Floats
from dragoman_model.disk_cache import cache_root

logger = logging.getLogger(__name__)

VERSION = 1  # of the files' format
SAMPLES, SAMPLE_BYTES = 2048, 256  # read from each file of weights, evenly spaced
SOURCES = ("*.py", "checkpoint/*.py", "alignment/scoring.py")  # the readable model, its loader, and the test


def cache_key(checkpoint: Checkpoint, test: WordTest) -> str:
    """Return a hash of all that the scores depend on: the weights, the config, the test's tokens and the code.

    Weights may take gigabytes, so a file of them is known by its size, its modification time and samples of its bytes.
    """
    digest = hashlib.sha256(repr((checkpoint.config, checkpoint.written, test)).encode())
    package = Path(__file__).parents[1]
    for source in sorted(source for pattern in SOURCES for source in package.glob(pattern)):
        digest.update(source.read_bytes())
    for path in weight_files(checkpoint.folder):
        size = path.stat().st_size
        digest.update(str(size).encode())
        with path.open("rb", buffering=0) as file:
            for offset in range(0, size, max(SAMPLE_BYTES, size // SAMPLES)):
                file.seek(offset)
                digest.update(file.read(SAMPLE_BYTES))
    return digest.hexdigest()[:32]


def load(subject: str, key: str, shape: tuple[int, ...]) -> Floats | None:
    """Return the saved scores, or None if they are missing or damaged."""
    try:
        saved = json.loads(_path(subject, key).read_bytes())
        scores = np.array(saved["scores"], np.float32).reshape(shape)
        if saved["checksum"] != zlib.crc32(scores.tobytes()):
            raise ValueError("the checksum is wrong")
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, RuntimeError, ValueError, KeyError, TypeError) as error:
        logger.warning("The cached %s cannot be read (%s). Searching for them again.", subject, error)
        return None
    return scores


def save(subject: str, key: str, scores: Floats) -> None:
    """Save fp32 scores. The file appears whole, since processes may share it."""
    try:
        path = _path(subject, key)
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, path.name)
            draft.write_text(json.dumps({"scores": scores.tolist(), "checksum": zlib.crc32(scores.tobytes())}))
            draft.replace(path)
    except (OSError, RuntimeError) as error:
        logger.warning("The %s cannot be cached (%s). The next start will search for them again.", subject, error)


def _path(subject: str, key: str) -> Path:
    return cache_root() / subject.replace(" ", "-") / f"v{VERSION}-{key}.json"
