"""Linear regression on a million observations, with the standard error of each coefficient.

    python examples/regression.py [--rows N] [--columns K] [--device NAME]

One QR factorisation gives the coefficients, the residual and their covariance. The normal equations
would square the condition number, which is large here, since the features are nearly collinear.
"""

import argparse
import sys
import time

import numpy as np

import anyblas


def fit(features, observed):
    """The coefficients, and their standard errors."""
    rows, columns = features.shape
    qr, tau = anyblas.geqrf(features)
    rotated = anyblas.ormqr(qr, tau, observed, trans="T")
    r = qr[:columns]
    coefficients = anyblas.trsv(r, rotated[:columns], uplo="U")
    residual = anyblas.nrm2(rotated[columns:])
    # The covariance is in proportion to inverse(R) inverse(R)^T, whose diagonal needs only norms.
    inverse, _ = anyblas.trtri(r, uplo="U")
    errors = anyblas.scal(anyblas.nrm2(inverse), residual)
    return anyblas.to_host(coefficients), anyblas.to_host(errors) / np.sqrt(rows - columns)


def timed(function, *arguments):
    began = time.perf_counter()
    return function(*arguments), (time.perf_counter() - began) * 1e3


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000, help="default: %(default)s")
    parser.add_argument("--columns", type=int, default=50, help="default: %(default)s")
    parser.add_argument("--device", default=anyblas.devices()[0].name, help="default: %(default)s")
    options = parser.parse_args()
    if not 0 < 2 * options.columns <= options.rows:
        parser.error("--columns must be positive, and at most half of --rows")
    random = np.random.default_rng(0)
    # Each feature is one common factor, and a little of its own. Every device has float32.
    features = random.standard_normal((options.rows, options.columns), np.float32) / 100
    features += random.standard_normal((options.rows, 1), np.float32)
    truth = random.standard_normal(options.columns, np.float32)
    observed = features @ truth + random.standard_normal(options.rows, np.float32)
    try:
        operands = [anyblas.to_device(each, options.device) for each in (features, observed)]
    except (ValueError, anyblas.DeviceError) as error:
        sys.exit(f"Error: {error}")

    fit(*operands)  # The first run compiles the kernels.
    (coefficients, errors), ours = timed(fit, *operands)
    (expected, *_), theirs = timed(np.linalg.lstsq, features, observed)
    print(f"{options.rows:,} by {options.columns} on {options.device}: {ours:.1f} ms")
    print(f"NumPy's lstsq, for the coefficients alone: {theirs:.1f} ms")
    covered = np.mean(abs(coefficients - truth) < 2 * errors)
    print(f"{covered:.0%} of the true coefficients are within two standard errors.")
    if not np.all(abs(coefficients - expected) <= errors / 10):
        sys.exit("The coefficients differ from NumPy's by more than a tenth of a standard error.")
    print("The coefficients agree with NumPy's.")


if __name__ == "__main__":
    main()
