"""Goes on from a checkpoint that other code wrote, whose classes may since have moved or changed.

Its objects are read as plain bags of attributes. What a new model can take from them is put into it: the optimisers'
moments, the replay and the counts. The weights come from the run folder, and the games in play start again.
"""

import io
import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch as th

from . import checkpoint

_COUNTS = ("_n_updates", "_episode_num", "_n_calls", "ep_info_buffer", "ep_success_buffer")
# Their objects hold arrays and numbers alone, and are also what `save_replay_buffer` writes.
_REPLAYS = ("EpisodeReplay", "_StepList", "Priorities")
_READ_AS_THEY_ARE = ("builtins", "collections", "copyreg", "array", "numpy", "torch", "_codecs", "gymnasium.spaces")


class _Bag:
    """Stands in for any object, class or function."""

    def __new__(cls, *args: object, **kwargs: object) -> "_Bag":
        return super().__new__(cls)

    def __init__(self, *args: object, **kwargs: object) -> None:
        pass

    def __call__(self, *args: object, **kwargs: object) -> "_Bag":
        return _Bag()

    def __setstate__(self, state: object) -> None:
        if isinstance(state, dict):
            vars(self).update(state)

    def __setitem__(self, key: object, value: object) -> None:
        pass

    def extend(self, items: object) -> None:
        pass


class _Unpickler(checkpoint.MovingUnpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("builtins", "getattr"):  # a method of what is now a bag
            return lambda owner, attribute: getattr(owner, attribute, _Bag)
        is_kept = any(f"{module}.".startswith(f"{each}.") for each in _READ_AS_THEY_ARE) or name in _REPLAYS
        if is_kept or name.endswith(("ReplayBuffer", "Space", "Vocabulary")):
            try:
                return super().find_class(module, name)
            except (ImportError, AttributeError):
                pass
        return _Bag


def carry_over(folder: Path, training: Any) -> None:
    """`training` is newly built, and has the run's weights."""
    model = training.model
    try:
        with checkpoint.open_state(folder) as state:
            old = _Unpickler(state, th.device("cpu")).load()[0]
        old_model = old.model
    except Exception as error:  # a damaged pickle can raise anything
        file = checkpoint.FILE if (folder / checkpoint.FILE).exists() else checkpoint.FIRST_FILE
        raise checkpoint.damaged(folder / file, error) from error
    training.episodes = old.episodes
    for name in _COUNTS:
        if hasattr(old_model, name) and hasattr(model, name):
            setattr(model, name, getattr(old_model, name))
    _carry_moments(old_model.policy, old_model.policy.optimizer, model.policy, model.policy.optimizer)
    if training.answerer is not None:
        pair = [(each.network, each._optimizer) for each in (old.answerer, training.answerer)]
        _carry_moments(*pair[0], *pair[1])
    if not isinstance(replay := getattr(old_model, "replay_buffer", None), _Bag | None):
        model.load_replay_buffer(io.BytesIO(pickle.dumps(replay)))
    if hasattr(model, "sync_target"):
        model.sync_target()


def _carry_moments(old_network: Any, old_optimizer: Any, network: th.nn.Module, optimizer: th.optim.Optimizer) -> None:
    moments = {name: old_optimizer.state.get(parameter) for name, parameter in _parameters_in(old_network)}
    names = {parameter: name for name, parameter in network.named_parameters()}
    in_order = [names.get(parameter, "") for group in optimizer.param_groups for parameter in group["params"]]
    state = {index: moments[name] for index, name in enumerate(in_order) if moments.get(name)}
    optimizer.load_state_dict({**optimizer.state_dict(), "state": state})


def _parameters_in(module: Any, prefix: str = "") -> Iterator[tuple[str, th.Tensor]]:
    for name, parameter in module._parameters.items():
        yield prefix + name, parameter
    for name, child in module._modules.items():
        if child is not None:
            yield from _parameters_in(child, f"{prefix}{name}.")
