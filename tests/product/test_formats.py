"""The same table gives the same data, and so the same fit, whatever it is saved as."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import matechoice as mc

from ..couples.surveys import OPTIONS, survey, wide
from ..foundation.formats import FORMATS, design_of, saved

QUIET = {"cores": 1, "progress": False}
FORMULA = "site + C(year) + day + smokes * happy"
SIDES = {"female_trait": "self_t0_F", "male_trait": "self_t0_M", "group": "site_F"}
ONE = {"trait": "self_t0", "sex": "sex", "group": "site"}


def people(seed):
    """Simulated couples and singles, with gaps, and with a column of each common type."""
    rng, table = np.random.default_rng(seed), survey(60, traits=2, seed=seed, singles=(4, 4))
    size = len(table)
    # Excel keeps 15 digits.
    return table.round(6).assign(
        site=np.repeat(rng.choice(["forêt", "Pine wood"], size // 2), 2),
        year=np.repeat(rng.integers(2019, 2022, size // 2), 2),
        day=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 400, size), "D"),
        smokes=rng.random(size) < 0.4,
        chose=rng.integers(0, 2, size),
        self_t0=table["self_t0"].round(6).mask(np.arange(size) == rng.integers(size)),
    )


def of_matching(data):
    estimate = mc.mle(mc.Matching(), data, seed=1, **QUIET)
    others = data.others.filter(like="year").astype(str).to_numpy().tolist()
    return data.rows, data.groups, len(data.dropped), others, estimate.estimates.to_dict()


def of_couples(couples):
    frame = pd.concat([side.frame(couples.questionnaire) for side in (couples.women, couples.men)])
    return couples.rows, couples.women.ids.tolist(), design_of(FORMULA, frame).to_dict()


def of_log(log):
    estimate = mc.mle(mc.Screening(f"chose ~ {FORMULA} + self_t0"), log, seed=1, **QUIET)
    return (
        len(estimate.dropped),
        estimate.estimates.to_dict(),
        estimate.predict().dropna().to_dict(),
    )


def by_pair(table):
    return wide(table.dropna(subset="couple"))


def from_register(table, keep):
    listing = keep(by_pair(table)[["person_F", "person_M"]], name="pairs")
    partners = {"id": "person", "female_id": "person_F", "male_id": "person_M"}
    return mc.MatedPairs.from_register(keep(table), listing, **ONE, **partners)


READERS = {
    "pairs, long": lambda t, keep: of_matching(
        mc.MatedPairs.from_long(keep(t), **ONE, pair="couple")
    ),
    "pairs, wide": lambda t, keep: of_matching(
        mc.MatedPairs.from_wide(keep(by_pair(t)), **SIDES, one_sided="missing")
    ),
    "pairs, register": lambda t, keep: of_matching(from_register(t, keep)),
    "trials": lambda t, keep: of_matching(
        mc.MatingTrials.from_table(keep(by_pair(t)), **SIDES, mated="smokes_F")
    ),
    "log": lambda t, keep: of_log(mc.ChoiceLog.from_table(keep(t), chooser="person")),
    "couples, long": lambda t, keep: of_couples(mc.Couples.from_long(keep(t), **OPTIONS)),
    "couples, wide": lambda t, keep: of_couples(
        mc.Couples.from_wide(keep(by_pair(t)), scale=(0, 10), couple="couple", person="person")
    ),
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("reader", READERS)
def test_every_format_gives_the_same_fit(reader, seed, tmp_path):
    table = people(seed)
    expected = READERS[reader](table, lambda frame, name=None: frame)
    for form in FORMATS:
        found = READERS[reader](table, partial(saved, form=form, folder=tmp_path))
        np.testing.assert_equal(found, expected, err_msg=form)
