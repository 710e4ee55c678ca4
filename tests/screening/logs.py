"""Simulated logs from plain arithmetic, which shares nothing with the model."""

import numpy as np
import pandas as pd

import matechoice as mc

from .plain import QUIET


def offers(seed, choosers=100, each=20):
    """A row per option: a height, a standard normal w, a flag z, and a site for each chooser."""
    rng, rows = np.random.default_rng(seed), choosers * each
    frame = pd.DataFrame({"id": np.repeat(np.arange(choosers), each)})
    frame["height"], frame["w"] = rng.normal(175, 7, rows).round(), rng.normal(size=rows)
    frame["z"], frame["site"] = rng.integers(0, 2, rows), np.array(list("abcd"))[frame["id"] % 4]
    return frame, rng


def by_group(rng, groups, sd):
    """A normal value for each group, on each of its rows."""
    codes = pd.factorize(groups)[0]
    return rng.normal(0, sd, codes.max() + 1)[codes]


def decided(frame, logits, rng):
    passes = rng.logistic(size=len(frame)) < logits
    return mc.ChoiceLog.from_table(frame.assign(yes=passes.astype(int)), chooser="id")


def concluded(formula, log, **options):
    return mc.conclude(mc.mle(mc.Screening(formula, **options), log, **QUIET), **QUIET)


def claims(conclusion):
    return set(zip(conclusion.claims["kind"], conclusion.claims["subject"], strict=True))
