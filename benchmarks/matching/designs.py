"""Simulated field studies, made by rejection with no code of the package's."""

import numpy as np

import matechoice as mc


def field_study(rng, strength, groups, pairs, has_singles):
    """Both SDs are 1, so α is half the `strength`. Groups differ in their means, and δ is 0."""
    parts = []
    for group, centre in enumerate(rng.normal(10, 2, groups)):
        met = rng.normal(centre, 1, (12 * pairs + 200, 2))
        mated = rng.random(len(met)) < np.exp(-strength / 2 * (met[:, 0] - met[:, 1]) ** 2)
        singles = np.full((2 * pairs * has_singles, 2), np.nan)
        singles[range(len(singles)), np.arange(len(singles)) % 2] = rng.normal(
            centre, 1, len(singles)
        )
        rows = np.vstack([met[mated][:pairs], singles])
        parts.append(np.column_stack([rows, np.full(len(rows), group)]))
    table = dict(zip(("her", "him", "site"), np.vstack(parts).T, strict=True))
    return mc.MatedPairs.from_wide(
        table,
        female_trait="her",
        male_trait="him",
        group="site" if groups > 1 else None,
        one_sided="single",
    )
