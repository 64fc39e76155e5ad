"""Our learners and policies keep to what SB3's users expect, or refuse by name."""

import random
import warnings
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch as th
from playing import CHOICE, COIN, QAIT, WORDS, assert_same, make
from stable_baselines3 import PPO
from stable_baselines3.common.buffers import DictRolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback, ProgressBarCallback
from stable_baselines3.common.env_util import make_vec_env as stock_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import tw_agents
import tw_envs
from tw_envs import UsageError
from tw_envs.common.checks import parameters_of

TINY = {"width": 8, "vector_dim": 4}
LEARNERS = {
    "REINFORCE": partial(tw_agents.REINFORCE, "WordPolicy", n_episodes=2),
    "WordPPO": partial(tw_agents.WordPPO, "WordPolicy", n_steps=4, batch_size=4, n_epochs=1),
    "WordDQN": partial(tw_agents.WordDQN, "WordQPolicy", learning_starts=6, batch_size=4),
    "Cloning": partial(tw_agents.Cloning, "HistoryPolicy", batch_size=2, policy_kwargs=TINY),
}


def build(name, **options):
    game = {"id": CHOICE, "games": 2} if name == "Cloning" else {"id": COIN, "max_steps": 3}
    return LEARNERS[name](tw_agents.make_vec_env(n_envs=2, **game), **options)


class StopAt(BaseCallback):
    def __init__(self, calls):
        super().__init__()
        self.calls = calls

    def _on_step(self):
        return self.n_calls < self.calls


@pytest.mark.parametrize("name", LEARNERS)
def test_every_short_call_of_learn_changes_the_weights_though_the_rate_falls_to_0(name):
    model = build(name, learning_rate=lambda left: 0.01 * left)
    for _ in range(4):
        before = model.policy.parameters_to_vector()
        assert (model.learn(8, reset_num_timesteps=False).policy.parameters_to_vector() != before).any()


def test_a_q_learner_that_was_stopped_does_not_join_two_episodes():
    model = build("WordDQN").learn(100, callback=StopAt(3))  # on the step that ends both episodes
    model.learn(12, reset_num_timesteps=False)
    drawn, weights = model.replay.draw(200, 0)
    longest = model.replay.transitions(drawn, weights, 1.0, 1, 8, False).now["grid"].shape[1]
    assert longest == 3 + 1  # an episode, and the state in which it was cut off


def test_the_target_network_starts_from_the_weights_that_the_policy_was_given():
    model, other = (build("WordDQN", target_update_interval=10**6, seed=seed) for seed in (0, 1))
    model.policy.load_state_dict(other.policy.state_dict())
    assert (model.learn(2).target.parameters_to_vector() == other.policy.parameters_to_vector()).all()


@pytest.mark.parametrize("stop_at", [2, 10**6])
def test_in_lock_step_each_update_gets_one_whole_episode_from_each_env_played_under_its_own_weights(stop_at):
    class Check(BaseCallback):
        steps = ends = 0

        def _on_step(self):
            self.ends += self.locals["dones"].sum()
            return True

        def _on_rollout_end(self):
            assert (len(self.model.episodes), self.ends) == (6, 6)
            self.ends = 0
            for episode in self.model.episodes:
                self.steps, steps = self.steps + len(episode), self.model.steps.batch(episode)
                assert policy.vocabulary.decode(steps["text"][0].numpy()).startswith("restart")
                th.testing.assert_close(policy.evaluate_actions(steps, steps["action"])[1].detach(), steps["score"])

    envs, check = tw_agents.make_vec_env(QAIT, 6, max_steps=8), Check()
    model = tw_agents.REINFORCE("WordPolicy", envs, 0.01, n_episodes=1, lock_step=True, seed=0)
    policy, before = model.policy, model.learn(1, callback=StopAt(stop_at)).num_timesteps
    assert model.learn(80, callback=check, reset_num_timesteps=False).num_timesteps == before + check.steps


