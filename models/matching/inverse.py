"""Many small inverses as one PyTensor operation. LAPACK's overhead would be most of a gradient."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pytensor.tensor
from pytensor.gradient import DisconnectedType
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.link.numba.dispatch.basic import register_funcify_default_op_cache_key

from ..compiling import cached, source_digest
from .algebra import Matrices

pt: Any = pytensor.tensor  # Its functions have no usable annotations.


def invert(matrix: Any) -> tuple[Any, Any]:
    """The inverse and the log determinant of a matrix, or of each in a stack."""
    outputs: Any = Invert()(pt.atleast_3d(matrix))
    inverse, log_determinant = outputs
    return (inverse, log_determinant) if matrix.ndim == 3 else (inverse[0], log_determinant[0])


class Invert(Op):
    __props__ = ()

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, list(inputs), [inputs[0].type(), inputs[0][:, 0, 0].type()])

    def infer_shape(self, *arguments: Any) -> list[Any]:
        [shape] = arguments[-1]
        return [shape, shape[:1]]

    def perform(self, node: Apply, inputs: Sequence[Any], output_storage: Any) -> None:
        output_storage[0][0], output_storage[1][0] = _gauss_jordan(np.array(inputs[0], order="C"))

    def pullback(
        self, inputs: Sequence[Any], outputs: Sequence[Any], cotangents: Sequence[Any]
    ) -> list[Any]:
        transposed = outputs[0].mT
        of_inverse, of_determinant = (
            pt.zeros_like(output) if isinstance(cotangent.type, DisconnectedType) else cotangent
            for output, cotangent in zip(outputs, cotangents, strict=True)
        )
        multiply = Matrices(pt).multiply
        through_inverse = multiply(multiply(transposed, of_inverse), transposed)
        return [of_determinant[:, None, None] * transposed - through_inverse]

    L_op = pullback  # The name in PyTensor 2.  # pyright: ignore


@register_funcify_default_op_cache_key(Invert)
def _as_numba(op: Invert, **_: Any) -> tuple[Any, int]:
    return _gauss_jordan, int(source_digest(invert), 16)


@cached(error_model="numpy")
def _gauss_jordan(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A covariance, or I + 2AS, needs no pivoting. If it is not positive, the result is NaN."""
    inverses, logs, size = matrices.copy(), np.zeros(len(matrices)), matrices.shape[1]
    for n in range(len(inverses)):
        for i in range(size):
            pivot, inverses[n, i, i] = inverses[n, i, i], 1.0
            logs[n] += np.log(pivot)
            for j in range(size):
                inverses[n, i, j] /= pivot
            for k in range(size):
                if k != i:
                    factor, inverses[n, k, i] = inverses[n, k, i], 0.0
                    for j in range(size):
                        inverses[n, k, j] -= factor * inverses[n, i, j]
    return inverses, logs
