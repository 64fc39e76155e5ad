"""Holds `tw_envs.textworld_gym` to TextWorld's own env in every field at every step, and times the two.

Usage: python textworld_interface.py [FILES...]. Without files it makes 20 games of different kinds.
"""

import random
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import textworld
import textworld.gym
from textworld import EnvInfos
from textworld.challenges import CHALLENGES

import tw_envs
from tw_envs.command_line import print_table
from tw_envs.cooking.generator import Skills, generate
from tw_envs.engines.tw_make.interpreter import compiled

EVERYTHING = dict.fromkeys(set(EnvInfos.__slots__) - {"extras"}, True) | {"extras": ["walkthrough", "recipe", "uuid"]}
REQUESTS: dict[str, dict[str, Any]] = {
    "every field": EVERYTHING,
    "no logic": dict.fromkeys(["feedback", "description", "inventory", "moves", "score", "won", "lost"], True),
}
TIMED = {"facts": True, "admissible_commands": True, "won": True}
ODD_COMMANDS = ["xyzzy", "n", "wait", "", "take all", "x me", "look", "inventory", "go north", "go west"]
CHALLENGE_SETTINGS: list[tuple[str, dict[str, Any]]] = [
    *(("tw-coin_collector", {"level": level}) for level in (5, 110, 205)),
    *(("tw-treasure_hunter", {"level": level}) for level in (3, 14, 25)),
    *(
        ("tw-simple", {"rewards": each, "goal": goal, "test": False})
        for each, goal in [("dense", "detailed"), ("balanced", "brief"), ("sparse", "none")]
    ),
]
COOKING = [
    Skills(recipe=1, take=1, go=1, open=True, cut=True),
    Skills(recipe=1, take=1, go=9, open=True),
    Skills(recipe=2, take=1, go=1, cook=True),
    Skills(recipe=3, take=3, go=6, open=True, cut=True, cook=True),
    Skills(recipe=3, take=2, go=12, cut=True, cook=True, drop=True),
    Skills(recipe=5, take=5, go=12, open=True, cut=True, cook=True, drop=True),
]


def twenty_games() -> Iterator[Any]:
    for seed in range(len(CHALLENGE_SETTINGS) + 5):
        options = textworld.GameOptions()
        options.seeds, options.kb = seed, textworld.generator.KnowledgeBase.default()
        if seed < len(CHALLENGE_SETTINGS):
            name, settings = CHALLENGE_SETTINGS[seed]
            yield CHALLENGES[name][1](settings, options)
        else:
            size = seed - len(CHALLENGE_SETTINGS) + 1
            options.nb_rooms, options.nb_objects, options.quest_length = 2 * size, 4 * size, size + 1
            options.grammar.include_adj = size % 2 == 0
            yield textworld.generator.make_game(options)
    yield from (generate(skills, "train", 0) for skills in COOKING)


def both_envs(file: str, request: dict[str, Any]) -> list[Any]:
    theirs = textworld.gym.make(textworld.gym.register_game(file, EnvInfos(**request)))
    return [theirs, tw_envs.textworld_gym(file, EnvInfos(**request))]


def episode(file: str, seed: int, wild_share: float) -> list[str]:
    """Random admissible commands, the walkthrough where it fits, and a share of commands that need make no sense."""
    dice, commands = random.Random(seed), []
    request = EnvInfos(admissible_commands=True, command_templates=True, entities=True, extras=["walkthrough"])
    env = tw_envs.textworld_gym(file, request)
    infos, done = env.reset()[1], False
    entities = infos["entities"][:-4]
    plan = list(infos["extra.walkthrough"] or []) if seed % 2 else []
    while not done:
        if dice.random() < wild_share:
            command = re.sub("{.*?}", lambda _: dice.choice(entities), dice.choice(infos["command_templates"]))
            command = dice.choice(ODD_COMMANDS) if dice.random() < 0.1 else command
        else:
            command = plan.pop(0) if plan and dice.random() < 0.8 else dice.choice(infos["admissible_commands"])
        commands.append(command)
        _, _, done, infos = env.step(command)
    return commands


def differences(file: str, request: dict[str, Any], commands: list[str]) -> Iterator[str]:
    envs = both_envs(file, request)
    for step, command in enumerate([None, *commands]):
        results = [env.reset() if command is None else env.step(command) for env in envs]
        theirs, ours = ({"result": result[:-1], **result[-1]} for result in results)
        for field in theirs:
            same = set(theirs[field]) == set(ours[field]) if field == "facts" else theirs[field] == ours[field]
            if not same:
                where = f"{file}, step {step}, {command!r}, {field}"
                yield f"{where}:\n  TextWorld: {theirs[field]!r}\n  ours: {ours[field]!r}"
                return


def speeds(file: str) -> list[float]:
    """Steps per CPU second, resets included. Our side plays commands that it has not met before."""
    episodes = [episode(file, seed, 0) for seed in range(10, 14)]
    tw_envs.interop.inform_logic.logic_of.cache_clear()
    rates = []
    for env in both_envs(file, TIMED):
        start = time.process_time()
        for commands in episodes:
            env.reset()
            for command in commands:
                env.step(command)
        rates.append(sum(map(len, episodes)) / (time.process_time() - start))
    return rates


def main() -> None:
    files = sys.argv[1:] or [str(compiled(game.serialize())) for game in twenty_games()]
    rows, steps, faults = [], 0, []
    for file in files:
        for seed, wild_share in enumerate([0, 0, 0.4, 0.4]):
            commands = episode(file, seed, wild_share)
            for request in REQUESTS.values():
                faults += differences(file, request, commands)
                steps += len(commands)
        rows.append((Path(file).stem[:24], *speeds(file)))
    print_table(
        ["game", "TextWorld", "ours", "ratio"],
        [[name, f"{a:,.0f}", f"{b:,.0f}", f"{b / a:.0f}x"] for name, a, b in rows],
    )
    ratio = sum(1 / theirs for _, theirs, _ in rows) / sum(1 / ours for _, _, ours in rows)
    print(f"With facts on, over all games: {ratio:.0f} times TextWorld's speed. The target is 30.")
    sys.exit("\n".join(faults) if faults else print(f"Every field was equal at each of {steps:,} steps."))


if __name__ == "__main__":
    main()
