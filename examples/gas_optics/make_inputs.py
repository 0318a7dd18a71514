"""Writes the tables and some atmospheres for gas_optics.mlir, each as FOLDER/NAME.npy."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]

GASES = ("h2o", "co2", "o3", "n2o", "co", "ch4", "o2")
REGIONS = ("lower", "upper")
BANDS, POINTS, LAYERS, MINOR_TERMS = 14, 16, 60, 53
TEMPERATURES, PRESSURES, ETAS = 14, 60, 9
WATER, CARBON_DIOXIDE, DRY_AIR = 0, 1, -1
UNSCALED, BY_DENSITY, BY_WATER, BY_ALL_BUT_WATER = range(4)

GRAVITY, AVOGADRO = 9.80665, 6.02214076e23
DRY_AIR_KG_PER_MOLE, WATER_KG_PER_MOLE = 0.028964, 0.018016


def narrowed(arrays: Arrays) -> Arrays:
    """In the types and the order that C has."""
    types = {"f": np.float32, "i": np.int32}
    return {name: np.ascontiguousarray(a, types[a.dtype.kind]) for name, a in arrays.items()}


# The real tables


def read_netcdf(path: Path) -> Arrays:
    import netCDF4

    with netCDF4.Dataset(path) as file:
        variables = {name: np.asarray(variable[...]) for name, variable in file.variables.items()}
    shape = TEMPERATURES, PRESSURES, ETAS, BANDS * POINTS
    if "rayl_lower" not in variables or variables["kmajor"].shape != shape:
        raise ValueError(f"{path} is not RRTMGP's shortwave k-distribution with 224 g-points")
    return variables


def strings(characters: Array) -> list[str]:
    return [row.tobytes().decode().strip(" \0") for row in characters]


def by_band(table: Array) -> Array:
    """From [..., g-point] to [band, ..., g-point of the band]."""
    return np.stack(np.split(table, BANDS, axis=-1))


def key_gases(file: Arrays) -> Arrays:
    """The file counts its gases from 1, with 0 for dry air."""
    names = ["dry air", *strings(file["gas_names"])]
    pairs = file["key_species"].copy()
    # Where a band has no key gas, RRTMGP takes carbon dioxide twice.
    pairs[(pairs == 0).all(axis=-1)] = names.index(GASES[CARBON_DIOXIDE])
    numbers = np.array([GASES.index(name) if name in GASES else DRY_AIR for name in names])
    ratios = file["vmr_ref"].T[np.arange(2)[:, None], pairs]  # band, region, pair, temperature
    return {"key_gas": numbers[pairs], "eta_half": ratios[:, :, 0] / ratios[:, :, 1]}


def minor_mode(file: Arrays, region: str, term: int) -> int:
    if not file[f"minor_scales_with_density_{region}"][term]:
        return UNSCALED
    if not strings(file[f"scaling_gas_{region}"])[term]:
        return BY_DENSITY
    return BY_ALL_BUT_WATER if file[f"scale_by_complement_{region}"][term] else BY_WATER


def minor_terms(file: Arrays) -> Arrays:
    """Those of the seven gases, sorted by band and then by region."""
    gas_of = dict(zip(strings(file["identifier_minor"]), strings(file["gas_minor"]), strict=True))
    tables, gases, modes, counts = [], [], [], np.zeros((BANDS, 2), int)
    for band, side in np.ndindex(BANDS, 2):
        region = REGIONS[side]
        bands = (file[f"minor_limits_gpt_{region}"][:, 0] - 1) // POINTS
        for term, name in enumerate(strings(file[f"minor_gases_{region}"])):
            if bands[term] == band and gas_of[name] in GASES:
                first = file[f"kminor_start_{region}"][term] - 1
                tables.append(file[f"kminor_{region}"][..., first : first + POINTS])
                gases.append(GASES.index(gas_of[name]))
                modes.append(minor_mode(file, region, term))
                counts[band, side] += 1
    return {
        "k_minor": np.array(tables),
        "minor_gas": np.array(gases),
        "minor_mode": np.array(modes),
        "minor_range": ranges(counts),
    }


def ranges(counts: Array) -> Array:
    ends = counts.cumsum().reshape(counts.shape)
    return np.stack([ends - counts, ends], axis=-1)


def real_tables(file: Arrays) -> Arrays:
    rayleigh = np.stack([file[f"rayl_{region}"] for region in REGIONS])
    tables = {"k_major": by_band(file["kmajor"]), "k_rayleigh": by_band(rayleigh)}
    return narrowed(tables | key_gases(file) | minor_terms(file))


# Made-up data


def generated_tables() -> Arrays:
    """They have the real ones' shapes and orders of magnitude, but no physics."""
    random = np.random.default_rng(0)

    def around(typical: float, *shape: int) -> Array:
        return typical * random.lognormal(0, 1, shape)

    counts = random.multinomial(MINOR_TERMS, np.full(2 * BANDS, 0.5 / BANDS))
    first_gas = random.integers(0, len(GASES), (BANDS, 2))
    second_gas = random.integers(DRY_AIR, len(GASES), (BANDS, 2))
    tables = {
        "k_major": around(1e-22, BANDS, TEMPERATURES, PRESSURES, ETAS, POINTS),
        "k_rayleigh": around(1e-28, BANDS, 2, TEMPERATURES, ETAS, POINTS),
        "k_minor": around(1e-23, MINOR_TERMS, TEMPERATURES, ETAS, POINTS),
        "key_gas": np.stack([first_gas, second_gas], axis=-1),
        "minor_range": ranges(counts.reshape(BANDS, 2)),
        "minor_gas": random.integers(0, len(GASES), MINOR_TERMS),
        "minor_mode": random.integers(0, 4, MINOR_TERMS),
    }
    typical = np.append(atmospheres(1)["r_gas"].mean(axis=(0, 1)), 1)
    balance = typical[first_gas] / typical[second_gas]
    return narrowed(tables | {"eta_half": balance[..., None] * around(1, BANDS, 2, TEMPERATURES)})


