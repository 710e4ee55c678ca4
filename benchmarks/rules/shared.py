"""What the studies of rule comparison share."""

import numpy as np
import pandas as pd

import matechoice as mc
from matechoice.inference.couples.study.classifier import confusion
from matechoice.inference.couples.study.neighbours import fit_p
from matechoice.simulators.couples.study.example import example_couples


def show(title, table, digits=2):
    """Print a table as Markdown."""
    table = table.reset_index()
    print(f"\n{title}\n\n| {' | '.join(map(str, table.columns))} |")
    print("|" + "---|" * len(table.columns))
    for row in table.itertuples(index=False):
        cells = [f"{cell:.{digits}f}" if isinstance(cell, float) else str(cell) for cell in row]
        cells = ["–" if cell == "nan" else cell for cell in cells]
        print(f"| {' | '.join(cells)} |", flush=True)


def probabilities(networks, summaries):
    """[..., rule] for [..., summary]."""
    flat = networks.probabilities(summaries.reshape(-1, summaries.shape[-1])).mean(axis=0)
    return flat.reshape(*summaries.shape[:-1], -1)


def confusion_frame(found, names):
    return pd.DataFrame(confusion(found), pd.Index(names, name="true rule"), list(names))


def fit_ps(design, table, summaries, size=0):
    """[..., rule] for [..., summary]."""
    named = len(design.summarizer.names)
    flat = summaries[..., :named].reshape(-1, named)
    found = [fit_p(own[:, :named], table.pools, flat) for own in table.summaries[size]]
    return np.transpose(found).reshape(*summaries.shape[:-1], -1)


def chosen_sample(path=None):
    """The made-up sample, or a file with `couple`, `sex` and ratings from 0 to 10."""
    if path is None:
        return example_couples()
    return mc.Couples.from_long(path, couple="couple", sex="sex", scale=(0, 10))
