"""One SentencePiece vocabulary for both languages (section 5.1), in the files of a Marian tokenizer."""

import io
import json
import random
from collections.abc import Mapping, Sequence
from pathlib import Path

from sentencepiece import SentencePieceNormalizer, SentencePieceProcessor, SentencePieceTrainer, set_min_log_level

from dragoman_model.decoding.interface import SpecialTokens
from dragoman_model.training import TrainingError
from dragoman_model.training.corpus import Pair

MOST_PAIRS = 500_000  # more change the pieces little, and take gigabytes
# Nothing else is normalised. The usual NFKC would turn Chinese punctuation into ASCII, and m² into m2.
WHITE_SPACE = {space: " " for space in map(chr, range(0x3001)) if space.isspace() and space != " "}


def learn_vocabulary(pairs: Sequence[Pair], size: int, languages: Pair, folder: Path) -> tuple[int, SpecialTokens]:
    """Writes the files, and returns the number of tokens. `<pad>` is the last, where CTranslate2 expects it."""
    sample, written = random.Random(0).sample(pairs, min(len(pairs), MOST_PAIRS)), io.BytesIO()
    try:
        SentencePieceTrainer.train(
            sentence_iterator=(side for pair in sample for side in pair),
            model_writer=written,
            model_type="bpe",
            vocab_size=size - 1,
            hard_vocab_limit=False,
            character_coverage=1.0,
            split_digits=True,  # so that a number never seen can still be copied
            normalizer=normaliser(WHITE_SPACE),
            eos_id=0,
            unk_id=1,
            bos_id=-1,
            minloglevel=2,
        )
    except (RuntimeError, ValueError) as error:
        characters = len({character for pair in sample for character in "".join(pair)})
        raise TrainingError(
            f"No vocabulary of {size:,} pieces fits this text, with its {characters:,} different characters. "
            "Raise --vocab-size."
        ) from error
    cutter = SentencePieceProcessor(model_proto=written.getvalue())
    pieces = [*map(cutter.id_to_piece, range(len(cutter))), "<pad>"]
    for name in ("source.spm", "target.spm"):
        (folder / name).write_bytes(written.getvalue())
    settings = {"tokenizer_class": "MarianTokenizer", "source_lang": languages[0], "target_lang": languages[1]}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings, indent=2))
    (folder / "vocab.json").write_text(json.dumps({piece: token for token, piece in enumerate(pieces)}))
    return len(pieces), SpecialTokens(start=len(pieces) - 1, end=0, banned=(len(pieces) - 1,))


def normaliser(rules: Mapping[str, str]) -> SentencePieceNormalizer:
    """Build a normaliser that applies `rules`, longest match first, and treats spaces as SentencePiece usually does."""
    set_min_log_level(2)
    return SentencePieceNormalizer(
        norm_map=list(rules.items()), add_dummy_prefix=True, escape_whitespaces=True, remove_extra_whitespaces=True
    )
