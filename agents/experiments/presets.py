"""Looks up the settings for a game, an agent and a preset in presets.toml."""

import tomllib
from dataclasses import fields
from functools import cache
from importlib import resources
from typing import Any

import tw_envs
from tw_envs.common.checks import one_of

from .settings import Settings, merged

PRESETS = ("fast", "paper")


@cache
def _tables() -> dict[str, Any]:
    return tomllib.loads(resources.files(__package__).joinpath("presets.toml").read_text("utf-8"))


def agents_for(env_id: str, preset: str) -> dict[str, Any]:
    presets = _tables()[tw_envs.bare_id(env_id)]
    return dict(presets[one_of("preset", preset, presets)]["agents"])


def settings_for(env_id: str, agent: str | None = None, preset: str = "fast", **changes: Any) -> Settings:
    """The preset's shared settings, then the agent's, then `changes`. With no agent, the preset's first.

    An `algorithm` with no agent takes only the budget from the preset.
    """
    env_id, agents = tw_envs.bare_id(env_id), agents_for(env_id, preset)
    for name in changes:
        one_of("setting", name, [each.name for each in fields(Settings) if each.name not in ("env", "preset")])
    shared = {key: value for key, value in _tables()[env_id][preset].items() if key != "agents"}
    if agent is None and "algorithm" in changes:
        base = {key: shared[key] for key in ("steps", "n_envs")}
    else:
        agent = next(iter(agents)) if agent is None else one_of("agent", str(agent).lower(), agents)
        base = merged(shared, _with_parents(agents, agent))
    # TOML has no null, so `false` switches off a preset's shaping, answerer or limit on episodes.
    settings: dict[str, Any] = {key: None if value is False else value for key, value in merged(base, changes).items()}
    return Settings(env=env_id, preset=preset, **settings)


def _with_parents(agents: dict[str, Any], agent: str) -> dict[str, Any]:
    own = dict(agents[agent])
    return merged(_with_parents(agents, own.pop("like")), own) if "like" in own else own
