"""What SB3's zips of our learners and saved replays held in formats 1 and 2."""

import io
import pickle
from array import array
from typing import IO, Any

import numpy as np
import torch as th

from ..rollouts import replay
from ..rollouts.sequence_buffer import SequenceBuffer
from ..rollouts.transfer import upload

_READ_AS_THEY_ARE = ("builtins", "collections", "copyreg", "array", "numpy", "torch", "_codecs")


class Bag:
    """Stands in for any object, class or function, and keeps its attributes."""

    def __new__(cls, *args: object, **kwargs: object) -> "Bag":
        return super().__new__(cls)

    def __init__(self, *args: object, **kwargs: object) -> None:
        pass

    def __call__(self, *args: object, **kwargs: object) -> "Bag":
        return Bag()

    def __setstate__(self, state: object) -> None:
        if isinstance(state, dict):
            vars(self).update(state)

    def __setitem__(self, key: object, value: object) -> None:
        pass

    def extend(self, items: object) -> None:
        pass


class BagUnpickler(pickle.Unpickler):
    """Reads objects whose classes are gone as bags of attributes, and puts every tensor on the CPU."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("builtins", "getattr"):  # a method of what is now a bag
            return lambda owner, attribute: getattr(owner, attribute, Bag)
        if (module, name) == ("torch.storage", "_load_from_bytes"):
            return lambda stored: th.load(io.BytesIO(stored), "cpu", weights_only=False)
        return super().find_class(module, name) if module.partition(".")[0] in _READ_AS_THEY_ARE else Bag


def upgrade_learner(model: Any) -> None:
    """Called between reading a zip's attributes and building its networks. Format 1 named another rollout buffer."""
    stored = getattr(model, "rollout_buffer_class", None)
    if stored is not None and not issubclass(stored, SequenceBuffer):
        model.rollout_buffer_class, model.rollout_buffer_kwargs = None, {}


def read_replay(file: IO[bytes]) -> dict[str, Any]:
    """The state of a `Replay`, from a file of any format."""
    stored = BagUnpickler(file).load()
    return replay_state(stored) if isinstance(stored, Bag) else stored


def replay_state(old: Any) -> dict[str, Any]:
    """It was a ring of whole episodes, with texts as bytes and masks as bits."""
    new = replay.Replay(th.device("cpu"), old.capacity)
    oldest = max(0, old._written - old.capacity)
    slots = np.arange(oldest, old._written) % old.capacity
    if len(slots):
        steps = {key: column[slots] for key, column in old._columns.items()}
        before, after, terminates = (steps.pop(key) for key in ("before", "after", "terminates"))
        width = max(map(len, steps["text"]))
        texts = b"".join(text.ljust(width, b"\0") for text in steps["text"])
        steps["text"] = np.frombuffer(texts, np.int16).reshape(len(slots), -1)
        steps["action_mask"] = np.unpackbits(steps["action_mask"], axis=1, count=old._mask_length).astype(np.int8)
        numbers = new.steps.add(upload(steps, new.steps.device))
        new.link(numbers, np.where(before > 0, numbers - 1, -1), steps["reward"], terminates & (after == 0))
        new.rewarded.numbers = array("q", [each - oldest for each in old._rewarded.numbers if each >= oldest])
    state = {"format": replay.FORMAT, **new.state_dict()}
    if getattr(old, "priorities", None) is not None:
        priorities, leaves = replay.Priorities(old.capacity, old.priorities._alpha), 1 << old.priorities._depth
        priorities.set(np.arange(len(slots)), old.priorities._tree[leaves + slots])
        state["priorities"] = {"tree": priorities.tree, "highest": old.priorities._highest}
    return state
