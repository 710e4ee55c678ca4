"""The kernel's log-likelihood as a PyTensor operation."""

from typing import Any

import numba
import numpy as np
import pytensor.tensor
from pytensor.gradient import disconnected_type
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.link.numba.dispatch.basic import numba_funcify

from .density import c_function, evaluate

pt: Any = pytensor.tensor  # Its functions have no usable annotations.


class LogLikelihood(Op):
    """From the kernel's values and a buffer, the log-likelihood and its gradient."""

    __props__ = ()

    def make_node(self, *inputs: Any) -> Apply:
        point, buffer = map(pt.as_tensor_variable, inputs)
        return Apply(self, [point, buffer], [pt.dscalar(), point.type()])

    def perform(self, node: Any, inputs: Any, output_storage: Any) -> None:
        results, gradients = evaluate(inputs[1], inputs[0][None])
        output_storage[0][0] = np.array(np.nan_to_num(results[0, 0], nan=-np.inf, neginf=-np.inf))
        output_storage[1][0] = gradients[0]

    def connection_pattern(self, node: Any) -> list[list[bool]]:
        return [[True, False], [False, False]]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        return [cotangents[0] * outputs[1], disconnected_type()]

    L_op: Any = pullback  # Its name in PyTensor 2.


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
