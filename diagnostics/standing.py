"""What a study's comparison says about one of its rows."""

from collections.abc import Iterable

from .compare import CLEAR_BIC, LEAST_GAP, compare
from .parts import Study


def clearly_beats(study: Study, first: str, second: str) -> bool:
    """Whether one row of the comparison is clearly better than another."""
    table = study.comparison
    if table is None or list(table.index).index(first) >= list(table.index).index(second):
        return False
    if "elpd" not in table:
        return bool(table["bic"][second] - table["bic"][first] > CLEAR_BIC)
    if table.index[0] != first:  # The gap's error must be that of these two.
        table = compare({name: study.results[name] for name in (first, second)}, progress=False)
    return bool(-table["elpd_diff"][second] > max(2 * table["diff_se"][second], LEAST_GAP))


def unbeaten(study: Study, set_aside: Iterable[str] = ()) -> list[str]:
    """The best row that is not set aside, and those that it does not clearly beat, best first."""
    skipped = set(set_aside)
    ranked = [] if study.comparison is None else list(study.comparison.index)
    ranked = [name for name in ranked if name not in skipped]
    return [name for name in ranked if not clearly_beats(study, ranked[0], name)]
