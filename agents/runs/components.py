"""Finds the classes that settings name as `module:Class`."""

import inspect
from collections.abc import Collection
from functools import partial
from importlib import import_module
from pkgutil import resolve_name
from typing import Any

from tw_envs.common.checks import UsageError, check_arguments, parameters_of, refusal

from .settings import Component, Table

_OUR_PACKAGES = ("tw_agents", "tw_envs", "tw_envs.wrappers")


def require_trust(name: str, trusted: bool, kind: str = "class") -> None:
    if not trusted:
        risk = "Playing would fetch it" if kind == "model" else "Importing it runs its code"
        raise UsageError(f"This run names the {kind} {name!r}. {risk}: allow it with trusted=True (--trusted).")


def class_named(setting: str, name: str, trusted: bool, base: type = object) -> Any:
    """The classes that our own packages export need no trust."""
    module, _, attribute = name.partition(":")
    if module not in _OUR_PACKAGES or attribute not in getattr(import_module(module), "__all__", ()):
        require_trust(name, trusted)
    try:
        found = resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise UsageError(
            f"{name!r} cannot be imported ({error}): write module:Class, with the module in reach."
        ) from error
    if not (isinstance(found, type) and issubclass(found, base)):
        package = {"stable_baselines3": "SB3", "gymnasium": "Gymnasium"}.get(base.__module__.partition(".")[0])
        wanted = f"{package}'s {base.__name__}" if package else base.__name__
        raise refusal(setting, name, "name a class" if base is object else f"name a subclass of {wanted}")
    return found


def arguments_for(taker: type, given: Table, kind: str, without: Collection[str]) -> Table:
    """`check_arguments`, except that a user's class may read names of its own from `**kwargs`."""
    own = inspect.signature(taker).parameters.values()
    is_open = not taker.__module__.startswith("tw_agents.") and any(each.kind is each.VAR_KEYWORD for each in own)
    unknown = given.keys() - parameters_of(taker).keys() - set(without) if is_open else set()
    known = {name: value for name, value in given.items() if name not in unknown}
    return given | check_arguments(taker, known, kind=kind, without=without)


def factory(setting: str, component: Component, trusted: bool, base: type, supplied: int = 0) -> partial[Any]:
    """The class with its arguments, checked. Whoever calls it passes the first `supplied` arguments."""
    name, given = component["class"], {key: value for key, value in component.items() if key != "class"}
    made = class_named(setting, name, trusted, base)
    parameters = parameters_of(made)
    first = [key for key, each in parameters.items() if each.kind is each.POSITIONAL_OR_KEYWORD][:supplied]
    try:
        arguments = arguments_for(made, given, "argument", first)
    except UsageError as error:
        raise UsageError(f"In {setting}, {name}: {error}") from error
    for key, each in parameters.items():
        is_needed = each.default is each.empty and each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
        if is_needed and key not in (*first, *given):
            raise UsageError(f'In {setting}, {name} needs `{key}`: write {{ class = "{name}", {key} = VALUE }}.')
    return partial(made, **arguments)
