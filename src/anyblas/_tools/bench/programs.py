"""Whole programs in plain PyTorch, as their users would write them.

Each takes a size, makes its data on the default device and in the default type, and returns what
runs it. That gives results which do not depend on the signs of any vectors.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import torch
from torch import linalg

Program = Callable[[], tuple[Any, ...]]


def kalman(count: int) -> Program:
    """The gradient of many filters' likelihood by their noises, over 20 steps."""
    motion = torch.eye(6) + 0.1 * torch.diag(torch.ones(3), 3)
    sensor, seen = torch.eye(3, 6), torch.randn(20, count, 3, 1)
    log_noises = torch.zeros(count, 9, requires_grad=True)
    start = torch.zeros(count, 6, 1), torch.eye(6).expand(count, 6, 6), torch.zeros(())

    def run() -> tuple[Any, ...]:
        process, noise = map(torch.diag_embed, log_noises.exp().split([6, 3], 1))
        mean, spread, loss = start
        for observed in seen:
            mean, spread = motion @ mean, motion @ spread @ motion.T + process
            surprise = observed - sensor @ mean
            factor = linalg.cholesky(sensor @ spread @ sensor.T + noise)
            gain = torch.cholesky_solve(sensor @ spread, factor).mT
            whitened = linalg.solve_triangular(factor, surprise, upper=False)
            loss = loss + whitened.square().sum() / 2 + factor.diagonal(0, 1, 2).log().sum()
            mean, spread = mean + gain @ surprise, spread - gain @ sensor @ spread
        return loss.detach(), *torch.autograd.grad(loss, log_noises)

    return run


def alignment(count: int) -> Program:
    """The rotations that best align pairs of point sets, and the gradient of what is left."""
    sources = (torch.randn(count, 32, 3) * torch.tensor([3.0, 1.5, 0.5])).requires_grad_()
    targets = sources.detach().roll(1, -1) + 0.1 * torch.randn(count, 32, 3)

    def run() -> tuple[Any, ...]:
        u, _, vh = linalg.svd(sources.mT @ targets)
        signs = u.new_ones(count, 1, 3)
        signs[:, 0, 2] = linalg.det(u @ vh).sign()
        loss = (sources @ (u * signs @ vh) - targets).square().sum()
        return loss.detach(), *torch.autograd.grad(loss, sources)

    return run


def normals(count: int) -> Program:
    """A surface's normals, from each point's neighbours. PyTorch's eigh takes only so many."""
    neighbours = torch.randn(count, 16, 3) * torch.tensor([1.0, 1.0, 0.05])

    def run() -> tuple[Any, ...]:
        centred = neighbours - neighbours.mean(1, keepdim=True)
        parts = (centred.mT @ centred).split(16_384)
        found = torch.cat([linalg.eigh(part).eigenvectors[..., 0] for part in parts])
        return (found * found[:, 2:].sign(),)

    return run


def shampoo(count: int) -> Program:
    """A refresh of Shampoo's preconditioners for blocks of 128 by 128, and one step with them."""
    gradients, damping = torch.randn(count, 128, 128), 0.1 * torch.eye(128)

    def inverse_root(moments: Any) -> Any:
        values, vectors = linalg.eigh(moments / 128 + damping)
        return vectors * values[:, None, :] ** -0.25 @ vectors.mT

    return lambda: (
        inverse_root(gradients @ gradients.mT) @ gradients @ inverse_root(gradients.mT @ gradients),
    )


def recommender(count: int) -> Program:
    """Two rounds of alternating least squares, of rank 32, where each has 64 ratings."""
    rated, ratings = torch.randint(count, (2, count, 64)), torch.randn(2, count, 64, 1)
    first, ridge = torch.randn(count, 32), torch.eye(32)

    def run() -> tuple[Any, ...]:
        factors = first
        for side in (0, 1, 0, 1):
            known = factors[rated[side]]
            factors = linalg.solve(known.mT @ known + ridge, known.mT @ ratings[side])[..., 0]
        return (factors,)

    return run


def gpytorch(count: int) -> Program:
    """The gradient of the marginal likelihoods of exact Gaussian processes, each on 64 points."""
    gp, batch = import_module("gpytorch"), torch.Size([count])
    x = torch.rand(count, 64, 2)
    y = x.sum(-1).mul(5).sin() + 0.1 * torch.randn(count, 64)
    kernel = gp.kernels.ScaleKernel(gp.kernels.RBFKernel(batch_shape=batch), batch_shape=batch)
    likelihood = gp.likelihoods.GaussianLikelihood(batch_shape=batch)
    parameters = [*kernel.parameters(), *likelihood.parameters()]

    def run() -> tuple[Any, ...]:
        prior = gp.distributions.MultivariateNormal(torch.zeros_like(y), kernel(x))
        loss = -likelihood(prior).log_prob(y).sum()
        return loss.detach(), *torch.autograd.grad(loss, parameters)

    return run


def regression(count: int) -> Program:
    """One fit of 64 coefficients."""
    x = torch.randn(count, 64)
    y = x @ torch.randn(64, 1) + torch.randn(count, 1)
    return lambda: (linalg.lstsq(x, y, driver="gels").solution,)


def transformer(count: int) -> Program:
    """One layer's gradient, on sequences of 256. It has nothing to gain."""
    layer = torch.nn.TransformerEncoderLayer(512, 8, dropout=0, batch_first=True)
    tokens, targets = torch.randn(2, count, 256, 512)
    return lambda: torch.autograd.grad((layer(tokens) * targets).sum(), layer.linear2.weight)
