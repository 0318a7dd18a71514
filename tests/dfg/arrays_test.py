"""Operations on vectors, memrefs and tensors."""

import unittest

import numpy as np
from operations import OperationTest, Operator, unsigned


class Arrays(OperationTest):
    def test_vectors(self):
        u, v, m, x = self.small(12), self.small(12), self.small(3, 4), self.small()
        k, i = self.small(12, dtype=np.int32), np.arange(5) % 3
        f = Operator(types={"i": "index"}, u=u, v=v, m=m, x=x, k=k, i=i)
        V, M, R, every = "vector<12xf32>", "vector<3x4xf32>", "vector<4xf32>", np.arange(5)

        def changed(array, index, value):
            copy = array.copy()
            copy[index] = value
            return copy

        f.add(f"arith.mulf %u, %v : {V}", u * v)
        f.add(f"vector.fma %u, %v, %u : {V}", u * v + u)
        less = f"%l$ = arith.cmpf olt, %u, %v : {V}\n"
        f.add(less + f"%r$ = arith.select %l$, %u, %v : vector<12xi1>, {V}", np.minimum(u, v))
        f.add(f"arith.sitofp %k : vector<12xi32> to {V}", k.astype(np.float32))
        f.add(f"vector.splat %x : {R}", np.repeat(x[:, None], 4, 1))
        f.add(f"vector.broadcast %x : f32 to {M}", x[:, None, None] + 0 * m)
        f.add(f"vector.broadcast %u : {V} to vector<2x12xf32>", np.stack([u, u], 1))
        column = f"%s$ = vector.shape_cast %u : {V} to vector<12x1xf32>\n"
        stretch = "%r$ = vector.broadcast %s$ : vector<12x1xf32> to vector<12x2xf32>"
        f.add(column + stretch, np.stack([u, u], 2))
        f.add(f"vector.extract %m[1, 2] : f32 from {M}", m[:, 1, 2])
        f.add(f"vector.extract %m[2] : {M}", m[:, 2])
        f.add(f"vector.extract %m[%i] : {R} from {M}", m[every, i])
        f.add(f"vector.extractelement %u[%i : index] : {V}", u[every, i])
        f.add(f"vector.insert %x, %m[%i, 3] : f32 into {M}", changed(m, (every, i, 3), x))
        f.add(f"vector.insertelement %x, %u[%i : index] : {V}", changed(u, (every, i), x))
        row = f"%a$ = vector.extract %m[0] : {R} from {M}\n"
        f.add(row + f"%r$ = vector.insert %a$, %m[2] : {R} into {M}", m[:, [0, 1, 0]])
        where = "{offsets = [5], strides = [1]}"
        text = f"%r$ = vector.insert_strided_slice %a$, %u {where} : {R} into {V}"
        f.add(row + text, changed(u, np.s_[:, 5:9], m[:, 0]))
        where = "{offsets = [1, 1], sizes = [2, 3], strides = [1, 1]}"
        f.add(f"vector.extract_strided_slice %m {where} : {M} to vector<2x3xf32>", m[:, 1:, 1:])
        f.add(f"vector.shape_cast %m : {M} to {V}", m.reshape(5, 12))
        f.add(f"vector.transpose %m, [1, 0] : {M} to vector<4x3xf32>", m.transpose(0, 2, 1))
        mask = [23, 0, 1, 2, 9, 6, 3, 11, 12, 13, 5, 5]
        f.add(f"vector.shuffle %u, %v {mask} : {V}, {V}", np.hstack([u, v])[:, mask])
        f.add(f"vector.shuffle %m, %m [4, 0] : {M}, {M}", m[:, [1, 0]])
        mixed = np.stack([u, v], 2).reshape(5, 24)
        f.add(f"vector.interleave %u, %v : {V} -> vector<24xf32>", mixed)
        f.add(f"%e$, %r$ = vector.deinterleave %u : {V} -> vector<6xf32>", u[:, 1::2])
        parts = row + f"%p$:4 = vector.to_elements %a$ : {R}\n"
        text = "%r$ = vector.from_elements %p$#3, %x : vector<2xf32>"
        f.add(parts + text, np.stack([m[:, 0, 3], x], 1))
        f.add("vector.step : vector<3xindex>", np.tile(np.arange(3), (5, 1)), "vector<3xindex>")
        f.add("vector.create_mask %i : vector<3xi1>", np.arange(3) < i[:, None])
        f.add("vector.constant_mask [1] : vector<2xi1>", np.tile([True, False], (5, 1)))
        f.add(row + f"%r$ = vector.outerproduct %u, %a$ : {V}, {R}", u[..., None] * m[:, :1])
        f.add(f"vector.outerproduct %u, %x, %v : {V}, f32", u * x[:, None] + v)
        for text, expected in [
            (f"%m, %a$, %z$ : {M}, {R} into vector<3xf32>", np.einsum("nij,nj->ni", m, m[:, 0])),
            (f"%m, %a$, %x : {M}, {R} into f32", np.einsum("nij,nj->n", m, m[:, 0]) + x),
        ]:
            axes = "i, j", "j", "i" * (expected.ndim - 1)
            maps = ", ".join(f"affine_map<(i, j) -> ({each})>" for each in axes)
            zeros = "%z$ = arith.constant dense<0.0> : vector<3xf32>\n"
            f.add(
                f"{row}{zeros}%r$ = vector.contract {{indexing_maps = [{maps}]}} {text}", expected
            )
        for kind, reduce in ("add", np.sum), ("mul", np.prod), ("maximumf", np.max):
            f.add(f"vector.reduction <{kind}>, %u : {V} into f32", reduce(u, 1))
        f.add(f"vector.reduction <minnumf>, %u, %x : {V} into f32", np.minimum(u.min(1), x))
        for kind, expected in [
            ("add", k.sum(1)),
            ("and", np.bitwise_and.reduce(k, 1)),
            ("xor", np.bitwise_xor.reduce(k, 1)),
            ("minsi", k.min(1)),
            ("maxui", unsigned(k).max(1)),
        ]:
            f.add(f"vector.reduction <{kind}>, %k : vector<12xi32> into i32", expected.astype("i4"))
        text = f"%r$ = vector.multi_reduction <add>, %m, %a$ [0] : {M} to {R}"
        f.add(row + text, m.sum(1) + m[:, 0])
        f.add(f"vector.multi_reduction <add>, %m, %x [0, 1] : {M} to f32", m.sum((1, 2)) + x)
        self.verify(f)

    def test_memrefs_and_tensors(self):
        m, t, x, i = self.small(3, 4), self.small(2, 2), self.small(), np.arange(5) % 3
        M, T, R, every = "memref<3x4xf32>", "tensor<2x2xf32>", "vector<4xf32>", np.arange(5)
        table = "memref.global constant @table : memref<3xf32> = dense<[5.0, 6.0, 7.0]>"
        f = Operator(table, {"m": M, "t": T, "i": "index"}, m=m, t=t, x=x, i=i)
        f.add(f"memref.load %m[%i, %c3] : {M}", m[every, i, 3])
        f.add(f"memref.dim %m, %c1 : {M}", np.full(5, 4), "index")
        f.add(f"vector.load %m[%i, %c0] : {M}, {R}", m[every, i])
        padded = np.concatenate([m[:, 1], np.repeat(x[:, None], 2, 1)], 1)
        text = f"vector.transfer_read %m[%c1, %i], %x : {M}, {R}"
        f.add(text, np.array([padded[n, i[n] : i[n] + 4] for n in every]))
        stored = m.copy()
        stored[every, i, 1] = x
        stored[:, 2] = m[:, 0]
        stored[:, 1, 2:] = m[:, 0, :2]
        f.add(
            f"""%r$ = memref.alloc() {{alignment = 64 : i64}} : {M}
            %alias$ = memref.cast %r$ : {M} to {M}
            memref.copy %m, %r$ : {M} to {M}
            memref.store %x, %alias$[%i, %c1] : {M}
            %v$ = vector.transfer_read %m[%c0, %c0], %x {{in_bounds = [true]}} : {M}, {R}
            vector.store %v$, %r$[%c2, %c0] : {M}, {R}
            vector.transfer_write %v$, %r$[%c1, %c2] : {R}, {M}""",
            stored,
            M,
        )
        text = f"memref.collapse_shape %m [[0, 1]] : {M} into memref<12xf32>"
        f.add(text, m.reshape(5, 12), "memref<12xf32>")
        text = "%g$ = memref.get_global @table : memref<3xf32>\n"
        f.add(text + "%r$ = memref.load %g$[%i] : memref<3xf32>", np.float32(i + 5))
        text = "%s$ = memref.alloca() : memref<f32>\nmemref.store %x, %s$[] : memref<f32>\n"
        f.add(text + "%r$ = memref.load %s$[] : memref<f32>", x)
        B = "memref<3xvector<4xf32>>"
        text = f"""%b$ = memref.alloca() : {B}
        %v$ = vector.load %m[%c1, %c0] : {M}, {R}
        memref.store %v$, %b$[%i] : {B}
        %r$ = memref.load %b$[%c1] : {B}"""
        f.add(text, m[:, 1] * (i == 1)[:, None])
        lanes = f"""%k$ = vector.create_mask %i : vector<4xi1>
        %o$ = arith.constant dense<[5, -1, 99, 99]> : vector<4xi32>
        %v$ = vector.splat %x : {R}
        """
        chosen, rest = np.arange(4) < i[:, None], f"vector<4xi1>, {R}"
        text = f"%r$ = vector.maskedload %m[%c2, %c2], %k$, %v$ : {M}, {rest} into {R}"
        f.add(lanes + text, np.where(chosen, m[:, 2, [2, 3, 0, 0]], x[:, None]))
        scattered = f"[%c1, %c0][%o$], %k$, %v$ : {M}, vector<4xi32>, {rest}"
        text = f"%r$ = vector.gather %m{scattered} into {R}"
        f.add(lanes + text, np.where(chosen, m.reshape(5, 12)[:, [9, 3, 0, 0]], x[:, None]))
        marked = np.zeros((5, 12), np.float32)
        marked[:, [9, 3]] = marked[:, [10, 11]] = chosen[:, :2] * x[:, None]
        text = f"""%r$ = memref.alloc() : {M}
        vector.scatter %r${scattered}
        vector.maskedstore %r$[%c2, %c2], %k$, %v$ : {M}, {rest}"""
        f.add(lanes + text, marked.reshape(m.shape), M)
        text = f"""%s$ = tensor.extract_slice %t[1, 0] [1, 2] [1, 1] : {T} to tensor<2xf32>
        %r$ = tensor.insert_slice %s$ into %t[%c0, 0] [1, 2] [1, 1] : tensor<2xf32> into {T}"""
        f.add(text, t[:, [1, 1]], T)
        f.add(f"arith.addf %t, %t : {T}", t + t, T)
        f.add(f"tensor.extract %t[%c1, %c0] : {T}", t[:, 1, 0])
        corner = np.zeros_like(t)
        corner[:, 0, 1] = x
        text = f"%e$ = tensor.empty() : {T}\n%r$ = tensor.insert %x into %e$[%c0, %c1] : {T}"
        f.add(text, corner, T)
        f.add("tensor.from_elements %x, %x : tensor<2xf32>", np.stack([x, x], 1), "tensor<2xf32>")
        self.verify(f)


if __name__ == "__main__":
    unittest.main()
