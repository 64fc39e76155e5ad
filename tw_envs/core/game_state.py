"""A saved moment of an episode, and how it is taken from a game that does not say what play changes."""

from copy import deepcopy
from enum import Enum
from typing import Any, NamedTuple

from ..common.checks import UsageError, refusal

# What belongs to the env, whatever episode it is in.
_SETTINGS = frozenset(
    "action_space observation_space vocabulary lengths metadata render_mode bonus max_episode_steps cache _spec "
    "_arguments _next_arguments _settings _restores _np_random _np_random_seed".split()
)
_IMMUTABLE = frozenset({str, bytes, int, float, bool, type(None)})


class GameState(NamedTuple):
    """What `get_state` gives. It can be pickled, and restored any number of times.

    :param origin: The env's class and arguments, in short.
    :param game: The game's number in the pool.
    :param steps: How many steps have been played.
    :param playing: Whether the episode goes on.
    :param play: All the rest, as the game's `save_play` gives it.
    """

    origin: dict[str, str]
    game: int
    steps: int
    playing: bool
    play: object

    def __repr__(self) -> str:
        return f"GameState({self.origin['class']}, game {self.game}, step {self.steps})"


class _StandIn(Enum):
    ENV = 0  # for the env itself, wherever one of its attributes points back at it


def check_origin(state: object, origin: dict[str, str]) -> None:
    if not isinstance(state, GameState):
        raise refusal("state", state, "give what the game's get_state returned")
    differing = [name for name in origin | state.origin if origin.get(name) != state.origin.get(name)]
    if differing:
        how = f"of {state.origin['class']}" if "class" in differing else f"that differs in {', '.join(differing)}"
        raise UsageError(f"This state is from another game, one {how}: restore it in an env that is made as that was.")


def save_attributes(env: Any) -> tuple[dict[str, Any], Any]:
    """All that a deep copy of the env would take, less its settings."""
    attributes = {name: value for name, value in env.__getstate__().items() if name not in _SETTINGS}
    return _copied(attributes, {id(env): _StandIn.ENV}), env.np_random.bit_generator.state


def restore_attributes(env: Any, saved: tuple[dict[str, Any], Any]) -> None:
    attributes, env.np_random.bit_generator.state = _copied(saved[0], {id(_StandIn.ENV): env}), saved[1]
    own = vars(env)
    for name in own.keys() - attributes.keys() - _SETTINGS:
        if name in env.__getstate__():  # it was set after the state was saved
            del own[name]
    if hasattr(env, "__setstate__"):
        env.__setstate__({name: own[name] for name in _SETTINGS & own.keys()} | attributes)
    else:
        own.update(attributes)


def _copied(attributes: dict[str, Any], memo: dict[int, Any]) -> dict[str, Any]:
    return {name: each if type(each) in _IMMUTABLE else deepcopy(each, memo) for name, each in attributes.items()}