@pytest.mark.parametrize("n_envs", [10, 128, 512])
def test_by_default_reinforce_waits_for_a_quarter_of_its_envs(n_envs):
    """With 16 episodes from 512 envs, most steps would be stale."""
    model = tw_agents.REINFORCE("WordPolicy", tw_agents.make_vec_env(QAIT, n_envs, max_steps=30), seed=0)
    assert max(16, n_envs // 4) <= len(model.learn(1).episodes) < 16 + n_envs


def test_a_q_learner_learns_before_any_episode_has_ended():
    model = tw_agents.WordDQN("WordQPolicy", tw_agents.make_vec_env(COIN, 512, level=20), train_freq=1)
    before = model.policy.parameters_to_vector()
    assert (model.learn(512 * 5)._episode_num, model._n_updates) == (0, 4)
    assert (model.policy.parameters_to_vector() != before).any()


def test_load_applies_options_as_the_constructor_does_or_refuses_them(tmp_path):
    build("WordDQN").save(file := tmp_path / "model")
    model = tw_agents.WordDQN.load(file, build("WordDQN").env, double=True, prioritized="yes", gamma="0.25")
    assert (model.target_update_interval, model.gamma) == (2000, 0.25)
    assert len(set(model.learn(40).replay.draw(50, 0)[1])) > 1  # importance weights
    for options, message in [
        ({"recurrent": True}, "another network's"),
        ({"gamma": 5}, "from 0 to 1"),
        ({"doubel": True}, "'doubel'"),
        ({"double": True, "target_update_interval": 0}, "needs a second network"),
    ]:
        with pytest.raises(UsageError, match=message):
            tw_agents.WordDQN.load(file, **options)


@pytest.mark.parametrize("options", [{}, {"clip_range_vf": 0.01, "normalize_advantage": False}, {"target_kl": 1e-4}])
def test_word_ppos_update_is_sb3s(options):
    updated = []
    for train in (tw_agents.WordPPO.train, PPO.train):
        model = build("WordPPO", ent_coef=0.1, seed=0, policy_kwargs={"optimizer_class": th.optim.SGD}, **options)
        model.n_epochs, model.lr_schedule = 3, lambda _: 0.3
        model.train = partial(train, model)
        updated.append((model.learn(8).policy.parameters_to_vector(), model.logger.name_to_value))
    np.testing.assert_allclose(updated[0][0], updated[1][0], atol=1e-5)
    assert updated[0][1].keys() == updated[1][1].keys()
    for name in ("n_updates", "policy_gradient_loss", "value_loss", "clip_fraction", "explained_variance"):
        assert updated[0][1][f"train/{name}"] == pytest.approx(updated[1][1][f"train/{name}"], abs=1e-4)


def test_word_ppo_honours_its_buffer_class_and_its_batch_size_with_memory():
    class Sizes(tw_agents.SequenceBuffer):
        def get(self, batch_size):
            for batch in super().get(batch_size):
                sizes.append(len(batch.actions))
                log_prob = model.policy.evaluate_actions(batch.observations, batch.actions)[1]
                th.testing.assert_close(log_prob.detach(), batch.old_log_prob)
                yield batch

    sizes, options = [], {"rollout_buffer_class": Sizes, "policy_kwargs": {"memory": 8}}
    model = tw_agents.WordPPO("WordPolicy", make(COIN), 0.0, n_steps=64, batch_size=16, n_epochs=1, **options)
    model.learn(1)
    assert sizes == [16] * 4


def test_cloning_learns_from_the_env_that_it_is_set_to():
    model = build("Cloning").learn(1)
    model.set_env(tw_agents.make_vec_env(CHOICE, 2, quest=5, games=3))
    assert [len(episode) for episode in model.learn(1).episodes.numbers] == [1, 1, 1]


@pytest.mark.parametrize(("name", "options"), [("Cloning", {}), ("REINFORCE", {"lock_step": True})])
def test_the_progress_bar_ends_full(name, options, monkeypatch):
    ends = []
    monkeypatch.setattr(
        ProgressBarCallback, "_on_training_end", lambda bar: (ends.append(bar.pbar.n), bar.pbar.close())
    )
    build(name, **options).learn(40, progress_bar=True)
    assert ends == [40]


@pytest.mark.parametrize("env_id", [CHOICE, WORDS])
def test_a_history_policy_loads_what_it_saved(env_id, tmp_path):
    env = make(env_id)
    policy = tw_agents.Cloning("HistoryPolicy", env, attention=True, policy_kwargs=TINY).policy
    policy.save(tmp_path / "policy")
    loaded, observation = tw_agents.HistoryPolicy.load(tmp_path / "policy"), env.reset(seed=0)[0]
    assert_same(*(each.predict(observation, deterministic=True) for each in (policy, loaded)))


@pytest.mark.parametrize("env_id", [COIN, CHOICE])
def test_a_policy_answers_sb3s_usual_calls(env_id):
    envs = tw_agents.make_vec_env(env_id, 3)
    policy = tw_agents.WordPPO("WordPolicy", envs, policy_kwargs={"condition": "logits"}).policy
    for parameter in policy.heads.parameters():
        parameter.data.normal_(0, 0.1)
    obs = policy.obs_to_tensor(envs.reset())[0]
    assert policy.extract_features(obs).shape == (3, policy.features_extractor.features_dim)
    distribution = policy.get_distribution(obs)
    actions = distribution.get_actions()
    _, log_prob, entropy = policy.evaluate_actions(obs, actions)
    th.testing.assert_close((distribution.log_prob(actions), distribution.entropy()), (log_prob, entropy))
    assert th.equal(distribution.mode(), policy(obs, deterministic=True)[0])
    slots = distribution.distribution if env_id == COIN else [distribution.distribution]
    th.testing.assert_close(sum(map(lambda slot, each: slot.log_prob(each), slots, actions.view(3, -1).T)), log_prob)
    with pytest.raises(AttributeError, match="value_net: `predict_values"):
        _ = policy.value_net


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("WordDQN", {"max_grad_norm": -1}, "max_grad_norm=-1 .* above 0"),
        ("WordDQN", {"train_freq": 0}, "train_freq=0"),
        ("WordDQN", {"double": True, "target_update_interval": 0}, "needs a second network"),
        ("WordDQN", {"train_freq": (1, "episode")}, "use one env"),
        ("WordDQN", {"learning_starts": "lots"}, "learning_starts='lots'"),
        ("WordDQN", {"buffer_size": 10**12}, "to 20000000"),
        ("WordDQN", {"n_steps": 10**9}, "to 10000"),
        ("WordDQN", {"value_range": (1, 0), "atoms": 3}, "value_range"),
        ("WordPPO", {"gamma": 5}, "gamma=5 .* from 0 to 1"),
        ("WordPPO", {"n_steps": 10**9}, "to 10000000"),
        ("WordPPO", {"n_steps": 10**7}, "times the envs"),
        ("WordPPO", {"rollout_buffer_class": DictRolloutBuffer}, "SequenceBuffer"),
        ("REINFORCE", {"learning_rate": []}, r"learning_rate=\[\]"),
        ("REINFORCE", {"policy_kwargs": {"width": 10**6}}, "to 4096"),
        ("REINFORCE", {"policy_kwargs": {"features_extractor_kwargs": {"mention_dim": 10**6}}}, "to 4096"),
        ("REINFORCE", {"policy_kwargs": {"net_arch": [64]}}, "net_arch.*`width`"),
        ("WordDQN", {"policy_kwargs": {"activation_fn": th.nn.Tanh}}, "activation_fn"),
        ("Cloning", {"policy_kwargs": {"widht": 3}}, "'widht'.*'width'"),
    ],
)
def test_a_bad_option_is_refused_at_once_by_name(name, options, message):
    with pytest.raises(UsageError, match=message):
        build(name, **options)


