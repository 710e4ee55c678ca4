"""Coverage of intervals, and false alarms of checks: `python -m benchmarks.screening.trust`."""

import sys

import numpy as np
import pandas as pd

import matechoice as mc
from benchmarks.screening.sites import markdown

RAMP = {
    "yes.intercept": -4,
    "yes.x.slope1": 0.9,
    "yes.x.slope2": 0.0,
    "yes.x.knot1": 5.4,
    "yes.z": 0.5,
}
LINES = {"yes.intercept": [-3, 2], "yes.x": [0.5, -0.4], "yes.z": 0.5, "share": [0.6, 0.4]}
CASES = {
    "one knot": (mc.Screening("yes ~ spline(x, knots=1) + z"), RAMP),
    "two classes": (mc.Screening("yes ~ x + z", classes=2), LINES),
    "chooser intercepts": (
        mc.Screening("yes ~ x + z", chooser_intercepts=True),
        {"yes.intercept": -3, "yes.x": 0.5, "yes.z": 0.5, "yes.chooser_sd": 1.0},
    ),
}
STUDIED = {
    "one knot": {name: RAMP[name] for name in ("yes.x.knot1", "yes.x.slope1", "yes.z")},
    "two classes": {"yes.x[1]": 0.5, "yes.x[2]": -0.4},
    "chooser intercepts": {"yes.chooser_sd": 1.0, "yes.x": 0.5},
}


def simulate(name, seed):
    """120 choosers with 15 options each, rated in whole numbers."""
    rng = np.random.default_rng(seed)
    table = {
        "chooser": np.arange(1800) // 15,
        "x": rng.integers(1, 11, 1800),
        "z": rng.integers(0, 2, 1800),
    }
    log = mc.ChoiceLog.from_table(table, chooser="chooser")
    return mc.simulate_choices(CASES[name][0], log, parameters=CASES[name][1], seed=seed + 1)


def coverage(replicates):
    tables = {
        name: mc.recovery(
            lambda seed, name=name: simulate(name, seed),
            model,
            truth=STUDIED[name],
            replicates=replicates,
            interval="profile",
            seed=1,
            cores=1,
            progress=False,
        )[["truth", "bias", "coverage", "estimated"]]
        for name, (model, _) in CASES.items()
    }
    return pd.concat(tables, names=["model"])


def false_alarms(replicates):
    rows = {}
    for name, (model, _) in CASES.items():
        fits = (
            mc.sample(model, simulate(name, 2 * n), seed=n, cores=1, progress=False)
            for n in range(replicates)
        )
        failed = [[c.name for c in mc.check(fit, progress=False).failed] for fit in fits]
        names = ", ".join(sorted({name for own in failed for name in own}))
        rows[name] = {"all checks pass": f"{failed.count([])} of {replicates}", "failed": names}
        print(rows[name], file=sys.stderr, flush=True)
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")


if __name__ == "__main__":
    intervals, checks = map(int, sys.argv[1:] or (200, 20))
    print(markdown(coverage(intervals)), flush=True)
    print(markdown(false_alarms(checks)))
