"""The sizes that a network may have. Each limit lies far above what is used, and far below what fills a machine."""

from typing import Annotated

from tw_envs.common.checks import Between

Width = Annotated[int, Between(1, 4096)]
OptionalWidth = Annotated[int, Between(0, 4096)]
Depth = Annotated[int, Between(0, 100)]
Atoms = Annotated[int, Between(1, 1001)]
