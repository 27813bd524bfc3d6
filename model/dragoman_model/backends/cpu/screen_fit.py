"""Fit a screen to some of a decoder's final states.

A plain SVD of the output projection makes a poor screen, since the states vary far more in some directions than in
others. So the SVD is of the projection times the square root of the states' covariance, which gives the least squared
error in the logits of such states.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from dragoman_model.backends.cpu.screen import Fit, Table
from dragoman_model.compiled import Floats

RIDGE = 1e-3  # the least variance of any direction, as a share of the mean, since the states are only a sample
STATES_FOR_REST = 768
REST_POWERS, REST_OFFSETS = np.linspace(0.1, 1, 10), np.linspace(-2, 2, 41)  # the offsets are from a first guess


def fit_screen(table: Table, states: Floats, rank: int, candidates: int) -> Fit:
    """Fit a screen to `states` (steps, d_model). Raises ValueError if the model's numbers are not all finite."""
    if not (np.isfinite(states).all() and np.isfinite(table.scale_and_bias).all()):
        raise ValueError("the model computes numbers that are not finite")
    mean = states.mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(states, rowvar=False))
    deviations = np.sqrt(np.maximum(variances, RIDGE * variances.mean() + 1e-12))
    root = axes * deviations  # takes uncorrelated numbers of variance 1 to states
    gram = sum((weights.T @ weights).astype(np.float64) for weights, _ in table.stretches())
    energies, directions = np.linalg.eigh(root.T @ gram @ root)  # the weakest first
    kept, lost = directions[:, -rank:], root @ directions[:, :-rank]
    # Both factors are rounded to 8 bits, so each takes the square root of the singular values.
    balance = np.maximum(energies[-rank:] / energies[-1], 1e-12)[:, None] ** 0.25
    reduce, restore = ((axes / deviations) @ kept).T * balance, (root @ kept).T / balance
    reduce, restore, error = (np.ascontiguousarray(part, np.float32) for part in (reduce, restore, lost @ lost.T))
    fit = Fit(mean, reduce, restore, error, candidates)
    return _fit_rest(table, fit, states[:: max(1, len(states) // STATES_FOR_REST)])


def _fit_rest(table: Table, fit: Fit, states: Floats) -> Fit:
    """Choose the estimate of the other tokens' share of the softmax that is nearest to the truth, with no bias."""
    true, sampled = _measure_rest(table, fit, states)
    wanted, choices = np.logaddexp(0, true), []
    for power in REST_POWERS.tolist():
        offsets = np.median(true - power * sampled) + REST_OFFSETS
        errors = np.logaddexp(0, offsets[:, None] + power * sampled) - wanted  # of a log-probability: (offsets, steps)
        best = np.abs(errors.mean(axis=1)).argmin()
        choices.append((np.abs(errors[best]).mean(), float(offsets[best]), power))
    _, offset, power = min(choices)
    return replace(fit, rest_offset=offset, rest_power=power)


def _measure_rest(table: Table, fit: Fit, states: Floats) -> tuple[Floats, Floats]:
    """Return two logarithms (steps): of the others' exp(logit), and of the sampled others' exp(estimate).

    Each is a sum, and is divided by the candidates' sum of exp(logit).
    """
    coordinates = (states - fit.mean) @ fit.reduce.T
    of_candidates = of_others = np.full(len(states), -np.inf, np.float32)
    for index, (weights, bias) in enumerate(table.stretches()):
        low_rank, low_rank_bias = fit.estimator(weights, bias)
        logits, estimates = states @ weights.T + bias, coordinates @ low_rank.T + low_rank_bias
        if index == 0:
            threshold = np.sort(estimates, axis=1)[:, -fit.count_in_sample(len(table.tokens)), None]
            of_sample = _log_sum(estimates, estimates <= threshold)
        of_candidates = np.logaddexp(of_candidates, _log_sum(logits, estimates > threshold))
        of_others = np.logaddexp(of_others, _log_sum(logits, estimates <= threshold))
    return of_others - of_candidates, of_sample - of_candidates


def _log_sum(logits: Floats, is_counted: NDArray[np.bool_]) -> Floats:
    """Return the logarithm of each row's sum of exp(logit), over the logits (steps, tokens) that are counted."""
    peak = logits.max(axis=1)
    sums = (np.exp(np.maximum(logits - peak[:, None], -60)) * is_counted).sum(axis=1)
    result: Floats = peak + np.log(sums + np.float32(1e-30))
    return result
