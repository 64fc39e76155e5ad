"""The arguments that an env was made with, so that they can be changed, and told from another env's."""

import hashlib
import inspect
import json
import os
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from typing import Any

from ..common.checks import UsageError, check_value, parameters_of, plain

_NO_PART_OF_PLAY = ("render_mode", "bonus")


class Arguments:
    """What the class `game` was called with. It never changes: `changed` gives another."""

    def __init__(self, game: type, positional: tuple[object, ...], named: Mapping[str, object]) -> None:
        self.game, self._positional, self._named = game, plain(positional), plain(dict(named))

    @property
    def parameters(self) -> dict[str, inspect.Parameter]:
        return game_parameters(self.game)

    @cached_property
    def given(self) -> dict[str, Any]:
        return dict(zip(self.parameters, self._positional, strict=False)) | self._named

    @cached_property
    def values(self) -> dict[str, Any]:
        return {name: each.default for name, each in self.parameters.items()} | self.given

    @cached_property
    def origin(self) -> dict[str, str]:
        """The class, and a short stand-in for each value that shapes play. It is the same in every process."""
        return {"class": self.game.__qualname__} | {
            name: hashlib.sha256(json.dumps(value, default=_named, skipkeys=True).encode()).hexdigest()[:16]
            for name, value in self.values.items()
            if name not in _NO_PART_OF_PLAY
        }

    def changed(self, changes: Mapping[str, object]) -> "Arguments":
        """These arguments with `changes`, each of which is held to the type that the game declares."""
        checked = dict(changes)
        for name, value in changes.items():
            if (annotation := self.parameters[name].annotation) is not inspect.Parameter.empty:
                checked[name] = check_value(name, value, annotation)
        return Arguments(self.game, (), self.given | checked)

    def make_env(self) -> Any:
        return self.game(**self.given)

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        return Arguments, (self.game, self._positional, self._named)

    def __deepcopy__(self, memo: object) -> "Arguments":
        return self


@lru_cache(maxsize=256)
def game_parameters(game: type) -> dict[str, inspect.Parameter]:
    """What a user can give to the class. A parent's parameter without a default is the subclass's to supply."""
    own = inspect.signature(game).parameters
    return {
        name: each
        for name, each in parameters_of(game).items()
        if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
        and (name in own or each.default is not each.empty)
    }


def attributes_that_follow(before: Arguments, after: Arguments) -> dict[str, Any]:
    """The attributes of an env made with `after` that differ from those of one made with `before`.

    An env that takes them over plays by the new arguments, and keeps whatever else it has counted or been given.
    """
    old, new = before.make_env(), after.make_env()
    if (old.observation_space, old.action_space) != (new.observation_space, new.action_space):
        names = [name for name, value in after.given.items() if not _are_equal(value, before.values.get(name))]
        raise UsageError(f"This change of {', '.join(names)} would change the spaces: make a new env.")
    known = vars(old)
    return {name: value for name, value in vars(new).items() if name not in known or not _are_equal(value, known[name])}


def _are_equal(one: object, other: object) -> bool:
    try:
        return one is other or (one == other) is True
    except ValueError:  # arrays in a list
        return False


def _named(value: Any) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "__qualname__"):
        return value.__qualname__
    return type(value).__qualname__ if " at 0x" in repr(value) else repr(value)
