"""`sample` beside nutpie on `build`, and the cost of chooser intercepts.

`python -m benchmarks.screening.sampler [nutpie] [intercepts]`
"""

import sys

import numpy as np
import nutpie as library
import pandas as pd

import matechoice as mc
from benchmarks.screening.sites import markdown
from benchmarks.screening.trust import simulate
from benchmarks.timing import cpu_clock
from matechoice.inference.screening.values import identified, problem_of
from matechoice.inference.summaries import flatten, mixing
from matechoice.models.screening.attributes import ramps
from matechoice.simulators.screening import site_model


def judged(values, seconds, divergences):
    ess, r_hat = mixing(values)
    return {
        "CPU (s)": seconds,
        "worst R-hat": np.nan_to_num(r_hat).max(),
        "worst ESS": np.nanmin(ess),
        "median ESS": np.nanmedian(ess),
        "worst ESS a second": np.nanmin(ess) / seconds,
        "divergences": int(divergences.sum()),
    }


def nutpie():
    """Two free knots on a whole-number rating that bends once, so that one knot is spare."""
    model, log = mc.Screening("yes ~ spline(x) + z"), simulate("one knot", 0)

    def curve(slopes, knots):
        heights = (ramps(np.arange(1.0, 11), np.sort(knots)) @ slopes[..., None])[..., 0]
        return np.moveaxis(heights[..., :-1] - heights[..., -1:], -1, 0)

    mc.sample(model, log, draws=4, tune=4, progress=False)
    start = cpu_clock()
    fit = mc.sample(model, log, draws=750, seed=1, cores=1, progress=False)
    slopes = fit.draws["coefficient"].sel(term=[f"yes.x.slope{n}" for n in (1, 2, 3)])
    heights = curve(slopes.to_numpy()[:, :, 0], fit.draws["knot"].to_numpy()[:, :, 0])
    rows = {
        "`sample`": judged(heights, cpu_clock() - start, fit.idata["sample_stats"]["diverging"])
    }
    compiled = library.compile_pymc_model(mc.build(model, log))
    start = cpu_clock()
    options = {"chains": 4, "cores": 1, "seed": 1, "target_accept": 0.9, "progress_bar": False}
    tree = library.sample(compiled, draws=750, tune=300, **options)
    draws, statistics = tree["posterior"], tree["sample_stats"]
    slopes = np.concatenate([draws[f"yes.x.slope{n}"] for n in (1, 2, 3)], axis=-1)
    heights = curve(slopes, draws["yes.x.knots"].to_numpy()[:, :, 0])
    rows["nutpie on `build`"] = judged(heights, cpu_clock() - start, statistics["diverging"])
    return rows


def intercepts():
    """One chain of 150 + 200 draws at the paper's scale, search included."""
    rows = {}
    for sd in (0.0, 0.5):
        log = mc.simulate_site(chooser_sd=sd, seed=1)
        model, start = site_model().changed(chooser_intercepts=sd > 0), cpu_clock()
        fit = mc.sample(model, log, chains=1, draws=200, seed=1, progress=False)
        seconds, values = cpu_clock() - start, flatten(identified(problem_of(fit), fit.draws))[1]
        row = judged(values, seconds, fit.idata["sample_stats"]["diverging"])
        rows[f"chooser SD {sd}"] = {name: x for name, x in row.items() if "R-hat" not in name}
    print("Estimated SDs:", fit.draws["chooser_sd"].mean(["chain", "draw"]).to_numpy().round(3))
    return rows


if __name__ == "__main__":
    for name in sys.argv[1:] or ["nutpie", "intercepts"]:
        rows = {"nutpie": nutpie, "intercepts": intercepts}[name]()
        print(markdown(pd.DataFrame.from_dict(rows, orient="index").rename_axis("run")))
