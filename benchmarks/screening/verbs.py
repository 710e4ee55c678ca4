"""CPU seconds of every verb on odd shapes: `python -m benchmarks.screening.verbs [shapes]`.

`sample` takes 2 chains of 30 + 50 draws here, with its search. Its time grows with the draws.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import matechoice as mc
from benchmarks.screening.sites import markdown
from benchmarks.timing import cpu_clock

QUIET = {"progress": False}
# The rows of each chooser, stages, classes, and levels of a category.
SHAPES = {
    "first call": (np.full(100, 15), 1, 2, 3),
    "1,500 rows": (np.full(100, 15), 1, 2, 3),
    "50,000 rows": (np.full(500, 100), 2, 3, 3),
    "500,000 rows": (np.full(5000, 100), 2, 3, 3),
    "4 stages": (np.full(500, 100), 4, 3, 3),
    "12 classes": (np.full(500, 100), 1, 12, 3),
    "100 dummies": (np.full(500, 100), 2, 3, 101),
    "100,000 choosers": (np.full(100_000, 5), 1, 2, 3),
    "one with half": (np.append(np.full(500, 50), 25_000), 2, 3, 3),
}


def table_of(sizes, stages, classes, levels):
    rng, chooser = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    own, (x, w) = (
        rng.integers(classes, size=len(sizes))[chooser],
        rng.normal(size=(2, len(chooser))),
    )
    columns = {
        "id": chooser,
        "x": x.round(2),
        "w": w.round(2),
        "kind": rng.integers(levels, size=len(x)),
    }
    passed, angle = True, 2 * np.pi * own / classes
    for stage in range(stages):
        logits = 1 + 3 * np.cos(angle + stage) * np.minimum(x, 0.3) + 2 * np.sin(angle + stage) * w
        columns[f"y{stage}"] = passed = passed & (rng.logistic(size=len(x)) < logits)
    return pd.DataFrame(columns)


def time_verbs(name, folder):
    times, (_, stages, classes, _) = {}, SHAPES[name]

    def timed(verb, function, *arguments, **options):
        start = cpu_clock()
        result = function(*arguments, **options)
        times[f"`{verb}`"] = round(cpu_clock() - start, 2)
        return result

    table_of(*SHAPES[name]).to_csv(file := folder / "log.csv", index=False)
    log = timed("from_table", mc.ChoiceLog.from_table, file, chooser="id")
    formulas = [f"y{stage} ~ spline(x) + w + C(kind)" for stage in range(stages)]
    model = mc.Screening(*formulas, classes=classes)
    timed("Estimate.summary", timed("mle", mc.mle, model, log, **QUIET).summary)
    fit = timed("sample", mc.sample, model, log, chains=2, tune=30, draws=50, seed=1, **QUIET)
    timed("sample_prior", mc.sample_prior, model, log, seed=1, **QUIET)
    for verb in (mc.membership, mc.curves, mc.deal_breakers, mc.simulate_choices):
        timed(verb.__name__, verb, fit)
    timed("Fit.summary", fit.summary)
    timed("predict", fit.predict)
    timed("score", mc.score, fit, log, **QUIET)
    timed("check", mc.check, fit, **QUIET)
    timed("report", mc.report, fit, folder / "report.html", **QUIET)
    timed("load", mc.load, timed("save", fit.save, folder / "fit.nc"))
    if name in ("1,500 rows", "50,000 rows"):
        command = [Path(sys.executable).with_name("matechoice"), "screening", file, "--chooser=id"]
        command += [*(f"--stage={formula}" for formula in formulas), "--seed=1", "--save=saved"]
        run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
        timed("matechoice screening", run, command)
        whole = mc.load(next((folder / "saved").glob("posterior*")))
        timed("compare", mc.compare, {"fit": whole}, **QUIET)
    print(name, times, file=sys.stderr, flush=True)
    return times


if __name__ == "__main__":
    columns = {}
    for shape in sys.argv[1:] or SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            columns[shape] = time_verbs(shape, Path(folder))
    table = pd.DataFrame(columns).map(lambda seconds: f"{seconds:g}").replace("nan", "–")
    print(markdown(table.rename_axis("verb")))
