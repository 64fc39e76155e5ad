"""A user's game and wrappers enter scoring, batches, datasets and the commands; `check_game` catches planted faults."""

import ast
import io
import pickle
import random
import re
import sys
from importlib import import_module
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from playing import BUILT_IN, CHOICE, COIN, QAIT, Repeater, assert_same, make

import tw_envs
from tw_envs.cli import main
from tw_envs.coin.env import CoinCollectorEnv
from tw_envs.text.tokenizer import tokenize
from tw_envs.wrappers import DiscreteActions

ROOT = Path(__file__).parents[2]
sys.path.append(str(ROOT / "examples"))
example = import_module("own_game")
Doors, DOORS = example.Doors, "Me/Doors-v0"


@pytest.fixture
def register(monkeypatch):
    def register(entry_point, **options):
        monkeypatch.setitem(
            gym.registry, "Me/Game-v0", gym.envs.registration.EnvSpec("Me/Game-v0", entry_point, **options)
        )
        return "Me/Game-v0"

    return register


class Reader:
    """Wins Doors from the text alone: it never goes back, and opens what is closed."""

    def predict(self, observation, state, episode_start, deterministic):
        env, actions = make(DOORS), []
        for tokens in observation["text"]:
            room = env.vocabulary.decode(tokens).split("<|>")
            opened = re.fullmatch(r"open (\w+ door) ", room[0])
            if closed := re.search(r"closed \w+ door leads (\w+)", room[1]):
                actions.append(f"open {closed[1]}")
            else:
                actions.append(f"go {re.search(opened[1] + ' leads ([a-z]+)', room[1])[1]}" if opened else "take coin")
        return [env.action_from(action) for action in actions], state


def test_the_example_uses_exported_names_only():
    source = (ROOT / "examples/own_game.py").read_text()
    imported = re.search(r"from tw_envs import (.*)", source)[1].split(", ")
    assert {*imported, *re.findall(r"tw_envs\.(\w+)", source)} <= set(tw_envs.__all__)


@pytest.mark.parametrize("env_id", [DOORS, f"own_game:{DOORS}"])
def test_a_registered_game_is_scored(env_id):
    rows = tw_envs.evaluate(Reader(), env_id, level=3, games=5)
    assert [(row["game"], row["is_success"], row["steps"], row["return"]) for row in rows] == [
        (game, True, 5, 1.0) for game in range(5)
    ]
    assert tw_envs.imitation_scores(Reader(), env_id, games=5)["accuracy"] == 1
    assert tw_envs.references(env_id, games=5, level=9) == {"random": 0, "ceiling": 1}
    assert tw_envs.bare_id(env_id) == env_id
    assert pickle.loads(pickle.dumps(tw_envs.env_maker(env_id, level=2)))().level == 2


def test_a_game_declares_what_it_has():
    def declared(env_id):
        return {name for name, value in vars(tw_envs.game_info(env_id)).items() if value is True}

    assert declared(DOORS) == {"splits", "oracle", "second_engine"}
    assert declared(COIN) == declared(QAIT) == declared(CHOICE) == declared(DOORS) | {"fast_batch"}
    assert list(tw_envs.default_arguments(DOORS).items())[:3] == [("level", 5), ("split", "train"), ("games", None)]
    assert tw_envs.game_info(CHOICE).teaching_arguments == ("candidates",)


@pytest.mark.parametrize("entry_point", [Doors, "own_game:Doors", lambda **arguments: Doors(**arguments)])
def test_what_was_registered_holds_everywhere(register, entry_point):
    env_id = register(entry_point, kwargs={"level": 3}, max_episode_steps=4)
    assert tw_envs.default_arguments(env_id)["level"] == 3
    assert {(row["steps"], row["is_success"]) for row in tw_envs.evaluate(Reader(), env_id, games=3)} == {(4, False)}
    assert tw_envs.evaluate(Reader(), env_id, games=1, max_episode_steps=5)[0]["is_success"]
    assert tw_envs.references(env_id, games=3)["ceiling"] == 0
    assert tw_envs.references(env_id, games=3, level=2)["ceiling"] == 1
    assert tw_envs.make_batch(env_id, 1, split="test").envs[0].split == "test"
    for env in (gym.make(env_id), tw_envs.env_maker(env_id)()):
        with pytest.raises(tw_envs.UsageError, match="oracle lost all 2 games"):
            tw_envs.Demonstrations.record(env, 2)


