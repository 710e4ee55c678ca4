"""CPU seconds of every verb on several shapes: `python -m benchmarks.rules.verbs`."""

import tempfile
from pathlib import Path

import pandas as pd

import matechoice as mc
from benchmarks.couples.samples import sample
from benchmarks.rules.shared import show
from benchmarks.timing import cpu_clock

SHAPES = [(30, 4), (300, 16), (300, 60), (3000, 16)]
RUN = {"seed": 0, "cores": 1, "progress": False}


def time_verbs(couples, traits, folder):
    times, data = {}, sample(couples, traits)

    def timed(name, function, *arguments, **options):
        start = cpu_clock()
        result = function(*arguments, **options)
        times[name] = cpu_clock() - start
        return result

    timed("`simulate_survey`", mc.simulate_survey, couples, seed=0)
    rule, market = mc.GaleShapley(), mc.Market(noise=0.5, drift=0.3, halo=0.2)
    made = timed("`simulate_couples`", mc.simulate_couples, rule, like=data, market=market, seed=0)
    result = timed("`compare_rules`, 200 a rule", mc.compare_rules, made, simulations=200, **RUN)
    timed("`check`", mc.check, result, progress=False)
    timed("`report`", mc.report, result, folder / "report.html", progress=False)
    timed("`load`", mc.load, timed("`save`", result.save, folder / "rules.nc"))
    if couples <= 300:
        timed(
            "`plan_study`, 200 a rule", mc.plan_study, data, couples=couples, simulations=200, **RUN
        )
        timed(
            "`proof_of_concept`, 5 samples",
            mc.proof_of_concept,
            data,
            couples=couples,
            samples=5,
            **RUN,
        )
    return times


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        columns = [time_verbs(*shape, Path(folder)) for shape in [SHAPES[0], *SHAPES]]
    names = ["First call", *(f"{couples:,} couples, {traits} traits" for couples, traits in SHAPES)]
    show("CPU seconds", pd.DataFrame(columns, names).T.rename_axis("Verb"))
