"""The recursions of a hidden Markov model against a sum over every path, and on series too long for any such sum."""

import os
import subprocess
import sys
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

from bayeszoo.analytic.sequences.markov import backward, forward, sample_backward, viterbi
from bayeszoo.models.core.markov import summed_backwards

MILLION = 1_000_000


def case(seed, harsh):
    """Some series with gaps. A harsh one has zeros in pi and A, and densities that differ by thousands of nats."""
    rng = np.random.default_rng(seed)
    states, steps = rng.integers(1, 4), rng.integers(1, 7)
    moves = rng.dirichlet(np.ones(states), states + 1)
    moves *= (rng.random(moves.shape) > 0.5 * harsh) | (moves == moves.max(axis=1, keepdims=True))
    moves /= moves.sum(axis=1, keepdims=True)
    logs = rng.normal(0, 1 + 2000 * harsh * (rng.random(steps) < 0.6), (states, steps)) * (rng.random(steps) < 0.8)
    return moves[0], moves[1:], logs, np.append(True, rng.random(steps - 1) < 0.2)


def every_path(pi, A, logs, first):
    paths = np.array(list(product(range(len(pi)), repeat=len(first))))
    with np.errstate(divide="ignore"):
        moves = np.log(np.where(first, pi[paths], A[np.roll(paths, 1, axis=1), paths]))
    return paths, np.sum(moves + logs[paths, np.arange(len(first))], axis=1)


def one_series(steps):
    return np.arange(steps) == 0


cases = given(seed=st.integers(0, 10_000))
both_kinds = pytest.mark.parametrize("harsh", [False, True])


@both_kinds
@cases
def test_forward_backward_gives_the_sums_over_every_path(seed, harsh):
    pi, A, logs, first = case(seed, harsh)
    filtered = forward(pi, A, logs, first)
    for n in range(len(first)):
        paths, joint = every_path(pi, A, logs[:, : n + 1], first[: n + 1])
        assert filtered.log_scales[: n + 1].sum() == pytest.approx(special.logsumexp(joint), abs=1e-9)
        expected = np.bincount(paths[:, n], special.softmax(joint))
        np.testing.assert_allclose(filtered.alpha[:, n], expected, atol=1e-10)
    weights, marks = special.softmax(joint), np.eye(len(pi))[paths]
    gamma, transitions = backward(A, filtered, first)
    np.testing.assert_allclose(gamma, np.einsum("p,pnk->kn", weights, marks), atol=1e-10)
    expected = np.einsum("p,n,pnj,pnk->jk", weights, ~first[1:], marks[:, :-1], marks[:, 1:])
    np.testing.assert_allclose(transitions, expected, atol=1e-10)


@both_kinds
@cases
def test_viterbi_finds_the_likeliest_path(seed, harsh):
    paths, joint = every_path(*case(seed, harsh))
    assert joint[(paths == viterbi(*case(seed, harsh))).all(axis=1)] == pytest.approx(joint.max(), abs=1e-9)


@both_kinds
@cases
def test_backward_sampling_draws_each_path_as_often_as_it_should(seed, harsh):
    pi, A, logs, first = case(seed, harsh)
    uniforms = np.random.default_rng(seed).random((20_000, len(first)))
    drawn = sample_backward(A, forward(pi, A, logs, first), first, uniforms)
    chances = special.softmax(every_path(pi, A, logs, first)[1])
    counts = np.bincount(np.ravel_multi_index(drawn.T, [len(pi)] * len(first)), minlength=len(chances))
    law = stats.binom(len(drawn), chances)
    assert np.minimum(law.cdf(counts), law.sf(counts - 1)).min() > 1e-7


@cases
def test_the_declarations_loop_has_that_sum_and_its_gradient(seed):
    pi, A, logs, first = case(seed, harsh=False)
    seen = np.flatnonzero(logs.any(axis=0))[::-1]
    rows, sizes = np.full(len(first), -1), np.array([len(pi), len(seen)])
    rows[seen] = np.arange(len(seen))

    def by_every_path(numbers):
        own_pi, own_A, own = np.split(numbers, [len(pi), len(pi) + A.size])
        logs[:, seen] = own.reshape(sizes)
        return special.logsumexp(every_path(own_pi, own_A.reshape(A.shape), logs, first)[1])

    numbers = np.concatenate([pi, A.ravel(), logs[:, seen].ravel()])
    *gradient, value = summed_backwards(numbers, sizes, rows, first)
    assert value == pytest.approx(by_every_path(numbers), abs=1e-10)
    np.testing.assert_allclose(gradient, optimize.approx_fprime(numbers, by_every_path), rtol=1e-4, atol=1e-6)


