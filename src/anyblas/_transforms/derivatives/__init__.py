"""Each routine's derivative, written once for every framework, in terms of other routines.

A rule is a pullback: from the gradients of the results to those of the arguments. A complex
gradient is that of the real part plus i times that of the imaginary part, as in PyTorch. Forward
mode is the pullback's transpose, which each framework finds for itself.
"""

from anyblas._transforms.derivatives import bands, level1, level2, level3, solvers, spectra  # noqa: F401
from anyblas._transforms.derivatives.rules import Namespace, pullback, reads_results

__all__ = ["Namespace", "pullback", "reads_results"]
