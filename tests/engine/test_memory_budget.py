import pytest

from dragoman.engine.memory_budget import GPU_ROWS, Footprint, divide_gpu_memory, divide_memory
from dragoman.errors import DragomanError
from dragoman_model.decoding.interface import most_blocks

MODELS = [Footprint(100 * 10**6, 200_000, 512), Footprint(20 * 10**6, 50_000, 128)]


@pytest.mark.parametrize("memory", [243 * 10**6, 10**9, 10**12])
def test_weights_and_caches_stay_within_the_budget(memory):
    shares = list(zip(MODELS, divide_memory(MODELS, 2, memory), strict=True))
    assert sum(model.weight_bytes + 2 * share.blocks * model.block_bytes for model, share in shares) <= memory
    assert all(
        model.min_blocks <= share.blocks <= share.rows * most_blocks(model.max_length, 1) for model, share in shares
    )


def test_without_a_budget_more_workers_get_smaller_caches():
    blocks = [divide_memory(MODELS[:1], workers, None)[0].blocks for workers in (1, 2, 6, 16)]
    assert blocks == [576, 576, 320, most_blocks(512)]


def test_too_small_a_budget_says_what_is_needed():
    with pytest.raises(DragomanError, match="216 MB"):
        divide_memory(MODELS, 2, 215 * 10**6)


def test_models_that_do_not_fit_together_get_small_caches_and_each_fits_alone():
    assert [share.blocks for share in divide_memory(MODELS, 2, 220 * 10**6)] == [most_blocks(512), most_blocks(128)]
    many = GPU_MODELS * 20
    shares = divide_gpu_memory(many, 2 * 10**9, free=80 * 10**9)
    sizes = sorted(model.size(1, share) for model, share in zip(many, shares, strict=True))
    assert (shares[0].rows, sum(sizes[-2:]) <= 2 * 10**9 < sum(sizes)) == (512, True)


GPU_MODELS = [Footprint(120 * 10**6, 200_000, 512, 500_000), Footprint(150 * 10**6, 200_000, 512, 700_000)]


def gpu_bytes(capacities):
    return sum(
        model.weight_bytes + share.rows * model.row_bytes + share.blocks * model.block_bytes
        for model, share in zip(GPU_MODELS, capacities, strict=True)
    )


@pytest.mark.parametrize("memory", [405 * 10**6, 10**9, 8 * 10**9])
def test_a_gpu_budget_is_used_and_kept(memory):
    capacities = divide_gpu_memory(GPU_MODELS, memory, free=80 * 10**9)
    assert 0.99 * memory < gpu_bytes(capacities) <= memory
    assert all(share.blocks >= max(most_blocks(512), 4 * share.rows) for share in capacities)


def test_without_a_budget_the_pool_follows_the_free_memory():
    small, middle, large = (divide_gpu_memory(GPU_MODELS, None, gigabytes * 10**9) for gigabytes in (2, 16, 80))
    assert small[0].rows < middle[0].rows == large[0].rows == GPU_ROWS
    assert 11.9e9 < gpu_bytes(middle) <= 12e9
    assert large[0].blocks == GPU_ROWS * most_blocks(512, 1)  # and no more, since more could never be used


@pytest.mark.parametrize(
    ("memory", "free", "message"),
    [
        (2 * 10**9, 10**9, "only 1,000 MB free"),
        (15_500 * 10**6, 16 * 10**9, "CUDA needs up to 1,000 MB"),
        (10**8, 10**9, "--memory is 100 MB.*219 MB"),
        (None, 2 * 10**8, "75%"),
    ],
)
def test_a_gpu_that_is_too_full_says_so(memory, free, message):
    with pytest.raises(DragomanError, match=message):
        divide_gpu_memory(GPU_MODELS, memory, free)
