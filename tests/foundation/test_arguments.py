import inspect
import os
import pickle
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pandas as pd
import pytest

from matechoice import ChoiceLog, InputError, Prior
from matechoice.data.arguments import check_type, checked, fits

CASES = [
    (int, [3, np.int8(3)], [True, np.True_, 3.0, "3", None]),
    (float, [3, 0.5, np.float32(1), np.int64(1)], [True, np.True_, "1", 1j, [1.0]]),
    (bool, [False, np.True_], ["no", 0, 1, None]),
    (str | None, ["", None, np.str_("a")], [b"a", 1, ["a"]]),
    (Sequence[str], [["a"], (), pd.Index(["a"]), {"a": 1}.keys()], ["ab", [1], {"a"}, {"a": 1}]),
    (Sequence[int], [range(3), np.arange(3), pd.Series([1])], [np.array(3), np.ones(2), b"ab"]),
    (Iterable[int], [iter([1]), {1}, range(2)], ["12", [1.5], 1]),
    (tuple[float, float], [(1, 7), [1, 7], np.ones(2)], [(1,), (1, 2, 3), "17", (1, "7")]),
    (Mapping[str, float], [{}, {"a": 1}], [{1: 1}, {"a": "1"}, [("a", 1)]]),
    (Literal["wald", 1] | None, ["wald", 1, None], ["Wald", True, np.ones(2)]),
    (str | os.PathLike[str], ["a", Path("a")], [3, None]),
    (Callable[[int], int], [abs, lambda seed: seed], ["abs", Prior]),
    (Annotated[int | str, "an id"], [1, "a"], [1.5]),
]


@pytest.mark.parametrize(("wanted", "right", "wrong"), CASES)
def test_types_mean_what_users_mean(wanted, right, wrong):
    assert all(fits(value, wanted) for value in right)
    for value in wrong:
        with pytest.raises(InputError, match=r"^size must be .+, not .+"):
            check_type("size", value, wanted)


@checked
@dataclass(frozen=True)
class Plan:
    size: int = 1
    after: "Plan | None" = None
    limits: Mapping[str, float] = field(default_factory=dict)


@checked
def study(log: ChoiceLog | None, *stages: str, by: Literal["wald"] = "wald", **sizes: int) -> "Out":  # noqa: F821
    return stages, sizes


def test_a_checked_function_is_otherwise_the_same():
    assert study(None, "a", "b", men=2) == (("a", "b"), {"men": 2})
    assert list(inspect.signature(study).parameters) == ["log", "stages", "by", "sizes"]
    assert list(inspect.signature(Plan).parameters) == ["size", "after", "limits"]
    assert pickle.loads(pickle.dumps(Plan(2, Plan()))) == Plan(2, Plan())
    with pytest.raises(TypeError, match=r"Plan\(\).*'sise'"):
        Plan(sise=2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: study(None, "a", 2), "Each of the stages must be a string, not 2"),
        (lambda: study(None, men="2"), "men must be a whole number, not '2'"),
        (lambda: study(None, by="Wald"), "Did you mean 'wald'"),
        (lambda: study(pd.DataFrame()), "not a DataFrame. Read the table first, with ChoiceLog.fr"),
        (lambda: check_type("alpha", Prior, Prior | float), r"Write Prior\(...\), with"),
        (lambda: replace(Plan(), after=3), "after must be a Plan or None, not 3"),
        (lambda: Plan(limits={"a": True}), r"a dict by name \(each item a number\)"),
    ],
)
def test_a_refusal_says_what_to_change(call, message):
    with pytest.raises(InputError, match=message):
        call()
