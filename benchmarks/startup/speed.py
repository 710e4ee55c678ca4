"""Starting matechoice, against importing pandas."""

from functools import partial

from benchmarks.timing import Row, best_time, run_script

JOBS = {
    "`import matechoice`": "import matechoice",
    "`matechoice --help`": "from matechoice.cli.app import main; main(['--help'])",
}


def rows():
    baseline = best_time(partial(run_script, "import pandas"), repeats=5)
    for job, code in JOBS.items():
        yield Row(job, best_time(partial(run_script, code), repeats=5), baseline, target=1)
