"""Reads a checkpoint's folder."""

import json
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)
import numpy as np
from numpy.typing import DTypeLike, NDArray
from safetensors import SafetensorError, safe_open

from deskmate.errors import DeskmateError

_ROWS_AT_ONCE = 8192


class Checkpoint:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config = self.read_json("config.json")
        self._files: dict[str, Path] = {}
        self.shapes: dict[str, tuple[int, ...]] = {}
        for file in sorted(folder.glob("model*.safetensors")):
            try:
                with safe_open(file, "numpy") as tensors:
                    for name in tensors.keys():  # noqa: SIM118  (it is no dict)
                        self._files[name] = file
                        self.shapes[name] = tuple(tensors.get_slice(name).get_shape())
            except SafetensorError as error:
                raise DeskmateError(f"{file} is damaged ({error}). Download it again.") from None
        if not self.shapes:
            raise DeskmateError(f"{folder} holds no model*.safetensors file.")

    def read_json(self, name: str) -> dict[str, Any]:
        try:
            return dict(json.loads((self.folder / name).read_bytes()))
        except (OSError, ValueError) as error:
            raise DeskmateError(f"The checkpoint's {name} cannot be read: {error}.") from None

    def tensor(self, name: str, dtype: DTypeLike) -> NDArray[Any]:
        result = np.empty(self.shapes[name], dtype)
        for start in range(0, len(result), _ROWS_AT_ONCE):
            end = min(start + _ROWS_AT_ONCE, len(result))
            # Opened anew each time: an open file keeps every page that was read in memory.
            with safe_open(self._files[name], "numpy") as tensors:
                result[start:end] = tensors.get_slice(name)[start:end]
        return result
