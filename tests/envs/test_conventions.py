"""Gymnasium's and Minari's conventions, limits on size, and what bad input does."""

import errno
import math
import os
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import get_args

import gymnasium as gym
import minari
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from playing import BUILT_IN, CHOICE, COIN, GAME, QAIT, SETTINGS, WORDS, Repeater, assert_same, is_offered, make

import tw_envs
from tw_envs import Demonstrations, UsageError, Vocabulary
from tw_envs.cli import main
from tw_envs.common.files import write_atomically
from tw_envs.core.random_play import random_action
from tw_envs.world import routes
from tw_envs.wrappers import FullInfo

STORED_GAME = Path(__file__).parents[1] / "stored/format-1/games/small.z8"
each_id = pytest.mark.parametrize("env_id", BUILT_IN)
each_batch = pytest.mark.parametrize("pool", [{"games": 3}, {}], ids=["table", "plain"])


def both_vector_envs(mode=AutoresetMode.NEXT_STEP, **arguments):
    ours = gym.make_vec(COIN, 3, autoreset_mode=mode, level=2, **arguments)
    return ours, gym.make_vec(COIN, 3, "sync", {"autoreset_mode": mode}, level=2, **arguments)


@each_batch
@pytest.mark.parametrize("mode", AutoresetMode)
def test_time_limits_and_partial_resets_go_as_in_gymnasium(mode, pool):
    ours, stock = both_vector_envs(mode, max_episode_steps=6, **pool)
    assert_same(ours.reset(seed=0), stock.reset(seed=0))
    ours.action_space.seed(0)
    generator, endings = np.random.default_rng(0), np.zeros(2)
    for step in range(200):
        actions = ours.action_space.sample()
        result, expected = ours.step(actions), stock.step(actions)
        assert_same(result[:4], expected[:4])
        ended, endings = result[2] | result[3], endings + np.sum(result[2:4], 1)
        assert not ended.any() or (result[4].get("final_info", result[4])["_is_success"] == ended).all()
        chosen = (generator.random(3) < 0.05) | (ended if mode is AutoresetMode.DISABLED else False)
        if chosen.any():
            assert_same(*(envs.reset(seed=step, options={"reset_mask": chosen}) for envs in (ours, stock)))
    assert endings.all()


@each_batch
def test_a_step_past_the_end_is_refused(pool):
    envs = gym.make_vec(COIN, 2, autoreset_mode="Disabled", max_steps=1, **pool)
    envs.reset(seed=0)
    assert envs.step([[0, 0]] * 2)[3].all()
    with pytest.raises(gym.error.ResetNeeded):
        envs.step([[0, 0]] * 2)


@each_batch
@pytest.mark.parametrize(
    "change",
    [
        lambda envs: envs.call("reset", seed=1),
        lambda envs: envs.call("step", [0, 1]),
        lambda envs: envs.set_attr("bonus", [2.0, 3.0, 4.0]),
        lambda envs: envs.set_attr("level", [2, 3, 4]),
        lambda envs: envs.call("oracle_action"),
    ],
)
def test_what_is_done_to_a_batchs_envs_holds(change, pool):
    ours, stock = both_vector_envs(max_steps=9, **pool)
    ours.action_space.seed(0)
    assert_same(ours.reset(seed=0), stock.reset(seed=0))
    for step in range(60):
        if step == 1:
            assert_same(change(ours), change(stock))
        actions = ours.action_space.sample() if step else np.zeros((3, 2), int)
        assert_same(ours.step(actions), stock.step(actions))


def test_looking_at_a_tabulated_env_keeps_the_table():
    envs = gym.make_vec(COIN, 2, games=3, render_mode="ansi")
    envs.reset(seed=0)
    envs.render(), envs.call("oracle_action"), envs.call("demonstrations", 1)
    envs.step([[0, 0]] * 2)
    assert not envs.batch._is_plain


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_a_wrapped_batch_gives_what_sync_gives(mode):
    wrappers = [FullInfo, lambda env: gym.wrappers.FrameStackObservation(env, 3)]
    ours = tw_envs.vector.BatchVectorEnv(tw_envs.make_batch(QAIT, 2, wrappers=wrappers, max_steps=4), mode)
    stock = gym.make_vec(QAIT, 2, "sync", {"autoreset_mode": mode}, wrappers, max_steps=4)
    assert_same(ours.reset(seed=0), stock.reset(seed=0))
    ours.action_space.seed(0)
    for _ in range(20):
        actions = ours.action_space.sample()
        assert_same(ours.step(actions), stock.step(actions))


