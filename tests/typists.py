"""Types varied commands into a game of `tw-make` through `Strings`, and into the compiled game beside it."""

import json
import random

import gymnasium as gym

from tw_envs.engines.tw_make.game import CUT_BY
from tw_envs.engines.tw_make.interpreter import Interpreter
from tw_envs.engines.tw_make.nouns import in_sight
from tw_envs.engines.tw_make.wording import full_name
from tw_envs.wrappers import Strings

FORMS = {
    "look": ["look", "l"],
    "inventory": ["inventory", "i", "inv"],
    "prepare": ["prepare meal"],
    "wait": ["wait", "z"],
    "examine": ["examine {}", "x {}", "read {}", "look at {}", "check {}"],
    "take": ["take {}", "take {} from {}", "take {} from {}", "get {} from {}", "take {} off {}"],
    "drop": ["drop {}", "put down {}", "put {} down", "discard {}"],
    "put": ["put {} on {}", "put {} onto {}", "drop {} on {}"],
    "insert": ["insert {} into {}", "put {} in {}", "insert {} in {}"],
    "open": ["open {}"],
    "close": ["close {}", "shut {}"],
    "lock": ["lock {} with {}", "lock {}"],
    "unlock": ["unlock {} with {}", "unlock {}", "open {} with {}"],
    "eat": ["eat {}"],
    "drink": ["drink {}", "sip {}"],
    "cook": ["cook {} with {}", "cook {} on {}", "cook {} using {}", "cook {}"],
} | {verb: [f"{verb} {{}} with {{}}", f"{verb} {{}}", f"{verb} {{}} using {{}}"] for verb in CUT_BY}
# After these, TextWorld's facts fall behind its own game if the thing lay in or on another.
FROM_THE_FLOOR = ["get {}", "pick up {}", "pick {} up"]
KITCHEN_VERBS = {"prepare", "drink", "cook", *CUT_BY}


def typed_command(game, dice):
    """The oracle's command, another on offer, or any verb on any things, in one of the ways to type it."""
    state, roll = game.engine.state, dice.random()
    if roll < 0.55:
        command = game.command_from(game.oracle_action()) if roll < 0.3 else dice.choice(game.commands)
        verb, *things = game.engine.actions[command]
    else:
        verb = dice.choice([each for each in (*FORMS, "go") if state.game.logic.cooking or each not in KITCHEN_VERBS])
        named = (in_sight(state) or list(state.game.things) for _ in range(2))
        things = [dice.choice(seen if dice.random() < 0.9 else list(state.game.things)) for seen in named]
        things[0] = dice.choice(["north", "south", "east", "west", "up"]) if verb == "go" else things[0]
    if verb == "go":
        return dice.choice(["go {}", "{}", "{0[0]}", "walk {}", "go {0[0]}"]).format(things[0])
    phrases = [_phrase(state, thing, dice) for thing in things if thing]
    forms = FORMS[verb] + FROM_THE_FLOOR * (verb == "take" and not things[1])
    command = dice.choice([form for form in forms if form.count("{}") <= len(phrases)]).format(*phrases)
    return dice.choice([str, str, str.upper, str.capitalize])(command) + dice.choice(["", "", "."])


def _phrase(state, thing, dice):
    name = state.game.things[thing].name
    words = [word for word in name.split() if word.lower() not in ("of", "the", "a")]
    described = full_name(state, thing).replace("burned ", "")
    return dice.choice(["", "", "the "]) + dice.choice([name, name, described, words[-1], dice.choice(words)])


def side_by_side(story, count, seed=0):
    """Yields each command with our reply, the compiled game's, and whether our game changed."""
    dice, env = random.Random(seed), Strings(gym.make("TW/Game-v0", files=story, max_commands=256, max_steps=60))
    game, compiled = env.unwrapped, Interpreter(story, json.loads(story.with_suffix(".json").read_bytes()))
    ours = ""
    for _ in range(count):
        if not game.playing:
            env.reset()
            compiled.restart()
            ours = ""
        command, turns = typed_command(game, dice), game.engine.state.turns
        if ours.startswith("Which do you mean") and dice.random() < 0.7:
            options = ours.removeprefix("Which do you mean, ").rstrip("?").replace(" or ", ", ").split(", ")
            command = dice.choice(options).removeprefix("the ")
        ours = env.step(command)[0].partition("\n\nCommands on offer")[0]
        compiled.play(command.lower().rstrip("."))  # its parser stumbles on "prepare meal." with the full stop
        yield command, " ".join(ours.split()), " ".join(compiled.turn.feedback.split()), game.engine.state.turns > turns
        if ours.split() != compiled.turn.feedback.split():
            game.playing = False  # the two may have parted
    compiled.close()
