"""Slow, obvious versions, and small simulated logs."""

import numpy as np
import pandas as pd
from scipy.special import log_expit, log_softmax, logsumexp

import matechoice as mc
from matechoice.models.screening.choices import prepare
from matechoice.models.screening.likelihood import Problem

QUIET = {"progress": False, "cores": 1}
SHORT = {"chains": 2, "tune": 100, "draws": 200, "seed": 1, **QUIET}


def options(choosers=80, each=20, seed=0):
    """Options rated x (whole numbers) and w, with a flag z and a category; choosers have an age."""
    rng = np.random.default_rng(seed)
    chooser = np.repeat(np.arange(choosers), each)
    rows = len(chooser)
    columns = {
        "x": rng.integers(1, 11, rows),
        "w": rng.normal(size=rows),
        "z": rng.integers(0, 2, rows),
    }
    columns |= {
        "kind": rng.choice(["a", "b", "c"], rows),
        "age": rng.normal(30, 5, choosers)[chooser],
    }
    return pd.DataFrame({"id": chooser} | columns)


def read(frame, **keywords):
    return mc.ChoiceLog.from_table(frame, **{"chooser": "id"} | keywords)


def simulate(model, parameters, choosers=80, each=20, seed=0):
    log = read(options(choosers, each, seed))
    return mc.simulate_choices(model, log, parameters=parameters, seed=seed + 1000)


def problem_for(model, log):
    return Problem(model, prepare(model, log))


def chooser_scores(problem, log, theta, offsets=None):
    """Each chooser's log-likelihood, in the user's units and on a fine grid of intercepts."""
    layout = problem.layout
    values = dict(zip(layout.names, layout.to_user(problem.rules(theta)).T, strict=True))

    def logits(prefix, design, frame):
        result = np.tile(values[f"{prefix}.intercept"], (len(frame), 1))
        matrix = design.matrix(frame)
        for term in design.terms:
            x, stem = matrix[:, term.columns], f"{prefix}.{term.attribute}"
            if not term.knots:
                result += x @ np.array([values[f"{prefix}.{name}"] for name in term.names])
                continue
            result += x * values[f"{stem}.slope1"]
            for n in range(1, term.knots + 1):
                knot = values[f"{stem}.knot{n}"]
                bend = values[f"{stem}.slope{n + 1}"] - values[f"{stem}.slope{n}"]
                result += bend * (np.maximum(x - knot, 0) - np.maximum(-knot, 0))
        return result

    frame, (codes, _) = log.frame, log.choosers()
    firsts = frame.iloc[np.unique(codes, return_index=True)[1]]
    total = log_softmax(logits("class", layout.designs[0], firsts), axis=1)
    trials, weights = log.column(log.trials), log.column(log.weights)
    grid = np.linspace(-9, 9, 721) if problem.n_sds else np.zeros(1)
    for s, name in enumerate(problem.model.outcomes):
        passes, sd = frame[name].to_numpy(float), problem.sds(theta)[s] if problem.n_sds else 0
        eta = logits(name, layout.designs[s + 1], frame)[..., None] + sd * grid
        eta += 0 if offsets is None else offsets[s][:, None, None]
        yes, no = (weights * passes)[:, None, None], (weights * (trials - passes))[:, None, None]
        sums = np.zeros((len(total), *eta.shape[1:]))
        np.add.at(sums, codes, yes * log_expit(eta) + no * log_expit(-eta))
        total, trials = total + logsumexp(sums + log_softmax(-(grid**2) / 2), axis=2), passes
    return logsumexp(total, axis=1)
