"""Every speed target beside its baseline: `python -m benchmarks.speed [group ...]`."""

import sys
from importlib import import_module

GROUPS = ("startup", "matching", "screening", "couples", "rules")


def main(groups):
    print("| Job | matechoice | Baseline | Ratio | Target | Holds | Note |")
    print("|---|---|---|---|---|---|---|")
    missed = 0
    for group in groups:
        for row in import_module(f"benchmarks.{group}.speed").rows():
            missed += not row.holds
            times = f"{row.ours:.3g} {row.unit} | {row.baseline:.3g} {row.unit}"
            verdict = f"{row.ratio:.3g}× | {row.target:g}× | {'yes' if row.holds else 'NO'}"
            print(f"| {row.job} | {times} | {verdict} | {row.note} |", flush=True)
    return missed


if __name__ == "__main__":
    sys.exit(bool(main(sys.argv[1:] or GROUPS)))
