"""The table of placebo studies: `python -m benchmarks.placebos`. Exits with 1 if a rate fails."""

import argparse
import sys
from dataclasses import replace

from benchmarks.matching.tables import markdown
from benchmarks.timing import cpu_clock

from .harness import BOUNDS, DEFAULT_RUNS, fails, measure
from .studies import STUDIES

FAILS = " FAILS"


def rows_of(study):
    """The study by its label; and again through the full `analyze`, if it takes a shortcut."""
    rows = {study.name: study}
    if study.default:
        full = replace(study, told=study.default, untold=None, replicates=DEFAULT_RUNS)
        rows[f"{study.name}, default runs"] = full
    return rows


def main(arguments=None, studies=STUDIES):
    rows = {label: row for study in studies for label, row in rows_of(study).items()}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=rows, help="some rows of the table")
    parser.add_argument("--replicates", type=int, help="in place of each row's own number")
    options = parser.parse_args(arguments)
    # Those of the whole table, so that a row has the same verdict when it is run alone.
    cells, failed = sum(len(row.columns) for row in rows.values()), []

    def line(label):
        start, study = cpu_clock(), rows[label]
        events = measure(study, options.replicates or study.replicates)
        rates = dict.fromkeys([*BOUNDS, "plain test"], "")
        rates |= {name: f"{events[name].mean():.0%}" for name in events}
        for name in study.columns:
            if fails(name, events[name], cells):
                rates[name] += FAILS
                failed.append(f"{label}: {name}")
        seconds = round(cpu_clock() - start)
        return {"study": label, "replicates": len(events), **rates, "CPU seconds": seconds}

    markdown("Placebo studies (simulated)", map(line, options.only or rows))
    print(f"\nCorrected for {cells} cells. Failed: {'; '.join(failed) or 'none'}.")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
