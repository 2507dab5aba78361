"""Routines on JAX's tracers, and on its arrays on a GPU, as work in XLA's own order."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from anyblas._core.types import accumulator_of, real_of
from anyblas._dispatch.routine import Routine
from anyblas._dispatch.selection import chosen_name
from anyblas._transforms.invocation import Invocation, as_arrays_of
from anyblas._transforms.jax.primitives import bind, inferred

#: XLA compiles again for each value of a constant, so other numbers are passed as arrays.
_CONSTANTS = 0, 1, -1


def run(routine: Routine, arguments: Sequence[Any], flags: tuple[Any, ...]) -> Any:
    """The call's results, or NotImplemented where it must work on the arrays' memory instead."""
    signature = routine.signature
    is_traced = any(isinstance(each, jax.core.Tracer) for each in arguments)
    others = [x for x in arguments if not (x is None or isinstance(x, jax.Array) or np.isscalar(x))]
    writes = not signature.results or any(x is not None for x in arguments[-signature.results :])
    if not is_traced and (others or writes):
        return NotImplemented
    if writes:
        raise TypeError(f"{signature.title}: it would write to an argument, which JAX cannot trace")

    arguments = as_arrays_of(routine, arguments, jax.Array | jax.core.Tracer, jnp.asarray)
    invocation, arrays = Invocation.of(routine, arguments, flags, jax.Array | jax.core.Tracer)
    call, _ = inferred(invocation, arrays)
    if invocation.numbers:
        invocation.checked_values(call)
        summed, given = accumulator_of(call.dtype), [*arguments]
        for name, number in invocation.numbers:
            if name in signature.scalars and number not in _CONSTANTS:
                dtype = summed if isinstance(number, complex) else real_of(summed)
                given[signature.slots[name]] = jnp.asarray(number, dtype)
        invocation, arrays = Invocation.of(routine, given, flags, jax.Array | jax.core.Tracer)
    results = bind(invocation, arrays, chosen_name())
    return results[0] if signature.results == 1 else tuple(results)
