"""The log-determinant of a large symmetric band matrix, by stochastic Lanczos quadrature.

    python examples/logdet.py [--order N] [--device NAME]

log det A is the mean of z' log(A) z over random sign vectors z. For each z, a few Lanczos steps
give a small tridiagonal matrix whose eigenpairs are a quadrature rule for that term. All vectors
run as one batch, and every scalar stays on the device, so the loop never waits for it.
"""

import argparse
import sys
import time

import numpy as np
from scipy.linalg import cholesky_banded, eigh_tridiagonal

import anyblas

BANDS = 8
PROBES = 16
STEPS = 25


def precision_matrix(order, random):
    """The lower bands of a random graph's Laplacian plus the identity: positive definite."""
    bands = np.zeros((BANDS + 1, order), order="F")
    bands[0] = 1
    for k in range(1, BANDS + 1):
        weights = random.uniform(0, 1, order - k)
        bands[k, :-k] = -weights
        bands[0, :-k] += weights
        bands[0, k:] += weights
    return bands


def lanczos(bands, probes, device):
    """The diagonal and the off-diagonal of each probe's tridiagonal matrix, a step to a row."""
    zeros = np.zeros((STEPS, PROBES), np.float32)
    alphas, betas = (anyblas.to_device(zeros, device) for _ in range(2))
    ones = anyblas.to_device(np.ones((PROBES, 1), np.float32), device)
    current, previous, work = anyblas.copy(probes), anyblas.scal(probes, 0), anyblas.copy(probes)
    minus_beta = 0
    for step in range(STEPS):
        alpha, beta = alphas[step], betas[step]
        anyblas.sbmv(bands, current, previous, uplo="L", beta=minus_beta, out=work)
        anyblas.dot(current, work, out=alpha)
        anyblas.axpy(current, work, alpha=anyblas.scal(alpha, -1), out=work)
        minus_beta = anyblas.scal(anyblas.nrm2(work, out=beta), -1)
        # A batch of 1 by 1 solves is a division on the device.
        reciprocal = anyblas.trsv(beta.reshape(PROBES, 1, 1), ones, uplo="L").reshape(PROBES)
        current, previous = anyblas.scal(work, reciprocal, out=previous), current
    return anyblas.to_host(alphas), anyblas.to_host(betas)


def quadrature(diagonal, beside):
    nodes, vectors = eigh_tridiagonal(diagonal.astype(float), beside[:-1].astype(float))
    return vectors[0] ** 2 @ np.log(nodes)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--order", type=int, default=1_000_000, help="default: %(default)s")
    parser.add_argument("--device", default=anyblas.devices()[0].name, help="default: %(default)s")
    options = parser.parse_args()
    if options.order < 10 * STEPS:
        parser.error(f"--order must be at least {10 * STEPS}")
    random = np.random.default_rng(0)
    bands = precision_matrix(options.order, random)
    probes = random.choice([-1, 1], (PROBES, options.order)) / np.sqrt(options.order)
    try:  # The estimate's own spread is far above float32's rounding, and every device has that.
        operands = [
            anyblas.to_device(x.astype(np.float32), options.device) for x in (bands, probes)
        ]
    except (ValueError, anyblas.DeviceError) as error:
        sys.exit(f"Error: {error}")

    lanczos(*operands, options.device)  # The first run compiles the kernels.
    began = time.perf_counter()
    alphas, betas = lanczos(*operands, options.device)
    terms = options.order * np.array(
        [quadrature(*each) for each in zip(alphas.T, betas.T, strict=True)]
    )
    seconds = time.perf_counter() - began

    estimate, spread = terms.mean(), terms.std(ddof=1) / np.sqrt(PROBES)
    exact = 2 * np.log(cholesky_banded(bands, lower=True)[0]).sum()
    print(f"Order {options.order:,} on {options.device}: {seconds * 1e3:.1f} ms")
    print(f"log det = {estimate:.1f} +- {spread:.1f}, and by SciPy's Cholesky factor {exact:.1f}")
    if not abs(estimate - exact) <= 5 * spread:
        sys.exit("They differ by more than five standard errors.")
    print("They agree.")


if __name__ == "__main__":
    main()