def test_a_million_steps_with_a_far_outlier_and_no_way_back():
    """The chain leaves state 0 once and for all, so a path is just the step at which it does."""
    y = np.random.default_rng(1).normal(np.arange(MILLION) >= 600_000, 1)
    y[1000] = 20_000  # it favours state 1 by 20,000 nats, which the rows after it then outweigh
    logs, leave, first = stats.norm([[0], [1]]).logpdf(y), 1e-6, one_series(MILLION)
    pi, A = np.array([1.0, 0.0]), np.array([[1 - leave, leave], [0.0, 1.0]])
    stays = np.arange(1, MILLION + 1)
    joint = np.cumsum(logs[0] - logs[1]) + (stays - 1) * np.log1p(-leave) + (stays < MILLION) * np.log(leave)
    filtered = forward(pi, A, logs, first)
    assert filtered.log_scales.sum() == pytest.approx(logs[1].sum() + special.logsumexp(joint), abs=1e-4)
    gamma, transitions = backward(A, filtered, first)
    np.testing.assert_allclose(gamma[1, 1:], np.cumsum(special.softmax(joint))[:-1], atol=1e-7)
    assert transitions[:, ::-1].diagonal() == pytest.approx([1, 0])
    assert np.array_equal(viterbi(pi, A, logs, first), stays > stays[joint.argmax()])
    drawn = sample_backward(A, filtered, first, np.random.default_rng(2).random(MILLION))
    assert np.all(np.diff(drawn) >= 0) and abs(drawn.argmax() - 600_000) < 100


def test_a_row_that_no_state_can_emit_has_no_likelihood_and_spoils_no_other():
    logs = np.array([[-0.7, -np.inf, -2.3], [-1.6, -np.inf, -1.2]])
    filtered = forward([0.5, 0.5], np.eye(2), logs, one_series(3))
    assert filtered.log_scales.sum() == -np.inf
    assert np.isfinite(backward(np.eye(2), filtered, one_series(3)).gamma).all()


def stationary_maximum(counts, rates):
    """With the chain started in its stationary law, which the catalogue's model does not state."""
    states = len(rates)

    def parameters(x):
        A = np.eye(states)
        A[A == 0] = x[states:] ** 2
        return x[:states], A / A.sum(axis=1, keepdims=True)

    def minus_log_likelihood(x):
        rates, A = parameters(x)
        pi = np.linalg.solve((np.eye(states) - A + 1).T, np.ones(states))
        logs = special.xlogy(counts, rates[:, None]) - rates[:, None] - special.gammaln(counts + 1)
        return -forward(pi, A, logs, one_series(len(counts))).log_scales.sum()

    found = optimize.minimize(minus_log_likelihood, [*rates, *[0.25] * (states**2 - states)], jac="3-point", tol=1e-7)
    return found.fun, *parameters(found.x)


def test_earthquakes_with_a_stationary_start(published):
    table, expected = published("earthquakes")
    counts, figures = np.loadtxt(table, delimiter=",", skiprows=1)[:, 1], expected["published"]
    assert stationary_maximum(counts, [15, 25])[0] == pytest.approx(figures["minus_loglik_2_states"], abs=1e-4)
    value, rates, A = stationary_maximum(counts, [10, 20, 30])
    assert value == pytest.approx(figures["minus_loglik_3_states"], abs=1e-4)
    np.testing.assert_allclose(rates, figures["rates_3_states"], atol=1e-3)
    np.testing.assert_allclose(A, figures["transitions_3_states"], atol=1e-4)


def test_the_posterior_of_hmm_example(published):
    """Its noise is known and its means have their own priors. By the midpoint rule in its four parameters."""
    table, expected = published("hmm_example")
    y, figures = np.loadtxt(table, skiprows=1), expected["published"]
    spans = (0, 1, 16), (0, 0.28, 20), (1.8, 4.2, 10), (8.2, 9.4, 10)
    nodes = np.meshgrid(*(low + (high - low) * (np.arange(count) + 0.5) / count for low, high, count in spans))
    stay, back, *mu = (each.ravel() for each in nodes)
    values, mu = np.column_stack([stay, 1 - stay, back, 1 - back, *mu]), np.transpose(mu)
    filtered = forward([0.5, 0.5], values[:, :4].reshape(-1, 2, 2), -((y - mu[..., None]) ** 2) / 2, one_series(len(y)))
    weights = special.softmax(filtered.log_scales.sum(axis=1) - np.sum((mu - [3, 10]) ** 2, axis=1) / 2)
    mean = weights @ values
    assert np.all(np.abs(mean - figures["mean"]) < 0.04 * np.array(figures["sd"]))
    np.testing.assert_allclose(np.sqrt(weights @ (values - mean) ** 2), figures["sd"], rtol=0.03)


@pytest.mark.full
def test_a_cache_that_two_processes_filled_gives_the_same_answer(tmp_path):
    """Numba names code by how much a process compiled before it. Here the second writes half of the first's files."""
    program = """
import sys, numba, numpy as np
for _ in range(int(sys.argv[1])):
    numba.njit(lambda: 0)()
from bayeszoo.analytic.sequences.markov import forward
print(forward(np.ones(1), np.ones((1, 1)), np.array([[-1.0, -2.0]]), np.array([True, False])).log_scales.sum())
"""

    def run(compiled_before):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", program, str(compiled_before)], env=environment)

    assert float(run(0)) == -3
    for file in tmp_path.rglob("markov.*"):
        file.unlink()
    assert float(run(2)) == float(run(0)) == -3
