from types import SimpleNamespace

import numpy as np
import pytest
import torch

from dragoman_model.alignment import heads
from dragoman_model.alignment.heads import AligningHeads, HeadSearch, choose_direction
from dragoman_model.alignment.links import choose_links, token_weights, word_weights
from dragoman_model.checkpoint import load_checkpoint
from dragoman_model.maps import attention_maps


def search(model, tokenizer):
    searching = HeadSearch(lambda: model, tokenizer)
    while not searching.found:
        searching.advance()
    return searching.found


@pytest.fixture(scope="module")
def t5(folder_of):
    checkpoint = load_checkpoint(folder_of("t5-small"))
    return SimpleNamespace(
        build=checkpoint.build_model,
        tokenizer=checkpoint.tokenizer,
        found=search(checkpoint.build_model(), checkpoint.tokenizer),
    )


@pytest.mark.slow
def test_the_heads_are_found_again_when_they_are_renumbered(t5):
    model = t5.build()
    width, last = model.config.head_dim, model.config.heads - 1
    order = torch.arange(model.config.attention_width).view(-1, width).flip(0).flatten()
    for layer in model.decoder.layers:
        attention = layer.cross_attention
        for projection in (attention.query, attention.key, attention.value):
            projection.weight.data = projection.weight.data[order]
        attention.output.weight.data = attention.output.weight.data[:, order]
    mirrored = tuple(sorted((layer, last - head) for layer, head in t5.found.heads))
    assert mirrored != t5.found.heads
    assert search(model, t5.tokenizer) == AligningHeads(mirrored, "input")


@pytest.mark.parametrize("name", ["marian", "marian-separate", "t5-v1.1"])
def test_any_model_gets_heads_and_the_same_ones_each_time(folder_of, name):
    checkpoint = load_checkpoint(folder_of(name))
    model, config = checkpoint.build_model(), checkpoint.config
    found = search(model, checkpoint.tokenizer)
    assert found.heads
    assert all(layer < config.decoder_layers and head < config.heads for layer, head in found.heads)
    assert search(model, checkpoint.tokenizer) == found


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

    monkeypatch.setattr(heads, "watch", watch)
    monkeypatch.setattr(heads, "_translate_alone", lambda *arguments: [(1.0, word, word) for word in arguments[-1]])
    assert search(model, tokenizer) == AligningHeads(((1, 2),), "input")


def test_a_search_that_failed_starts_again(folder_of):
    checkpoint = load_checkpoint(folder_of("marian"))
    model = checkpoint.build_model()
    searching = HeadSearch(lambda: model, checkpoint.tokenizer)
    searching.advance()
    with model.encoder.register_forward_hook(lambda *_: 1 / 0), pytest.raises(ZeroDivisionError):
        searching.advance()
    while not searching.found:
        searching.advance()
    assert searching.found == search(model, checkpoint.tokenizer)


@pytest.mark.parametrize(("step", "rows"), [("input", slice(1, 4)), ("output", slice(0, 3))])
def test_a_token_is_read_at_the_heads_step(folder_of, step, rows):
    model = load_checkpoint(folder_of("marian")).build_model()
    source, start, target = [5, 6, 7, 8, 0], 3, [9, 10, 11]
    maps = attention_maps(model, source, [start, *target], kinds=["cross"], layers=[0, 1], heads=[0, 1])["cross"]
    found = token_weights(model, AligningHeads(((0, 1), (1, 0)), step), source, start, target)
    np.testing.assert_allclose(found, (maps[0, 1, rows] + maps[1, 0, rows]) / 2, atol=1e-6)


def test_a_translation_as_long_as_the_model_has_a_row_for_each_token(folder_of):
    model = load_checkpoint(folder_of("marian")).build_model()
    length = model.config.max_length
    assert token_weights(model, AligningHeads(((0, 0),), "input"), [5, 0], 3, [9] * length).shape == (length, 2)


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
