"""The pairing rules, against vectorised NumPy."""

from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

import matechoice as mc
from benchmarks.timing import Row, best_time, peak_gigabytes
from matechoice.simulators.couples import match, value_matrix

from . import baseline
from .samples import sample

LARGE = """
import matechoice as mc
from benchmarks.couples.samples import sample
mc.restore_couples(sample(10_000), seed=0, progress=False)
"""


def rows():
    with threadpool_limits(1):
        timed = [allocation(), restoration()]
    yield from timed
    yield Row(
        "Couples: peak memory, five rules on 10,000 couples", peak_gigabytes(LARGE), 4, 1, "GB"
    )


def allocation():
    couples = sample(1000)
    women, men, questions = couples.women, couples.men, couples.questionnaire
    female = value_matrix(women.ideals, men.traits, questions)
    male = value_matrix(men.ideals, women.traits, questions, by_target=True)
    ours = partial(match, mc.ResourceAllocation(), female, male, None, None)
    theirs = partial(baseline.resource_allocation, female, male)
    np.testing.assert_array_equal(ours(), theirs())
    job = "Couples: resource allocation, 1,000 couples"
    return Row(job, best_time(ours, 9), best_time(theirs), 20, note="the same pairs")


def restoration():
    couples = sample(300)
    ours = partial(mc.restore_couples, couples, seed=0, cores=1, progress=False)
    theirs = partial(baseline.restore_couples, couples, np.random.default_rng(0))
    np.testing.assert_allclose(ours().shares.mean(), theirs()[0], atol=0.01)
    job = "Couples: `restore_couples`, five rules, 300 couples"
    return Row(job, best_time(ours, 9), best_time(theirs), 10, note="accuracies within 0.01")
