"""A numba kernel that returns a log-likelihood and its gradient, as a PyTensor operation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pytensor.gradient import DisconnectedType, grad_not_implemented
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.tensor.basic import as_tensor_variable
from pytensor.tensor.type import dscalar, dvector


class ValueAndGradient(Op):
    """Wraps `kernel(theta, *data) -> (value, gradient)`, where the value is an array of no axes."""

    @property
    def kernel(self) -> Any:
        raise NotImplementedError

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, list(map(as_tensor_variable, inputs)), [dscalar(), dvector()])

    def perform(self, node: Apply, inputs: Sequence[Any], output_storage: Any) -> None:
        for storage, value in zip(output_storage, self.kernel(*inputs), strict=True):
            storage[0] = np.asarray(value)

    def pullback(
        self, inputs: Sequence[Any], outputs: Sequence[Any], cotangents: Sequence[Any]
    ) -> list[Any]:
        refused = [grad_not_implemented(self, n, value) for n, value in enumerate(inputs)]
        if not isinstance(cotangents[1].type, DisconnectedType):
            return refused  # Second derivatives.
        return [cotangents[0] * outputs[1], *refused[1:]]

    L_op = pullback  # The name in PyTensor 2.  # pyright: ignore
