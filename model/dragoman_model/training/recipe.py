"""What to train, and how. The defaults are the paper's base model."""

from dataclasses import dataclass, replace
from typing import Literal

from dragoman_model.config import TransformerConfig


@dataclass(frozen=True)
class Recipe:
    # The shape. A model that is fine-tuned keeps its own.
    vocab_size: int = 37_000  # at most: little text gives fewer pieces
    layers: int = 6
    d_model: int = 512
    d_ff: int = 2048
    heads: int = 8
    positions: Literal["sinusoidal", "learned"] = "sinusoidal"

    dropout: float = 0.1
    label_smoothing: float = 0.1
    weight_decay: float = 0.0
    batch_tokens: int = 25_000  # of the longer side, with padding, over all processes
    steps: int = 100_000
    warmup: int = 4000
    learning_rate: float | None = None  # at the end of the warm-up; None is equation 3's
    cooldown: float = 0.0  # the last share of the run, in which the rate also falls linearly to zero
    save_every: int = 1500  # steps; the paper's ten minutes
    average: int = 5  # how many of the last saves to average
    seed: int = 1

    def config(self, vocab_size: int) -> TransformerConfig:
        return TransformerConfig(
            source_vocab_size=vocab_size,
            target_vocab_size=vocab_size,
            d_model=self.d_model,
            heads=self.heads,
            head_dim=self.d_model // self.heads,
            encoder_layers=self.layers,
            decoder_layers=self.layers,
            encoder_d_ff=self.d_ff,
            decoder_d_ff=self.d_ff,
            dropout=self.dropout,
            positions=self.positions,
        )

    def rate(self, step: int, d_model: int, progress: float) -> float:
        """Return the learning rate (equation 3) for a step counted from 1, with the run `progress` of the way done."""
        peak = self.learning_rate or (d_model * self.warmup) ** -0.5
        cooling = min(1.0, (1 - progress) / self.cooldown) if self.cooldown else 1.0
        return float(peak * min(step / self.warmup, (self.warmup / step) ** 0.5) * cooling)


# Little text is read many times over, so it takes more regularisation, and a short run gains from a final decay.
_SMALL = Recipe(
    vocab_size=8000,
    layers=3,
    d_model=256,
    d_ff=512,
    heads=4,
    dropout=0.2,
    weight_decay=0.05,
    batch_tokens=3000,
    steps=7000,
    warmup=1000,
    learning_rate=0.0016,
    cooldown=0.4,
    save_every=250,
)

PRESETS = {
    "tiny": replace(_SMALL, layers=4, d_model=128, d_ff=256, steps=10_000, learning_rate=0.004),
    "small": _SMALL,
    "base": Recipe(),
    "big": Recipe(d_model=1024, d_ff=4096, heads=16, dropout=0.3, steps=300_000, save_every=600, average=20),
}