def test_no_is_no():
    policy = build("WordDQN", recurrent="no", stats_window_size=5, policy_kwargs={"trail": "off"}).policy
    assert (policy.memory, policy.trail) == (0, None)


@pytest.mark.parametrize("name", LEARNERS)
def test_any_option_with_any_odd_value_trains_or_is_refused_in_one_line(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    odd = [None, True, -1, 0, 0.5, float("nan"), 10**12, "no", "2", "", [], [1, 2], {}, {"a": 1}, object()]
    learner, dice, refused = LEARNERS[name].func, random.Random(0), 0
    not_ours = {"policy", "env", "device", "compile", "_init_setup_model", "tensorboard_log", "feature_weight"}
    places = [(False, option) for option in parameters_of(learner) if option not in not_ours]
    places += [(True, option) for option in parameters_of(learner.policy_aliases[LEARNERS[name].args[0]])]
    for of_policy, option in places:
        for value in dice.sample(odd, 3):
            small = LEARNERS[name].keywords.get("policy_kwargs", {})
            try:
                model = build(name, **{"policy_kwargs": small | {option: value}} if of_policy else {option: value})
                assert np.isfinite(model.learn(8).policy.parameters_to_vector()).all()
            except (UsageError, FileNotFoundError, IsADirectoryError) as error:
                refused += 1
                assert "\n" not in str(error), (option, value)  # noqa: PT017
    assert len(places) < refused < 3 * len(places)


@pytest.mark.parametrize("name", ["REINFORCE", "WordDQN"])
def test_a_network_that_has_diverged_says_so(name):
    model = build(name, learning_rate=1e30)
    with pytest.raises(UsageError, match="diverged: lower the learning rate"):
        model.learn(200)
    model.policy.body.shared.weight.data.fill_(float("nan"))
    for deterministic in (False, True):
        with pytest.raises(UsageError, match="diverged"):
            model.predict(model.env.reset(), deterministic=deterministic)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda: VecNormalize(tw_agents.make_vec_env(COIN, 2), norm_obs_keys=["text"]),
        lambda: gym.wrappers.FrameStackObservation(make(COIN), 2),
        lambda: gym.wrappers.FlattenObservation(make(COIN)),
    ],
)
def test_a_wrapper_that_changes_the_tokens_is_refused_with_that_cause(spoil):
    with pytest.raises(UsageError, match="rows of token ids: leave out any wrapper"):
        LEARNERS["REINFORCE"](spoil()).learn(8)


