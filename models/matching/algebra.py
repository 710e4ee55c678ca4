"""Vectors and matrices over traits, in NumPy or in PyTensor, with any leading axes.

One trait has an algebra of its own, with no axis for traits, which compiles and runs much faster.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

Array = Any


@dataclass(frozen=True)
class Scalars:
    """One trait. `xp` is numpy or pytensor.tensor."""

    xp: Any

    def over_traits(self, value: Array) -> Array:
        """A value with no axis for traits, made ready to multiply a vector."""
        return value

    def sum(self, vector: Array) -> Array:
        return vector

    def inner(self, first: Array, second: Array) -> Array:
        """Of two matrices."""
        return first * second

    def outer(self, first: Array, second: Array) -> Array:
        return first * second

    def apply(self, matrix: Array, vector: Array) -> Array:
        return matrix * vector

    def scale_rows(self, vector: Array, matrix: Array) -> Array:
        return vector * matrix

    def identity(self, like: Array) -> Array:
        """Of the size of a vector."""
        return 1.0

    def invert(self, matrix: Array) -> tuple[Array, Array]:
        """The inverse, and the log determinant."""
        return 1 / matrix, self.xp.log(matrix)


@dataclass(frozen=True)
class Matrices(Scalars):
    """Any number of traits, along the last axis of a vector and the last two of a matrix."""

    def over_traits(self, value: Array) -> Array:
        return value[..., None]

    def sum(self, vector: Array) -> Array:
        return vector.sum(axis=-1)

    def inner(self, first: Array, second: Array) -> Array:
        return (first * second).sum(axis=(-2, -1))

    def outer(self, first: Array, second: Array) -> Array:
        return first[..., :, None] * second[..., None, :]

    def apply(self, matrix: Array, vector: Array) -> Array:
        return (matrix * vector[..., None, :]).sum(axis=-1)

    def multiply(self, first: Array, second: Array) -> Array:
        """Written out, since a call to BLAS costs more than a small product."""
        return (first[..., :, :, None] * second[..., None, :, :]).sum(axis=-2)

    def scale_rows(self, vector: Array, matrix: Array) -> Array:
        return vector[..., :, None] * matrix

    def identity(self, like: Array) -> Array:
        return self.xp.eye(like.shape[-1])

    def invert(self, matrix: Array) -> tuple[Array, Array]:
        if self.xp is np:
            return np.linalg.inv(matrix), np.linalg.slogdet(matrix)[1]
        from .inverse import invert

        return invert(matrix)


NUMPY = Matrices(np)
