"""The rotations that best align a million pairs of point sets, by Kabsch's method.

    python examples/alignment.py [--pairs N] [--device NAME]

For centred sets P and Q, with Q^T P = U S V^T, the best rotation is U diag(1, 1, d) V^T. d is the
determinant of U V^T, which keeps it from being a reflection.
"""

import argparse
import sys
import time

import numpy as np
from scipy.spatial.transform import Rotation

import anyblas

POINTS = 12
CHECKED = 200


def best_rotations(sources, targets):
    u, _, vt, _ = anyblas.gesvd(anyblas.gemm(targets, sources, trans_a="T"))
    last = vt[:, 2]
    anyblas.scal(last, anyblas.linalg.det(anyblas.gemm(u, vt)), out=last)
    return anyblas.to_host(anyblas.gemm(u, vt))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pairs", type=int, default=1_000_000, help="default: %(default)s")
    parser.add_argument("--device", default=anyblas.devices()[0].name, help="default: %(default)s")
    options = parser.parse_args()
    if options.pairs < 1:
        parser.error("--pairs must be positive")
    random = np.random.default_rng(0)
    # The sets are nearly flat, so that for many of them a reflection would fit better.
    sources = random.standard_normal((options.pairs, POINTS, 3), np.float32)
    sources[..., 2] /= 50
    turns = Rotation.from_quat(random.standard_normal((options.pairs, 4))).as_matrix()
    targets = sources @ turns.mT.astype(np.float32)
    targets += random.standard_normal(sources.shape, np.float32) / 10
    sets = [each - each.mean(axis=1, keepdims=True) for each in (sources, targets)]
    try:
        operands = [anyblas.to_device(each, options.device) for each in sets]
    except (ValueError, anyblas.DeviceError) as error:
        sys.exit(f"Error: {error}")

    best_rotations(*operands)  # The first run compiles the kernels.
    began = time.perf_counter()
    found = best_rotations(*operands)
    seconds = time.perf_counter() - began
    print(f"{options.pairs:,} pairs on {options.device}: {seconds * 1e3:.1f} ms")

    for rotation, source, target in zip(found[:CHECKED], *sets, strict=False):
        expected, _ = Rotation.align_vectors(target, source)
        if not np.allclose(rotation, expected.as_matrix(), atol=1e-4):
            sys.exit("A rotation differs from SciPy's.")
    print(f"The first {min(CHECKED, options.pairs)} agree with SciPy's.")


if __name__ == "__main__":
    main()
