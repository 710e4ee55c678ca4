"""The baselines: the model in plain PyTensor operations, and R's flexmix."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

FLEXMIX = """
suppressMessages(library(flexmix))
log <- read.csv(commandArgs(TRUE)[1])
terms <- paste(setdiff(names(log), c("chooser", "y")), collapse = " + ")
formula <- as.formula(paste("cbind(y, 1 - y) ~", terms, "| chooser"))
set.seed(1)
time <- system.time(fit <- flexmix(formula, data = log, k = as.integer(commandArgs(TRUE)[2]),
                                   model = FLXMRglm(family = "binomial")))
cat(time[["user.self"]] + time[["sys.self"]], format(logLik(fit)[1], nsmall = 2))
"""


def plain_gradient(problem, log, mode="NUMBA"):
    """Compile theta -> (log-likelihood, gradient), as a user of PyMC would write the model."""
    import pytensor
    import pytensor.tensor as pt

    layout, theta = problem.layout, pt.vector("theta")
    rules = theta.reshape((problem.classes, layout.width))
    source, mean, scale = (layout.table[name].to_numpy() for name in ("source", "mean", "scale"))
    total = pt.special.log_softmax(
        problem.choices.tiles.predictors @ rules[:, : layout.blocks[0, 3]].T, axis=1
    )
    for s, rows in enumerate(problem.choices.stages):
        start, _, end, _ = layout.blocks[s + 1]
        matrix = layout.designs[s + 1].matrix(log.frame.iloc[rows.rows]) @ layout.centrings[s + 1]
        lines = np.array([j for j in range(start + 1, end) if layout.kinds[j] != "slope"], int)
        columns = np.ascontiguousarray((matrix[:, source[lines]] - mean[lines]) / scale[lines])
        logits = rules[:, start] + columns @ rules[:, lines].T
        for spline in layout.attributes:
            if spline.stage == s and spline.term.knots:
                first = spline.slopes[0]
                x = ((matrix[:, source[first]] - mean[first]) / scale[first])[:, None]
                logits += x * rules[:, first]
                for j in spline.knots:
                    hinge = pt.maximum(x - rules[:, j], 0) - pt.maximum(-rules[:, j], 0)
                    logits += (
                        rules[:, layout.bounds[j, 1]] - rules[:, layout.bounds[j, 0]]
                    ) * hinge
        each = rows.passes[:, None] * logits - rows.trials[:, None] * pt.softplus(logits)
        total = pt.inc_subtensor(total[rows.chooser], each)
    peak = pytensor.gradient.disconnected_grad(total.max(axis=1))
    value = (peak + pt.log(pt.exp(total - peak[:, None]).sum(axis=1))).sum()
    return pytensor.function([theta], [value, pytensor.grad(value, theta)], mode=mode)


def flexmix(table, classes):
    """CPU seconds and log-likelihood of one start, on a table of `chooser`, `y` and terms."""
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(Path(folder) / "log.csv", index=False)
        command = ["Rscript", "-e", FLEXMIX, str(Path(folder) / "log.csv"), str(classes)]
        output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return tuple(map(float, output.split()))
