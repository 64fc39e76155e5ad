"""Run folders of formats 1 and 2."""

from collections.abc import Callable, Collection
from typing import Any

from stable_baselines3.common.vec_env import VecEnv

import tw_envs
from tw_envs import TextSpace, Vocabulary
from tw_envs.migrate.own_games import FORMAT_1_SIZES, format_1_words

from .settings import upgraded_settings

FORMATS = (1, 2)


def upgraded_record(record: dict[str, Any]) -> dict[str, Any]:
    """Format 1 has no `spaces` even so, since only its game can tell them."""
    if record["format"] not in FORMATS:
        return record
    upgraded = {"curve": [], **record, "settings": upgraded_settings(record["settings"])}
    if encoder_options(record["settings"]).get("candidates") is False and "observation" in record["spaces"]:
        upgraded["spaces"]["observation"]["parts"].get("candidates", {})["command_length"] = None
    encoder_options(upgraded["settings"]).pop("candidates", None)
    return upgraded


def encoder_options(settings: dict[str, Any]) -> dict[str, Any]:
    return settings.get("options", {}).get("policy_kwargs", {}).get("features_extractor_kwargs") or {}


def envs_of_format_1(
    game: dict[str, Any], make_envs: Callable[[dict[str, Any]], VecEnv], weights: Collection[str]
) -> VecEnv:
    """Envs with the spaces that the run had. Its `TextExtractor` had no weights for a game's candidates."""
    arguments: dict[str, Any] = {}
    if game.get("files"):
        words = format_1_words(tw_envs.complete_vocabulary(game["files"]).words)
        arguments = {
            name: value
            for name, value in (FORMAT_1_SIZES | {"vocabulary": Vocabulary(words)}).items()
            if not game.get(name)
        }
    envs = make_envs(arguments)
    parts: Any = envs.observation_space
    if "candidates" in parts.spaces and not any(".choices." in name for name in weights):
        parts["candidates"] = TextSpace(parts["text"].vocabulary, parts["candidates"].shape[0])
    return envs
