"""CTranslate2 and transformers, called in process on the same tokens, each in the fastest of its set-ups."""

import itertools
import json
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch

from benchmarks.shapes import END, START
from dragoman_model.backends.device import is_out_of_memory
from dragoman_model.backends.runtime import FLOAT_TYPES
from dragoman_model.config import TransformerConfig
from dragoman_model.decoding.interface import Sentence

Tokens = list[int]


@dataclass(frozen=True)
class Setup:
    batch_size: int
    workers: int = 1
    threads: int = 1

    def __str__(self) -> str:
        return f"{self.workers} worker(s) of {self.threads} thread(s), batches of {self.batch_size}"


class Peer(ABC):
    """With `forced` lengths, every sentence runs to its cap. The sentences of one call share a beam size."""

    setups: list[Setup]
    forced: bool

    @abstractmethod
    def _translate(self, batches: Sequence[Sequence[Sentence]], setup: Setup) -> Iterator[Tokens]: ...

    def translate(self, sentences: Sequence[Sentence], setup: Setup) -> list[Tokens]:
        """Batches are sorted by length, and take their longest's cap. The longest go first, to end level."""
        order = sorted(range(len(sentences)), key=lambda index: -len(sentences[index].source))
        ordered = [sentences[index] for index in order]
        groups = [list(group) for _, group in itertools.groupby(ordered, lambda each: self.forced and each.cap)]
        size = setup.batch_size
        batches = [group[start : start + size] for group in groups for start in range(0, len(group), size)]
        outputs = dict(zip(order, self._translate(batches, setup), strict=True))
        return [outputs[index] for index in range(len(sentences))]

    def best_setup(self, sentences: Sequence[Sentence]) -> Setup:
        def seconds(setup: Setup) -> float:
            self.translate(sentences[:1], setup)  # warm
            started = time.perf_counter()
            try:
                self.translate(sentences, setup)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                print(f"({type(self).__name__} ran out of memory with {setup}.)")
                return float("inf")
            return time.perf_counter() - started

        return min(self.setups, key=seconds)


class CTranslate2(Peer):
    def __init__(
        self, folder: Path, device: torch.device, precision: str, setups: list[Setup], *, forced: bool = False
    ) -> None:
        import ctranslate2

        self.setups, self.forced = setups, forced
        compute_type = {"bf16": "bfloat16", "fp16": "float16", "fp32": "float32"}.get(precision, precision)
        _quiet_transformers()
        converter = ctranslate2.converters.TransformersConverter(str(folder))
        if not (folder / "tokenizer_config.json").exists() and not (folder / "spiece.model").exists():
            converter.load_tokenizer = lambda *args, **kwargs: _numbered_tokens(folder)
        with tempfile.TemporaryDirectory() as converted:
            converter.convert(converted, quantization=compute_type, force=True)
            place = {"device": device.type, "device_index": device.index or 0, "compute_type": compute_type}
            self._translators = {
                shape: ctranslate2.Translator(converted, **place, inter_threads=shape[0], intra_threads=shape[1])
                for shape in {(setup.workers, setup.threads) for setup in setups}
            }
            files = sorted(Path(converted).glob("*_vocabulary.json"))  # shared, or source and target
            self._pieces = json.loads(files[0].read_text("utf-8"))
            self._ids = {piece: token for token, piece in enumerate(json.loads(files[-1].read_text("utf-8")))}

    def _translate(self, batches: Sequence[Sequence[Sentence]], setup: Setup) -> Iterator[Tokens]:
        pending = []
        for batch in batches:
            pending += self._translators[setup.workers, setup.threads].translate_batch(
                [[self._pieces[token] for token in sentence.source] for sentence in batch],
                beam_size=batch[0].beam_size,
                max_decoding_length=batch[0].cap,
                min_decoding_length=batch[0].cap if self.forced else 1,
                return_end_token=True,
                asynchronous=True,
            )
        return ([self._ids[piece] for piece in result.result().hypotheses[0]] for result in pending)


class Transformers(Peer):
    def __init__(
        self, folder: Path, device: torch.device, precision: str, setups: list[Setup], *, forced: bool = False
    ) -> None:
        import transformers

        self.setups, self.forced = setups, forced
        _quiet_transformers()
        dtype = FLOAT_TYPES.get(precision, torch.float32)
        self._model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder, dtype=dtype).to(device).eval()

    @torch.inference_mode()
    def _translate(self, batches: Sequence[Sequence[Sentence]], setup: Setup) -> Iterator[Tokens]:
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


def save_random_model(config: TransformerConfig, folder: Path) -> None:
    """One of `SHAPES`, for the peers. With forced lengths the time does not depend on the values of the weights."""
    import transformers

    _quiet_transformers()
    common = {"vocab_size": config.target_vocab_size, "d_model": config.d_model, "eos_token_id": END}
    common |= {"pad_token_id": START, "decoder_start_token_id": START}
    if config.positions == "relative":
        theirs = transformers.T5Config(
            **common,
            d_kv=config.head_dim,
            num_heads=config.heads,
            d_ff=config.decoder_d_ff,
            num_layers=config.encoder_layers,
        )
    else:
        theirs = transformers.MarianConfig(
            **common,
            encoder_layers=config.encoder_layers,
            decoder_layers=config.decoder_layers,
            encoder_attention_heads=config.heads,
            decoder_attention_heads=config.heads,
            encoder_ffn_dim=config.encoder_d_ff,
            decoder_ffn_dim=config.decoder_d_ff,
            max_position_embeddings=config.max_length,
            activation_function=config.activation.replace("silu", "swish"),
            scale_embedding=True,
            forced_eos_token_id=None,
        )
    transformers.AutoModelForSeq2SeqLM.from_config(theirs).save_pretrained(folder)


def _numbered_tokens(folder: Path) -> Any:
    """All that CTranslate2's converter asks of a tokenizer."""
    size = json.loads((folder / "config.json").read_text())["vocab_size"]
    vocabulary = {str(token): token for token in range(size)}
    names = {"pad_token": str(START), "eos_token": str(END), "unk_token": "2"}
    return SimpleNamespace(get_vocab=lambda: vocabulary, convert_ids_to_tokens=str, **names)


def _quiet_transformers() -> None:
    from transformers.utils import logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()
