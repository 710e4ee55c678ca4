"""A result as JSON plus a set of netCDF groups, and back. Decoding runs no code from the file."""

import dataclasses
import datetime
import decimal
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import xarray as xr

from ..data.errors import InputError

# Single values that are kept as text, and how each is read back. A subclass precedes its parent.
TEXTUAL: dict[str, tuple[Any, Callable[[str], Any]]] = {
    "timestamp": (datetime.datetime, pd.Timestamp),
    "date": (datetime.date, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.fromisoformat),
    "duration": (datetime.timedelta, pd.Timedelta),
    "decimal": (decimal.Decimal, decimal.Decimal),
}
MASKED = (pd.arrays.IntegerArray, pd.arrays.BooleanArray, pd.arrays.FloatingArray)
# Each netCDF variable costs milliseconds, so arrays up to this size stay in the JSON.
SMALL = 256


@dataclasses.dataclass(frozen=True)
class UnsavedFunction:
    """Stands for a user's function in a loaded result: a file keeps only its name."""

    name: str

    @property
    def __name__(self) -> str:
        return self.name

    def __call__(self, *arguments: Any, **options: Any) -> NoReturn:
        raise InputError(
            f"A saved file keeps only the name of your function {self.name!r}. "
            "To run it again, make the rule anew with the function itself."
        )


@dataclasses.dataclass
class Encoder:
    """Turns values into JSON, and sets aside the arrays and xarray objects that they hold."""

    types: Mapping[str, type]
    arrays: dict[str, xr.Variable] = dataclasses.field(default_factory=dict)
    groups: dict[str, xr.Dataset] = dataclasses.field(default_factory=dict)

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.datetime64 | np.timedelta64):
            value = pd.Index([value])[0]
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or value is pd.NA or value is pd.NaT:
            return None
        if isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list):
            return [self.encode(item) for item in value]
        kind, content = self._tagged(value)
        return {kind: content}

    def _tagged(self, value: Any) -> tuple[str, Any]:
        encode = self.encode
        if isinstance(value, UnsavedFunction):
            return "function", value.name
        if self.types.get(type(value).__name__) is type(value):
            if dataclasses.is_dataclass(value):
                names = [field.name for field in dataclasses.fields(value)]
            else:
                names = value._fields
            return type(value).__name__, {name: encode(getattr(value, name)) for name in names}
        if isinstance(value, xr.DataTree):
            return "tree", {node.path: self._group(node.to_dataset()) for node in value.subtree}
        if isinstance(value, xr.Dataset):
            return "dataset", self._group(value)
        if isinstance(value, xr.DataArray):
            return "data_array", [encode(value.name), self._group(value.to_dataset(name="values"))]
        if isinstance(value, pd.DataFrame):
            columns = [self._column(column) for _, column in value.items()]
            return "frame", [encode(value.index), encode(value.columns), columns]
        if isinstance(value, pd.Series):
            return "series", [encode(value.index), encode(value.name), self._column(value)]
        if isinstance(value, pd.Index):
            levels = [self._column(value.get_level_values(i)) for i in range(value.nlevels)]
            return "index", [encode(list(value.names)), levels]
        if isinstance(value, np.ndarray):
            return self._array(value)
        if isinstance(value, tuple):
            return "tuple", encode(list(value))
        if isinstance(value, Mapping):
            return "dict", [[encode(key), encode(item)] for key, item in value.items()]
        if isinstance(value, pd.Interval):
            return "interval", encode([value.left, value.right, value.closed])
        if isinstance(value, pd.Period):
            return "period", [str(value), value.freqstr]
        for kind, (cls, _) in TEXTUAL.items():
            if isinstance(value, cls):
                return kind, str(value)
        if callable(value) and not type(value).__module__.startswith("matechoice."):
            return "function", getattr(value, "__name__", type(value).__name__)
        raise InputError(f"A {type(value).__name__} cannot be saved: it is not plain data.")

    def _array(self, array: np.ndarray) -> tuple[str, Any]:
        if array.dtype.kind in "Mm":
            return "times", [array.dtype.name, self.encode(array.astype(np.int64))]
        if array.dtype.kind not in "biuf":
            codes, distinct = pd.factorize(array.astype(object).ravel())
            codes = self.encode(codes.astype(np.int32).reshape(array.shape))
            return "labels", [array.dtype.kind, self.encode(list(distinct)), codes]
        if array.size <= SMALL:
            return "numbers", [array.dtype.name, list(array.shape), array.ravel().tolist()]
        name = f"array_{len(self.arrays)}"
        self.arrays[name] = xr.Variable([f"{name}_size"], array.ravel())
        return "array", [name, list(array.shape)]

    def _column(self, column: pd.Series | pd.Index) -> Any:
        if isinstance(column.dtype, pd.CategoricalDtype):
            values = pd.Categorical(column)
            return {"categorical": self.encode([values.codes, values.categories, values.ordered])}
        if isinstance(column.dtype, pd.DatetimeTZDtype):
            universal = pd.DatetimeIndex(column).tz_convert(None).to_numpy()
            return {"zoned": self.encode([universal, str(column.dtype.tz)])}
        if isinstance(column.array, MASKED):
            dtype: Any = column.dtype
            filled = column.array.to_numpy(dtype.numpy_dtype, na_value=0)
            return {"nullable": self.encode([dtype.name, filled, np.asarray(column.isna())])}
        return self.encode(column.to_numpy())

    def _group(self, dataset: xr.Dataset) -> Any:
        """Set a data set aside. netCDF forbids some names, so the real ones go in the JSON."""
        # xarray would read labels back with each as wide as the longest, so many go in the JSON.
        labels = {
            name: index.to_numpy(dtype=object)
            for name, index in dataset.indexes.items()
            if index.dtype.kind in "OU" and len(index) > SMALL
        }
        dataset = dataset.assign_coords({k: np.arange(len(v)) for k, v in labels.items()})
        names = {*dataset.variables, *dataset.dims}
        legal = sorted(name for name in map(str, names) if name.isidentifier())
        others = sorted(set(map(str, names)) - set(legal))
        aliases = {name: f"renamed_{index}" for index, name in enumerate(others)}
        group = f"group_{len(self.groups)}"
        self.groups[group] = dataset.rename(aliases).drop_attrs().drop_encoding()
        order = list(dataset.data_vars)
        parts = [group, {alias: name for name, alias in aliases.items()}, order]
        return [*parts, self.encode(labels)] if labels else parts


