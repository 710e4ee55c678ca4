"""The kernel as a PyMC distribution: a log density per chooser, and random draws.

Its value is the number of passes in each row that reached a stage, with the stages end to end. Its
parameters are theta and each stage's offsets: a logit for each row of the log, or nothing.
"""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType, grad_not_implemented
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.link.numba.dispatch.basic import generate_fallback_impl, numba_funcify

from ...data.errors import InputError
from .likelihood import Likelihood, Problem
from .priors import LARGEST_SD
from .replicates import replicate


def observe(name: str, problem: Problem, n_rows: int, theta: Any, offsets: Sequence[Any]) -> Any:
    """Add the decisions of a log with `n_rows` to the PyMC model that is being built."""
    scores, passes = Scores(problem, n_rows), problem.choices.passes
    trials = np.concatenate([rows.trials for rows in problem.choices.stages])
    is_whole = not (passes % 1).any() and not (trials % 1).any()

    def logp(value: Any, _: Any, theta: Any, *offsets: Any) -> Any:
        return scores(value, theta, *offsets)[0]  # pyright: ignore[reportIndexIssue]

    def random(_: Any, theta: np.ndarray, *offsets: np.ndarray, rng: Any, size: Any) -> np.ndarray:
        given = [theta, *offsets]
        shape = np.broadcast_shapes(tuple(size or ()), *(x.shape[:-1] for x in given))
        given = [np.broadcast_to(x, (*shape, x.shape[-1])) for x in given]
        draws = np.empty((*shape, len(passes)))
        for at in np.ndindex(shape):
            tiles = scores.likelihood(problem, [x[at] for x in given[1:]]).tiles
            draws[at] = np.concatenate(replicate(problem, given[0][at].copy(), rng, tiles=tiles)[2])
        return draws

    return pm.CustomDist(
        name,
        trials,
        theta,
        *offsets,
        logp=logp,
        random=random,
        signature=f"(n),(p),{','.join(f'(o{s})' for s in range(len(offsets)))}->(n)",
        dtype="int64" if is_whole else "float64",
        observed=passes.astype(np.int64) if is_whole else passes,
    )


class KernelOp(Op):
    """An operation from vectors to vectors, which calls the kernel on a packed log."""

    def __init__(self, problem: Problem, n_rows: int) -> None:
        self.problem, self.n_rows = problem, n_rows

    def likelihood(self, problem: Problem, offsets: Sequence[np.ndarray]) -> Likelihood:
        """A new one for each call, since samplers call from several threads."""
        for offset in offsets:
            if len(offset) not in (0, self.n_rows):
                raise InputError(
                    f"An offset needs a value for each of the log's {self.n_rows:,} rows, not "
                    f"{len(offset):,}. Index it by a column of log.frame."
                )
        likelihood = Likelihood(problem, exact=not problem.choices.has_quick_tiles)
        likelihood.set_offsets(offsets)
        return likelihood

    def evaluate(
        self,
        weights: np.ndarray | None,
        passes: np.ndarray,
        theta: np.ndarray,
        *offsets: np.ndarray,
    ) -> list[np.ndarray]:
        """The choosers' scores, and their weighted sum's gradients by theta and the offsets."""
        problem, theta, gradient = self.problem, theta.astype(float), np.zeros(len(theta))
        if not np.array_equal(passes, problem.choices.passes):
            problem = replace(problem, choices=problem.choices.with_passes(passes))
        likelihood, sds = self.likelihood(problem, offsets), problem.sds(theta)
        if not (np.isfinite(theta).all() and ((sds >= 0) & (sds <= LARGEST_SD)).all()):
            likelihood.scores[:] = -np.inf
        elif weights is None:
            likelihood.value(theta, gradient)
        else:
            for i, weight in enumerate(weights):
                own = np.zeros(len(theta))
                likelihood.value(theta, own, choosers=(i, i + 1))
                gradient += weight * own
        by_offsets = [np.zeros(len(offset)) for offset in offsets]
        choices = problem.choices
        for by_offset, rows, slots in zip(by_offsets, choices.stages, choices.slots, strict=True):
            if len(by_offset):
                scale = 1 if weights is None else weights[rows.chooser]
                by_offset[rows.rows] = likelihood.by_offset[slots] * scale
        return [likelihood.scores, gradient, *by_offsets]


class Scores(KernelOp):
    """From passes, theta and offsets: each chooser's log-likelihood, and their sum's gradients."""

    def make_node(self, *inputs: Any) -> Apply:
        scores = pt.tensor(dtype="float64", shape=(len(self.problem.choices.ids),))
        gradients = [pt.dvector() for _ in inputs[1:]]
        return Apply(self, list(map(pt.as_tensor_variable, inputs)), [scores, *gradients])

    def perform(self, node: Apply, inputs: Sequence[Any], output_storage: Any) -> None:
        for storage, value in zip(output_storage, self.evaluate(None, *inputs), strict=True):
            storage[0] = value

    def pullback(
        self, inputs: Sequence[Any], outputs: Sequence[Any], cotangents: Sequence[Any]
    ) -> list[Any]:
        refused = [grad_not_implemented(self, n, value) for n, value in enumerate(inputs)]
        if not all(isinstance(x.type, DisconnectedType) for x in cotangents[1:]):
            return refused  # Second derivatives.
        weighted: Any = Gradients(self.problem, self.n_rows)(cotangents[0], *inputs, *outputs[1:])
        return [refused[0], *weighted]

    L_op = pullback  # The name in PyTensor 2.  # pyright: ignore


class Gradients(KernelOp):
    """From a weight per chooser, the inputs of `Scores` and its gradients: the weighted ones."""

    def make_node(self, *inputs: Any) -> Apply:
        gradients = [pt.dvector() for _ in range(1 + len(self.problem.model.stages))]
        return Apply(self, list(map(pt.as_tensor_variable, inputs)), gradients)

    def perform(self, node: Apply, inputs: Sequence[Any], output_storage: Any) -> None:
        weights, count = inputs[0], len(output_storage)
        if (weights == weights[0]).all():  # As for a plain sum, which then takes one pass.
            gradients = [weights[0] * gradient for gradient in inputs[-count:]]
        else:
            gradients = self.evaluate(*inputs[:-count])[1:]
        for storage, value in zip(output_storage, gradients, strict=True):
            storage[0] = value


@numba_funcify.register(KernelOp)
def _for_numba(op: KernelOp, node: Apply, **options: Any) -> Any:
    """Called through Python, the kernel is not compiled again. PyTensor would warn of that."""
    with warnings.catch_warnings(action="ignore"):
        return generate_fallback_impl(op, node, **options)
