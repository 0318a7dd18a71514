"""Lays out the gas optics example's inputs and results with a row for each layer. It writes the
last tenth of the sites to FOLDER/test.npz, and the others to FOLDER/train.npz."""

import argparse
from pathlib import Path

import numpy as np

BANDS, LAYERS, POINTS = 14, 60, 16


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("air", type=Path, help="what gas_optics/make_inputs.py wrote")
    parser.add_argument("depths", type=Path, help="what firth run made of that")
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()

    x = np.dstack([np.load(options.air / f"{name}.npy") for name in ("T", "p", "n_d", "r_gas")])
    # Some g-points absorb nothing, but all scatter, so the sum has a logarithm.
    depths = np.load(options.depths / "tau_g.npy") + np.load(options.depths / "tau_r.npy")
    target = depths.reshape(-1, BANDS, LAYERS, POINTS).swapaxes(1, 2)

    options.folder.mkdir(parents=True, exist_ok=True)
    first_tested = len(x) * 9 // 10
    for name, sites in {"train": slice(first_tested), "test": slice(first_tested, None)}.items():
        np.savez(
            options.folder / f"{name}.npz",
            x=x[sites].reshape(-1, x.shape[-1]),
            target=target[sites].reshape(-1, BANDS * POINTS),
        )


if __name__ == "__main__":
    main()
