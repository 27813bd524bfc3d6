import math
from dataclasses import replace

import pytest
import torch

from dragoman_model.config import TransformerConfig
from dragoman_model.positions import sinusoidal_table
from dragoman_model.transformer import Transformer
from tests.support.weights import randomize

SMALL = TransformerConfig(
    50, 50, d_model=32, heads=2, head_dim=16, encoder_layers=2, decoder_layers=2, encoder_d_ff=48, decoder_d_ff=48
)
SOURCE, TARGET = torch.tensor([[5, 9, 7, 3, 1]]), torch.tensor([[0, 4, 8, 6]])
each_kind_of_position = pytest.mark.parametrize("positions", ["sinusoidal", "sinusoidal_halves", "learned", "relative"])


def test_defaults_are_the_base_model_of_the_paper():
    with torch.device("meta"):
        model = Transformer(TransformerConfig())
    attention, feed_forward, norm = 4 * (512 * 512 + 512), 2 * 512 * 2048 + 2048 + 512, 2 * 512
    encoder_layer, decoder_layer = attention + feed_forward + 2 * norm, 2 * attention + feed_forward + 3 * norm
    assert sum(parameter.numel() for parameter in model.parameters()) == 37_000 * 512 + 6 * (
        encoder_layer + decoder_layer
    )
    assert model.encoder.layers[0].self_attention.heads == 8


def test_sinusoids_follow_the_formula_of_the_paper():
    table = sinusoidal_table(100, 512)
    for position, i in [(0, 0), (1, 0), (7, 3), (99, 255)]:
        angle = position / 10_000 ** (2 * i / 512)
        assert table[position, 2 * i : 2 * i + 2].tolist() == pytest.approx(
            [math.sin(angle), math.cos(angle)], abs=1e-6
        )


def test_default_switches_compute_what_pytorchs_own_layers_do():
    model = randomize(Transformer(SMALL))

    def twin(layer, kind, attentions):
        theirs = kind(32, 2, 48, batch_first=True).eval()
        for name, ours in attentions.items():
            projections = (ours.query, ours.key, ours.value)
            getattr(theirs, name).in_proj_weight.data = torch.cat([linear.weight for linear in projections])
            getattr(theirs, name).in_proj_bias.data = torch.cat([linear.bias for linear in projections])
            getattr(theirs, name).out_proj.load_state_dict(ours.output.state_dict())
        theirs.linear1, theirs.linear2 = layer.feed_forward.expand, layer.feed_forward.contract
        residuals = [layer.self_residual, getattr(layer, "cross_residual", None), layer.feed_forward_residual]
        for number, residual in enumerate(filter(None, residuals), start=1):
            setattr(theirs, f"norm{number}", residual.norm)
        return theirs

    table = model.encoder.embedding.weight
    memory, x = (table[tokens] * 32**0.5 + sinusoidal_table(tokens.shape[1], 32) for tokens in (SOURCE, TARGET))
    for layer in model.encoder.layers:
        memory = twin(layer, torch.nn.TransformerEncoderLayer, {"self_attn": layer.self_attention})(memory)
    for layer in model.decoder.layers:
        attentions = {"self_attn": layer.self_attention, "multihead_attn": layer.cross_attention}
        mask = torch.nn.Transformer.generate_square_subsequent_mask(4)
        x = twin(layer, torch.nn.TransformerDecoderLayer, attentions)(x, memory, mask)
    torch.testing.assert_close(model(SOURCE, TARGET), x @ table.T)


@each_kind_of_position
def test_a_later_token_never_changes_an_earlier_position(positions):
    model = randomize(Transformer(replace(SMALL, positions=positions)))
    logits, changed = model(SOURCE, TARGET), model(SOURCE, torch.tensor([[0, 4, 11, 12]]))
    assert torch.equal(logits[:, :2], changed[:, :2])
    assert not torch.allclose(logits[:, 2], changed[:, 2])


@each_kind_of_position
def test_padding_changes_nothing_and_order_does(positions):
    model = randomize(Transformer(replace(SMALL, positions=positions)))
    padded = torch.cat([SOURCE, torch.tensor([[20, 21]])], dim=1)
    torch.testing.assert_close(model(padded, TARGET, padded < 20), model(SOURCE, TARGET))
    assert not torch.allclose(model(SOURCE.flip(1), TARGET), model(SOURCE, TARGET), atol=1e-3)


def test_every_parameter_gets_a_gradient():
    model = Transformer(replace(SMALL, positions="learned"))
    model(SOURCE, TARGET).logsumexp(-1).sum().backward()
    assert "decoder.positions.table" in dict(model.named_parameters())
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())
