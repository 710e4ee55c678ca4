"""The kernel's log-likelihood as a PyTensor operation."""

from typing import Any

import numba
import numpy as np
from pytensor.link.numba.dispatch.basic import numba_funcify

from ..kernel_op import ValueAndGradient
from .density import c_function, evaluate


class LogLikelihood(ValueAndGradient):
    """From the kernel's values and a buffer, the log-likelihood and its gradient."""

    __props__ = ()

    @property
    def kernel(self) -> Any:
        return _in_python


def _in_python(point: np.ndarray, buffer: np.ndarray) -> tuple[float, np.ndarray]:
    results, gradients = evaluate(buffer, point[None])
    return -np.inf if np.isnan(results[0, 0]) else results[0, 0], gradients[0]


@numba_funcify.register(LogLikelihood)
def _for_numba(op: LogLikelihood, **options: Any) -> Any:
    """It has no cache key, since it holds an address that is good for this process only."""
    function = c_function()

    @numba.njit
    def log_likelihood(point: np.ndarray, buffer: np.ndarray) -> Any:
        point, result, gradient = point.copy(), np.empty(1), np.empty(len(point))
        function(len(point), point.ctypes, gradient.ctypes, result.ctypes, buffer.ctypes)
        return np.array(-np.inf if np.isnan(result[0]) else result[0]), gradient

    return log_likelihood
