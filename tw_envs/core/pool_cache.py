"""Where an env keeps the games of its pool that it has made."""

from collections.abc import Callable
from typing import Any, Self
from weakref import WeakValueDictionary


class PoolCache(dict[Any, Any]):
    """The envs of a batch share one, and so do deep copies. A pickle starts empty. What it holds never changes."""

    def __init__(self) -> None:
        self._successors: WeakValueDictionary[str, PoolCache] = WeakValueDictionary()

    def after(self, change: str) -> "PoolCache":
        """The cache for all those of its envs whose arguments undergo the same `change`."""
        return self._successors.setdefault(change, PoolCache())

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Callable[[], object], tuple[()]]:
        return PoolCache, ()