@dataclasses.dataclass(frozen=True)
class Decoder:
    """The inverse of `Encoder`. It builds only the classes that `types` lists.

    `upgrades` has, by class and field, what turns the value that a release saved into today's.
    """

    types: Mapping[str, type]
    groups: Mapping[str, xr.Dataset]
    upgrades: Mapping[tuple[str, str], Callable[[Any], Any]] = dataclasses.field(
        default_factory=dict
    )

    def decode(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.decode(item) for item in node]
        if not isinstance(node, dict):
            return node
        [(kind, content)] = node.items()
        match kind:
            case "function":
                return UnsavedFunction(str(content))
            case "tree":
                return xr.DataTree.from_dict({k: self._group(*v) for k, v in content.items()})
            case "dataset":
                return self._group(*content)
            case "data_array":
                return self._group(*content[1])["values"].rename(self.decode(content[0]))
            case "numbers":
                return np.array(content[2], dtype=content[0]).reshape(content[1])
            case "array":
                return self.groups["arrays"][content[0]].to_numpy().reshape(content[1])
            case _ if kind in self.types:
                values = {name: self.decode(value) for name, value in content.items()}
                for (owner, name), upgrade in self.upgrades.items():
                    if owner == kind and values.get(name):
                        values[name] = upgrade(values[name])
                return _rebuild(self.types[kind], values)
            case _ if kind in TEXTUAL:
                return TEXTUAL[kind][1](content)
        return _container(kind, self.decode(content) if isinstance(content, list) else content)

    def _group(
        self, group: str, names: dict[str, str], order: list[str], labels: Any = None
    ) -> xr.Dataset:
        dataset = self.groups[group].rename(names).drop_encoding()
        dataset = dataset.assign_coords(self.decode(labels) or {})
        return dataset[order] if order else dataset


def _container(kind: str, parts: list[Any]) -> Any:
    match kind, parts:
        case "tuple", _:
            return tuple(parts)
        case "dict", _:
            return dict(parts)
        case "labels", [dtype, distinct, codes]:
            values = np.fromiter([*distinct, None], dtype=object)[codes]
            return values.astype(str) if dtype == "U" else values
        case "times", [dtype, ticks]:
            return ticks.astype(dtype)
        case "zoned", [universal, zone]:
            return pd.DatetimeIndex(universal, tz="UTC").tz_convert(zone).array
        case "nullable", [dtype, filled, missing]:
            return pd.Series(filled, dtype=dtype).mask(missing).array
        case "interval", [left, right, closed]:
            return pd.Interval(left, right, closed)
        case "period", [text, frequency]:
            return pd.Period(text, frequency)
        case "categorical", [codes, categories, ordered]:
            return pd.Categorical.from_codes(codes, categories, ordered)
        case "index", [[name], [values]]:
            return pd.Index(values, name=name, tupleize_cols=False)
        case "index", [names, levels]:
            return pd.MultiIndex.from_arrays(levels, names=names)
        case "series", [index, name, values]:
            return pd.Series(values, index=index, name=name)
        case "frame", [index, names, columns]:
            frame = pd.DataFrame(dict(enumerate(columns)), index=index)
            return frame.set_axis(names, axis="columns")
    raise InputError(f"it holds a {kind!r}, which matechoice does not write")


def _rebuild(cls: Any, values: dict[str, Any]) -> Any:
    """Set the fields, since a constructor's arguments may differ from them, and then check them."""
    if not dataclasses.is_dataclass(cls):
        return cls(**values)
    instance: Any = object.__new__(cls)  # pyright: ignore[reportArgumentType]
    for field in dataclasses.fields(cls):
        if field.name in values:
            value = values[field.name]
        elif field.default_factory is not dataclasses.MISSING:
            value = field.default_factory()
        elif field.default is not dataclasses.MISSING:
            value = field.default
        else:
            raise InputError(f"its {type(instance).__name__} has no {field.name}")
        object.__setattr__(instance, field.name, value)
    if hasattr(instance, "__post_init__"):
        instance.__post_init__()
    return instance
