"""The paper's Table 1 on a simulated site of its size: `python -m benchmarks.screening.table`."""

import matechoice as mc
from benchmarks.screening.sites import markdown
from benchmarks.timing import cpu_clock
from matechoice.simulators.screening import site_model

if __name__ == "__main__":
    log, start = mc.simulate_site(seed=1), cpu_clock()
    table = mc.compare_screenings(site_model(), log, cores=1, progress=False)
    print(markdown(table.drop(columns=["log_likelihood", "elpd"])))
    print(f"{cpu_clock() - start:.0f} CPU seconds")
