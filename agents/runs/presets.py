"""Looks up the settings for a game, an agent and a preset in presets.toml."""

import tomllib
from dataclasses import fields
from functools import cache
from importlib import resources
from typing import Any

import tw_envs
from tw_envs.common.checks import one_of

from .settings import Settings, Table, components, merged, plain

_ANY_GAME = "any"
_CAN_BE_OFF = ("episodes", "shaping", "answerer", "start_from")


@cache
def _tables() -> Table:
    return tomllib.loads(resources.files(__package__).joinpath("presets.toml").read_text("utf-8"))


def preset_of(env_id: str, preset: str) -> Table:
    presets = _tables().get(tw_envs.bare_id(env_id).rpartition(":")[2]) or _tables()[_ANY_GAME]
    return _with_parents(presets, one_of("preset", preset, presets))


def settings_for(env_id: str, agent: str | None = None, preset: str = "fast", **changes: Any) -> Settings:
    """The preset's shared settings, then the agent's, then `changes`. With no agent, the preset's first.

    An `algorithm` with no agent takes only the budget from the preset. A game with no preset gets a general one.
    """
    check_names(changes)
    shared = preset_of(env_id, preset)
    agents = shared.pop("agents")
    if agent is None and "algorithm" in changes:
        base = {key: shared[key] for key in ("steps", "n_envs")}
    else:
        agent = next(iter(agents)) if agent is None else one_of("agent", str(agent).strip().lower(), agents)
        base = merged(shared, _with_parents(agents, agent))
    settings = merged(base, plain(changes))
    # TOML has no null, so `false` switches off what a preset has.
    settings |= {key: None for key in _CAN_BE_OFF if settings.get(key) is False}
    # A preset's agent cannot play without its wrappers, so the user's go inside them.
    own, needed = (components("wrappers", each.get("wrappers")) for each in (settings, base))
    settings["wrappers"] = own + [each for each in needed if each["class"] not in {given["class"] for given in own}]
    return Settings(env=tw_envs.bare_id(env_id), preset=preset, **settings)


def check_names(changes: Table) -> None:
    for name in changes:
        one_of("setting", name, [each.name for each in fields(Settings) if each.name not in ("env", "preset")])


def _with_parents(tables: Table, name: str) -> Table:
    """A preset or an agent, laid over the one that it is `like`."""
    game, _, name = name.rpartition(".")
    own = dict((_tables()[game]["fast"]["agents"] if game else tables)[name])
    return merged(_with_parents(tables, own.pop("like")), own) if "like" in own else own
