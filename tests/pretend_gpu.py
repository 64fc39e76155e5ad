"""A GPU that computes on the CPU, but refuses what a real one would. It poses as Apple's, which is the strictest."""

import torch as th
import torch._dynamo  # optimisers import it on first use, which fails inside the mode
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

DEVICE = th.device("mps")
MAY_MIX = {"copy_", "_has_compatible_shallow_copy_type", "backward", "__set__", "__get__", "__deepcopy__", "set_"}
INDEXING = {"__getitem__", "__setitem__"}  # these take indices from the CPU


def is_on_gpu(tensor):
    """The mark is on the storage, so that views and `.data` share it."""
    return getattr(tensor.untyped_storage(), "on_gpu", False)


def put_on_gpu(result):
    for tensor in tree_leaves(result):
        if isinstance(tensor, th.Tensor):
            if tensor.dtype == th.float64:
                raise TypeError("The GPU has no float64.")
            tensor.untyped_storage().on_gpu = True
    return result


class PretendGpu(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), getattr(function, "__name__", "")
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, th.Tensor)]
        on_gpu = any(map(is_on_gpu, tensors))
        if function == th.Tensor.device.__get__:
            return DEVICE if on_gpu else th.device("cpu")
        if name in ("device", "_parse_to"):
            return function(*args, **kwargs)
        if name in ("to", "cpu"):
            return self._move(name, args, kwargs)
        if name in ("numpy", "__array__") and on_gpu:
            raise TypeError("A tensor on the GPU cannot be read by NumPy.")
        compared = tensors[:1] if name in INDEXING and is_on_gpu(args[0]) else tensors
        if name == "__setitem__" and isinstance(args[2], th.Tensor):
            compared = [*compared, args[2]]
        if on_gpu and name not in MAY_MIX and any(each.dim() and not is_on_gpu(each) for each in compared):
            raise RuntimeError(f"{name} got tensors on two devices.")
        if kwargs.get("device") is not None:
            on_gpu, kwargs["device"] = th.device(kwargs["device"]).type == DEVICE.type, "cpu"
            result = function(*args, **kwargs)
            result = result.clone() if any(result is each for each in tensors) else result
        else:
            result = function(*args, **kwargs)
        if name == "lstm" and result[0].requires_grad and not args[6]:
            result[0].register_hook(_refuse_backward)
        return put_on_gpu(result) if on_gpu and name != "copy_" else result

    def _move(self, name, args, kwargs):
        tensor = args[0]
        device, dtype = (th.device("cpu"), None) if name == "cpu" else th._C._nn._parse_to(*args[1:], **kwargs)[:2]
        to_gpu = is_on_gpu(tensor) if device is None else device.type == DEVICE.type
        moved = tensor.to(dtype or tensor.dtype, copy=to_gpu != is_on_gpu(tensor))
        return put_on_gpu(moved) if to_gpu else moved


def _refuse_backward(gradient):
    raise RuntimeError("An LSTM's backward pass can only be run in training mode.")
