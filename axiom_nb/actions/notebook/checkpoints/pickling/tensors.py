"""PyTorch's tensors. Its own pickling would drop their gradients, and unlink those that share memory."""

import sys
from typing import Any, NoReturn

from axiom_nb.actions.notebook.checkpoints.chunks import SMALLEST_CHUNK_BYTES
from axiom_nb.actions.notebook.checkpoints.pickling.arrays import address_of, in_one_row
from axiom_nb.actions.notebook.checkpoints.pickling.loader import current_loader
from axiom_nb.actions.notebook.checkpoints.pickling.saving import Pickling, Reducer
from axiom_nb.actions.notebook.checkpoints.records import Stored


def _tensor(tensor: Any, _: Pickling) -> Any:
    torch = sys.modules["torch"]
    is_plain = type(tensor) in (torch.Tensor, torch.nn.Parameter) and tensor.layout is torch.strided
    if not is_plain or tensor.is_quantized or tensor.is_nested or tensor.is_meta or tensor.is_conj():
        return NotImplemented
    layout = tensor.dtype, tensor.storage_offset(), tuple(tensor.shape), tensor.stride()
    arguments = type(tensor), tensor.untyped_storage(), *layout, tensor.requires_grad, tensor.is_leaf
    state = vars(tensor), tensor.grad if tensor.is_leaf else None
    return new_tensor, arguments, state, None, None, fill_tensor


def new_tensor(
    kind: type,
    storage: Any,
    dtype: Any,
    offset: int,
    shape: Any,
    strides: Any,
    needs_gradient: bool,
    is_leaf: bool,
) -> Any:
    torch = sys.modules["torch"]
    tensor = torch.empty(0, dtype=dtype, device=storage.device).set_(storage, offset, shape, strides)
    if kind is not torch.Tensor:
        return kind(tensor, needs_gradient)
    return tensor.requires_grad_(needs_gradient) if is_leaf else _without_graph(tensor)


def fill_tensor(tensor: Any, state: tuple[dict[str, Any], Any]) -> None:
    vars(tensor).update(state[0])
    if state[1] is not None:
        tensor.grad = state[1]


def _without_graph(tensor: Any) -> Any:
    """As a leaf, it would let `backward()` succeed without reaching the model."""
    torch = sys.modules["torch"]

    def backward(*_: object) -> NoReturn:
        raise RuntimeError(
            "This tensor was computed in an earlier cell, and a checkpoint cannot hold its autograd graph. "
            "Call backward() in the cell that computes it."
        )

    methods = {"forward": staticmethod(lambda *_: tensor.detach()), "backward": staticmethod(backward)}
    restored: Any = type("Restored", (torch.autograd.Function,), methods)
    return restored.apply(torch.zeros(0, requires_grad=True))


def _storage(storage: Any, pickling: Pickling) -> Any:
    torch, start, size = sys.modules["torch"], storage.data_ptr(), storage.nbytes()
    # `torch.from_numpy` uses the array's memory, which it cannot resize.
    if size and not storage.resizable() and (owner := pickling.saving.array_at(start, size)) is not None:
        return storage_of_array, (torch, owner, start - address_of(in_one_row(owner)), size)
    data = memoryview(in_one_row(storage.cpu()))
    stored = (
        pickling.needs(pickling.saving.keep_once((start, size), storage, data))
        if size >= SMALLEST_CHUNK_BYTES
        else bytes(data)
    )
    return new_storage, (torch, size, stored, str(storage.device))


def new_storage(torch: Any, size: int, data: bytes | Stored, device: str) -> Any:
    storage = torch.UntypedStorage(size)
    if isinstance(data, bytes):
        memoryview(in_one_row(storage))[:] = data
    else:
        current_loader().chunks.read_into(data, memoryview(in_one_row(storage)))
    return storage if device == "cpu" else storage.to(device=torch.device(device))


def storage_of_array(torch: Any, array: Any, offset: int, size: int) -> Any:
    return torch.from_numpy(in_one_row(array)[offset : offset + size]).untyped_storage()


REDUCERS: dict[str, Reducer] = {"torch.Tensor": _tensor, "torch.UntypedStorage": _storage}
