"""sacreBLEU's BLEU metric, and the check that the optional training packages are installed."""

from importlib.util import find_spec
from typing import Any

from dragoman.errors import DragomanError

TOKENIZERS = ("13a", "intl", "zh", "char", "none")
# These languages cannot be split at spaces. sacreBLEU's own choices for Japanese and Korean need dictionaries.
DEFAULT_TOKENIZERS = {"zh": "zh", "yue": "zh", **dict.fromkeys(("ja", "ko", "th", "km", "lo", "my"), "char")}


def require_packages(*packages: str) -> None:
    if missing := [name for name in packages if not find_spec(name)]:
        message = f"This command needs {' and '.join(missing)}. Install the 'train' extra: make install-train"
        raise DragomanError("missing_package", message)


def bleu_metric(language: str, tokenizer: str | None = None, *, lowercase: bool = False) -> Any:
    from sacrebleu import BLEU

    if tokenizer and tokenizer not in TOKENIZERS:
        raise DragomanError("invalid_setting", f"--tokenize must be one of {', '.join(TOKENIZERS)}.")
    return BLEU(lowercase, force=True, tokenize=tokenizer or DEFAULT_TOKENIZERS.get(language.partition("-")[0], "13a"))
