"""Sets up rotations, by the same steps as rotg.cl."""

import numpy as np

from anyblas._families.level1.operations import Givens, GivensModified
from anyblas._host.arithmetic import divide_by_real, largest_part
from anyblas._host.executors import executor
from anyblas._host.slots import Slots, Values

_GAMMA = 4096.0


def _phase_of(x: Values) -> Values:
    scaled = divide_by_real(x, largest_part(x))
    return np.where(x == 0, 1, divide_by_real(scaled, abs(scaled)))


@executor
def givens(operation: Givens, slots: Slots) -> None:
    a, b = (slots.scalar(each, operation.out.dtype) for each in (operation.a, operation.b))
    size = np.fmax(largest_part(a), largest_part(b))
    a_scaled, b_scaled = divide_by_real(a, size), divide_by_real(b, size)
    length = np.hypot(abs(a_scaled), abs(b_scaled))
    phase = _phase_of(a if np.iscomplexobj(a) else np.where(abs(a) > abs(b), a, b))
    cosine = np.where(b == 0, 1, (phase.conj() * a_scaled).real / length)
    sine = np.where(b == 0, 0, phase * b_scaled.conj() / length)
    r = np.where(b == 0, a, phase * length * size)
    if operation.exchanges:
        cosine, sine = np.where(a == 0, 0, cosine), np.where(a == 0, 1, sine)
        r = np.where(a == 0, b, r)
    slots.view(operation.c)[...], slots.view(operation.s)[...] = cosine, sine
    if operation.z:
        code = np.where(cosine == 0, 1, 1 / cosine)
        slots.view(operation.z)[...] = np.where((b == 0) | (abs(a) > abs(b)), sine, code)
    slots.view(operation.out)[...] = r


def _rescaled(d: Values, active: Values) -> tuple[Values, Values]:
    """d brought within (GAMMA^-2, GAMMA^2), and the factor by which its row of H grows."""
    factor, active = np.ones_like(d), active & (d != 0) & np.isfinite(d)
    while True:
        small, large = active & (abs(d) <= _GAMMA**-2), active & (abs(d) >= _GAMMA**2)
        if not (small | large).any():
            return d, factor
        step = np.select([small, large], [1 / _GAMMA, _GAMMA], 1).astype(d.dtype)
        d, factor = d / (step * step), factor * step


@executor
def givens_modified(operation: GivensModified, slots: Slots) -> None:
    scalars = operation.d1, operation.d2, operation.x1, operation.y1
    d1, d2, x1, y1 = (
        np.broadcast_to(slots.scalar(each, operation.out.dtype), operation.x1_out.shape)
        for each in scalars
    )
    p1, p2 = d1 * x1, d2 * y1
    identity, first_leads = (p2 == 0) & ~(d1 < 0), abs(p1 * x1) > abs(p2 * y1)
    h11, h22 = np.where(first_leads, 1, p1 / p2), np.where(first_leads, 1, x1 / y1)
    h21, h12 = np.where(first_leads, -y1 / x1, -1), np.where(first_leads, p2 / p1, 1)
    u = h11 * h22 - h12 * h21
    failed = (d1 < 0) | (~identity & np.where(first_leads, ~(u > 0), p2 * y1 < 0))

    new_d1, first = _rescaled(np.where(first_leads, d1, d2) / u, ~identity & ~failed)
    new_d2, second = _rescaled(np.where(first_leads, d2, d1) / u, ~identity & ~failed)
    new_x1 = np.where(first_leads, x1, y1) * u * first
    flag = np.select([identity, failed | (first != 1) | (second != 1), first_leads], [-2, -1, 0], 1)

    outs = operation.d1_out, operation.d2_out, operation.x1_out
    for out, old, new in zip(outs, (d1, d2, x1), (new_d1, new_d2, new_x1), strict=True):
        slots.view(out)[...] = np.where(failed, 0, np.where(identity, old, new))
    param = slots.view(operation.out)
    param[..., 0] = flag
    entries = (h11 * first, 1), (h21 * second, 0), (h12 * first, 0), (h22 * second, 1)
    for index, (entry, stored_under) in enumerate(entries, start=1):
        stored = (flag == -1) | (flag == stored_under)
        otherwise = 0 if operation.clears_implied else param[..., index]
        param[..., index] = np.where(stored, np.where(failed, 0, entry), otherwise)
