"""sacreBLEU's metrics, and the check that the optional packages are there."""

from importlib.util import find_spec
from typing import Any

from dragoman.errors import DragomanError

# sacreBLEU's own choices for Japanese and Korean need dictionaries. These scripts have no spaces to split at.
TOKENIZERS = {"zh": "zh", "yue": "zh", **dict.fromkeys(("ja", "ko", "th", "km", "lo", "my"), "char")}


def require_extra(*packages: str) -> None:
    if missing := [name for name in packages if not find_spec(name)]:
        raise DragomanError(
            "missing_package", f"This needs {' and '.join(missing)}. Install the extra 'train': make install-train"
        )


def bleu_metric(language: str, tokenizer: str | None = None, *, lowercase: bool = False) -> Any:
    from sacrebleu import BLEU

    if tokenizer and tokenizer not in (known := ("13a", "intl", "zh", "char", "none")):
        raise DragomanError("invalid_setting", f"--tokenize is one of {', '.join(known)}.")
    return BLEU(lowercase, force=True, tokenize=tokenizer or TOKENIZERS.get(language.partition("-")[0], "13a"))
