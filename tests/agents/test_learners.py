"""Our learners and the stock ones: they learn, save and load, and keep their memory straight."""

from dataclasses import replace
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch as th
from playing import CHOICE, COIN, QAIT, assert_same, make
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.env_util import make_vec_env as stock_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

import tw_agents
import tw_envs
from tw_agents.evaluation.scoring import summarise
from tw_agents.runs.presets import settings_for
from tw_agents.runs.training import build

SMALL = {"level": 2, "max_steps": 4}  # chance wins under a tenth of these
EXTRACTOR = {"features_extractor_class": tw_agents.TextExtractor}
MEMORY = {"memory": 16, "trail": True}
ON_POLICY = {"n_steps": 8, "batch_size": 128, "learning_rate": 3e-3, "gamma": 0.7, "n_epochs": 2, "ent_coef": 0.05}
Q = {"train_freq": 1, "learning_starts": 300, "learning_rate": 3e-3}
LEARNERS = {
    "REINFORCE": partial(tw_agents.REINFORCE, "WordPolicy"),
    "REINFORCE with memory": partial(tw_agents.REINFORCE, "WordPolicy", policy_kwargs=MEMORY),
    "WordPPO with memory": partial(tw_agents.WordPPO, "WordPolicy", policy_kwargs=MEMORY, **ON_POLICY),
    "WordDQN": partial(tw_agents.WordDQN, "WordQPolicy", **Q),
    "WordDQN with memory": partial(tw_agents.WordDQN, "WordQPolicy", recurrent=True, batch_size=24, **Q),
    "PPO": partial(PPO, tw_agents.WordPolicy, **ON_POLICY),
    "A2C": partial(A2C, tw_agents.WordPolicy, n_steps=2, learning_rate=2e-3, gamma=0.7, ent_coef=0.05),
    "MaskablePPO": partial(MaskablePPO, "MultiInputPolicy", policy_kwargs=EXTRACTOR, **ON_POLICY),
}


def success(model, env_id=COIN, **arguments):
    return summarise(tw_envs.evaluate(model, env_id, split="valid", n_envs=50, games=50, **arguments))["success"]


@pytest.mark.parametrize("name", LEARNERS)
def test_it_learns_a_short_game_and_survives_save_and_load(name, learning_seed, tmp_path):
    model = LEARNERS[name](tw_agents.make_vec_env(COIN, 32, games=200, **SMALL), seed=learning_seed)
    assert success(model, **SMALL) < 0.3
    assert success(model.learn(8000), **SMALL) > 0.8
    model.save(tmp_path / "model")
    loaded = type(model).load(tmp_path / "model", tw_agents.make_vec_env(COIN, 2, **SMALL))
    assert tw_envs.evaluate(loaded, COIN, games=20, **SMALL) == tw_envs.evaluate(model, COIN, games=20, **SMALL)
    assert loaded.learn(50, reset_num_timesteps=False).num_timesteps > model.num_timesteps


@pytest.mark.parametrize("agent", ["reinforce", "dqn", "drqn"])
def test_coin_collectors_published_agents_learn_to_take_the_coin(agent, learning_seed):
    game = {"level": 1, "max_steps": 2}
    options = {"learning_rate": 3e-3} | ({} if agent == "reinforce" else {"learning_starts": 100, "train_freq": 1})
    model = build(settings_for(COIN, agent, "paper", env_arguments=game, options=options, seed=learning_seed)).model
    assert success(model.learn(700), **game) > 0.9


@pytest.mark.parametrize("agent", ["reinforce", "dqn", "ddqn", "rainbow"])
def test_qaits_published_agents_learn_to_pick_the_winning_command(agent, learning_seed):
    """One command of ten wins. In QAit it would be one of fifty, which a test's few steps find only by luck."""
    small = {"features_extractor_kwargs": {"features_dim": 16, "word_dim": 8, "letter_dim": 4, "blocks": 0}}
    # With plain heads, DQN needs more steps than a test has.
    options = {"learning_rate": 3e-3, "policy_kwargs": small | {"plain_heads": False}}
    if agent != "reinforce":
        options |= {"learning_starts": 100, "batch_size": 16, "train_freq": 1}
    settings = settings_for(QAIT, agent, "paper", options=options, answerer=None, n_envs=10, seed=learning_seed)
    game = {"quest": 5, "candidates": "sampled"}
    model = build(replace(settings, env=CHOICE, env_arguments=game | {"max_steps": 3})).model
    assert success(model.learn(700), CHOICE, max_steps=1, **game) > 0.9


def test_drrn_learns_to_pick_the_winning_command(learning_seed):
    game, options = {"quest": 5, "candidates": "sampled"}, {"learning_starts": 100, "train_freq": 1, "batch_size": 16}
    options["policy_kwargs"] = {"features_extractor_kwargs": {"features_dim": 8}}
    changes = {"env_arguments": game | {"max_steps": 3}, "options": options | {"learning_rate": 3e-3}, "n_envs": 10}
    model = build(settings_for(CHOICE, "drrn", seed=learning_seed, validation={"games": 1}, **changes)).model
    assert success(model.learn(1000), CHOICE, max_steps=1, **game) > 0.9


