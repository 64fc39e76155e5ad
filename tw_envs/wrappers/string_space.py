"""The space of any string, also in the shared memory of Gymnasium's `AsyncVectorEnv`."""

import ctypes
import multiprocessing
import string
from collections.abc import Iterator, Sequence
from typing import Any

from gymnasium.spaces import Text
from gymnasium.vector.utils import create_shared_memory, read_from_shared_memory, write_to_shared_memory

from ..common.checks import UsageError

_SHARED_BYTES = 2**18  # for each env
_END = b"\xff"  # which UTF-8 never has


class StringSpace(Text):
    """It contains every string. The length and the characters that `Text` asks for only shape `sample`."""

    def __init__(self, max_length: int, min_length: int = 0) -> None:
        super().__init__(max_length, min_length=min_length, charset=string.printable)

    def contains(self, x: object) -> bool:
        return isinstance(x, str)


class _SharedStrings(Sequence[str]):
    """Gymnasium reads the shared memory once, and expects a view that follows it."""

    def __init__(self, buffers: Any) -> None:
        self._buffers = buffers

    def __getitem__(self, index: Any) -> Any:
        return tuple(self)[index]

    def __iter__(self) -> Iterator[str]:
        return (buffer.raw.partition(_END)[0].decode() for buffer in self._buffers)

    def __len__(self) -> int:
        return len(self._buffers)

    def __deepcopy__(self, memo: object) -> tuple[str, ...]:
        return tuple(self)


@create_shared_memory.register(StringSpace)
def _create(space: StringSpace, n: int = 1, ctx: Any = multiprocessing) -> list[Any]:
    return [ctx.RawArray(ctypes.c_char, _SHARED_BYTES) for _ in range(n)]


@read_from_shared_memory.register(StringSpace)
def _read(space: StringSpace, shared_memory: Any, n: int = 1) -> _SharedStrings:
    return _SharedStrings(shared_memory)


@write_to_shared_memory.register(StringSpace)
def _write(space: StringSpace, index: int, value: str, shared_memory: Any) -> None:
    content = value.encode() + _END
    if len(content) > _SHARED_BYTES:
        raise UsageError(f"A text of {len(content)} bytes does not fit into shared memory: pass shared_memory=False.")
    shared_memory[index][: len(content)] = content
