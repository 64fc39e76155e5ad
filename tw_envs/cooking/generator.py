"""Runs TextWorld's cooking generator without its compiler."""

from collections.abc import Callable
from functools import cache
from types import FunctionType, SimpleNamespace
from typing import Any, NamedTuple

from ..engines.textworld.interpreter import TEXTWORLD_LOCK


class Skills(NamedTuple):
    """The settings of `tw-make tw-cooking`, with its defaults."""

    recipe: int = 1
    take: int = 0
    go: int = 1
    open: bool = False
    cook: bool = False
    cut: bool = False
    drop: bool = False

    @property
    def name(self) -> str:
        return "recipe{:d}-take{:d}-go{:d}-open{:d}-cook{:d}-cut{:d}-drop{:d}".format(*self)


def generate(skills: Skills, split: str | None, seed: int) -> Any:
    """The `textworld.Game` that `tw-make tw-cooking` makes from these settings and this seed."""
    with TEXTWORLD_LOCK:
        import textworld

        options = textworld.GameOptions()
        options.seeds = seed
        return _quick_generator()({**skills._asdict(), "split": split, "recipe_seed": 0}, options)


@cache
def _quick_generator() -> Callable[..., Any]:
    """A private copy of TextWorld's function, which parses the logic once and does not replay the walkthrough.

    Those two steps take seconds for each game and change nothing that a player sees. The function has no
    argument for either, so the copy gets globals of its own, and TextWorld itself stays as it is.
    """
    import textworld
    from textworld.challenges.tw_cooking import cooking

    class Maker(textworld.GameMaker):
        def set_walkthrough(self, commands: list[str]) -> None:
            pass

    names = {
        "KnowledgeBase": SimpleNamespace(load=cache(cooking.KnowledgeBase.load)),
        "textworld": SimpleNamespace(GameMaker=Maker, generator=textworld.generator),
    }
    return FunctionType(cooking.make.__code__, {**vars(cooking), **names})
