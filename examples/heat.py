"""The heat equation on a square grid with varying conductivity, by alternating directions.

    python examples/heat.py [--side N] [--steps N] [--device NAME]

Each half of Peaceman and Rachford's step is explicit along one axis and implicit along the other,
so it is one band product and one tridiagonal solve for each line. The lines along the first axis
are a transposed view, and nothing is copied.
"""

import argparse
import sys
import time

import numpy as np
import scipy.sparse
from scipy.sparse.linalg import spsolve

import anyblas

CHECKED_SIDE = 24


def problem(side):
    """The first temperatures, and half a step's conductance between neighbours along each axis."""
    x = np.linspace(0, 1, side)
    heat = np.exp(-50 * ((x[:, None] - 0.4) ** 2 + (x - 0.6) ** 2))
    conductivity = 3 + 2 * np.sin(9 * x[:, None]) * np.cos(7 * x)
    return heat, [(each[:, 1:] + each[:, :-1]) / 2 for each in (conductivity, conductivity.T)]


def bands_of(conductance):
    """I + L in band storage, where L is the loss of heat along each line. None leaves its ends."""
    after, before = (np.pad(conductance, [(0, 0), ends]) for ends in ((0, 1), (1, 0)))
    return np.stack([-before, 1 + before + after, -after], axis=1)


def advance(heat, along_rows, along_columns, steps):
    for _ in range(steps):
        for explicit, implicit in ((along_rows, along_columns), (along_columns, along_rows)):
            known = anyblas.gbmv(explicit, heat, heat, kl=1, ku=1, alpha=-1, beta=2)
            heat = anyblas.gbsv(implicit, known.T[..., None], kl=1, ku=1)[0][..., 0]
    return anyblas.to_host(heat)


def simulate(side, steps, device):
    heat, conductances = problem(side)
    operands = [anyblas.to_device(x, device) for x in (heat, *map(bands_of, conductances))]
    advance(*operands, 1)  # The first step compiles the kernels.
    began = time.perf_counter()
    return advance(*operands, steps), time.perf_counter() - began


def by_scipy(side, steps):
    heat, conductances = problem(side)
    differences = scipy.sparse.kron(scipy.sparse.eye(side), np.diff(np.eye(side), axis=0))
    losses = [differences.T @ scipy.sparse.diags(x.ravel()) @ differences for x in conductances]
    identity = scipy.sparse.eye(side * side)
    for explicit, implicit in [losses, losses[::-1]] * steps:
        known = ((identity - explicit) @ heat.ravel()).reshape(side, side)
        heat = spsolve((identity + implicit).tocsc(), known.T.ravel())
    return heat.reshape(side, side)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--side", type=int, default=4096, help="default: %(default)s")
    parser.add_argument("--steps", type=int, default=10, help="default: %(default)s")
    parser.add_argument("--device", default=anyblas.devices()[0].name, help="default: %(default)s")
    options = parser.parse_args()
    if options.side < 2 or options.steps < 1:
        parser.error("--side must be at least 2, and --steps positive")
    side, steps, device = options.side, options.steps, options.device
    try:
        _, seconds = simulate(side, steps, device)
    except (ValueError, anyblas.DeviceError) as error:
        sys.exit(f"Error: {error}")
    print(f"{side} x {side} on {device}: {seconds / steps * 1e3:.1f} ms a step")

    if not np.allclose(simulate(CHECKED_SIDE, steps, device)[0], by_scipy(CHECKED_SIDE, steps)):
        sys.exit("The temperatures differ from SciPy's.")
    print(f"On a grid of {CHECKED_SIDE} x {CHECKED_SIDE}, the temperatures agree with SciPy's.")


if __name__ == "__main__":
    main()
