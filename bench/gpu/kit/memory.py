"""Where a call's arrays are: with the host, or on a CUDA device."""

import ctypes
from typing import Any

import numpy as np
from suite import Array


class HostMemory:
    def __init__(self) -> None:
        self.blocks: dict[int, Array] = {}

    def put(self, array: Array) -> int:
        block = array.copy()
        self.blocks[block.ctypes.data] = block
        return int(block.ctypes.data)

    def get(self, address: int, like: Array) -> Array:
        return self.blocks[address].copy()

    def copy(self, to: int, source: int, size: int) -> None:
        ctypes.memmove(to, source, size)

    def free(self) -> None:
        self.blocks.clear()


class DeviceMemory:
    """In the first device's primary context, which PyTorch and Firth's code use too."""

    def __init__(self) -> None:
        self.driver = ctypes.CDLL("libcuda.so.1")
        self.blocks: list[int] = []
        self.device, context = ctypes.c_int(), ctypes.c_void_p()
        self.ask("cuInit", 0)
        self.ask("cuDeviceGet", ctypes.byref(self.device), 0)
        self.ask("cuDevicePrimaryCtxRetain", ctypes.byref(context), self.device)
        self.ask("cuCtxPushCurrent_v2", context)

    def ask(self, function: str, *arguments: Any) -> None:
        """An int goes as 64 bits."""
        status = self.driver[function](
            *(ctypes.c_uint64(a) if isinstance(a, int) else a for a in arguments)
        )
        if status:
            raise RuntimeError(f"{function} failed with the status {status}")

    def name(self) -> str:
        text = ctypes.create_string_buffer(256)
        self.ask("cuDeviceGetName", text, len(text), self.device)
        return text.value.decode()

    def put(self, array: Array) -> int:
        address = ctypes.c_uint64()
        self.ask("cuMemAlloc_v2", ctypes.byref(address), max(array.nbytes, 1))
        self.blocks.append(address.value)
        self.copy(address.value, array.ctypes.data, array.nbytes)
        return address.value

    def get(self, address: int, like: Array) -> Array:
        array = np.empty_like(like)
        self.copy(array.ctypes.data, address, array.nbytes)
        return array

    def copy(self, to: int, source: int, size: int) -> None:
        if size:
            self.ask("cuMemcpyAsync", to, source, size, None)
            self.ask("cuStreamSynchronize", None)

    def free(self) -> None:
        while self.blocks:
            self.ask("cuMemFree_v2", self.blocks.pop())


Memory = HostMemory | DeviceMemory
