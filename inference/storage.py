"""Results as netCDF files."""

import json
import os
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import xarray as xr

from ..data.arguments import checked
from ..data.errors import InputError
from ..data.header import as_names
from ..models.factors import as_fitted
from ..models.priors import Prior
from .columns import with_columns_used
from .encoding import Decoder, Encoder
from .families import family_module
from .findings import Finding, Refit, Size, Survey
from .output import FileKind, check_writable, expanded, replacing
from .survey import survey

FORMAT_VERSION = 2
HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
# A formula that is now refused opens as the one that was really fitted.
UPGRADES = {
    ("Screening", "stages"): lambda stages: tuple(map(as_fitted, stages)),
    ("Screening", "class_predictors"): as_fitted,
    ("RelationshipQuality", "formula"): as_fitted,
}


def _is_saved_result(path: Path) -> bool:
    import h5py

    try:
        with h5py.File(path) as file:
            return "matechoice_format" in file.attrs
    except OSError:
        return False


SAVED_RESULT = FileKind("a whole saved result", _is_saved_result)


@checked
def save(result: Any, path: str | os.PathLike[str], keep: str | Sequence[str] = ()) -> Path:
    """Write a result, with the columns that it uses and those in `keep`.

    An earlier result stays whole until the new one is complete. No other file is replaced.
    """
    path = check_writable(path, SAVED_RESULT)
    result = replace(result, surveyed=survey(result))  # While it still has its other columns.
    result = with_columns_used(result, as_names(keep))
    encoder = Encoder(_types(result.family))
    contents = json.dumps(encoder.encode(result))
    attrs = {"matechoice_format": FORMAT_VERSION, "family": result.family, "result": contents}
    # Checksums turn a damaged file into an error, not into other numbers.
    attrs["result_crc32"] = zlib.crc32(contents.encode())
    groups = {"/": xr.Dataset(attrs=attrs), "arrays": xr.Dataset(encoder.arrays), **encoder.groups}
    for group in groups.values():
        for array in group.variables.values():
            if array.dtype.kind in "biuf" and array.ndim and array.size:
                array.encoding = {"fletcher32": True}
    # HDF5 can crash when a disk fills under it, so it writes to memory.
    image = xr.DataTree.from_dict(groups).to_netcdf(engine="h5netcdf")
    with replacing(path, SAVED_RESULT) as draft:
        draft.write_bytes(image)
    return path


@checked
def load(path: str | os.PathLike[str]) -> Any:
    """Read a result that `save` wrote. No code in the file is run."""
    path = expanded(path)
    groups = _read_groups(path)
    attrs = groups[""].attrs
    if "matechoice_format" not in attrs:
        raise InputError(f"{path.name} is a netCDF file from another program, not a saved result.")
    try:
        version = int(attrs["matechoice_format"])
        if version <= FORMAT_VERSION:
            if zlib.crc32(attrs["result"].encode()) != attrs["result_crc32"]:
                raise ValueError("its checksum does not match")
            decoder = Decoder(_types(attrs["family"]), groups, UPGRADES)
            return decoder.decode(json.loads(attrs["result"]))
    except InputError as error:
        raise InputError(f"{path.name} is refused: {error}") from None
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{path.name} is damaged or was edited ({error!r}).") from error
    raise InputError(
        f"{path.name} was saved by a newer matechoice, in format {version}; this one reads up to "
        f"format {FORMAT_VERSION}. Upgrade matechoice."
    )


def _read_groups(path: Path) -> dict[str, xr.Dataset]:
    try:
        with path.open("rb") as file:
            signature = file.read(len(HDF5_SIGNATURE))
    except OSError as error:
        raise InputError(f"Cannot open {str(path)!r}: {error.strerror}.") from None
    if not HDF5_SIGNATURE.startswith(signature):
        raise InputError(f"{path.name} is not a saved result: it is a file of another kind.")
    try:
        with xr.open_datatree(path, engine="h5netcdf", phony_dims="access") as tree:
            return {node.path[1:]: node.to_dataset().load() for node in tree.subtree}
    except (OSError, KeyError, RuntimeError, ValueError) as error:
        raise InputError(
            f"{path.name} is truncated or damaged. Copy it again, or repeat the fit."
        ) from error


def _types(family: str) -> dict[str, type]:
    shared = Prior, Finding, Refit, Size, Survey
    classes = (*shared, *family_module("inference", family).SAVED)
    return {cls.__name__: cls for cls in classes}
