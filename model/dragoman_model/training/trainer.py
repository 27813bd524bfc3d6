"""One training step (sections 5.3 and 5.4), on the same `Transformer` module that is served."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from dragoman_model.attention import padding_mask
from dragoman_model.decoding.interface import SpecialTokens
from dragoman_model.training import TrainingError
from dragoman_model.training.batches import Batch, by_tokens, pad
from dragoman_model.training.corpus import Example
from dragoman_model.training.cpu import use_quick_dropout
from dragoman_model.training.loss import smoothed_loss
from dragoman_model.training.recipe import Recipe
from dragoman_model.training.team import Team
from dragoman_model.transformer import Transformer

TOKENS_AT_ONCE = 6000  # a larger batch is processed in parts, whose gradients are accumulated


class Trainer:
    def __init__(self, model: Transformer, special: SpecialTokens, recipe: Recipe, team: Team, *, bf16: bool) -> None:
        self.model = model.to(team.device)
        if team.device.type == "cpu":
            use_quick_dropout(model)
        matrices = [parameter for parameter in model.parameters() if parameter.ndim > 1]
        vectors = [parameter for parameter in model.parameters() if parameter.ndim == 1]  # biases and norms
        groups = [{"params": matrices, "weight_decay": recipe.weight_decay}, {"params": vectors, "weight_decay": 0}]
        self.optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), eps=1e-9, fused=True)
        self._special, self._recipe, self._team, self._bf16 = special, recipe, team, bf16
        # Serving masks banned tokens before the softmax, so training leaves them out of it too.
        is_written = torch.ones(model.config.target_vocab_size, dtype=torch.bool, device=team.device)
        is_written[list(special.banned)] = False
        self._written, self._place = is_written.nonzero()[:, 0], is_written.cumsum(0) - 1

    def learn(self, examples: Sequence[Example], step: int, rate: float) -> float:
        """Train on a batch, and return its smoothed loss per token. The step seeds dropout, so no RNG is saved."""
        team, tokens = self._team, sum(len(example.target) for example in examples)
        torch.manual_seed((self._recipe.seed * 10**7 + step) * team.size + team.rank)
        self.model.train()
        self.optimizer.zero_grad()
        total = torch.zeros(1, device=team.device)
        for part in by_tokens(examples[team.rank :: team.size], TOKENS_AT_ONCE):
            loss = self._summed_loss(pad(part, team.device), self._recipe.label_smoothing) / tokens
            loss.backward()
            total += loss.detach()
        team.add_up([total, *map(_gradient, self.model.parameters())])
        if not math.isfinite(total.item()):
            raise TrainingError(f"The loss is not a number at step {step:,}. Start again with a lower --learning-rate.")
        _gradient(self.model.decoder.embedding.weight)[self._special.start] = 0  # Marian starts from a vector of zeros
        for group in self.optimizer.param_groups:
            group["lr"] = rate
        self.optimizer.step()
        return total.item()

    @torch.no_grad()
    def loss(self, examples: Sequence[Example]) -> float:
        """The cross-entropy of a target token, with no dropout or smoothing."""
        self.model.eval()
        batches = (pad(part, self._team.device) for part in by_tokens(examples, TOKENS_AT_ONCE))
        return sum(self._summed_loss(batch, 0.0).item() for batch in batches) / sum(len(e.target) for e in examples)

    def _summed_loss(self, batch: Batch, smoothing: float) -> Tensor:
        """Teacher forcing: the decoder reads the right answer, a token late, and the causal mask hides the rest."""
        model, head = self.model, self.model.output
        read = functional.pad(batch.target[:, :-1], (1, 0), value=self._special.start)
        with torch.autocast(self._team.device.type, torch.bfloat16, enabled=self._bf16):
            mask = padding_mask(batch.is_source_token)
            states = model.decoder(read, model.encoder(batch.source, mask), mask)[batch.is_target_token]
        states = (states * model.config.output_scale).to(torch.bfloat16 if self._bf16 else torch.float32)
        answers = self._place[batch.target[batch.is_target_token]]
        weight = head.weight.index_select(0, self._written)
        bias = weight.new_zeros(len(weight)) if head.bias is None else head.bias[self._written]
        return smoothed_loss(states, weight, bias, answers, smoothing)


def _gradient(parameter: Tensor) -> Tensor:
    """Return a parameter's gradient, or zeros if this process got no sentences, as in a very small batch."""
    if parameter.grad is None:
        parameter.grad = torch.zeros_like(parameter)
    return parameter.grad
