"""Typed options: one declaration serves Python, the command line and suites."""

import inspect
import math
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Protocol

import numpy as np
import pytest

from tw_envs import UsageError
from tw_envs.common import checks
from tw_envs.common.checks import Above, Among, Between, Count, FilePath, Probability, check_arguments, checked


class Speaker(Protocol):
    def speak(self): ...


class Learner:
    @checked
    def __init__(
        self,
        gamma: Probability = 0.5,
        width: Annotated[int, Between(1, 64)] = 8,
        recurrent: bool = False,
        rate: Annotated[float, Above(0)] | Callable[[float], float] = 0.1,
        clip: Annotated[float, Above(0, math.inf)] | None = None,
        every: Count | tuple[Count, Literal["step", "episode"]] = 1,
        layers: Sequence[Count] = (),
        mode: Annotated[str, Among({"easy": 0, "hard": 2})] = "easy",
        file: FilePath | None = None,
        weights: dict[str, float] | None = None,
        speaker: Speaker | None = None,
        unknown: "OnlyForTypeCheckers" = None,  # noqa: F821
    ):
        self.given = locals()


class Child(Learner):
    def __init__(self, doors: Count = 1, **kwargs): ...


@pytest.mark.parametrize(
    ("name", "given", "taken"),
    [
        ("gamma", np.float32(0.25), 0.25),
        ("gamma", 1, 1.0),
        ("gamma", "0.25", 0.25),
        ("width", np.int64(3), 3),
        ("width", 1e1, 10),
        *[("recurrent", word, False) for word in ("no", "off", "false", 0, np.False_)],
        ("rate", abs, abs),
        ("clip", math.inf, math.inf),
        ("every", [2, "episode"], (2, "episode")),
        ("layers", [np.int32(2)], [2]),
        ("mode", np.str_("hard"), "hard"),
        ("file", Path("a"), Path("a")),
        ("file", "a", "a"),
        ("speaker", 3, 3),
        ("unknown", 3, 3),
    ],
)
def test_what_is_meant_is_taken(name, given, taken):
    for result in (Learner(**{name: given}).given[name], check_arguments(Child, {name: given})[name]):
        assert (result, type(result)) == (taken, type(taken))


@pytest.mark.parametrize(
    ("name", "given", "advice"),
    [
        *[("gamma", bad, "give a number from 0 to 1") for bad in (5, math.nan, True, np.True_, None, np.eye(9))],
        *[("width", bad, "give a whole number from 1 to 64") for bad in (2.5, True, "lots", 10**30)],
        ("recurrent", "maybe", "give True or False"),
        *[("rate", bad, "give a number above 0, or a function") for bad in ([], 0, math.inf)],
        ("clip", math.nan, "give a number above 0, or None"),
        ("layers", [True], "give a list (each a whole number of 1 or more)"),
        ("mode", "Easy", "choose from 'easy', 'hard'"),
        ("file", 5, "give a string, or a path, or None"),
        ("weights", {"a": math.nan}, "give a dict (each value a number), or None"),
    ],
)
def test_anything_else_is_refused_in_one_line(name, given, advice):
    for call in (lambda: Learner(**{name: given}), lambda: check_arguments(Child, {name: given})):
        with pytest.raises(UsageError, match=rf"^{name}=[^\n]+ is not valid: [^\n]+\.\Z") as error:
            call()
        assert str(error.value).endswith(f": {advice}.")


def test_unknown_names_are_refused_with_the_valid_ones():
    with pytest.raises(UsageError, match="option='gama' is not valid: choose from 'doors', 'gamma', 'recurrent'"):
        check_arguments(Child, {"gama": 1}, kind="option", without=["width"])
    assert check_arguments(lambda **anything: None, {"gama": 1}) == {"gama": 1}


def test_positional_arguments_and_dataclasses_are_checked_and_the_signature_is_kept():
    @checked
    @dataclass(frozen=True)
    class Settings:
        steps: Count = 5

    assert Settings("7").steps == 7
    assert inspect.signature(Settings).parameters["steps"].default == 5
    with pytest.raises(UsageError, match="steps=0"):
        Settings(0)


@pytest.mark.parametrize("bad", [True, math.nan, math.inf, 10**400, "1"])
def test_a_number_is_finite_and_no_flag(bad):
    with pytest.raises(UsageError):
        checks.number("x", bad, 0)


def test_importing_the_package_waits_for_no_heavy_library():
    program = "import sys, tw_envs.cli; print({'pydantic', 'torch', 'textworld'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
