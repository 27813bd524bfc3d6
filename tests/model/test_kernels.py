import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numba
import numpy as np
import pytest
import torch

from dragoman_model import compiled
from dragoman_model.backends.cpu import attention, rowwise, sharing, sparse
from dragoman_model.backends.cpu import product as products
from dragoman_model.backends.cpu.arrays import Quantized, new_quantized
from dragoman_model.backends.cpu.product import multiply, pack, padded
from dragoman_model.backends.cpu.tiles import PRODUCTS, RUNNABLE
from dragoman_model.transformer import ACTIVATIONS
from tests.support import wait_until


@pytest.fixture(params=PRODUCTS, ids=lambda product: product.name)
def product(request):
    if request.param not in RUNNABLE:
        pytest.skip(f"this CPU cannot run {request.param.name}")
    return request.param


def run_product(product, x, weights, scale, bias):
    rows, columns = len(x.values), len(weights)
    out = np.full((rows + 1, padded(columns) + 16), np.nan, np.float32)
    matrix = pack(weights, scale, bias)
    multiply(RUNNABLE.index(product), x, rows, matrix, out, 0, len(matrix))
    assert np.isnan(out[rows:]).all()
    assert np.isnan(out[:, padded(columns) :]).all()
    return out[:rows, :columns]


def assert_exact(product, values, zero, weights):
    x = Quantized(values, np.ones(len(values), np.float32), zero)
    found = run_product(product, x, weights, np.ones(len(weights), np.float32), np.zeros(len(weights), np.float32))
    expected = (values.astype(np.int64) - zero[:, None]) @ weights.astype(np.int64).T
    np.testing.assert_array_equal(found, expected.astype(np.float32))


@pytest.mark.parametrize(("columns", "depth"), [(1, 16), (64, 16), (80, 48), (200, 512)])
def test_product_equals_the_integer_reference_at_every_tile_height(product, columns, depth):
    random = np.random.default_rng(columns)
    weights, _ = products.quantize_weights(random.standard_normal((columns, depth), np.float32), product)
    for rows in range(1, 14):
        assert_exact(
            product, random.integers(0, 256, (rows, depth), np.uint8), random.integers(0, 256, rows, np.int32), weights
        )


