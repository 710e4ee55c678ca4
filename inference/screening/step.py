"""The screening sampler as a step method of PyMC."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pymc as pm
from pymc.step_methods.compound import BlockedStep
from threadpoolctl import threadpool_limits

from ...data.arguments import checked
from ...data.errors import InputError, check_share, listed
from ...models.screening.graph import offset_names, parents, problem_in
from ...models.screening.priors import variables_of
from ..settings import Run, Sampling
from .chain import Chain, statistics
from .graph_priors import priors_of
from .running import with_defaults
from .search import find_modes


class ScreeningStep(BlockedStep):
    """The sampler that `sample` uses, for `pm.sample(step=...)` on a built screening model.

    It draws the model's own parameters, and starts at their mode. PyMC draws any other variables.

    Args:
        model: A model from `build`, which may have been extended. By default, the open one.
        target_accept: NUTS's target acceptance rate.
    """

    name = "screening"
    default_blocked = True
    stats_dtypes_shapes: ClassVar = {  # pyright: ignore[reportIncompatibleVariableOverride]
        "diverging": (bool, []),
        "energy": (np.float64, []),
        "lp": (np.float64, []),
        "tree_depth": (np.int64, []),
        "n_steps": (np.int64, []),
        "step_size": (np.float64, []),
        "acceptance_rate": (np.float64, []),
        "reached_max_treedepth": (bool, []),
    }

    def __new__(cls, *arguments: Any, **options: Any) -> Any:
        """PyMC's own would read the first argument as a list of variables."""
        return object.__new__(cls)

    def __getnewargs_ex__(self) -> Any:
        return (), {}

    @checked
    def __init__(self, model: pm.Model | None = None, *, target_accept: float = 0.9) -> None:
        check_share("target_accept", target_accept)
        graph: Any = model or pm.Model.get_context(error_if_none=False)
        if graph is None:
            raise InputError("ScreeningStep needs a model: give model=, or call it inside `with`.")
        problem = problem_in(graph)
        names = [variable.name for variable in variables_of(problem)]
        offsets = [graph[name] for name in offset_names(problem)]
        free = {rv.name for rv in graph.free_RVs} - parents(graph, offsets)
        if changed := [name for name in names if name not in free]:
            raise InputError(
                f"ScreeningStep cannot draw {listed(changed)}: each must be free, and no part of "
                "an offset. Leave out step=, and PyMC will use its own sampler."
            )
        self.priors = priors_of(problem, graph)
        self.sampling = with_defaults(problem, Sampling(0, target_accept=target_accept))
        with threadpool_limits(1):
            self.mode = find_modes(problem, self.priors.approximate, Run(0))[0].theta
        self.vars = [graph.rvs_to_values[graph[name]] for name in names]
        self.var_names = [str(variable.name) for variable in self.vars]
        self.stats_dtypes: Any = [
            {name: kind for name, (kind, _) in self.stats_dtypes_shapes.items()}
        ]
        given = graph.replace_rvs_by_values([*offsets, *map(graph.__getitem__, self.priors.shapes)])
        self._given = graph.compile_fn(given, inputs=graph.value_vars, on_unused_input="ignore")
        self._to_point = _to_point(graph, [*names, *self.priors.shapes], names)
        self.rng: Any = np.random.default_rng()
        self.reset_tuning()

    def reset_tuning(self) -> None:
        """Forget the last chain."""
        self.tune = True
        self._chain: Chain | None = None
        self._tuning: Iterator[Any] = iter(())

    def setup_chain(self, rng: Any, tune: int, draws: int) -> None:
        """PyMC 6 calls this before each chain. PyMC 5 calls `set_rng` and `reset_tuning`."""
        self.rng, self.sampling = np.random.default_rng(rng), replace(self.sampling, tune=tune or 1)
        self.reset_tuning()

    def step(self, point: dict[str, np.ndarray]) -> tuple[dict[str, np.ndarray], list[Any]]:
        problem, given = self.priors.problem, self._given(point)
        if self._chain is None:
            self._chain = Chain(problem, self.priors, self.mode, self.rng, is_alone=False)
            self._tuning = self._chain.tuning(self.sampling.tune, self.sampling.target_accept)
        chain, stages = self._chain, len(problem.model.stages)
        others = np.concatenate([np.empty(0), *map(np.ravel, given[stages:])])
        chain.priors = replace(chain.priors, others=others)
        chain.likelihood.set_offsets(given[:stages])
        moved: Any = next(self._tuning) if self.tune else chain.transition(chain.step)
        values = self._to_point(**self.priors.values(chain.theta, others))
        return point | dict(zip(self.var_names, values, strict=True)), [statistics(*moved)]


def _to_point(graph: Any, inputs: list[str], names: list[str]) -> Any:
    """A function from free variables' values to PyMC's unconstrained ones for these `names`."""
    from pytensor.graph.replace import graph_replace

    outputs = []
    for rv in map(graph.__getitem__, names):
        transform = graph.rvs_to_transforms[rv]
        outputs.append(rv if transform is None else transform.forward(rv, *rv.owner.inputs))
    values = {graph[name]: graph[name].type(name) for name in inputs}
    outputs = graph_replace([x.copy() for x in outputs], values, strict=False)
    return pm.compile(list(values.values()), outputs, mode="FAST_COMPILE", on_unused_input="ignore")
