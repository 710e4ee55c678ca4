import pytest

import matechoice as mc

from .plain import QUIET, simulate

# Class 1 rejects low ratings outright; class 2 mildly prefers them. Writing depends on w.
RULES = {
    "share": [0.6, 0.4],
    "browse.intercept": [-10, 1.5],
    "browse.x.slope1": [2.2, -0.2],
    "browse.x.slope2": [0, -0.2],
    "browse.x.knot1": 4.6,
    "browse.kind[b]": [0.5, -0.5],
    "browse.kind[c]": [0, -4],
    "write.intercept": [-1, 0],
    "write.w": [1, -1],
}
MODEL = mc.Screening("browse ~ spline(x, knots=1) + kind", "write ~ w", classes=2)


def pytest_collection_modifyitems(items):
    """One worker compiles the kernels and shares the fits."""
    for item in items:
        if item.path.parent.name == "screening":
            item.add_marker(pytest.mark.xdist_group("screening"))


@pytest.fixture(scope="session")
def log():
    return simulate(MODEL, RULES, choosers=100, each=50)


@pytest.fixture(scope="session")
def fit(log):
    return mc.sample(MODEL, log, draws=400, tune=150, seed=1, **QUIET)


@pytest.fixture(scope="session")
def estimate(log):
    return mc.mle(MODEL, log, **QUIET)
