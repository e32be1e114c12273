"""What one forward pass shows of a PyTorch model: its types, its broadcasts and the tensors it depends on."""

from collections.abc import Callable
from itertools import permutations
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from pgdverify.errors import InputError
from pgdverify.loops.parameters import unregistered, unregistered_message
from pgdverify.objectives.parameters import broadcast_note


class Watcher(TorchFunctionMode):  # type: ignore[misc]
    """Looks at the operations that depend on the weights."""

    def __init__(self) -> None:
        super().__init__()
        self.types: set[str] = set()
        self.notes: list[str] = []
        self.in_loss = False

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if torch.is_tensor(result) and result.requires_grad:
            self.types.add(str(result.dtype).removeprefix("torch."))
            if self.in_loss:
                tensors = [item for item in (*args, *(kwargs or {}).values()) if torch.is_tensor(item)]
                self._look_for_pairs(tensors, result, getattr(func, "__name__", "").endswith("_loss"))
        return result

    def _look_for_pairs(self, tensors: list[Any], result: Any, reduces: bool) -> None:
        """Outputs and data of one length, where each of the first meets all of the second."""
        for output, data in permutations(tensors, 2):
            alike = output.numel() == data.numel() and output.ndim != data.ndim
            if alike and output.requires_grad and not data.requires_grad:
                try:
                    shape = torch.broadcast_tensors(output, data)[0].shape
                except RuntimeError:
                    continue
                if shape.numel() > data.numel() and (reduces or shape == result.shape):
                    self.notes.append(broadcast_note(tuple(output.shape), tuple(data.shape), tuple(shape)))


def require_own_parameters(name: str, module: Any, value: Callable[[], Any]) -> None:
    """A trainable tensor outside `module.parameters()` would count as a constant, and hide a fault."""
    own = set(module.parameters())
    first, second = _leaves(value()) - own, _leaves(value()) - own
    # Other leaves are made anew in each pass, to differentiate by the inputs.
    foreign = {leaf for leaf in first if leaf in second or isinstance(leaf, torch.nn.Parameter)}
    if hidden := [place for place, tensors in unregistered(module).items() if foreign & set(tensors)]:
        raise InputError(unregistered_message(hidden))
    if foreign:
        raise InputError(
            f"{name} depends on trainable tensors that it does not get from the module's parameters. "
            "A layer that is not registered is never trained: assign it to an attribute in __init__. "
            "Give a term in the weights as penalty=lambda module: ..."
        )


def _leaves(value: Any) -> set[Any]:
    nodes, seen = [getattr(value, "grad_fn", None)], set()
    while nodes:
        if (node := nodes.pop()) is not None and node not in seen:
            seen.add(node)
            nodes += [following for following, _ in node.next_functions]
    return {node.variable for node in seen if hasattr(node, "variable")}