def test_the_commands_take_a_registered_game(tmp_path, capsys, monkeypatch, register):
    class Dark(Doors):
        def __init__(self, dark=False, torch_life=3, **shared):
            super().__init__(**shared)
            print(f"{dark=} {torch_life=}")

    monkeypatch.setattr("sys.stdin", io.StringIO("hint\ntake the coin\n"))
    main(["play", register(Dark), "--level", "1", "--dark", "--torch-life=7"])
    main(["record", f"own_game:{DOORS}", "--episodes", "2", "--out", str(tmp_path / "doors.npz")])
    main(["list", DOORS])
    main(["check", DOORS, "--episodes", "1"])
    main(["compare-engines", DOORS, "--count", "1", "--level", "2"])
    printed = capsys.readouterr().out
    assert all(each in printed for each in ("dark=True torch_life=7", "You won!", "splits, oracle", "keeps", "agree"))
    assert tw_envs.Demonstrations.load(tmp_path / "doors.npz").lengths.tolist() == [9, 9]


class Riddle(tw_envs.ChoiceEnv):
    """It has no splits, no oracle and no second engine, but keeps a score."""

    lengths = {"goal": 2, "text": 2, "candidates": 12}  # noqa: RUF012
    keeps_score = True

    def __init__(self):
        vocabulary = tw_envs.Vocabulary.from_text("take keycard a from box")
        super().__init__(vocabulary, tw_envs.ChoiceSpace(4, 3), games=3)

    def open_game(self, game):
        self.goal, self.text, self.score = self.vocabulary.pack("keycard"), self.vocabulary.pack("box"), 0
        self.offer(["take keycard", "take keycard A", "take keycard a"])

    def take_turn(self, action):
        self.score = 2 * (action == [1])
        return float(self.score), bool(self.score)

    def outcome(self):
        return {"is_success": bool(self.score), "score": self.score, "max_score": 2}

    def idle_action(self):
        return np.int64(3)


class Always:
    def __init__(self, action):
        self.action = action

    def predict(self, observation, state, episode_start, deterministic):
        return [self.action] * len(episode_start), state


def test_what_a_game_lacks_is_left_out_or_refused_by_name(register, capsys):
    env_id = register(Riddle)
    tw_envs.check_game(env_id)
    row = {"is_success": True, "score": 2, "max_score": 2, "steps": 1, "return": 2.0, "deterministic": False}
    assert tw_envs.evaluate(Always(1), env_id, games=2) == [{"game": 0, **row}, {"game": 1, **row}]
    assert tw_envs.references(env_id) == {"random": 1}
    for use in (lambda: tw_envs.imitation_scores(Always(1), env_id), make(env_id).demonstrations):
        with pytest.raises(tw_envs.UsageError, match="Me/Game-v0 has no oracle"):
            use()
    with pytest.raises(SystemExit):
        main(["compare-engines", env_id])
    assert "one engine only" in capsys.readouterr().err


def test_what_is_offered_plays_as_offered():
    env = Riddle()
    env.reset()
    assert [env.action_from(each) for each in (*env.commands, "Take the keycard.")] == [0, 1, 2, 0]
    env.offer(["take keycard"])
    with pytest.raises(tw_envs.UsageError, match="choose from take keycard"):
        env.action_from("take keycard A")


def test_an_env_that_only_borrows_our_spaces_is_scored(register):
    class Borrower(gym.Env):
        def __init__(self):
            self.game = make(COIN, level=1)
            self.observation_space, self.action_space = self.game.observation_space, self.game.action_space
            self.reset, self.step, self.action_masks = self.game.reset, self.game.step, self.game.action_masks

    assert [row["is_success"] for row in tw_envs.evaluate(Repeater([1, 4]), register(Borrower), games=3)] == [True] * 3
    assert tw_envs.references(register(Borrower), games=3) == {"random": 1}


@pytest.mark.parametrize(
    ("env_id", "message"),
    [
        ("CartPole-v1", "no `text` in a tw_envs.TextSpace"),
        ("no_such_module:Me/Doors-v0", "No module named 'no_such_module'.*PYTHONPATH"),
        ("Me/Windows-v0", "choose from 'TW/CoinCollector-v0'.*module:Id"),
        (None, "id=None"),
    ],
)
def test_an_id_that_will_not_do_is_refused(env_id, message):
    with pytest.raises(tw_envs.UsageError, match=message):
        tw_envs.evaluate(Reader(), env_id)


