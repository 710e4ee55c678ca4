import datetime
import decimal
import json
import tracemalloc
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from matechoice import InputError
from matechoice.inference.encoding import Decoder, Encoder


@dataclass(frozen=True)
class Box:
    content: object
    size: int = 3


def round_trip(value):
    encoder = Encoder({"Box": Box})
    text = json.dumps(encoder.encode(value))
    tree = xr.DataTree.from_dict({"arrays": xr.Dataset(encoder.arrays), **encoder.groups})
    stored = xr.load_datatree(tree.to_netcdf(engine="h5netcdf"), engine="h5netcdf")
    groups = {name: node.to_dataset() for name, node in stored.children.items()}
    return Decoder({"Box": Box}, groups).decode(json.loads(text))


def test_containers():
    value = Box({"a": (1, 2.5, None), (1, "b"): [True, float("inf"), "é\0"], 3: Box(())})
    assert round_trip(value) == value


@pytest.mark.parametrize("rows", [0, 3, 400])
def test_frames_and_arrays(rows):
    rng = np.random.default_rng(rows)
    frame = pd.DataFrame(
        {
            "x/y": rng.normal(size=rows).astype(np.float32),
            "flag": rng.random(rows) < 0.5,
            "count": rng.integers(0, 9, rows, dtype=np.int8),
            "id": np.array([[7, "007", None][i % 3] for i in range(rows)], dtype=object),
            "level": pd.Categorical.from_codes(rng.integers(-1, 2, rows), ["b", "a"]),
        },
        index=pd.MultiIndex.from_arrays([np.arange(rows), np.arange(rows) * 0.5], names=["i", "j"]),
    )
    array = np.asfortranarray(rng.normal(size=(rows, 2)))
    frame_again, series_again, array_again = round_trip([frame, frame["flag"], array])
    pd.testing.assert_frame_equal(frame_again, frame)
    pd.testing.assert_series_equal(series_again, frame["flag"])
    np.testing.assert_array_equal(array_again, array, strict=True)


def test_a_data_set_keeps_names_that_netcdf_forbids():
    variables = {"z": (("draw", "a/b"), np.eye(2)), "log(a / b)": ("draw", [True, False])}
    dataset = xr.Dataset(variables, {"a/b": ["<i>", "é"]})
    again = round_trip(dataset)
    xr.testing.assert_identical(again, dataset)
    assert list(again.data_vars) == list(variables)


def test_a_function_is_kept_by_name_only():
    function = round_trip(round_trip(round_trip))
    assert function.__name__ == "round_trip"
    with pytest.raises(InputError, match="only the name"):
        function(1)


def test_a_field_added_later_takes_its_default():
    assert Decoder({"Box": Box}, {}).decode({"Box": {"content": 1}}) == Box(1, 3)


def test_only_listed_classes_are_built():
    with pytest.raises(InputError, match="Popen"):
        Decoder({"Box": Box}, {}).decode({"Popen": ["true"]})


@pytest.mark.parametrize("copies", [1, 100])
def test_a_column_keeps_its_declared_type(copies):
    days = pd.to_datetime(["2020-03-01 10:00:00.000000001", None, "1901-01-01"], format="ISO8601")
    columns = {
        "ordered": pd.Categorical([3, None, 1], [3, 2, 1], ordered=True),
        "bands": pd.cut([1, 5, np.nan], [0, 2, 9]),
        "moment": days,
        "zoned": days.tz_localize("UTC").tz_convert("Europe/Oslo"),
        "wait": days - days[0].floor("D"),
        "days": pd.Categorical(days),
        "month": days.to_period("M"),
        "whole": pd.array([2**60 + 1, None, 0], "Int64"),
        "answer": pd.array([True, None, False], "boolean"),
        "cells": [datetime.date(2020, 3, 1), datetime.time(9, 30), decimal.Decimal("1.10")],
    }
    frame = pd.concat([pd.DataFrame(columns)] * copies)
    pd.testing.assert_frame_equal(round_trip(frame), frame, check_exact=True)


def test_one_long_id_does_not_widen_all_the_others():
    ids = np.array(["x" * 5000, *map(str, range(20_000))], dtype=object)
    value = [ids, pd.DataFrame({"id": pd.Categorical(ids)}, pd.Index(ids))]
    value.append(xr.Dataset({"score": ("unit", np.zeros(len(ids)))}, {"unit": ids}))
    tracemalloc.start()
    again = round_trip(value)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(ids) * 5000 / 2  # An eighth of what fixed-width text would take.
    assert list(again[0]) == list(again[1]["id"]) == list(again[2]["unit"].values) == list(ids)
