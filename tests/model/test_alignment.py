import numpy as np
import pytest
import torch

from dragoman_model.alignment import scoring
from dragoman_model.alignment.heads import AligningHeads, choose_heads, find_aligning_heads
from dragoman_model.alignment.links import choose_links, token_weights, word_weights
from dragoman_model.alignment.scoring import WordTest, choose_direction, score_heads
from dragoman_model.checkpoint import load_checkpoint
from dragoman_model.maps import attention_maps

T5_SMALL_HEADS = ((0, 0), (0, 1), (0, 3), (0, 5), (1, 5), (1, 6), (1, 7), (2, 5), (2, 6), (2, 7))


def search(model, tokenizer):
    return choose_heads(score_heads(model, WordTest.of(tokenizer)))


def test_t5_small_has_reliable_heads(folder_of):
    assert find_aligning_heads(load_checkpoint(folder_of("t5-small"))) == AligningHeads(T5_SMALL_HEADS, "input", True)


@pytest.mark.slow
def test_the_heads_are_found_again_when_they_are_renumbered(folder_of):
    checkpoint = load_checkpoint(folder_of("t5-small"))
    model = checkpoint.build_model()
    width, last = model.config.head_dim, model.config.heads - 1
    order = torch.arange(model.config.attention_width).view(-1, width).flip(0).flatten()
    for layer in model.decoder.layers:
        attention = layer.cross_attention
        for projection in (attention.query, attention.key, attention.value):
            projection.weight.data = projection.weight.data[order]
        attention.output.weight.data = attention.output.weight.data[:, order]
    mirrored = tuple(sorted((layer, last - head) for layer, head in T5_SMALL_HEADS))
    assert mirrored != T5_SMALL_HEADS
    assert search(model, checkpoint.tokenizer) == AligningHeads(mirrored, "input")


@pytest.mark.parametrize("name", ["marian", "marian-bin", "marian-separate", "t5-v1.1"])
def test_random_weights_get_unreliable_heads_and_the_same_ones_when_streamed(folder_of, name):
    checkpoint = load_checkpoint(folder_of(name))
    model, config = checkpoint.build_model(), checkpoint.config
    found = search(model, checkpoint.tokenizer)
    assert found.heads
    assert not found.is_reliable
    assert all(layer < config.decoder_layers and head < config.heads for layer, head in found.heads)
    assert find_aligning_heads(checkpoint) == found


@pytest.mark.parametrize(
    ("name", "pair"), [("m2m-100", ("en", "de")), ("nllb", ("eng_Latn", "deu_Latn")), ("madlad", ("en", "de"))]
)
def test_a_model_with_many_languages_is_tested_from_english(folder_of, name, pair):
    checkpoint = load_checkpoint(folder_of(name))
    direction = choose_direction(checkpoint.tokenizer)
    assert (direction.source, direction.target) == pair
    assert search(checkpoint.build_model(), checkpoint.tokenizer).heads
    assert "directions" not in vars(checkpoint.tokenizer)  # the list of every pair was never made


def test_a_target_prefix_does_not_shift_the_step_at_which_a_head_aligns(folder_of, monkeypatch):
    """One head of a made-up model looks at the source word whose translation the decoder has just read."""
    checkpoint = load_checkpoint(folder_of("nllb"))
    model, tokenizer = checkpoint.build_model(), checkpoint.tokenizer
    direction = choose_direction(tokenizer)

    def watch(model, sources, targets, observe):
        assert all(target[:2] == [tokenizer.special.start, *direction.target_prefix] for target in targets)
        same = torch.tensor(targets)[:, :, None] == torch.tensor(sources)[:, None]
        for layer in range(model.config.decoder_layers):
            weights = torch.zeros(len(same), model.config.heads, *same.shape[1:])
            weights[:, 2] = same * (layer == 1)
            observe("cross", layer, weights)

    monkeypatch.setattr(scoring, "watch", watch)
    monkeypatch.setattr(scoring, "_translate_alone", lambda *arguments: [(1.0, word, word) for word in arguments[-1]])
    assert search(model, tokenizer) == AligningHeads(((1, 2),), "input")


@pytest.mark.parametrize(("step", "rows"), [("input", [1, 2]), ("output", [0, 1, 2])])
def test_a_token_is_read_at_the_heads_step(folder_of, step, rows):
    model = load_checkpoint(folder_of("marian")).build_model()
    source, start, target = [5, 6, 7, 8, 0], 3, [9, 10, 11]
    maps = attention_maps(model, source, [start, *target], kinds=["cross"], layers=[0, 1], heads=[0, 1])["cross"]
    found = token_weights(model, AligningHeads(((0, 1), (1, 0)), step), source, start, target)
    assert found.shape == (len(target), len(source))
    np.testing.assert_allclose(found[: len(rows)], (maps[0, 1, rows] + maps[1, 0, rows]) / 2, atol=1e-6)
    assert not found[len(rows) :].any()


def test_a_word_receives_the_sum_and_gives_the_mean():
    weights = np.array([[0.1, 0.2, 0.7], [0.3, 0.4, 0.3]], np.float32)
    tokens, words = ([(0, 2), (2, 4)], [(0, 1), (1, 3), (3, 6)]), ([(0, 4)], [(0, 3), (4, 6)])
    np.testing.assert_allclose(word_weights(weights, tokens, words), [[0.5, 0.5]], atol=1e-6)


@pytest.mark.parametrize(
    ("weights", "links"),
    [
        ([[0.1, 0.8], [0.7, 0.1]], [(0, 1), (1, 0)]),
        ([[0.4, 0.01], [0.8, 0.1], [0.1, 0.9]], [(0, 0), (1, 0), (2, 1)]),  # a phrase for a word
        ([[0.8, 0.4, 0.01], [0.1, 0.1, 0.9]], [(0, 0), (0, 1), (1, 2)]),  # a word for a phrase
        ([[0.8, 0.1], [0.1, 0.9], [0.4, 0.01]], [(0, 0), (1, 1)]),  # no neighbour to join
        ([[0.1, 0.01], [0.8, 0.1], [0.1, 0.9]], [(1, 0), (2, 1)]),  # too weak to join
        ([[0.4, 0.45, 0], [0.1, 0.8, 0.1], [0, 0.4, 0.35]], [(0, 0), (1, 1), (2, 2)]),  # one word draws all
        ([[0.0, 0.0]], []),
        ([[]], []),
    ],
)
def test_which_words_are_linked(weights, links):
    assert list(zip(*choose_links(np.array(weights, np.float32)).nonzero(), strict=True)) == links
