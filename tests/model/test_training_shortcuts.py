"""What training does in place of PyTorch's own operations must compute the same."""

import pytest
import torch
from torch import nn
from torch.nn import functional

from dragoman_model.training import loss
from dragoman_model.training.cpu import QuickDropout, use_quick_dropout
from dragoman_model.training.recipe import Recipe
from dragoman_model.transformer import Transformer


@pytest.mark.parametrize(("dtype", "error"), [(torch.float32, 1e-5), (torch.bfloat16, 2e-2)])
@pytest.mark.parametrize("smoothing", [0.0, 0.3])
def test_the_loss_and_its_gradients_are_pytorchs(monkeypatch, smoothing, dtype, error):
    monkeypatch.setitem(loss.LOGITS_AT_ONCE, "cpu", 1)  # so 600 rows take three turns
    torch.manual_seed(0)
    states, weight, bias = inputs = [torch.randn(shape, requires_grad=True) for shape in ((600, 8), (50, 8), (50,))]
    answers = torch.randint(50, (600,))
    ours = loss.smoothed_loss(states.to(dtype), weight, bias, answers, smoothing) / 600
    theirs = functional.cross_entropy(functional.linear(*inputs), answers, label_smoothing=smoothing)
    for found, wanted in zip(*([each, *torch.autograd.grad(each, inputs)] for each in (ours, theirs)), strict=True):
        assert (found - wanted).norm() < error * wanted.norm()


def test_dropout_drops_its_share_keeps_the_mean_and_obeys_the_seed():
    dropout, x = QuickDropout(0.2), torch.ones(301, 333, requires_grad=True)
    torch.manual_seed(0)
    first, second = dropout(x), dropout(x)
    assert first.unique().tolist() == [0, 1.25]
    assert first.mean().item() == pytest.approx(1, abs=0.01)
    assert (first * second).mean().item() == pytest.approx(1, abs=0.01)  # so they are independent
    assert torch.equal(torch.autograd.grad(first.sum(), x)[0], first)
    torch.manual_seed(0)
    assert torch.equal(dropout(x), first)
    assert dropout.eval()(x) is x


def test_every_dropout_of_the_model_is_replaced():
    use_quick_dropout(model := Transformer(Recipe(20, 1, 8, 8, 2, dropout=0.3).config(20)))
    assert [(type(m), m.p) for m in model.modules() if isinstance(m, nn.Dropout)] == [(QuickDropout, 0.3)] * 7