@pytest.mark.parametrize("depth", [16, 512, 16384])
@pytest.mark.parametrize("zero", [0, 128, 255])
def test_product_is_exact_at_the_extremes(product, depth, zero):
    """Each weight meets the activations that make its sums largest: 255 where it has one sign, and 0 elsewhere."""
    random = np.random.default_rng(0)
    fours = np.array([[(-1, 1)[number >> bit & 1] for bit in range(4)] for number in range(16)])
    sixteens = [np.tile(fours, 4), np.eye(16), random.uniform(0.9, 1, (100, 16)), random.standard_cauchy((100, 16))]
    weights, _ = products.quantize_weights(np.tile(np.concatenate(sixteens), depth // 16).astype(np.float32), product)
    values = 255 * np.concatenate([weights > 0, weights < 0]).astype(np.uint8)
    assert_exact(product, values[::7], np.full(len(values[::7]), zero, np.int32), weights)


def test_weights_that_overflow_sixteen_bits_would_be_noticed(product):
    values, weights = np.full((1, 16), 255, np.uint8), np.full((1, 16), 17, np.int8)
    with pytest.raises(AssertionError) if product.narrow_run else nullcontext():
        assert_exact(product, values, np.zeros(1, np.int32), weights)


def test_product_applies_the_scales_and_the_bias(product):
    random = np.random.default_rng(0)
    x = Quantized(
        random.integers(0, 256, (7, 32), np.uint8), random.random(7, np.float32), np.arange(7, dtype=np.int32)
    )
    real, bias = random.standard_normal((70, 32), np.float32), random.standard_normal(70, np.float32)
    real[3] = 0
    weights, scale = products.quantize_weights(real, product)
    assert np.abs(weights).max() > 63
    assert (np.abs(weights * scale[:, None] - real) <= 0.501 * scale[:, None]).all()
    expected = ((x.values - x.zero[:, None]) * x.scale[:, None]) @ (weights * scale[:, None]).T + bias
    np.testing.assert_allclose(run_product(product, x, weights, scale, bias), expected, rtol=1e-4, atol=1e-3)


def test_a_product_that_is_wrong_on_this_cpu_is_passed_over(monkeypatch, caplog):
    if len(RUNNABLE) == 1:
        pytest.skip("this CPU has only the portable product")

    def faulty(index, x, rows, matrix, out, *panels):
        multiply(index, x, rows, matrix, out, *panels)
        out[-1, -1] += index == 0

    assert products.choose_product.__wrapped__() is RUNNABLE[0]
    monkeypatch.setattr(products, "multiply", faulty)
    assert products.choose_product.__wrapped__() is RUNNABLE[1]
    assert RUNNABLE[0].name in caplog.text


def test_a_cpu_without_vector_extensions_gets_the_portable_product(tmp_path):
    code = f"import {products.__name__} as m; p = m.choose_product(); print(p.name, m._probe(p, p).sum())"
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "DRAGOMAN_KERNEL_CACHE": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | plain, text=True)
    assert printed.split() == ["portable", str(products._probe(RUNNABLE[-1], RUNNABLE[-1]).sum())]
    (folder,) = tmp_path.iterdir()
    assert folder.name != compiled.cache_folder().name  # compiled code is never shared between kinds of CPU
    assert list(folder.rglob("*multiply*.nbc"))


def test_an_unusable_cache_folder_costs_only_the_cache(tmp_path, monkeypatch, caplog):
    (tmp_path / "file").touch()
    monkeypatch.setenv("DRAGOMAN_KERNEL_CACHE", str(tmp_path / "file"))
    assert compiled.cache_folder.__wrapped__() is None
    assert "DRAGOMAN_KERNEL_CACHE" in caplog.text


@numba.njit(nogil=True)
def multiply_together(board, x, rows, matrix, out):
    sharing.multiply_together(board, 0, x, rows, matrix, out)


@numba.njit(**compiled.OPTIONS)
def multiply_sparse(board, product, x, rows, matrix, out, depth):
    sharing.multiply_sparse_together(board, product, x, rows, matrix, out)
    return sparse.list_nonzero_groups(product, x, rows, depth)


@pytest.mark.parametrize(("rows", "density"), [(1, 0.05), (3, 0), (13, 0.05), (13, 0.5)])
def test_skipping_zeros_changes_no_bit_of_a_product(product, rows, density):
    """The first column's weights would overflow 16 bits if groups of different runs were summed in them."""
    random, depth, index = np.random.default_rng(0), 512, RUNNABLE.index(product)
    real, x = random.standard_normal((200, depth), np.float32), new_quantized(rows, sparse.width_with_list(depth))
    real[0] = np.arange(depth) % 16 == 0
    x.values[:, :depth] = random.integers(1, 256, (rows, depth)) * (random.random((rows, depth)) < density)
    x.values[0, :64:16], x.scale[:], x.zero[:] = 255, random.random(rows), np.arange(rows)
    matrix = pack(*products.quantize_weights(real, product), real[:, 1])
    found, dense = np.zeros((2, rows + 1, 272), np.float32)
    multiply(index, x, rows, matrix, dense, 0, len(matrix))
    assert multiply_sparse(sharing.new_board(), index, x, rows, matrix, found, depth) == (density < 0.5)
    np.testing.assert_array_equal(found, dense)


@pytest.mark.parametrize("helpers", [1, 3])
def test_a_shared_product_is_the_same_whoever_takes_its_parts(helpers):
    random, board, x = np.random.default_rng(0), sharing.new_board(), new_quantized(9, 256)
    x.values[:], x.scale[:] = random.integers(0, 256, x.values.shape), 1
    out, alone = np.zeros((2, 9, 704), np.float32)
    with ThreadPoolExecutor(helpers) as pool:
        shifts = [pool.submit(sharing.help_out, board, 0, 0, x, out) for _ in range(helpers)]
        try:
            wait_until(lambda: board[sharing.HELPERS] == helpers)
            for columns in [1, 128, 130, 700] * 25:
                real = random.standard_normal((columns, 16 * random.integers(1, 17)), np.float32)
                matrix, rows = pack(*products.quantize_weights(real, RUNNABLE[0]), real[:, 0]), random.integers(1, 10)
                multiply_together(board, x, rows, matrix, out)
                multiply(0, x, rows, matrix, alone, 0, len(matrix))
                np.testing.assert_array_equal(out, alone)
        finally:
            board[sharing.SHIFT] += 1
    assert ([shift.result() for shift in shifts], board[sharing.HELPERS]) == ([None] * helpers, 0)


def test_a_helper_takes_posted_parts_and_an_owner_does_without_one_that_never_comes():
    board, x = sharing.new_board(), new_quantized(1, 16)
    matrix = pack(np.ones((128, 16), np.int8), np.ones(128, np.float32), np.full(128, 7, np.float32))
    out = np.zeros((1, 128), np.float32)
    board[sharing.HELPERS] = 1
    multiply_together(board, x, 1, matrix, out)
    assert (out == 7).all()
    out[:], board[[sharing.UNFINISHED, sharing.UNTAKEN]] = 0, 2  # the same post again, with no owner
    with ThreadPoolExecutor(1) as pool:
        pool.submit(sharing.help_out, board, 0, 0, x, out)
        try:
            wait_until(lambda: not board[sharing.UNFINISHED])
        finally:
            board[sharing.SHIFT] += 1
    assert (out == 7).all()


@numba.njit
def attend(queries, cells, cache, keys, position, bias, scores, shares, kept):
    for cell in range(len(cells)):
        attention.write_cell(cells[cell], cache, cell)
    attention.attend(queries, len(queries), cache, keys, keys.line, position, bias, scores, shares, kept)


@pytest.mark.parametrize("head_dim", [16, 48, 64, 80, 128])
def test_attention_equals_pytorchs_for_any_head_size_and_any_number_of_keys(head_dim):
    random, heads, most = np.random.default_rng(0), 3, 35
    lengths, position = np.array([1, 2, 3, 4, 5, 16, 17, 35], np.int32), random.integers(0, most, 8, np.int32)
    cells = torch.tensor(random.standard_normal((50, 2 * heads * head_dim))).bfloat16().float()
    queries, bias = (random.standard_normal(shape, np.float32) for shape in ((8, heads * head_dim), (heads, 100)))
    table, lines = random.integers(0, 50, (3, most), np.uint32), np.array([0, 0, 2, 1, 1, 1, 0, 2], np.int32)
    found, cache = queries.copy(), np.zeros((heads, 50, head_dim), np.uint32)
    keys, scores = attention.Keys(table, lines, lengths), np.zeros(64, np.float32)
    shares, kept = np.array([0.25, 0, 0.75], np.float32), np.zeros((8, 64), np.float32)
    attend(found, cells.numpy(), cache, keys, position, bias, scores, shares, kept)
    for row, length in enumerate(lengths):
        key, value = cells[table[lines[row], :length].tolist()].view(length, 2, heads, -1).permute(1, 2, 0, 3)
        query, mask = torch.tensor(queries[row]).view(heads, 1, -1), bias[:, None, most - 1 - position[row] :]
        expected = torch.nn.functional.scaled_dot_product_attention(
            query, key, value, torch.tensor(mask[..., :length]), scale=1
        )
        weights = (query @ key.mT + torch.tensor(mask[..., :length])).softmax(-1)[:, 0]
        np.testing.assert_allclose(kept[row, :length], shares @ weights.numpy(), atol=1e-4)
        np.testing.assert_allclose(found[row], expected.flatten(), atol=1e-4)


@numba.njit
def quantize(row, out):
    rowwise.quantize(row, len(row), out, 0)


@numba.njit
def activate(row, activation):
    rowwise.activate(row, len(row), activation, False)


@pytest.mark.parametrize(
    ("low", "high"), [(-1, 1), (0, 5), (-5, 0), (0, 0), (3, 4), (-1e-30, 1e-30), (-3e4, 1e6), (-1e-4, 1)]
)
def test_quantising_is_off_by_half_a_step_at_most(low, high):
    row, out = np.linspace(low, high, 4096, dtype=np.float32), new_quantized(1, 4096)
    quantize(row, out)
    step = max((max(high, 0) - min(low, 0)) / 254, 1e-20)
    assert np.abs((out.values[0] - out.zero) * out.scale - row).max() <= 0.501 * step


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations(name):
    row = np.concatenate([np.linspace(-12, 12, 1020), [-1e4, -100, 100, 1e4]]).astype(np.float32)
    expected = ACTIVATIONS[name](torch.tensor(row)).numpy()
    activate(row, rowwise.ACTIVATIONS.index(name))
    np.testing.assert_allclose(row, expected, rtol=1e-5, atol=5e-4 if name == "gelu" else 1e-5)
