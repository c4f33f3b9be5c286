"""Reading a safetensors file a few rows at a time.

The format: a little-endian 64-bit length, that much JSON about each tensor, then their data.
"""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

_BYTES_PER_WEIGHT = 2


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple[int, ...]
    path: Path
    offset: int


def tensors_in(path: Path) -> list[Tensor]:
    """The file's tensors in stored order. Raises ValueError unless they are whole and bfloat16."""
    size = path.stat().st_size
    with path.open("rb") as file:
        start = 8 + int.from_bytes(file.read(8), "little")
        if start > size:
            raise ValueError("a weights file is not in safetensors format")
        header = json.loads(file.read(start - 8))
    tensors = []
    for name, entry in header.items():
        if name == "__metadata__":
            continue
        tensor = Tensor(name, tuple(entry["shape"]), path, start + entry["data_offsets"][0])
        if entry["dtype"] != "BF16":
            raise ValueError(f"{name} is {entry['dtype']}, not BF16")
        if tensor.offset + math.prod(tensor.shape) * _BYTES_PER_WEIGHT > size:
            raise ValueError(f"{name} is cut short")
        tensors.append(tensor)
    return sorted(tensors, key=lambda tensor: tensor.offset)


def rows_of(tensor: Tensor, at_once: int) -> Iterator[NDArray[np.float32]]:
    """The tensor as matrices of up to `at_once` rows. A vector is one row."""
    rows, width = math.prod(tensor.shape[:-1]), tensor.shape[-1]
    with tensor.path.open("rb") as file:
        file.seek(tensor.offset)
        for first in range(0, rows, at_once):
            data = file.read(min(at_once, rows - first) * width * _BYTES_PER_WEIGHT)
            # numpy has no bfloat16, which is the upper half of a float32.
            widened = np.frombuffer(data, "<u2").astype(np.uint32) << 16
            yield widened.view(np.float32).reshape(-1, width)