def test_the_answerer_learns_beside_a_stock_agent_and_fills_the_slot(learning_seed):
    game = {"map": "random", "max_steps": 1}
    model, answerer = (
        PPO(tw_agents.WordPolicy, tw_agents.make_vec_env(QAIT, 32, **game), n_steps=64, n_epochs=1, seed=learning_seed),
        tw_agents.Answerer(episodes_per_update=4),
    )
    model.learn(4000, callback=answerer)
    rows = tw_envs.evaluate(model, QAIT, games=300, n_envs=100, **game)
    informed = [row["is_success"] for row in rows if row["sufficient_information"]]
    assert len(informed) > 20
    assert np.mean(informed) > 0.9


def test_stock_policies_take_the_observations():
    envs = stock_vec_env(f"tw_envs:{QAIT}", 2)
    for model in (
        PPO("MultiInputPolicy", envs, n_steps=16, batch_size=32),
        MaskablePPO("MultiInputPolicy", envs, n_steps=16, batch_size=32, policy_kwargs=EXTRACTOR),
        RecurrentPPO("MultiInputLstmPolicy", envs, n_steps=16, batch_size=32, n_epochs=1, policy_kwargs=EXTRACTOR),
    ):
        before = model.policy.parameters_to_vector()
        change = model.learn(32).policy.parameters_to_vector() - before
        assert np.isfinite(change).all()
        assert change.any()


def test_stock_ppo_says_that_it_cannot_carry_memory():
    with pytest.raises(ValueError, match="WordPPO"):
        PPO(tw_agents.WordPolicy, make(COIN), policy_kwargs={"memory": 8}).learn(1)


@pytest.mark.parametrize("name", [name for name in LEARNERS if "memory" in name])
def test_memory_is_cleared_only_where_an_episode_starts(name):
    envs = tw_agents.make_vec_env(COIN, 2, seed=0)
    model, observations = LEARNERS[name](envs, seed=0), envs.reset()
    _, fresh = model.predict(observations)
    kept = [part.copy() for part in fresh]
    _, later = model.predict(observations, fresh, episode_start=np.array([True, False]))
    assert_same(fresh, kept)
    np.testing.assert_allclose(later[0][0], fresh[0][0], atol=1e-6)
    assert not np.allclose(later[0][1], fresh[0][1])


def test_ppo_replays_its_rollout_with_the_memory_that_it_played_with():
    envs = tw_agents.make_vec_env(QAIT, 4, max_steps=5)
    model = tw_agents.WordPPO("WordPolicy", envs, 0.0, n_steps=12, batch_size=24, n_epochs=1, policy_kwargs=MEMORY)
    for batch in model.learn(96).rollout_buffer.get(24):
        values, log_prob, _ = model.policy.evaluate_actions(batch.observations, batch.actions)
        th.testing.assert_close((values.flatten(), log_prob), (batch.old_values, batch.old_log_prob))


def test_reinforce_adds_no_estimate_to_a_truncated_episode():
    envs = tw_agents.make_vec_env(COIN, 2, max_steps=3, bonus=0)
    model, returns = tw_agents.REINFORCE("WordPolicy", envs, n_episodes=4), []
    model.descend = lambda loss, batch: returns.extend(batch["return"].tolist())
    model.learn(1)
    assert returns == [0] * 12


def test_evaluate_plays_each_agent_its_own_way_and_repeats():
    for name, deterministic in (("REINFORCE", False), ("WordDQN", True)):
        model = LEARNERS[name](make(COIN), seed=0)
        before = th.get_rng_state()
        first, again, other = (tw_envs.evaluate(model, COIN, level=1, games=30, seed=seed) for seed in (0, 0, 1))
        assert first == again
        assert (first == other) == deterministic == first[0]["deterministic"]
        assert th.equal(th.get_rng_state(), before)
        with pytest.raises(ValueError, match="trained on"):
            tw_envs.evaluate(model, QAIT)


def test_eval_curve():
    curve = tw_agents.EvalCurve(COIN, {"short": {"level": 1, "games": 5}, "long": {"level": 9, "games": 5}}, every=64)
    PPO(tw_agents.WordPolicy, tw_agents.make_vec_env(COIN, 4), n_steps=40, batch_size=80).learn(160, callback=curve)
    assert [(row["steps"], row["set"]) for row in curve.rows] == [(n, s) for n in (64, 128, 160) for s in curve.sets]
    assert [row["success"] for row in curve.rows[1::2]] == [0, 0, 0]


@pytest.mark.parametrize(("env_id", "arguments"), [(COIN, {**SMALL, "games": 9}), (QAIT, {"max_steps": 4})])
def test_our_vec_env_gives_the_stock_ones_transitions(env_id, arguments):
    ours = tw_agents.make_vec_env(env_id, 3, seed=4, **arguments)
    stock = stock_vec_env(env_id, 3, seed=4, env_kwargs=arguments)
    assert_same(ours.reset(), stock.reset())
    ours.action_space.seed(0)
    for _ in range(60):
        actions = np.array([ours.action_space.sample() for _ in range(3)])
        results = ours.step(actions), stock.step(actions)
        for info in (*results[0][3], *results[1][3]):
            info["episode"] = int(info["episode"]["l"]) if "episode" in info else 0
        assert_same(*results)
        assert_same(ours.env_method("action_masks"), stock.env_method("action_masks"))


