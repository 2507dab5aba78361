"""A million independent Kalman filters, each tracking a point in the plane, checked against NumPy.

    python examples/kalman.py [--filters N] [--device NAME]

A state is a position and a velocity, and a measurement is a noisy position. Every filter has its
own noise, and so its own covariance. Each line of a step is one call for the whole batch.
"""

import argparse
import sys
import time

import numpy as np

import anyblas

STEPS = 20
#: The filters that NumPy runs too.
CHECKED = 10_000
MOTION = np.eye(4, dtype=np.float32) + np.eye(4, k=2, dtype=np.float32)
DRIFT = 0.01 * np.eye(4, dtype=np.float32)
START = 100 * np.eye(4, dtype=np.float32)


def simulate(filters, random):
    """Each filter's measurement noise, its measurements, and where its point ends up."""
    spread = random.uniform(0.5, 3, (filters, 2)).astype(np.float32)
    state, measurements = 3 * random.standard_normal((filters, 4), np.float32), []
    for _ in range(STEPS):
        state = state @ MOTION.T + 0.1 * random.standard_normal(state.shape, np.float32)
        measurements.append(
            state[:, :2] + spread * random.standard_normal(spread.shape, np.float32)
        )
    return spread[:, :, None] ** 2 * np.eye(2, dtype=np.float32), np.stack(measurements), state


def with_anyblas(motion, drift, noise, measurements, x, p):
    for step in range(STEPS):
        x = anyblas.gemv(motion, x)
        p = anyblas.gemm(anyblas.gemm(motion, p), motion, drift, beta=1, trans_b="T")
        # To measure is to take the first two elements, so those products are only views.
        surprise = anyblas.axpy(x[:, :2], measurements[step], alpha=-1)
        factor, _ = anyblas.potrf(anyblas.geam(p[:, :2, :2], noise), uplo="L")
        gain = anyblas.potrs(factor, p[:, :2], uplo="L")  # Transposed.
        x = anyblas.gemv(gain, surprise, x, beta=1, trans="T")
        p = anyblas.gemm(gain, p[:, :2], p, alpha=-1, beta=1, trans_a="T")
    return x


def with_numpy(noise, measurements):
    x, p = np.zeros((len(noise), 4, 1)), START.astype(float)
    for measured in measurements:
        x, p = MOTION @ x, MOTION @ p @ MOTION.T + DRIFT
        gain = p[..., :2] @ np.linalg.inv(p[..., :2, :2] + noise)
        x, p = x + gain @ (measured[..., None] - x[:, :2]), p - gain @ p[..., :2, :]
    return x[..., 0]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--filters", type=int, default=1_000_000, help="default: %(default)s")
    parser.add_argument("--device", default=anyblas.devices()[0].name, help="default: %(default)s")
    options = parser.parse_args()
    if options.filters < 1:
        parser.error("--filters must be at least 1")
    noise, measurements, truth = simulate(options.filters, np.random.default_rng(0))
    start = np.zeros_like(truth), np.tile(START, (options.filters, 1, 1))
    try:
        arrays = MOTION, DRIFT, noise, measurements, *start
        operands = [anyblas.to_device(each, options.device) for each in arrays]
    except (ValueError, anyblas.DeviceError) as error:
        sys.exit(f"Error: {error}")

    found = anyblas.to_host(with_anyblas(*operands))  # The first run compiles the kernels.
    began = time.perf_counter()
    anyblas.to_host(with_anyblas(*operands)[0])
    step_time = (time.perf_counter() - began) / STEPS

    raw, filtered = (np.std(each - truth[:, :2]) for each in (measurements[-1], found[:, :2]))
    print(f"{options.filters:,} filters on {options.device}: {step_time * 1e3:.2f} ms a step")
    print(f"Positions are off by {filtered:.2f}, and the measurements by {raw:.2f}")
    expected = with_numpy(noise[:CHECKED], measurements[:, :CHECKED])
    if not np.allclose(found[:CHECKED], expected, rtol=1e-4, atol=1e-3):
        sys.exit("The states differ from NumPy's.")
    print(f"The first {len(expected):,} agree with NumPy.")


if __name__ == "__main__":
    main()
