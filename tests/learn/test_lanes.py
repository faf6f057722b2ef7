import jax
import jax.numpy as jnp
import numpy as np
import pytest

from rejoinder.arrays.lanes import over_batch
from rejoinder.learn import chance
from rejoinder.learn.spaces import ActSet, Choice

TABLE = np.arange(40, dtype=np.int32).reshape(10, 4)
FUNCTIONS = {
    "elementwise": lambda x, n: jnp.where(x > 0, x * n, -1.5) + x[:, None] * x,
    "reductions": lambda x, n: (x.sum(), x.argmax(), (x > 0).any(), x.cumsum(), x.reshape(2, 3).min(0)),
    "long reductions": lambda x, n: [
        (long.sum(0), long.min(0), (long == 3).any(0), (long.T > 0).all(1), long.max())
        for long in (abs(np.arange(2 * size).reshape(size, 2) - 17 * n) for size in (65, 160, 1101))
    ],
    "joins": lambda x, n: jnp.split(jnp.pad(jnp.concatenate([x, jnp.ones(2), x[::2]]), 1), [4]),
    "gathers": lambda x, n: (
        x.take(n, mode="clip"),
        x[n % 6],
        jnp.asarray(TABLE)[n],
        x.take(TABLE, mode="clip"),
    ),
    "scatters and loops": lambda x, n: jax.lax.fori_loop(0, n, lambda i, y: y.at[i].add(1), jax.nn.relu(x)),
    "repeats and constants": lambda x, n: (x + 1, x + 1, x + 2, n + 1, jnp.zeros(3), jax.jit(jnp.sort)(x)),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_lanes_equal_vmap(name):
    rng = np.random.default_rng(0)
    arguments = rng.normal(size=(5, 6)).astype(np.float32), np.int32([0, 2, 5, 7, 9])
    found, expected = (jax.jit(batched(FUNCTIONS[name]))(*arguments) for batched in (over_batch, jax.vmap))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-5, strict=True), found, expected)


def test_neighbouring_seeds_give_unrelated_uniform_numbers():
    draws = np.asarray(jax.vmap(lambda seed: chance.uniform(seed, 50))(chance.split(7, 20_000)))
    assert np.histogram(draws, 10, (0, 1))[0] / draws.size == pytest.approx([0.1] * 10, abs=0.002)
    assert np.abs(np.corrcoef(draws.T) - np.eye(50)).max() < 0.035
    assert abs(np.corrcoef(draws[1:].ravel(), draws[:-1].ravel())[0, 1]) < 0.005


@pytest.mark.parametrize("space", [ActSet(4), Choice(4)])
def test_draws_follow_the_probabilities_and_the_mask(space):
    logits, mask = jnp.tile(jnp.array([1.0, -1.0, 0.0, 5.0]), (20_000, 1)), jnp.arange(4) < 3
    action, log_prob = space.draw(logits, mask, chance.root(0))
    assert np.asarray(action.mean(0)) == pytest.approx(
        np.asarray(space.probabilities(logits, mask)[0]), abs=0.015
    )
    np.testing.assert_allclose(log_prob, space.log_prob(logits, mask, action), atol=1e-5)
    assert -float(log_prob.mean()) == pytest.approx(float(space.entropy(logits, mask)[0]), abs=0.02)
    assert space.mode(logits[0] - 9, mask).tolist() == [True, False, False, False]
