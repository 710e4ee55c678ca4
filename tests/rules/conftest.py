import pytest

import matechoice as mc

# Small enough that a pool costs almost nothing.
SMALL = {"size": 20, "markets": 10}


@pytest.fixture(scope="session")
def made_by_allocation():
    market = mc.Market(**SMALL, drift=0.15)
    return mc.simulate_couples(mc.ResourceAllocation(), couples=100, market=market, seed=1)


@pytest.fixture(scope="session")
def comparison(made_by_allocation):
    drift = mc.Prior("Uniform", lower=0, upper=0.6)
    choosy = mc.KalickHamilton(choosiness=mc.Prior("Uniform", lower=2, upper=4))
    rules = [mc.RandomPairing(), choosy, mc.GaleShapley(), mc.ResourceAllocation()]
    market = mc.Market(**SMALL, drift=drift)
    options = {"simulations": 600, "seed": 1, "cores": 1, "progress": False}
    return mc.compare_rules(made_by_allocation, rules, market=market, **options)
