"""An objective as bytes. It holds lambdas and closures, the user's and ours, so code goes by value."""

import io
import pickle
from functools import cache
from typing import Any

import cloudpickle

from pgdverify.loops.parameters import is_torch_module

_CACHED = type(cache(len))


def pickled(objective: object) -> bytes:
    _Pickler(buffer := io.BytesIO(), objective).dump(objective)
    return buffer.getvalue()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, objective: object) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._objective = objective

    def reducer_override(self, item: Any) -> Any:
        # PyTorch refuses parametrized modules since their class is made on the fly, but that goes by value too.
        if item is self._objective or (is_torch_module(item) and hasattr(item, "parametrizations")):
            return object.__new__, (type(item),), vars(item)
        if isinstance(item, _CACHED) and "<locals>" in item.__wrapped__.__qualname__:
            # What it has built, such as compiled code, is built again on first use.
            return cache, (item.__wrapped__,)
        return super().reducer_override(item)
