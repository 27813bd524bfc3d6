import os
import subprocess
import sys

import numba
import numpy as np
import pytest
import torch

from dragoman_model import compiled
from dragoman_model.backends.cpu import product as products
from dragoman_model.backends.cpu import rowwise
from dragoman_model.backends.cpu.arrays import Quantized, new_quantized
from dragoman_model.backends.cpu.product import multiply, pack, padded
from dragoman_model.backends.cpu.tiles import PRODUCTS, RUNNABLE
from dragoman_model.transformer import ACTIVATIONS


@pytest.fixture(params=PRODUCTS, ids=lambda product: product.name)
def product(request):
    if request.param not in RUNNABLE:
        pytest.skip(f"this CPU cannot run {request.param.name}")
    return request.param


def run_product(product, x, weights, scale, bias):
    rows, columns = len(x.values), len(weights)
    out = np.full((rows + 1, padded(columns) + 16), np.nan, np.float32)
    multiply(RUNNABLE.index(product), x, rows, pack(weights, scale, bias), out)
    assert np.isnan(out[rows:]).all()
    assert np.isnan(out[:, padded(columns) :]).all()
    return out[:rows, :columns]


def assert_exact(product, values, zero, weights):
    x = Quantized(values, np.ones(len(values), np.float32), zero)
    found = run_product(product, x, weights, np.ones(len(weights), np.float32), np.zeros(len(weights), np.float32))
    expected = (values.astype(np.int64) - zero[:, None]) @ weights.astype(np.int64).T
    np.testing.assert_array_equal(found, expected.astype(np.float32))


@pytest.mark.parametrize(("columns", "depth"), [(1, 4), (64, 16), (80, 48), (200, 512)])
def test_product_equals_the_integer_reference_at_every_tile_height(product, columns, depth):
    random = np.random.default_rng(columns)
    weights = random.integers(-product.weight_limit, product.weight_limit + 1, (columns, depth), np.int8)
    for rows in range(1, 14):
        assert_exact(
            product, random.integers(0, 256, (rows, depth), np.uint8), random.integers(0, 256, rows, np.int32), weights
        )


@pytest.mark.parametrize("depth", [4, 512, 16384])
@pytest.mark.parametrize("zero", [0, 128, 255])
def test_product_is_exact_at_the_extremes(product, depth, zero):
    def patterns(low, high, dtype):
        fours = [[(low, high)[number >> bit & 1] for bit in range(4)] for number in range(16)]
        return np.tile(np.array(fours, dtype), depth // 4)

    weights = patterns(-product.weight_limit, product.weight_limit, np.int8)
    assert_exact(product, patterns(0, 255, np.uint8), np.full(16, zero, np.int32), weights)


def test_product_applies_the_scales_and_the_bias(product):
    random = np.random.default_rng(0)
    x = Quantized(
        random.integers(0, 256, (7, 32), np.uint8), random.random(7, np.float32), np.arange(7, dtype=np.int32)
    )
    real, bias = random.standard_normal((70, 32), np.float32), random.standard_normal(70, np.float32)
    real[3] = 0
    weights, scale = products.quantize_weights(real, product.weight_limit)
    assert np.abs(weights).max() == product.weight_limit
    assert (np.abs(weights * scale[:, None] - real) <= 0.501 * scale[:, None]).all()
    expected = ((x.values - x.zero[:, None]) * x.scale[:, None]) @ (weights * scale[:, None]).T + bias
    np.testing.assert_allclose(run_product(product, x, weights, scale, bias), expected, rtol=1e-4, atol=1e-3)


def test_a_product_that_is_wrong_on_this_cpu_is_passed_over(monkeypatch, caplog):
    if len(RUNNABLE) == 1:
        pytest.skip("this CPU has only the portable product")

    def faulty(index, x, rows, matrix, out):
        multiply(index, x, rows, matrix, out)
        out[-1, -1] += index == 0

    assert products.choose_product.__wrapped__() is RUNNABLE[0]
    monkeypatch.setattr(products, "multiply", faulty)
    assert products.choose_product.__wrapped__() is RUNNABLE[1]
    assert RUNNABLE[0].name in caplog.text


def test_a_cpu_without_vector_extensions_gets_the_portable_product(tmp_path):
    code = f"import {products.__name__} as m; p = m.choose_product(); print(p.name, m._probe(p, 63).sum())"
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "DRAGOMAN_KERNEL_CACHE": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | plain, text=True)
    assert printed.split() == ["portable", str(products._probe(RUNNABLE[0], 63).sum())]
    (folder,) = tmp_path.iterdir()
    assert folder.name != compiled.cache_folder().name  # compiled code is never shared between kinds of CPU
    assert list(folder.rglob("*multiply*.nbc"))


def test_an_unusable_cache_folder_costs_only_the_cache(tmp_path, monkeypatch, caplog):
    (tmp_path / "file").touch()
    monkeypatch.setenv("DRAGOMAN_KERNEL_CACHE", str(tmp_path / "file"))
    assert compiled.cache_folder.__wrapped__() is None
    assert "DRAGOMAN_KERNEL_CACHE" in caplog.text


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
