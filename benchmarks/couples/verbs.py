"""CPU seconds of every verb on several shapes: `python -m benchmarks.couples.verbs`."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import matechoice as mc
from benchmarks.timing import cpu_clock

from .samples import OPTIONS, survey

SHAPES = [(30, 4), (300, 16), (300, 60), (3000, 16), (10_000, 60)]
RUN = {"seed": 0, "cores": 1, "progress": False}
COMMAND = "--couple couple --sex sex --scale 0 10 --no-probabilities --cores 1 --no-progress"


def time_verbs(couples, traits, folder):
    times = {}

    def timed(name, function, *arguments, **options):
        start = cpu_clock()
        result = function(*arguments, **options)
        times[name] = cpu_clock() - start
        return result

    file = folder / "survey.csv"
    survey(couples, traits).to_csv(file, index=False)
    data = timed("`Couples.from_long`", mc.Couples.from_long, file, **OPTIONS)
    timed("`mate_values`", mc.mate_values, data)
    for rule in ["gale_shapley", "resource_allocation", *["bandit_search"] * (couples <= 300)]:
        timed(f"`pair_up`, {rule}", mc.pair_up, data, rule, progress=False)
    model = mc.RelationshipQuality("satisfaction ~ restored + fulfilment")
    fit = timed("`sample`", mc.sample, model, data, **RUN)
    timed("`sample_prior`", mc.sample_prior, model, data, **RUN)
    timed("`predict`", fit.predict)
    timed("`compare`, two fits", mc.compare, {"a": fit, "b": fit}, **RUN)
    results = {
        "accuracies": timed("`restore_couples`", mc.restore_couples, data, **RUN),
        "a fit": fit,
    }
    timed("`compare_quality`", mc.compare_quality, data, "satisfaction", **RUN)
    for name, result in results.items():
        timed(f"`check`, {name}", mc.check, result, progress=False)
        timed(f"`report`, {name}", mc.report, result, folder / "report.html", progress=False)
        timed(f"`load`, {name}", mc.load, timed(f"`save`, {name}", result.save, folder / "a.nc"))
    if couples <= 3000:
        command = [Path(sys.executable).with_name("matechoice"), "couples", file, *COMMAND.split()]
        run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
        timed("`matechoice couples --no-probabilities`", run, command)
        timed("The same with `--outcome`", run, [*command, "--outcome", "satisfaction"])
    return times


def main():
    with tempfile.TemporaryDirectory() as folder:
        columns = [time_verbs(*shape, Path(folder)) for shape in [SHAPES[0], *SHAPES]]
    names = ["First call", *(f"{couples:,} couples, {traits} traits" for couples, traits in SHAPES)]
    print(f"| Verb | {' | '.join(names)} |\n{'|---' * (len(names) + 1)}|")
    for verb in columns[0]:
        print(f"| {verb} | {' | '.join(f'{c[verb]:.2g}' if verb in c else '–' for c in columns)} |")


if __name__ == "__main__":
    main()
