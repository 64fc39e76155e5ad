"""The answer network is a part of the policy."""

import copy
import pickle

import numpy as np
import pytest
import torch as th
from playing import COIN, QAIT
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.torch_layers import CombinedExtractor
from stable_baselines3.common.vec_env import VecEnvWrapper

import tw_agents
import tw_envs

ROLLOUTS = {"n_steps": 4, "batch_size": 16, "n_epochs": 1, "seed": 0}
LEARNERS = {
    "WordPPO": lambda envs: tw_agents.WordPPO("WordPolicy", envs, **ROLLOUTS),
    "REINFORCE": lambda envs: tw_agents.REINFORCE("WordPolicy", envs, n_episodes=4, seed=0),
    "WordDQN": lambda envs: tw_agents.WordDQN("WordQPolicy", envs, double=True, learning_starts=8, seed=0),
    "PPO": lambda envs: PPO(tw_agents.WordPolicy, envs, **ROLLOUTS),
    "MaskablePPO": lambda envs: MaskablePPO("MultiInputPolicy", envs, **ROLLOUTS),
}
SHIPPED, GAMES = "qait-location-random", {"map": "random", "games": 30, "n_envs": 30}


def always_answer(network, word):
    network.head.query.weight.data.zero_()
    network.head.query.bias.data.zero_()
    network.head.direct.bias.data[network.head.row_of_word[network.words.index(word)]] = 1e3


def test_a_shipped_model_answers_the_same_after_save_and_load_and_a_new_answerer_goes_on_with_it(tmp_path):
    model = tw_agents.load(SHIPPED)
    rows = tw_envs.evaluate(model, QAIT, **GAMES)
    assert np.mean([row["is_success"] for row in rows]) > 0.9
    model.save(tmp_path / "model")
    model.policy.save(tmp_path / "policy")
    loaded = tw_agents.WordPPO.load(tmp_path / "model")
    tw_agents.Answerer().attach(loaded)
    for agent in (loaded, tw_agents.WordPolicy.load(tmp_path / "policy"), copy.deepcopy(model.policy)):
        assert tw_envs.evaluate(agent, QAIT, **GAMES) == rows
    with pytest.raises(tw_envs.UsageError, match="already has an answerer with 'compact'"):
        tw_agents.Answerer("lstm").attach(loaded)


@pytest.mark.parametrize("name", LEARNERS)
def test_any_policy_keeps_its_answerer(name, tmp_path):
    envs = tw_agents.make_vec_env(QAIT, 4, max_steps=3)
    model = LEARNERS[name](envs).learn(32, callback=tw_agents.Answerer(batch_size=2, episodes_per_update=1))
    always_answer(model.policy.answerer, "inventory")
    model.save(tmp_path / "model")
    loaded = type(model).load(tmp_path / "model", envs)
    for policy in (loaded.policy, pickle.loads(pickle.dumps(loaded.policy))):
        assert type(policy) is type(model.policy)
        answers = policy.predict(envs.reset())[0][:, 3]
        assert {policy.answerer.words[index] for index in answers} == {"inventory"}
    assert loaded.learn(16, callback=tw_agents.Answerer()).env is envs


@pytest.mark.parametrize("name", LEARNERS)
def test_an_episode_that_times_out_in_training_gets_the_answerers_answer(name):
    class Spy(VecEnvWrapper):
        sent = ()

        def reset(self):
            return self.venv.reset()

        def step_async(self, actions):
            self.sent += tuple(actions.tolist())
            self.venv.step_async(actions)

        def step_wait(self):
            return self.venv.step_wait()

    envs = Spy(tw_agents.make_vec_env(QAIT, 4, max_steps=1))
    model, answerer = LEARNERS[name](envs), tw_agents.Answerer(episodes_per_update=10**6)
    answerer.attach(model)
    always_answer(answerer.network, "inventory")
    model.learn(32, callback=answerer)
    assert len({action[0] for action in envs.sent}) > 1
    assert {answerer.network.words[action[3]] for action in envs.sent} == {"inventory"}


@pytest.mark.parametrize(
    "options",
    [
        {"encoder": "lstm"},
        {"encoder": "qanet", "features_extractor_kwargs": {"blocks": 1, "features_dim": 8}},
        {"features_extractor_class": CombinedExtractor},
    ],
)
def test_it_learns_with_any_encoder(options, tmp_path):
    model = LEARNERS["REINFORCE"](tw_agents.make_vec_env(QAIT, 8, max_steps=1))
    answerer = tw_agents.Answerer(batch_size=2, episodes_per_update=1, **options)
    answerer.attach(model)
    before = answerer.network.head.direct.weight.clone()
    model.learn(48, callback=answerer).save(tmp_path / "model")
    after = tw_agents.REINFORCE.load(tmp_path / "model").policy.answerer.head.direct.weight
    assert th.equal(after, answerer.network.head.direct.weight)
    assert not th.equal(after, before)


def test_a_game_without_questions_is_refused():
    with pytest.raises(tw_envs.UsageError, match="asks no questions"):
        LEARNERS["REINFORCE"](tw_agents.make_vec_env(COIN)).learn(1, callback=tw_agents.Answerer())
