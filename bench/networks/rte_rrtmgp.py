"""RTE-RRTMGP's packaged kernels, in double precision, called through their C bindings.

They get the same tables and atmospheres as Firth, so they do the same gases' work. Everything is
put in their order and units beforehand, and their results stay in their own order. Shapes here are
C's, the reverse of Fortran's, and the kernels count from 1, with gas 0 for dry air.
"""

import ctypes
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from suite import Array

from .cases import RTE_LIBRARY, RTE_TABLES, example

BANDS, POINTS, LAYERS, GASES = 14, 16, 60, 7
ETAS, PRESSURES, TEMPERATURES = 9, 59, 14
WATER = 1
BLOCK_SIZES = 1, 2, 4, 5, 10, 20, 50, 100


def reference(argument: Any) -> Any:
    """It keeps its array alive."""
    array = np.asarray(argument)
    types = {"f": np.float64, "i": np.int32, "b": np.bool_}
    return np.ascontiguousarray(array, types[array.dtype.kind]).ctypes.data_as(ctypes.c_void_p)


def points_first(table: Array) -> Array:
    """From [band or term, temperature, ..., eta, g] to [g-point, ..., eta, temperature]."""
    moved = np.moveaxis(table, (-1, 1), (1, -1))
    return np.ascontiguousarray(moved.reshape(-1, *moved.shape[2:]), np.float64)


def minor_terms(given: dict[str, Array], side: int) -> list[Any]:
    bands = [b for b in range(BANDS) for _ in range(*given["minor_range"][b, side])]
    terms = [m for b in range(BANDS) for m in range(*given["minor_range"][b, side])]
    modes = given["minor_mode"][terms]
    return [
        points_first(given["k_minor"][terms]),
        POINTS * np.array(bands)[:, None] + [1, POINTS],
        modes > 0,  # it scales with density
        modes == 3,  # and with the complement of its scaling gas
        given["minor_gas"][terms] + 1,
        np.where(modes > 1, WATER, -1),
        POINTS * np.arange(len(terms)) + 1,
    ]


class Kernels:
    def __init__(self, given: dict[str, Array]) -> None:
        self.library, self.given = ctypes.CDLL(str(RTE_LIBRARY)), given
        flavours, numbers = np.unique(given["key_gas"].reshape(-1, 2), axis=0, return_inverse=True)
        self.flavours = len(flavours)
        self.sizes = GASES, self.flavours, ETAS, PRESSURES, TEMPERATURES

        file = example("gas_optics/make_inputs.py")["read_netcdf"](RTE_TABLES)
        log_p, T = np.log(file["press_ref"]), file["temp_ref"]
        steps = log_p[1] - log_p[0], T[0], T[1] - T[0], np.log(file["press_ref_trop"])
        self.grid = flavours + 1, log_p, T, *steps, file["vmr_ref"][:, : GASES + 1]

        limits = POINTS * np.arange(BANDS)[:, None] + [1, POINTS]
        self.bands = np.repeat(numbers.reshape(BANDS, 2) + 1, POINTS, axis=0), limits
        lower, upper = minor_terms(given, 0), minor_terms(given, 1)
        self.minor_sizes = [len(side[k]) for side in (lower, upper) for k in (1, 0)]
        self.minor = [array for pair in zip(lower, upper, strict=True) for array in pair]
        self.major = points_first(given["k_major"])
        self.rayleigh = np.stack([points_first(given["k_rayleigh"][:, side]) for side in (0, 1)])

        self.sites = len(given["T"])
        self.depths = np.zeros((2, self.sites * BANDS * POINTS * LAYERS))
        self.choose_block_size()

    def bound(self, name: str, *arguments: Any) -> Callable[[], object]:
        return partial(self.library[f"rrtmgp_{name}"], *map(reference, arguments))

    def work_arrays(self, columns: int) -> list[Array]:
        cells = columns * LAYERS
        weights = [np.zeros(n * cells * self.flavours) for n in (8, 4, 2)]
        nodes = [np.zeros(n * cells, np.int32) for n in (1, 2 * self.flavours, 1)]
        return [*weights, *nodes, np.zeros(cells, bool)]

    def block(self, sites: slice, work: list[Array], tau: Array) -> list[Callable[[], object]]:
        fmajor, fminor, col_mix, jtemp, jeta, jpress, tropo = work
        T, p, n_d, r_gas = (
            self.given[k][sites].T.astype(float) for k in ("T", "p", "n_d", "r_gas")
        )
        air = p, T, np.concatenate([n_d[None], r_gas * n_d])
        cells = T.shape[::-1]
        sizes = *cells, BANDS, BANDS * POINTS, *self.sizes
        found = jtemp, fmajor, fminor, col_mix, tropo, jeta, jpress
        absorbers = *self.minor_sizes, WATER, *self.bands, self.major, *self.minor
        absorbing = tropo, col_mix, fmajor, fminor, *air, jeta, jtemp, jpress
        scattering = WATER, n_d, air[2], fminor, jeta, tropo, jtemp
        return [
            self.bound("interpolation", *cells, *self.sizes, *self.grid, *air, *found),
            partial(tau[0].fill, 0),
            self.bound("compute_tau_absorption", *sizes, *absorbers, *absorbing, tau[0]),
            self.bound(
                "compute_tau_rayleigh", *sizes, *self.bands, self.rayleigh, *scattering, tau[1]
            ),
        ]

    def plan(self, columns: int) -> None:
        self.columns, self.calls, work = columns, [], self.work_arrays(columns)
        for k, tau in enumerate(np.split(self.depths, self.sites // columns, axis=1)):
            self.calls += self.block(slice(k * columns, (k + 1) * columns), work, tau)

    def choose_block_size(self) -> None:
        def seconds(columns: int) -> float:
            self.plan(columns)
            return min(timeit.repeat(self.run, number=1, repeat=5))

        self.plan(min((size for size in BLOCK_SIZES if self.sites % size == 0), key=seconds))

    def run(self) -> None:
        for call in self.calls:
            call()

    def results(self) -> list[Array]:
        blocks = self.depths.reshape(2, -1, BANDS, POINTS, LAYERS, self.columns)
        return list(blocks.transpose(0, 1, 5, 2, 4, 3).reshape(2, -1, POINTS))
