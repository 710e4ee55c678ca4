"""CPU seconds of every verb on usual and odd shapes: `python -m benchmarks.matching.verbs`."""

import sys
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import matechoice as mc
from benchmarks.matching.tables import markdown
from benchmarks.timing import cpu_clock, run_script

usual = partial(mc.simulate_pairs, alpha=0.25, delta=1, pairs=200, singles=200, seed=1)
SHAPES = {
    "20 pairs": (mc.Matching(), partial(usual, pairs=20, singles=20)),
    "200 pairs": (mc.Matching(), usual),
    "2,000 pairs": (mc.Matching(), partial(usual, pairs=2000, singles=2000)),
    "100,000 pairs": (mc.Matching(), partial(usual, pairs=100_000)),
    "200 groups of 20, shared": (
        mc.Matching(),
        partial(usual, pairs=20, singles=10, shifts=range(200)),
    ),
    "the same, separate": (
        mc.Matching(pooling="separate"),
        partial(usual, pairs=20, singles=10, shifts=range(200)),
    ),
    "the same, partial": (
        mc.Matching(pooling="partial"),
        partial(usual, pairs=20, singles=10, shifts=range(200)),
    ),
    "20 traits, 500 pairs": (
        mc.Matching(),
        partial(usual, alpha=[0.25] + [0] * 19, correlation=0.3, pairs=500),
    ),
    "3 classes, 600 pairs": (
        mc.Matching(classes=3),
        partial(usual, singles=50, shifts=[0, 4, 8], hidden=True),
    ),
    "12 classes, 360 pairs": (
        mc.Matching(classes=12),
        partial(usual, pairs=30, singles=0, shifts=range(0, 60, 5), hidden=True),
    ),
    "5,000 trials": (
        mc.Matching(),
        partial(mc.simulate_trials, alpha=0.25, gamma=0.7, trials=5000, seed=1),
    ),
}


def timed(row, name, function, *arguments, **options):
    start, row[name] = cpu_clock(), "–"
    with suppress(mc.InputError):  # Partial pooling has no maximum.
        result = function(*arguments, **options)
        row[name] = f"{cpu_clock() - start:.2f}"
        return result


def in_python(folder, shapes):
    quiet = {"progress": False}
    mc.report(mc.sample(mc.Matching(), usual(), **quiet), folder / "warm.html", **quiet)
    for name in shapes:
        (model, simulate), row = SHAPES[name], {"Shape": name}
        data = simulate()
        estimate = timed(row, "mle", mc.mle, model, data, **quiet)
        row["its summary"] = "–"
        if estimate is not None:
            timed(row, "its summary", estimate.summary)
        fit = timed(row, "sample", mc.sample, model, data, seed=1, cores=1, **quiet)
        timed(row, "summary", fit.summary)
        checks = timed(row, "check", mc.check, fit, **quiet)
        timed(row, "compare", mc.compare, {"fit": fit}, **quiet)
        timed(row, "predict", fit.predict)
        timed(row, "report", mc.report, fit, folder / "report.html", **quiet)
        timed(row, "save", fit.save, folder / "fit.nc")
        timed(row, "load", mc.load, folder / "fit.nc")
        yield row | {"Converged": "yes" if all(check.ok for check in checks.items[:3]) else "no"}


def by_command(folder):
    for pairs in (20, 200, 2000):
        data, row = usual(pairs=pairs, singles=pairs), {"Pairs": pairs}
        sides = {"x": [data.female, data.single_females, np.nan * data.male]}
        sides["y"] = [data.male, np.nan * data.male, data.single_males]
        pd.DataFrame({k: np.vstack(v)[:, 0] for k, v in sides.items()}).to_csv(
            folder / "pairs.csv", index=False
        )
        words = ["pairs", str(folder / "pairs.csv"), "--report", str(folder / "report.html")]
        words += [
            "--female-trait",
            "x",
            "--male-trait",
            "y",
            "--one-sided",
            "single",
            "--cores",
            "1",
        ]
        for name, extra in {"all rivals": [], "--no-rivals": ["--no-rivals"]}.items():
            timed(
                row, name, run_script, f"from matechoice.cli.app import main; main({words + extra})"
            )
        yield row


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        markdown("In a warm process", in_python(Path(name), sys.argv[1:] or SHAPES))
        if not sys.argv[1:]:
            markdown("`matechoice pairs`, in a new process", by_command(Path(name)))