def test_a_subclass_is_batched_by_its_own_rules(register):
    class Taxed(CoinCollectorEnv):
        def take_turn(self, action):
            return -2.0, False

    class TaxedInStep(CoinCollectorEnv):
        def step(self, action):
            observation, _, *rest = super().step(action)
            return observation, -2.0, *rest

    for game in (Taxed, TaxedInStep):
        batch = tw_envs.make_batch(register(game), 2, games=3)
        batch.start([0, 1])
        assert isinstance(batch, tw_envs.BatchProtocol)
        assert batch.step([[1, 0], [1, 0]])[0].tolist() == [-2, -2]


def test_a_word_that_the_vocabulary_lacks_is_named(monkeypatch):
    words = [word for word in example.VOCABULARY.words if word != "substantial"]
    monkeypatch.setattr(example, "VOCABULARY", tw_envs.Vocabulary(words))
    env = Doors()
    env.reset()
    with pytest.warns(tw_envs.GameWarning, match="<unk>: substantial"):
        env.step(env.idle_action())
    with pytest.raises(tw_envs.ContractError, match=r"words: .*substantial"):
        tw_envs.check_game(DOORS, episodes=1)


def test_the_engine_words_cover_every_reply():
    files = (ROOT / "tw_envs/engines/native").glob("*.py")
    calls = [node for file in files for node in ast.walk(ast.parse(file.read_text())) if isinstance(node, ast.Call)]
    said = [part for call in calls if getattr(call.func, "attr", "") == "say" for part in ast.walk(call.args[0])]
    texts = [part.value for part in said if isinstance(part, ast.Constant) and isinstance(part.value, str)]
    assert len(texts) > 50
    assert set(tokenize(" ".join(texts).replace("{}", " "))) <= set(tokenize(tw_envs.ENGINE_WORDS))


class SplitsShareWorlds(Doors):
    def make_world(self, game):
        return Doors(split="train").make_world(game)


class MaskHidesTheOracle(Doors):
    def begin_episode(self):
        super().begin_episode()
        self.mask = bytes([1, 0, 1, 1, 1, 1, 1, 1])


class MaskHasAnEmptySlot(Doors):
    def begin_episode(self):
        super().begin_episode()
        self.mask = bytes([0, 0, 0, 1, 1, 1, 1, 1])


class UnknownWord(Doors):
    def begin_episode(self):
        self.show("xyzzy")


class TextTooLong(Doors):
    lengths = {"goal": 8, "text": 16}  # noqa: RUF012


class CopiesForget(Doors):
    def __getstate__(self):
        return vars(self) | {"steps": 0}


class HoldsALambda(Doors):
    def begin_episode(self):
        super().begin_episode()
        self.hook = lambda: None


class OracleLoses(Doors):
    def oracle_action(self):
        return self.action_from("take coin")


class DrawsGlobally(Doors):
    def make_world(self, game):
        random.random()
        return super().make_world(game)


class SharesState(Doors):
    turns = 0

    def begin_episode(self):
        super().begin_episode()
        SharesState.turns = 0

    def take_turn(self, action):
        SharesState.turns += 1
        return -float(SharesState.turns), super().take_turn(action)[1]


class MisreadsCommands(Doors):
    def action_from(self, command):
        return super().action_from(command.replace("take east", "take west"))


class LacksItsScore(Doors):
    keeps_score = True


class IdlesForPay(Doors):
    def take_turn(self, action):
        return 1.0, super().take_turn(action)[1]


class BatchDiffers(Doors):
    def fast_batch(self, make_env, size):
        return tw_envs.Batch(IdlesForPay, size)


class EnginesDiffer(Doors):
    def take_turn(self, action):
        return -float(self.backend == "native"), super().take_turn(action)[1]


