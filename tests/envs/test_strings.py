import io
import warnings

import gymnasium as gym
import pytest
from gymnasium.utils.env_checker import check_env
from making import game_file
from playing import BUILT_IN, CHOICE, COIN, COOKING, GAME, QAIT, WORDS
from typists import side_by_side

import tw_envs
from tw_envs.cli import main
from tw_envs.engines.tw_make.interpreter import Interpreter
from tw_envs.wrappers import DiscreteActions, Strings

whole_registry = pytest.mark.parametrize("env_id", tw_envs.GAMES)
NONSENSE = ["go north then take coin", "go north. take coin", "go north\ntake coin", "", ":", "prendre la pièce 🪙"]
NONSENSE += [
    "x" * 10_000,
    " " * 100_000 + "?",
    "restart",
    "undo",
    "save",
    "quit",
    "script",
    "\\help",
    "\0",
    "take",
    None,
]


def started(env_id, **arguments):
    env = Strings(gym.make(env_id, **arguments))
    env.reset(seed=0, options={"game": 0})
    return env


def replies(env, *commands):
    return [env.step(command)[0] for command in commands]


@whole_registry
def test_gymnasiums_checker_passes(env_id, needed):
    env = Strings(gym.make(env_id, **needed))
    env.reset(seed=0)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", ".*different from the unwrapped")
        check_env(env)


@whole_registry
def test_sync_and_async_vector_envs_give_what_single_envs_do(env_id, needed):
    singles = [Strings(gym.make(env_id, **needed)) for _ in range(2)]
    expected = [tuple(env.reset(seed=seed)[0] for seed, env in enumerate(singles))]
    commands = tuple(env.hint() for env in singles)
    expected.append(tuple(env.step(command)[0] for env, command in zip(singles, commands, strict=True)))
    for mode in ("sync", "async"):
        envs = gym.make_vec(env_id, 2, vectorization_mode=mode, wrappers=[Strings], **needed)
        first, (second, *_, info) = envs.reset(seed=0)[0], envs.step(commands)
        envs.close()
        assert [first, second] == expected
        assert info["understood"].tolist() == [True, True]


@whole_registry
def test_the_oracles_commands_win_as_a_model_writes_them(env_id, needed):
    env, over = started(env_id, **needed), False
    while not over:
        verb, *rest = env.hint().split()
        typed = rest[0][0] if verb == "go" else " ".join([verb.upper(), *rest])
        text, _, over, _, info = env.step(f"Thought: I will act. Then wait.\n**Action:** `{typed}`.\nDone")
        assert (text in env.observation_space, info["understood"]) == (True, True)
        assert {"objective", "won", "lost", "commands" if "commands" in info else "words"} <= info.keys()
    assert (info["won"], info["lost"], info["is_success"]) == (True, False, True)
    assert info.get("score") == info.get("max_score")


@pytest.mark.parametrize("env_id", BUILT_IN)
def test_nonsense_costs_one_turn_changes_nothing_and_is_answered(env_id):
    env = started(env_id)
    before = replies(env, "look", "i")
    for turn, command in enumerate(NONSENSE, 3):
        text, reward, _, _, info = env.step(command)
        assert (reward, info["understood"], env.unwrapped.steps) == (0, False, turn)
        assert text.endswith(("Type help for more.", "?"))
    assert replies(env, "l", "inventory") == before
    assert env.reset(seed=0, options={"game": 0})[0].endswith(before[0])
    assert "You are carrying" in before[1]


def test_only_offered_commands_reach_the_interpreter(monkeypatch):
    env, sent, play = started(GAME, files=game_file("kitchen"), backend="textworld"), [], Interpreter.play
    monkeypatch.setattr(Interpreter, "play", lambda self, command: (sent.append(command), play(self, command)))
    replies(env, *NONSENSE, "open knife", "x recipe", "pick the knife up")
    assert (sent[0], sent[1].rpartition(" ")[0], len(sent)) == ("examine cookbook", "take knife from", 2)


@pytest.mark.parametrize(("name", "count"), [("kitchen", 200), ("overfull", 100), ("treasure", 100), ("simple", 100)])
def test_typed_commands_get_the_compiled_games_reply(name, count):
    differing = [row for row in side_by_side(game_file(name), count) if row[1] != row[2]]
    assert len(differing) <= 0.03 * count, differing


def test_a_question_can_be_answered_and_a_tool_is_inferred():
    env = started(GAME, files=game_file("keycards"))
    assert replies(env, "take the pie", "get apple", "close a", "box", "take keycard a", "unlock gate with a") == [
        "(the pie)\nYou pick up the pie from the ground.",
        "You pick up the apple pie from the ground.",
        "Which do you mean, the A box or the keycard A?",
        "You close the A box.",
        "You pick up the keycard A from the ground.",
        "(the keycard A)\nYou unlock gate.",
    ]
    env = started(COOKING)
    food = env.unwrapped.engine.state.game.things[env.unwrapped.engine.state.game.recipe.first_food].name
    while "knife" not in env.unwrapped.turn.inventory or food not in env.unwrapped.turn.inventory:
        env.step(env.hint())
    assert env.step(f"slice {food}")[0].startswith(f"(with the knife)\nYou slice the {food}.")


def test_a_recipe_keeps_its_lines_and_a_chain_cannot_cheat():
    env = started(COOKING, commands="gata")
    recipe, chained = replies(env, "read recipe", "take knife then drop knife")
    assert "Recipe #1\n---------\nGather all" in recipe
    assert chained.startswith("Give one command at a time.\n\nCommands that would work include: take knife from")


@pytest.mark.parametrize("env_id", [CHOICE, WORDS])
def test_in_the_quests_part_of_a_name_will_do_and_the_key_may_be_left_out(env_id):
    full, short = started(env_id, quest=3), started(env_id, quest=3)
    shortened = 0
    while full.unwrapped.playing:
        command = full.hint()
        brief = command.partition(" with ")[0].partition(" from ")[0]
        shortened += brief != command
        assert short.step(brief)[:4] == full.step(command)[:4]
    assert shortened


def test_waiting_gives_no_answer_in_qait_and_wrappers_below_are_played_through():
    env = started(QAIT, question="existence")
    assert env.step("wait")[2] is False
    assert env.step("Answer: yes")[2] is True
    limited = Strings(DiscreteActions(gym.make(COIN, level=1, max_episode_steps=2)))
    limited.reset(seed=0)
    assert [limited.step("dance")[3] for _ in range(2)] == [False, True]


def test_play_wraps_lines_and_shows_help_and_the_score(capsys, monkeypatch):
    env, commands = started(COOKING), []
    while env.unwrapped.playing:
        commands.append(env.hint())
        env.step(commands[-1])
    monkeypatch.setenv("COLUMNS", "60")
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(["help", "i", *commands])))
    main(["play", COOKING, "--game", "0"])
    printed = capsys.readouterr().out
    assert all(
        part in printed for part in ("On offer now", "You are carrying", "3/4 >", "You won! Your score is 4 of 4.")
    )
    assert max(len(line.rpartition("> ")[2]) for line in printed.splitlines()) <= 60
