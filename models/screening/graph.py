"""A screening model as a PyMC model, with the fused kernel for its likelihood."""

from typing import Any

import numpy as np
import pymc as pm
from pytensor.compile.sharedvalue import shared
from pytensor.tensor.basic import as_tensor
from pytensor.tensor.sort import sort

from ...data.screening import ChoiceLog
from ..kernel_op import KernelOp
from .choices import prepare
from .kernel import value_and_gradient
from .likelihood import Problem
from .priors import LARGEST_SD, stated_priors
from .spec import Screening


def build(model: Screening, log: ChoiceLog) -> pm.Model:
    """The model, with a variable per parameter in the user's units and a value per class.

    A spline's knots are unordered, and then sorted.
    """
    problem = Problem(model, prepare(model, log))
    problem.check_fittable()
    layout, priors = problem.layout, stated_priors(problem)
    shift, factor = layout.units
    with pm.Model(coords={"latent_class": np.arange(model.classes) + 1}) as graph:
        fixed = layout.table["fixed"].fillna(0).to_numpy()
        columns: list[Any] = [as_tensor(np.full(model.classes, value)) for value in fixed]
        for j, name in enumerate(layout.prior_names):
            if name in priors and layout.kinds[j] != "knot":
                columns[j] = priors[name].variable(_legal(name), dims="latent_class")
        for spline in layout.splines:
            name, (low, high) = layout.names[spline.knots[0]], spline.knot_span
            start = np.tile(np.linspace(low, high, len(spline.knots) + 2)[1:-1], (model.classes, 1))
            knots = pm.Uniform(_legal(f"{name[:-1]}s"), low, high, shape=start.shape, initval=start)
            if name[:-1] in model.priors:
                pm.Potential(_legal(f"{name[:-1]}_prior"), priors[name].log_density(knots).sum())
            ordered: Any = sort(knots, axis=1)
            for n, j in enumerate(spline.knots):
                columns[j] = ordered[:, n]
        names = [f"{outcome}.chooser_sd" for outcome in model.outcomes[: problem.n_sds]]
        sds = [priors[name].variable(_legal(name)).clip(0, LARGEST_SD)[None] for name in names]
        theta = pm.math.concatenate(
            [((pm.math.stack(columns, axis=1) - shift) / factor).ravel(), *sds]
        )
        arrays = problem.choices.quick_tiles._asdict() | {"classes": np.zeros(model.classes)}
        data = [shared(array, name, borrow=True) for name, array in arrays.items()]
        pm.Potential("likelihood", KernelOp(value_and_gradient)(theta, *data)[0])  # pyright: ignore
    return graph


def _legal(name: str) -> str:
    """netCDF forbids a slash in a name, and PyMC reads :: as nesting."""
    return name.replace("/", "÷").replace("::", ":")
