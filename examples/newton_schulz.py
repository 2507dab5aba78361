"""The orthogonalisation step of the Muon optimiser, on bfloat16 tensors, beside plain PyTorch.

    python examples/newton_schulz.py [--shape [BATCH] ROWS COLUMNS] [--device NAME]

Five rounds of X <- a X + (b A + c A A) X, where A = X X', push each singular value of a gradient
towards 1. Two of the three products in a round are symmetric, so syrk does half their work.
"""

import argparse
import sys
import time
from statistics import median

import torch

import anyblas

A, B, C = 3.4445, -4.7750, 2.0315
ROUNDS = 5


def with_pytorch(x):
    for _ in range(ROUNDS):
        gram = x @ x.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=B, alpha=C)
        x = torch.baddbmm(x, polynomial, x, beta=A)
    return x


def with_anyblas(x):
    for _ in range(ROUNDS):
        gram = anyblas.syrk(x)
        polynomial = anyblas.syrk(gram, gram, beta=B, alpha=C)
        x = anyblas.gemm(polynomial, x, x, beta=A)
    return x


def milliseconds(step, x):
    step(x).sum().item()  # Reading a value waits for the device.
    began = time.perf_counter()
    step(x)[0, 0, 0].item()
    return (time.perf_counter() - began) * 1e3


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--shape", type=int, nargs="+", help="default: 4096 8192 on a GPU")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    options = parser.parse_args()
    shape = options.shape or ((128, 256) if options.device == "cpu" else (4096, 8192))
    if len(shape) not in (2, 3) or min(shape) < 1:
        parser.error("--shape takes two or three positive sizes")

    torch.manual_seed(0)
    gradient = torch.randn(shape, device=options.device).reshape(-1, *shape[-2:])
    if shape[-2] > shape[-1]:
        gradient = gradient.mT  # The smaller of the two Gram matrices serves as well.
    x = (gradient / torch.linalg.matrix_norm(gradient, keepdim=True)).bfloat16()

    exact, errors = with_pytorch(x.float()), []
    print(f"Shape {tuple(shape)} on {options.device}")
    times = [[milliseconds(step, x) for step in (with_pytorch, with_anyblas)] for _ in range(5)]
    for step, taken in zip((with_pytorch, with_anyblas), zip(*times, strict=True), strict=True):
        errors.append(float((step(x) - exact).norm() / exact.norm()))
        print(f"{step.__name__}: {median(taken):.2f} ms, {errors[-1]:.1%} from the float32 result")
    if not errors[1] <= 2 * errors[0]:
        sys.exit("anyblas is less accurate than PyTorch.")
    print("They agree.")


if __name__ == "__main__":
    main()
