"""Four rows in each kind of file that a frame reads. Every element of row i is i."""

import gzip
import struct

import numpy as np
import safetensors.numpy
from PIL import Image

ROWS = np.arange(4, dtype=np.uint8)[:, None].repeat(2, 1)
TABLE = "a,b,word\n" + "".join(
    f"{i},{i},{word}\n" for i, word in enumerate(["ant", "bee", "cat", "dog"])
)


def write_rows(folder):
    np.save(folder / "rows.npy", ROWS)
    np.savez_compressed(folder / "rows.npz", x=ROWS)
    safetensors.numpy.save_file({"x": ROWS}, folder / "rows.safetensors")
    (folder / "rows.csv").write_text(TABLE)
    (folder / "rows.csv.gz").write_bytes(gzip.compress(TABLE.encode()))
    idx = struct.pack(">4B2I", 0, 0, 8, 2, *ROWS.shape) + ROWS.tobytes()
    (folder / "rows-idx2-ubyte.gz").write_bytes(gzip.compress(idx))
    for kind in "png", "jpeg":
        (folder / kind).mkdir()
        for i in range(len(ROWS)):
            Image.new("L", (8, 8), i).save(folder / kind / f"{i}.{kind}", quality=100)
