"""CTranslate2 and transformers, called in process on the same tokens."""

import itertools
import json
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from types import SimpleNamespace

from dragoman_model.decoding.interface import Sentence

TYPE_NAMES = {"int8": "int8", "bf16": "bfloat16", "fp16": "float16", "fp32": "float32"}
Tokens = list[int]


@dataclass(frozen=True)
class Setup:
    batch_size: int
    workers: int = 1
    threads: int = 1

    def __str__(self) -> str:
        return f"{self.workers} x {self.threads} threads, batch {self.batch_size}"


class Peer(ABC):
    """Another translator. The sentences of one call share a beam size, and if `forced`, each runs to its cap."""

    forced: bool

    @abstractmethod
    def _translate(self, batches: Sequence[Sequence[Sentence]], setup: Setup) -> Iterator[Tokens]: ...

    def translate(self, sentences: Sequence[Sentence], setup: Setup) -> list[Tokens]:
        """Translate in batches of similar length and one cap. The longest go first, so that workers end together."""
        order = sorted(range(len(sentences)), key=lambda index: -len(sentences[index].source))
        ordered = [sentences[index] for index in order]
        groups = [list(group) for _, group in itertools.groupby(ordered, lambda each: self.forced and each.cap)]
        size = setup.batch_size
        batches = [group[start : start + size] for group in groups for start in range(0, len(group), size)]
        outputs = dict(zip(order, self._translate(batches, setup), strict=True))
        return [outputs[index] for index in range(len(sentences))]


def convert(folder: Path, precision: str, converted: Path) -> None:
    import ctranslate2

    quiet_transformers()
    converter = ctranslate2.converters.TransformersConverter(str(folder))
    if not any((folder / name).exists() for name in ("spiece.model", "source.spm")):
        converter.load_tokenizer = lambda *args, **kwargs: _numbered_tokens(folder)
    converter.convert(str(converted), quantization=TYPE_NAMES[precision], force=True)


class CTranslate2(Peer):
    def __init__(self, converted: Path, device: str, precision: str, *, forced: bool = False) -> None:
        import ctranslate2

        kind, _, index = device.partition(":")
        place = {"device": kind, "device_index": int(index or 0), "compute_type": TYPE_NAMES[precision]}
        self.forced = forced
        self._translator = lru_cache(1)(  # one at a time, so that its memory is that of one set-up
            lambda workers, threads: ctranslate2.Translator(
                str(converted), **place, inter_threads=workers, intra_threads=threads
            )
        )
        files = sorted(converted.glob("*_vocabulary.json"))  # shared, or source and target
        self._pieces = json.loads(files[0].read_text("utf-8"))
        self._ids = {piece: token for token, piece in enumerate(json.loads(files[-1].read_text("utf-8")))}

    def _translate(self, batches: Sequence[Sequence[Sentence]], setup: Setup) -> Iterator[Tokens]:
        pending = []
        for batch in batches:
            pending += self._translator(setup.workers, setup.threads).translate_batch(
                [[self._pieces[token] for token in sentence.source] for sentence in batch],
                beam_size=batch[0].beam_size,
                max_decoding_length=batch[0].cap,
                min_decoding_length=batch[0].cap if self.forced else 1,
                return_end_token=True,
                asynchronous=True,
            )
        return ([self._ids[piece] for piece in result.result().hypotheses[0]] for result in pending)


def lean_ctranslate2(converted: Path, *, forced: bool) -> CTranslate2:
    """Load CTranslate2 without PyTorch, which only its converters need. Call it in a process of its own."""
    sys.modules.update(dict.fromkeys(("torch", "transformers")))  # type: ignore[arg-type]
    return CTranslate2(converted, "cpu", "int8", forced=forced)


class Transformers(Peer):
    def __init__(self, folder: Path, device: str, precision: str, *, forced: bool = False) -> None:
        import transformers

        quiet_transformers()
        self.forced = forced
        model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder, dtype=TYPE_NAMES[precision])
        self._model = model.to(device).eval()

    def _translate(self, batches: Sequence[Sequence[Sentence]], setup: Setup) -> Iterator[Tokens]:
        import torch

        torch.set_num_threads(setup.threads)
        config = self._model.config
        for batch in batches:
            longest = len(batch[0].source)
            padded = [[*each.source, *[-1] * (longest - len(each.source))] for each in batch]
            source = torch.tensor(padded, device=self._model.device)
            outputs = self._model.generate(
                input_ids=source.clamp(min=0),
                attention_mask=(source >= 0).long(),
                num_beams=batch[0].beam_size,
                max_new_tokens=batch[0].cap,
                min_new_tokens=batch[0].cap if self.forced else 0,
            )
            for tokens in outputs[:, 1:].tolist():
                yield tokens[: tokens.index(config.eos_token_id) + 1] if config.eos_token_id in tokens else tokens


def _numbered_tokens(folder: Path) -> SimpleNamespace:
    """Stand in for a tokenizer, which the converter needs and random weights do not have."""
    config = json.loads((folder / "config.json").read_text())
    names = [str(token) for token in range(config["vocab_size"])]
    names[config["pad_token_id"]] = "<pad>"  # the converter drops it by this name
    special = {"pad_token": "<pad>", "eos_token": names[config["eos_token_id"]], "unk_token": names[2]}
    vocabulary = {name: token for token, name in enumerate(names)}
    return SimpleNamespace(get_vocab=lambda: vocabulary, convert_ids_to_tokens=names.__getitem__, **special)


def quiet_transformers() -> None:
    from transformers.utils import logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()
