"""The principal components of a photograph's 8 by 8 patches, by subspace iteration.

    python examples/pca.py [image.npy] [--device NAME]

Without a file it takes a photograph that scikit-learn ships. The patches, their covariance and the
subspace stay on the device. The host factors only matrices of the subspace's size, 12 by 12.
The work is in float64, or in float32 on a device without that.
"""

import argparse
import sys
import time

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import anyblas

PATCH = 8
COMPONENTS = 6
#: Extra vectors in the subspace, which make the wanted ones converge faster.
SPARE = 6
ITERATIONS = 40
TOLERANCES = {np.float64: 1e-8, np.float32: 1e-4}


def load_image(path):
    if path is None:
        from sklearn.datasets import load_sample_image

        return load_sample_image("china.jpg").mean(axis=-1)
    image = np.load(path)
    if image.ndim not in (2, 3) or min(image.shape[:2]) <= PATCH or image.dtype.kind not in "iuf":
        raise ValueError(
            f"{path} holds {image.dtype} of shape {image.shape}, but must be an image: numbers "
            f"of shape (height, width) or (height, width, channels), larger than {PATCH} by {PATCH}"
        )
    return image.mean(axis=-1, dtype=float) if image.ndim == 3 else image.astype(float)


def precision_of(device):
    lacking = [each.name for each in anyblas.devices() if not each.has_float64]
    return np.float32 if device in lacking or f"{device}:0" in lacking else np.float64


def covariance_of(patches):
    count = len(patches)
    mean = anyblas.scal(anyblas.sum(patches.T), 1 / count)
    centred = anyblas.axpy(mean, patches, alpha=-1)
    return anyblas.gemm(centred, centred, alpha=1 / (count - 1), trans_a="T")


def orthonormalised(rows, device):
    """Orthonormal rows of the same span. A second pass mends what rounding left of the first."""
    for _ in range(2):
        squares, directions = np.linalg.eigh(anyblas.to_host(anyblas.gemm(rows, rows, trans_b="T")))
        lengths = np.sqrt(np.maximum(squares, np.finfo(squares.dtype).eps * squares[-1]))
        rows = anyblas.gemm(anyblas.to_device(directions / lengths, device), rows, trans_a="T")
    return rows


def principal_components(patches, device):
    """The leading variances, and the components as rows."""
    covariance = covariance_of(patches)
    start = np.random.default_rng(0).normal(size=(COMPONENTS + SPARE, PATCH * PATCH))
    basis = anyblas.to_device(start.astype(patches.dtype), device)
    for _ in range(ITERATIONS):
        basis = orthonormalised(anyblas.gemm(basis, covariance), device)
    # The subspace has converged before each of its vectors has. A small eigenproblem finds them.
    projected = anyblas.gemm(anyblas.gemm(basis, covariance), basis, trans_b="T")
    variances, rotation = np.linalg.eigh(anyblas.to_host(projected))
    components = rotation.T @ anyblas.to_host(basis)
    return variances[::-1][:COMPONENTS], components[::-1][:COMPONENTS]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("image", nargs="?", help="a .npy file of a grey or colour image")
    parser.add_argument("--device", default=anyblas.devices()[0].name, help="default: %(default)s")
    parser.add_argument("--step", type=int, default=1, help="pixels between patches")
    options = parser.parse_args()
    dtype = precision_of(options.device)
    try:
        windows = sliding_window_view(load_image(options.image), (PATCH, PATCH))
        patches = windows[:: options.step, :: options.step].reshape(-1, PATCH * PATCH)
        on_device = anyblas.to_device(patches.astype(dtype), options.device)
    except (OSError, ValueError, anyblas.DeviceError) as error:
        sys.exit(f"Error: {error}")

    principal_components(on_device, options.device)  # The first run compiles the kernels.
    began = time.perf_counter()
    variances, components = principal_components(on_device, options.device)
    seconds = time.perf_counter() - began

    began = time.perf_counter()
    covariance = np.cov(patches.T)
    expected = np.linalg.eigh(covariance).eigenvalues[::-1]
    numpy_seconds = time.perf_counter() - began
    residual = components @ covariance - variances[:, None] * components
    error = max(abs(variances - expected[:COMPONENTS]).max(), abs(residual).max()) / expected[0]

    print(f"{len(patches):,} patches on {options.device}: {seconds * 1e3:.1f} ms")
    print(f"NumPy takes {numpy_seconds * 1e3:.1f} ms, or {numpy_seconds / seconds:.2f} times that")
    print("share of the variance:", *(f"{each:.2%}" for each in variances / expected.sum()))
    if not error <= TOLERANCES[dtype]:
        sys.exit(f"The components differ from NumPy's by {error:.1e}.")
    print(f"The {COMPONENTS} components agree with NumPy to {error:.1e}.")


if __name__ == "__main__":
    main()
