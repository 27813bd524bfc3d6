"""A model and the lines to give it: a public test set, or for random weights, lines cut to one length."""

import io
import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import sentencepiece

from benchmarks.report import bleu, read_test_set
from benchmarks.shapes import SHAPES, save_random_model
from dragoman.catalog.directions import find_direction
from dragoman_model.checkpoint import Checkpoint
from dragoman_model.decoding.interface import Sentence, length_cap

FORCED_SOURCE = 16  # tokens in every line. A peer has one length cap for a batch, so this keeps its batches full.


@dataclass(frozen=True)
class Corpus:
    checkpoint: Checkpoint
    languages: tuple[str, str]
    lines: list[str]
    references: list[str]  # empty if there are none
    forced: bool = False  # every translation runs to its cap
    name: str = ""  # the model's, which tells the directions that its files do not list

    def sentences(self, lines: Sequence[str], beam_size: int) -> list[Sentence]:
        limit, direction = self.checkpoint.config.max_length, find_direction(self.checkpoint, self.languages, self.name)
        sources = [self.checkpoint.tokenizer.encode_source(line, direction)[:limit] for line in lines]
        return [Sentence(source, beam_size, length_cap(len(source), limit)) for source in sources]

    def target_tokens(self, lines: Sequence[str], texts: Sequence[str]) -> int:
        """Count the tokens of the translations from their text, so that every system is counted alike."""
        if self.forced:
            return sum(sentence.cap for sentence in self.sentences(lines, 1))
        return sum(len(self.checkpoint.tokenizer.encode_target(text)) for text in texts)

    def bleu(self, texts: list[str]) -> str:
        return f"{bleu(texts, self.references, self.languages[1]):.2f}" if self.references else "-"

    def every(self, step: int) -> Self:
        return replace(self, lines=self.lines[::step], references=self.references[::step])


def load_test_set(
    source: Path | None, reference: Path | None, languages: tuple[str, str]
) -> tuple[list[str], list[str]]:
    if source is None:
        import sacrebleu

        try:
            source = Path(sacrebleu.get_source_file("wmt14/full", "-".join(languages)))
            reference = Path(sacrebleu.get_reference_files("wmt14/full", "-".join(languages))[0])
        except Exception as error:
            sys.exit(f"WMT14 could not be downloaded ({error}). Give files: make bench ARGS='--source F --reference F'")
    return read_test_set(source, reference)


def save_random_marian(shape: str, folder: Path, lines: Sequence[str], languages: tuple[str, str]) -> list[str]:
    """Save a Marian model of a shape that never ends a sentence, and return `lines` cut to `FORCED_SOURCE`."""
    config, written = SHAPES[shape], io.BytesIO()
    save_random_model(config, folder)
    options = {"vocab_size": 2000, "hard_vocab_limit": False, "minloglevel": 2}
    sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(lines), model_writer=written, **options)
    for name in ("source.spm", "target.spm"):
        (folder / name).write_bytes(written.getvalue())
    cutter = sentencepiece.SentencePieceProcessor(model_proto=written.getvalue())
    pieces = ["</s>", "<unk>", *cutter.id_to_piece(list(range(3, len(cutter))))]
    pieces += [f"▁filler{number}" for number in range(len(pieces), config.target_vocab_size - 1)] + ["<pad>"]
    (folder / "vocab.json").write_text(json.dumps({piece: token for token, piece in enumerate(pieces)}))
    (folder / "tokenizer_config.json").write_text(
        json.dumps({"source_lang": languages[0], "target_lang": languages[1]})
    )
    length = FORCED_SOURCE - 1  # the end token comes on top
    cut = [cutter.decode(cutter.encode(line)[:length]) for line in lines]
    return [line for line in cut if len(cutter.encode(line)) == length and any(map(str.isalpha, line))]
