"""Picks the fastest batch that plays an env as its own `reset` and `step` would."""

from collections.abc import Callable
from typing import Any

from ..core.base_env import AnyEnv, TextGameEnv, is_built_in
from .batch import Batch
from .protocol import BatchProtocol, check_memory, checked_size
from .wrapped import WrappedBatch

_SKIPPED_BY_BATCHES = ("reset", "step", "observation", "action_masks")


def batch_of(make_env: Callable[[], AnyEnv], size: int, games_recur: bool = True) -> BatchProtocol:
    """`make_env` must make the same env on every call. A game's fast batch pays only where `games_recur`."""
    size, spare = checked_size(size), [make_env()]
    first = spare[0]
    check_memory(size, first.observation_space)

    def make_twin() -> Any:
        env = spare.pop() if spare else make_env()
        if isinstance(env.unwrapped, TextGameEnv) and isinstance(first.unwrapped, TextGameEnv):
            env.unwrapped.cache = first.unwrapped.cache
        return env

    if not _is_plain(first):
        return WrappedBatch(make_twin, size)
    if games_recur and declares_fast_batch(type(first)) and not _replaced_methods(first):
        fast: BatchProtocol = first.fast_batch(make_twin, size)  # type: ignore[attr-defined]
        return fast
    return Batch(make_twin, size)


def declares_fast_batch(game: type) -> bool:
    """A fast batch knows one class's rules by heart, so a subclass does not inherit it."""
    return "fast_batch" in vars(game)


def _is_plain(env: AnyEnv) -> bool:
    """Whether nothing is lost by going round the methods that a batch does not call."""
    if (
        not isinstance(env, TextGameEnv)
        or env.render_mode == "human"
        or _replaced_methods(env) & {*_SKIPPED_BY_BATCHES}
    ):
        return False
    owners = [next(base for base in type(env).__mro__ if name in vars(base)) for name in _SKIPPED_BY_BATCHES]
    return all(map(is_built_in, [*owners, *(getattr(env, name) for name in _SKIPPED_BY_BATCHES)]))


def _replaced_methods(env: AnyEnv) -> set[str]:
    """Those that were assigned to this one env."""
    return {name for name in vars(env) if callable(getattr(type(env), name, None))}
