import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from playing import CHOICE, COIN, QAIT, SETTINGS, WORDS, assert_same, make

from tw_envs.diagnostics.agreement import first_disagreement
from tw_envs.engines.interface import Command
from tw_envs.engines.native import rules
from tw_envs.engines.textworld import cache
from tw_envs.qait.catalogue import VERBS
from tw_envs.quests.moves import commands_for


@pytest.mark.parametrize(
    ("mode", "level", "split", "game"),
    [("easy", 9, "train", 2**40), ("medium", 4, "valid", 17), ("hard", 4, "test", 99), ("hard", 1, "train", 3)],
)
def test_the_engines_agree_on_coin_collector(mode, level, split, game):
    arguments = {"mode": mode, "level": level, "split": split, "max_steps": 150}
    for seed, oracle_share in enumerate([0, 0, 0.3, 1]):
        assert first_disagreement(COIN, game, oracle_share, seed, **arguments) is None


@pytest.mark.parametrize(("case", "settings"), list(enumerate(SETTINGS[QAIT])), ids=str)
def test_the_engines_agree_on_qait(case, settings):
    arguments = settings | {"split": ("train", "valid", "test")[case % 3], "max_steps": 120}
    for seed, oracle_share in enumerate([0, 0.1, 0.5, 1]):
        assert first_disagreement(QAIT, 41 * case, oracle_share, seed, **arguments) is None


def test_the_engines_agree_on_commands_that_name_real_things():
    """Random words seldom get as far as cutting and cooking, so here every command names a thing at hand."""
    native, real = (make(QAIT, question="attribute", backend=backend) for backend in ("native", "textworld"))
    native.reset(options={"game": 0})
    real.reset(options={"game": 0})
    generator, replies = np.random.default_rng(0), ""
    world, state = native.engine.world, native.engine.state
    verbs = [verb for verb in VERBS if verb not in ("wait", "inventory", "go")] + ["take"] * 6
    for _ in range(1500):
        near = [thing.name for index, thing in enumerate(world.things) if state.room_of(index) in (state.room, None)]
        words = tuple(generator.choice(near).split())
        command = Command(str(generator.choice(verbs)), words[generator.integers(len(words)) :])
        if generator.random() < 0.15:
            command = Command("go", (str(generator.choice(["north", "south", "east", "west"])),))
        reply = native.vocabulary.unpack(native.engine.play(command))
        assert reply == real.vocabulary.unpack(real.engine.play(command)), command
        assert (native.engine.description, state) == (real.engine.description, real.engine.state)
        replies += reply
    assert [part for part in ("using the", "You put", "You drop", "Not bad") if part not in replies] == []


@pytest.mark.parametrize(("env_id", "arguments"), [(CHOICE, {}), (CHOICE, {"candidates": "sampled"}), (WORDS, {})])
@pytest.mark.parametrize(("split", "game"), [("train", 1234), ("valid", 57), ("test", 18)])
def test_the_engines_agree_on_the_quests(env_id, arguments, split, game):
    for seed, oracle_share in enumerate([0, 0.2, 1]):
        assert first_disagreement(env_id, game, oracle_share, seed, split=split, max_steps=150, **arguments) is None


def test_the_engines_agree_on_every_full_command_of_the_quests():
    native, real = (make(WORDS, games=1, max_steps=1500, backend=backend) for backend in ("native", "textworld"))
    generator = np.random.default_rng(0)
    for _ in range(1500):
        if not native.playing:
            assert_same(native.reset(seed=0), real.reset(seed=0))
        action = native.action_from(generator.choice(list(commands_for(native.engine.world.names))))
        assert_same(native.step(action), real.step(action))
        assert native.engine.state == real.engine.state


def test_a_difference_is_noticed(monkeypatch):
    monkeypatch.setitem(rules.RULES, "go", lambda scene, thing: scene.say("You can't go."))
    assert "You can't go." in "".join(
        filter(None, (first_disagreement(COIN, 0, 0, seed, level=1) for seed in range(9)))
    )


@pytest.mark.parametrize("env_id", [COIN, QAIT])
def test_unmasked_actions_are_harmless_on_the_real_game(env_id, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    native, real = make(env_id, games=1), make(env_id, games=1, backend="textworld")
    native.action_space.seed(0)
    for _ in range(200):
        if not native.playing:
            assert_same(native.reset(seed=0), real.reset(seed=0))
        action = native.action_space.sample()
        assert_same(native.step(action), real.step(action))
    assert not list(tmp_path.iterdir())


def first_text():
    return make(COIN, level=2, backend="textworld").reset(options={"game": 0})[0]["text"]


def test_the_cache_survives_rivals_and_damage(tmp_path, monkeypatch):
    monkeypatch.setenv("TW_ENVS_CACHE", str(tmp_path / "cache é"))
    expected = make(COIN, level=2).reset(options={"game": 0})[0]["text"]
    program = f"import gymnasium; gymnasium.make('tw_envs:{COIN}', level=2, games=1, backend='textworld').reset()"
    rivals = [subprocess.Popen([sys.executable, "-c", program]) for _ in range(3)]
    assert [rival.wait() for rival in rivals] == [0, 0, 0]
    (game,) = cache.cache_folder().glob("*.z8")
    sound = game.read_bytes()
    for damaged in (sound[: len(sound) // 2], b"", sound[:5000] + bytes(100) + sound[5100:]):
        game.write_bytes(damaged)
        assert_same(first_text(), expected)


def test_a_failed_compile_leaves_no_game(tmp_path, monkeypatch):
    def write_half(path: Path):
        path.write_bytes(b"half")
        raise OSError("No space left on device")

    monkeypatch.setenv("TW_ENVS_CACHE", str(tmp_path))
    with pytest.raises(OSError, match="No space"):
        cache.compiled_game("a game", write_half)
    assert not list(tmp_path.rglob("*.z8"))