def test_wrappers_give_the_transitions_that_they_give_in_sb3s_make_vec_env():
    class Bonus(gym.Wrapper):
        def __init__(self, env, size):
            super().__init__(env)
            self.size = size

        def step(self, action):
            observation, reward, terminated, truncated, info = self.env.step(action)
            return observation, reward + self.size, terminated, truncated, info | {"bonus": self.size}

    options = {"seed": 1, "wrapper_class": Bonus, "wrapper_kwargs": {"size": 0.5}, "env_kwargs": {"max_steps": 3}}
    ours, stock = tw_agents.make_vec_env(COIN, 2, **options), stock_vec_env(COIN, 2, **options)
    assert_same(ours.reset(), stock.reset())
    for step in range(8):
        results = [envs.step(np.array([[0, step % 4]] * 2)) for envs in (ours, stock)]
        for info in (*results[0][3], *results[1][3]):
            info.pop("episode", None)
        assert_same(*results)
    ours.set_attr("size", 2, indices=1)
    assert (ours.get_attr("size"), ours.env_is_wrapped(Bonus)) == ([0.5, 2], [True, True])


def test_a_model_does_not_load_for_a_game_whose_words_mean_something_else(tmp_path):
    build("REINFORCE").save(tmp_path / "model")
    env = gym.Wrapper(make(COIN))
    text = env.observation_space["text"]
    other = tw_envs.TextSpace(tw_envs.Vocabulary(text.vocabulary.words), text.shape[0])  # without its groups
    env.observation_space = gym.spaces.Dict({**env.observation_space, "text": other})
    with pytest.raises(ValueError, match="spaces do not match"):
        tw_agents.REINFORCE.load(tmp_path / "model", env)


def test_ppo_does_not_warn_of_a_short_batch_that_it_never_takes():
    with warnings.catch_warnings(action="error"):
        model = tw_agents.WordPPO("WordPolicy", tw_agents.make_vec_env(COIN, 2), n_steps=5, batch_size=4).learn(10)
    assert [len(batch.actions) for batch in model.rollout_buffer.get(4)] == [5, 5]
