"""Draws in ArviZ's `.nc`: HDF5, with `/posterior/NAME` shaped (chain, draw, ...)."""

from __future__ import annotations

from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from dslc.check.draws import Axes, Series, wrong_shape
from dslc.diagnostics import SolveError
from dslc.limits import MAX_CSV_ROWS, MAX_NUMBERS_HELD
from dslc.tables.columns import too_large


def read_netcdf(path: Path, file: str, name: str, axes: Axes) -> list[Series]:
    """A series for each element, the last index running fastest. Chains follow one another."""
    try:
        import h5py  # type: ignore[import-untyped]
    except ImportError:
        message, help = f"reading {file} needs h5py", 'run `pip install "dslc[arviz]"`'
        raise SolveError("missing-extra", message, help) from None
    try:
        with h5py.File(path, "r") as root:
            group = root.get("posterior")
            if not isinstance(group, h5py.Group):
                help = "save the fit with ArviZ's `to_netcdf`"
                raise SolveError("not-draws", f"{file} has no `posterior` group", help)
            variables = {
                key: item
                for key, item in group.items()
                if isinstance(item, h5py.Dataset) and item.ndim >= 2 and item.dtype.kind in "biuf"
            }
            return _read(variables, file, name, axes)
    except OSError as error:
        message = f"{file} is cut short, or is not a netCDF-4 file: {error}"
        raise SolveError("unreadable-file", message, "save or copy the file again") from None


def _read(variables: dict[str, Any], file: str, name: str, axes: Axes) -> list[Series]:
    base, _, picked = name.removesuffix("]").partition("[")
    if base not in variables:
        listed = ", ".join(f"`{key}`" for key in list(variables)[:12]) or "nothing"
        message = f"{file} has no posterior variable `{base}`"
        raise SolveError("missing-column", message, f"it has {listed}")
    data = variables[base]
    chains, draws, *sizes = data.shape
    if len({variable.shape[:2] for variable in variables.values()}) > 1:
        message = f"{file}: the variables do not all start with the same chains and draws"
        raise SolveError("not-draws", message, "save the fit with ArviZ's `to_netcdf`")
    if chains * draws > MAX_CSV_ROWS or data.size > MAX_NUMBERS_HELD:
        raise too_large(file, f"{MAX_CSV_ROWS:,} draws, or {MAX_NUMBERS_HELD:,} numbers")
    written = [_coordinates(data, axis) for axis in range(2, data.ndim)]
    wanted: list[tuple[str, ...]]
    if picked and not axes:
        wanted = [(index.strip(),) for index in picked.split(",")]
        fits = all(index in own for (index,), own in zip(wanted, written, strict=False))
    else:
        wanted = [_matched(own, axis) for own, axis in zip(written, axes, strict=False)]
        fits = not picked and sizes == list(map(len, axes)) and all(wanted)
    if not fits or len(wanted) != len(sizes):
        held = " by ".join(f"{len(own)} ({', '.join(own[:4])})" for own in written) or "one value"
        raise wrong_shape(file, name, f"{held} in each draw", axes)

    def place(element: tuple[str, ...], draw: int) -> str:
        index = f"[{', '.join(element)}]" * bool(element)
        return f"{file}, chain {draw // draws}, draw {draw % draws} of `{base}{index}`"

    values = data[()].astype(float).reshape(chains * draws, *sizes)
    values[values == data.attrs.get("_FillValue", float("nan"))] = float("nan")
    return [
        Series(values[(..., *map(tuple.index, written, element))].tolist(), partial(place, element))
        for element in product(*wanted)
    ]


def _coordinates(data: Any, axis: int) -> tuple[str, ...]:
    """The names that ArviZ shows along an axis."""
    scales = data.dims[axis].values()
    names = scales[0][()].tolist() if scales else []
    if len(set(names)) != data.shape[axis]:
        names = range(data.shape[axis])
    return tuple(x.decode(errors="replace") if isinstance(x, bytes) else str(x) for x in names)


def _matched(written: tuple[str, ...], axis: tuple[str, ...]) -> tuple[str, ...]:
    """Labels go by name, and numbers by position. Labels that differ match nothing."""
    if axis[0].isdigit() or all(name.isdigit() for name in written):
        return written
    return axis if set(axis) == set(written) else ()