def mole_ratios(p: Array, height: Array, surface_water: Array) -> Array:
    water = 4e-6 + surface_water * (p / 1e5) ** 3.5
    ozone = 3e-8 + 8e-6 * np.exp(-(((height - 33) / 10) ** 2))
    return np.stack(np.broadcast_arrays(water, 4e-4, ozone, 3.3e-7, 1e-7, 1.8e-6, 0.209), axis=-1)


def atmospheres(sites: int) -> Arrays:
    """Clear skies from polar to tropical, each with its top layer first."""
    random = np.random.default_rng(1)
    surface_T = random.uniform(250, 305, (sites, 1))
    surface_p = random.uniform(85e3, 103e3, (sites, 1))
    edges = 5 + surface_p * np.linspace(0, 1, LAYERS + 1) ** 2.5
    p = (edges[:, :-1] + edges[:, 1:]) / 2
    height = 7 * np.log(surface_p / p)  # in kilometres
    stratosphere = np.interp(height, [20, 48, 80], [210, 270, 200])
    T = np.maximum(surface_T - 6.5 * height, stratosphere) + random.normal(0, 2, p.shape)
    r_gas = mole_ratios(p, height, 0.012 * np.exp((surface_T - 288) / 16))
    kg_per_square_cm = np.diff(edges) / GRAVITY / 1e4
    moles = kg_per_square_cm / (DRY_AIR_KG_PER_MOLE + WATER_KG_PER_MOLE * r_gas[..., WATER])
    return narrowed({"T": T, "p": p, "n_d": AVOGADRO * moles, "r_gas": r_gas})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path)
    add("--netcdf", type=Path, help="rrtmgp-gas-sw-g224.nc; without it the tables are made up")
    add("--sites", type=int, default=100, help="how many atmospheres; default: 100")
    options = parser.parse_args()
    try:
        tables = real_tables(read_netcdf(options.netcdf)) if options.netcdf else generated_tables()
        options.folder.mkdir(parents=True, exist_ok=True)
        for name, array in (tables | atmospheres(options.sites)).items():
            np.save(options.folder / f"{name}.npy", array)
    except (ImportError, OSError, ValueError) as error:
        parser.exit(1, f"{parser.prog}: error: {error}\n")


if __name__ == "__main__":
    main()
