"""Fits the hyperparameters of many small Gaussian processes by gradient, in PyTorch and in JAX.

    python examples/gaussian_process.py [--processes N] [--points K] [--steps S]

The same loss is run with each library's own functions, and with anyblas's in their place. It uses
whichever of the two libraries are installed, on a GPU if they have one.
"""

import argparse
import importlib.util
import os
import sys
import time
from functools import partial

import numpy as np

import anyblas

RATE = 0.2


def loss(xp, cholesky, solve_lower, logs, x, y):
    """Minus the log likelihood for each point, summed over the processes."""
    length, signal, noise = (xp.exp(logs[:, i, None, None]) for i in range(3))
    gaps = x[:, :, None] - x[:, None, :]
    covariance = signal**2 * xp.exp(-((gaps / length) ** 2) / 2) + noise**2 * (gaps == 0)
    factor = cholesky(covariance)
    whitened = solve_lower(factor, y[..., None])
    return ((whitened**2).sum() / 2 + xp.log(xp.diagonal(factor, 0, 1, 2)).sum()) / x.shape[1]


OURS = anyblas.linalg.cholesky, partial(anyblas.linalg.solve_triangular, lower=True)


def in_torch(x, y, steps, uses_anyblas):
    import torch

    theirs = torch.linalg.cholesky, partial(torch.linalg.solve_triangular, upper=False)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    x, y = (torch.tensor(each, device=device) for each in (x, y))

    def fit():
        logs = torch.zeros(len(x), 3, dtype=x.dtype, device=device, requires_grad=True)
        for _ in range(steps):
            value = loss(torch, *(OURS if uses_anyblas else theirs), logs, x, y)
            logs = (logs - RATE * torch.autograd.grad(value, logs)[0]).detach().requires_grad_()
        return logs.numpy(force=True)

    return fit


def in_jax(x, y, steps, uses_anyblas):
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    theirs = jnp.linalg.cholesky, partial(jax.scipy.linalg.solve_triangular, lower=True)
    gradient = jax.grad(partial(loss, jnp, *(OURS if uses_anyblas else theirs)))

    @jax.jit
    def descend(x, y):
        start = jnp.zeros((len(x), 3))
        return jax.lax.fori_loop(
            0, steps, lambda _, logs: logs - RATE * gradient(logs, x, y), start
        )

    x, y = jnp.asarray(x), jnp.asarray(y)
    return lambda: np.asarray(descend(x, y))


def timed(fit):
    fit()  # The first run compiles.
    began = time.perf_counter()
    return np.exp(fit()), (time.perf_counter() - began) * 1e3


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in (("processes", 4096), ("points", 32), ("steps", 50)):
        parser.add_argument(f"--{name}", type=int, default=default, help="default: %(default)s")
    options = parser.parse_args()
    if min(options.processes, options.points, options.steps) < 1:
        parser.error("each number must be positive")
    libraries = {"torch": in_torch, "jax": in_jax}
    if not (present := [name for name in libraries if importlib.util.find_spec(name)]):
        sys.exit("Error: this example needs PyTorch or JAX.")

    random = np.random.default_rng(0)
    x = random.uniform(-3, 3, (options.processes, options.points))
    y = np.sin(2 * x) + 0.3 * random.standard_normal(x.shape)
    for name in present:
        (theirs, their_time), (ours, our_time) = (
            timed(libraries[name](x, y, options.steps, uses)) for uses in (False, True)
        )
        print(f"{name}: {their_time:.0f} ms with its own functions, {our_time:.0f} ms with anyblas")
        if not np.allclose(ours, theirs, rtol=1e-6):
            sys.exit("The two fits differ.")
    print("The median length, signal and noise are", np.median(ours, axis=0).round(2))
    print("The fits agree.")


if __name__ == "__main__":
    main()