@pytest.mark.parametrize("start_method", ["spawn", "forkserver"])
def test_ids_are_found_in_subprocesses(start_method):
    envs = SubprocVecEnv([lambda: gym.make("tw_envs:TW/CoinCollector-v0", games=1)], start_method)
    assert_same(envs.reset()["text"][0], make(COIN, games=1).reset()[0]["text"])
    envs.close()


def test_shaping_pays_for_progress_once_and_for_informed_answers():
    weights = {"game": 0, "seen": 1, "settled": 10, "informed": 100, "failure": -1000}
    envs = tw_agents.ShapedReward(tw_agents.make_vec_env(QAIT, 1, split="valid"), **weights)

    def rewards_of(commands):
        envs.set_options({"game": game})
        envs.reset()
        return [envs.step(np.array(envs.env_method(*command)))[1].item() for command in commands]

    twin = make(QAIT, split="valid")
    game = next(index for index in range(99) if twin.reset(options={"game": index}) and not twin.progress().seen)
    steps = 0
    while twin.playing:
        steps += bool(twin.step(twin.oracle_action()))
    assert rewards_of([["oracle_action"]] * steps) == [0] * (steps - 2) + [11, 100]
    assert rewards_of([["action_from", f"answer {twin.asked.answer}"]]) == [0]  # a lucky guess
    assert rewards_of([["action_from", "answer kitchen"]]) == [-1000]
    with pytest.raises(ValueError, match=r"'seen'.*'success'"):
        tw_agents.ShapedReward(tw_agents.make_vec_env(COIN), seen=1)


def test_shaping_whose_inner_terms_weigh_nothing_never_looks_inside_the_game(monkeypatch):
    envs = tw_agents.ShapedReward(tw_agents.make_vec_env(QAIT, 2, bonus=0), novelty=1, seen=0, informed=0)
    monkeypatch.delattr(type(make(QAIT).unwrapped), "progress")
    envs.reset()
    assert envs.step(np.array([make(QAIT).unwrapped.action_from("inventory")] * 2))[1].min() >= 1


def test_shaping_and_the_answerer_read_the_fast_batch_and_borrow_no_env(monkeypatch):
    prepared = build(settings_for(QAIT, n_envs=32, env_arguments={"max_steps": 5}, options={"n_steps": 8}))
    batch = prepared.model.env.unwrapped.batch
    monkeypatch.setattr(type(batch), "env", lambda *_: pytest.fail("an env was borrowed"))
    assert type(batch).__name__ == "QAitBatch"
    assert prepared.model.learn(256, callback=prepared.answerer)._n_updates > 0


def test_set_attr_takes_effect_at_the_next_reset():
    envs = tw_agents.make_vec_env(COIN, 3, level=9, seed=0)
    envs.reset()
    envs.set_attr("level", 2)
    assert_same(*[(each.seed(1), each.reset())[1] for each in (envs, tw_agents.make_vec_env(COIN, 3, level=2))])


def test_the_curve_keeps_the_best_weights_and_counts_by_episodes(monkeypatch):
    scores = iter([0.2, 0.9, 0.5, 0.4])
    monkeypatch.setattr("tw_agents.evaluation.callbacks.score", lambda *_, **__: {"success": next(scores, 0.1)})
    curve = tw_agents.EvalCurve(COIN, {"valid": {}}, every=10**6, keep_best=True, every_episodes=8)
    model = tw_agents.REINFORCE("WordPolicy", tw_agents.make_vec_env(COIN, 4, max_steps=2), n_episodes=4)
    model.learn(64, callback=curve)
    assert ([row["steps"] for row in curve.rows], curve.best_row["steps"]) == ([16, 32, 48, 64], 32)
    assert not curve.best_weights["body.shared.weight"].equal(model.policy.body.shared.weight)


def test_an_answer_is_proven_by_an_experiment_and_not_by_naming_the_thing():
    arguments = {"question": "attribute", "variant": "sealed", "split": "valid"}
    twin = make(QAIT, **arguments)
    envs = tw_agents.ShapedReward(tw_agents.make_vec_env(QAIT, 1, **arguments), game=0, informed=1, proven=10)

    def reward_after(commands):
        envs.set_options({"game": game})
        envs.reset()
        for command in (*commands, f"answer {twin.asked.answer}"):
            reward = envs.step(twin.action_from(command)[None])[1].item()
        return reward

    def is_within_reach(game):
        twin.reset(options={"game": game})
        return twin.command_from(twin.oracle_action()) == f"eat {twin.asked.name}"

    game = next(filter(is_within_reach, range(500)))
    assert reward_after([f"examine {twin.asked.name}"]) == 1
    assert reward_after([f"eat {twin.asked.name}"]) == 11