@pytest.mark.parametrize(
    ("game", "rule"),
    [
        (SplitsShareWorlds, "splits"),
        (MaskHidesTheOracle, "oracle: The oracle's 'open"),
        (MaskHasAnEmptySlot, "masks"),
        (UnknownWord, "words: .*xyzzy"),
        (TextTooLong, "words: .*does not fit"),
        (CopiesForget, "copies"),
        (HoldsALambda, "copies: The env has no pickle"),
        (OracleLoses, "oracle: The oracle fails"),
        (DrawsGlobally, "seeds"),
        (SharesState, "neighbours"),
        (MisreadsCommands, "commands"),
        (LacksItsScore, "endings"),
        (IdlesForPay, "idle"),
        (BatchDiffers, "batch"),
        (EnginesDiffer, "engines"),
    ],
)
def test_the_check_catches_a_planted_fault(register, game, rule):
    options = {"compiled": 1, "level": 2} if game is EnginesDiffer else {}
    with pytest.raises(tw_envs.ContractError, match=rf"\n  {rule}"):
        tw_envs.check_game(register(game), episodes=2, max_steps=20, **options)


@pytest.mark.parametrize("env_id", [*BUILT_IN, DOORS])
def test_our_games_pass_the_check(env_id):
    tw_envs.check_game(env_id, episodes=2)


def test_discrete_actions_are_the_games_own_under_other_numbers():
    env, plain = DiscreteActions(gym.make(COIN, level=3)), gym.make(COIN, level=3)
    assert env.action_space == gym.spaces.Discrete(10)
    assert len({env.command_from(index) for index in range(10)}) == 10
    env.reset(seed=0)
    plain.reset(seed=0)
    while plain.playing:
        observation, *rest = env.step(env.oracle_action())
        expected, *expected_rest = plain.step(plain.oracle_action())
        assert observation in env.observation_space
        assert_same((observation["text"], rest), (expected["text"], expected_rest))
    with pytest.raises(tw_envs.UsageError, match="from 0 to 9"):
        env.step(-1)
    with pytest.raises(tw_envs.UsageError, match=r"commands, and DiscreteActions takes at most 4,096.*WordDQN"):
        DiscreteActions(gym.make(QAIT))
    assert DiscreteActions(gym.make(CHOICE)).action_space == make(CHOICE).action_space


def test_discrete_actions_offer_the_commands_whose_words_are_offered():
    env = DiscreteActions(MaskHidesTheOracle())
    mask = env.reset()[0]["action_mask"]
    assert [env.command_from(index).split()[0] != "open" for index in range(15)] == mask.tolist()
    assert env.action_masks().tolist() == mask.tolist()


def test_every_way_of_scoring_goes_through_wrappers():
    take_coin = DiscreteActions(gym.make(COIN)).action_from("take coin")
    tripled = [DiscreteActions, lambda env: gym.wrappers.TransformReward(env, lambda reward: 3 * reward)]
    assert {row["return"] for row in tw_envs.evaluate(Always(take_coin), COIN, wrappers=tripled, level=1)} == {3}
    assert tw_envs.imitation_scores(Always(take_coin), COIN, wrappers=tripled, level=2)["accuracy"] == 0.5
    assert tw_envs.references(COIN, wrappers=tripled, level=2) == tw_envs.references(COIN, level=2)
    hurried = [lambda env: gym.wrappers.TimeLimit(env, 2)]
    assert tw_envs.references(COIN, wrappers=hurried, games=5)["ceiling"] == 0
    (row,) = tw_envs.evaluate(Repeater([0, 0, 0, 0]), QAIT, wrappers=hurried, games=1)
    assert (row["is_success"], row["sufficient_information"], row["steps"]) == (False, 0, 2)


def test_stock_dqn_plays_through_discrete_actions_and_repeats_for_a_seed():
    from stable_baselines3 import DQN

    env = DiscreteActions(gym.make(COIN))
    model = DQN("MultiInputPolicy", env, buffer_size=100, learning_starts=8, exploration_final_eps=1, seed=0).learn(20)
    before = model.action_space.np_random.bit_generator.state
    arguments = {"wrappers": [DiscreteActions], "games": 4, "level": 1}
    scores = [tw_envs.evaluate(model, COIN, deterministic=each, **arguments) for each in (False, False, None, True)]
    assert scores[0] == scores[1] != scores[2] == scores[3]  # unless it is told to explore, it is greedy
    assert model.action_space.np_random.bit_generator.state == before
    with pytest.raises(tw_envs.UsageError, match=r"acts in Discrete\(10\).*the wrappers that it was trained with"):
        tw_envs.evaluate(model, COIN)
    stacked = [DiscreteActions, lambda env: gym.wrappers.FrameStackObservation(env, 2)]
    with pytest.raises(tw_envs.UsageError, match=r"numbers of axes.*the wrappers that it was trained with"):
        tw_envs.evaluate(model, COIN, wrappers=stacked)