@each_batch
def test_a_vector_env_prints_for_humans_and_takes_differing_observations(pool, capsys):
    printed = []
    for envs in both_vector_envs(render_mode="human", **pool):
        envs.reset(seed=0)
        envs.step(np.zeros((3, 2), int))
        printed.append(capsys.readouterr().out)
    assert printed[0] == printed[1] != ""
    stock = gym.make_vec(COIN, 2, "sync", {"observation_mode": "different"}, **pool)
    assert_same(gym.make_vec(COIN, 2, observation_mode="different", **pool).reset(seed=0), stock.reset(seed=0))


@each_id
def test_stock_wrappers_and_masked_sampling_work(env_id):
    env = gym.wrappers.TimeAwareObservation(gym.make(env_id, max_steps=7), flatten=False, normalize_time=True)
    observation, _ = env.reset(seed=0)
    for mask in (observation["action_mask"], env.unwrapped.action_masks()) * 10:
        assert is_offered(env.unwrapped, env.action_space.sample(mask=mask))
    assert env.step(env.unwrapped.idle_action())[0]["time"] == pytest.approx(1 / 7)


@each_id
def test_minari_collects_infos_and_a_time_limits_outcome(env_id, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env = minari.DataCollector(FullInfo(gym.make(env_id, max_episode_steps=2, games=np.int64(3))), record_infos=True)
    env.reset(options={"game": 1})
    infos = [env.step(env.unwrapped.idle_action())[4] for _ in range(2)]
    assert (infos[0].get("answer", ""), infos[1]["is_success"]) == ("", False)
    with pytest.warns(UserWarning, match="is set to None"):
        (episode,) = env.create_dataset("games/idle-v0")
    assert episode.infos["game"].tolist() == [1, 1, 1]


def test_both_recorders_ask_the_same_questions_and_minari_keeps_the_infos(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    main(["record", QAIT, "--episodes", "5", "--seed", "3", "--minari", "games/oracle-v0"])
    for theirs, ours in zip(minari.load_dataset("games/oracle-v0"), make(QAIT).demonstrations(5, 3), strict=True):
        assert_same(theirs.observations["goal"][:-1], ours["goal"])
        assert theirs.infos["is_success"].tolist() == [False] * len(ours["goal"]) + [True]
    with pytest.raises(SystemExit):
        main(["record", QAIT, "--minari", "games/oracle"])
    assert "give a name with a version" in capsys.readouterr().err


def test_demonstrations_made_with_numpy_arguments_are_saved(tmp_path):
    make(COIN, level=np.int64(3), bonus=np.float32(1)).demonstrations(1).save(tmp_path / "shown.npz")
    assert Demonstrations.load(tmp_path / "shown.npz").about["arguments"] == {"level": 3, "bonus": 1}


@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [(QAIT, {}), (COIN, {"backend": "textworld", "level": 1}), (GAME, {"files": STORED_GAME})],
)
def test_envs_in_threads_do_not_disturb_one_another(env_id, arguments):
    def play(seed):
        env, generator, texts = make(env_id, max_steps=15, **arguments), np.random.default_rng(seed), []
        env.reset(seed=seed)  # it compiles a game of its own, if it needs one
        while env.playing:
            texts.append(env.step(random_action(env, generator))[0]["text"])
        env.close()
        return texts

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(3) as threads:
            together = list(threads.map(play, range(3)))
    finally:
        sys.setswitchinterval(interval)
    assert_same(together, [play(seed) for seed in range(3)])


def test_envs_that_differ_do_not_share_worlds_or_metadata():
    levels = iter([2, 5])
    batch = tw_envs.Batch(lambda: make(COIN, level=next(levels), games=1), 2)
    batch.start([0, 1])
    assert [len(env.engine.world.exits) for env in batch.envs] == [2, 5]
    batch.envs[0].metadata["render_fps"] = 60
    assert batch.envs[1].metadata["render_fps"] == 2


@each_id
@pytest.mark.parametrize("backend", ["native", "textworld"])
def test_whatever_needs_a_game_in_play_asks_for_a_reset(env_id, backend):
    env = make(env_id, backend=backend, render_mode="rgb_array")
    uses = [env.oracle_action, env.oracle_obstacle, env.ceiling_action, env.render, env.last_info]
    uses += [tw_envs.make_batch(env_id, 1, **pool).observe for pool in ({}, {"games": 1}, {"wrappers": [FullInfo]})]
    uses += {QAIT: [getattr(env, "progress", None)], CHOICE: [env.words_on_offer, env.idle_action]}.get(env_id, [])
    for use in uses:
        with pytest.raises(gym.error.ResetNeeded):
            use()


def test_a_clipped_text_still_has_its_sections():
    env = make(COIN)
    env.reset(seed=0)
    env.text = env.text[:20]
    assert env.sections()[1:] == ["Restart", env.vocabulary.unpack(env.text[2:]), ""]


def test_spaces_with_other_words_are_not_equal():
    first, *others = Vocabulary(["go", "up"]), Vocabulary(["go", "in"]), Vocabulary(["go", "up"], {"verb": ["go"]})
    for other in others:
        assert tw_envs.TextSpace(first, 4) != tw_envs.TextSpace(other, 4)
        assert repr(first) != repr(other)
    assert tw_envs.WordSpace({"verb": ["go", "take"]}) != tw_envs.WordSpace({"verb": ["take", "go"]})
    assert tw_envs.TextSpace(first, 4) == tw_envs.TextSpace(Vocabulary(["go", "up"]), 4)


ILL_TYPED = [None, True, -1, 0, 2, 2.0, 2.5, math.nan, math.inf, 10**30, "", "2", "lots", b"x", [], [2], {}, len]
ILL_TYPED += [np.int8(2), np.float32(2), np.array([1, 2]), np.array(2), np.True_, Path("x"), "two\nlines"]


@each_id
def test_any_argument_with_any_value_works_as_meant_or_is_refused_in_one_line(env_id):
    def first_steps(**arguments):
        env = tw_envs.env_maker(env_id, **arguments)()
        return env.reset(seed=0), env.step(env.oracle_action()), env.step_limit, env.games

    types = {name: each.annotation for name, each in tw_envs.game_info(env_id).parameters.items()}
    for name in [*types.keys() - {"render_mode"}, "max_episode_steps"]:
        for value in ILL_TYPED:
            try:
                played, refusal = first_steps(**{name: value}), None
            except UsageError as error:
                played, refusal = None, str(error)
            if refusal:
                assert (refusal.partition("=")[0], refusal.count("\n")) == (name, 0)
            elif value is not None:
                is_flag = bool in (types.get(name), *get_args(types.get(name)))
                assert is_flag or not isinstance(value, bool | np.bool_)
                meant = bool(value) if is_flag else float(value) if name == "bonus" else int(value)
                assert float(meant) == float(value)
                assert_same(played, first_steps(**{name: meant}))


@pytest.mark.parametrize("name", ["split", "n_envs", "seed", "deterministic", "wrappers", "games"])
def test_any_option_of_evaluate_works_or_is_refused_in_one_line(name):
    for value in ILL_TYPED:
        try:
            told = len(tw_envs.evaluate(Repeater([1, 4]), COIN, **{"level": 1, "games": 2, name: value}))
        except UsageError as error:
            told = str(error)
        assert told in (2, 100) or (told.partition("=")[0], told.count("\n")) == (name, 0)


@each_id
def test_every_offered_command_maps_to_itself(env_id):
    generator, typist, mapped = np.random.default_rng(0), random.Random(0), 0
    for arguments in SETTINGS[env_id]:
        env = make(env_id, max_steps=25, **arguments)
        env.reset(seed=0)
        while env.playing:
            drawn = [env.command_from(random_action(env, generator, may_wait=True)) for _ in range(10)]
            for command in getattr(env, "commands", drawn):
                if env_id != WORDS or " " in command:  # a verb alone is no command there
                    typed = typist.choice([str, str.upper, " > {}. ".format])(command)
                    assert env.command_from(env.action_from(typed)) == command
                    mapped += 1
            env.step(random_action(env, generator))
    assert mapped > 100


@pytest.mark.parametrize(
    ("use", "limit"),
    [
        (lambda: gym.make_vec(COIN, num_envs=10**7), 65536),
        (lambda: tw_envs.evaluate(Repeater([0, 0]), COIN, games=10**12), 10**6),
        (lambda: tw_envs.references(COIN, games=10**12), 10**6),
        (lambda: make(COIN).demonstrations(10**12), 10**6),
    ],
)
def test_a_size_past_its_limit_is_refused_at_once(use, limit):
    with pytest.raises(UsageError, match=f"from 1 to {limit}"):
        use()


@pytest.mark.parametrize("command", [f"compare-engines {COIN} --count", "speed --rounds", "qait-statistics --games"])
def test_a_commands_size_past_its_limit_is_refused_at_once(command, capsys):
    with pytest.raises(SystemExit):
        main([*command.split(), str(10**12)])
    assert "give a whole number from" in capsys.readouterr().err


def test_work_and_memory_grow_no_faster_than_the_job(monkeypatch):
    env = make(COIN, level=300, mode="hard", games=2000, max_steps=300)
    assert env.command_from(env.action_from(f"go{' ' * 2_000_000}north")) == "go north"  # it would take hours
    searches, search = [], routes.directions_to
    monkeypatch.setattr(routes, "directions_to", lambda *given: searches.append(1) or search(*given))
    env.reset(seed=0)
    while env.playing:
        assert env.oracle_obstacle() is None
        env.step(env.oracle_action())
    assert (len(searches), env.cache) == (2, {})
    small = make(COIN, games=2000)
    assert small.world(0) is small.world(0)


def test_evaluate_wakes_no_gpu(monkeypatch):
    import torch

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    for name in ("get_rng_state", "manual_seed_all", "_lazy_init"):
        monkeypatch.setattr(torch.cuda, name, lambda *given, name=name: pytest.fail(f"torch.cuda.{name}"))
    before = torch.get_rng_state()
    tw_envs.evaluate(Repeater([0, 0]), COIN, games=1)
    assert torch.equal(torch.get_rng_state(), before)


def test_writing_follows_no_planted_link(tmp_path, monkeypatch):
    victim = tmp_path / "victim"
    victim.write_text("dear")
    for name in ("scores.csv", ".draft-guessed"):
        (tmp_path / name).symlink_to(victim)
    monkeypatch.setattr("tempfile._get_candidate_names", lambda: iter(["guessed", "free"]))
    write_atomically(tmp_path / "scores.csv", b"new")
    assert (victim.read_text(), (tmp_path / "scores.csv").read_text()) == ("dear", "new")


def test_a_failed_write_names_the_file_and_leaves_nothing(tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.EFBIG, "File too large")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match=r"File too large: '.*/scores.csv'"):
        write_atomically(tmp_path / "scores.csv", b"new")
    assert not list(tmp_path.iterdir())


def test_a_refused_recording_leaves_nothing(tmp_path):
    with pytest.raises(SystemExit):
        main(["record", COIN, "--seed", "-1", "--out", str(tmp_path / "new/oracle.npz")])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("bug", [ValueError, ModuleNotFoundError])
def test_a_bug_of_ours_keeps_its_traceback(bug, monkeypatch):
    def fail(env_id):
        raise bug("not the user's fault")

    monkeypatch.setattr("tw_envs.cli.default_arguments", fail)
    with pytest.raises(bug, match="not the user's fault"):
        main(["list"])
