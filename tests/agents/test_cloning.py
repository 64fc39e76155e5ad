"""Cloning, feature expectations and the aliasing probe."""

from math import log

import numpy as np
import pytest
import torch as th
from playing import BUILT_IN, CHOICE, COIN, WORDS, make
from stable_baselines3 import PPO

import tw_agents
import tw_envs
from tw_agents.cli import main
from tw_agents.evaluation import aliasing
from tw_agents.losses.sarsa import exact_mu, phi
from tw_agents.losses.scirl import classify
from tw_agents.rollouts.episodes import Episodes

TINY = {"width": 24, "vector_dim": 12}


def cloning(env_id, games=10, policy_kwargs=TINY, seed=0, **options):
    env = make(env_id, games=games, **({"candidates": "sampled"} if env_id == CHOICE else {}))
    return tw_agents.Cloning("HistoryPolicy", env, policy_kwargs=policy_kwargs, seed=seed, **options)


def batch_of(episode):
    episodes = Episodes(th.device("cpu"))
    episodes.extend([{**episode, "action": episode["action"].reshape(len(episode["text"]), -1)}])
    return episodes.steps.batch(*episodes.draw(1))


@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        (CHOICE, {}),
        (CHOICE, {"attention": True, "feature_weight": 1.0}),
        (WORDS, {"attention": True}),
        (WORDS, {"attention": True, "copy": True}),
    ],
)
def test_the_papers_models_learn_and_survive_save_and_load(env_id, options, learning_seed, tmp_path):
    """A win takes the four right commands in a row, and two of them follow the same description."""
    game = {"quest": 1, "games": 2, "max_steps": 4}
    model = tw_agents.Cloning(
        "HistoryPolicy",
        make(env_id, **game),
        learning_rate=0.02,
        batch_size=2,
        policy_kwargs=TINY,
        seed=learning_seed,
        **options,
    )

    def wins(agent):
        return [row["is_success"] for row in tw_envs.evaluate(agent, env_id, split="train", **game)]

    assert wins(model) == [False, False]
    assert wins(model.learn(800)) == [True, True]
    model.save(tmp_path / "model")
    assert wins(tw_agents.Cloning.load(tmp_path / "model")) == [True, True]


@pytest.mark.parametrize(("env_id", "uniform"), [(CHOICE, log(10)), (WORDS, (3 + 4 + 3 + 6) / 4 * log(53))])
def test_the_losses_of_a_network_that_knows_nothing(env_id, uniform):
    """Quest 1 has commands of 2, 3, 2 and 6 words, and each but the last has an end to predict."""
    model = cloning(env_id, feature_weight=1.0)
    for parameter in model.policy.parameters():
        parameter.data.zero_()
    episode = list(model.env.env_method("demonstrations", 2)[0])[1]
    terms = model.loss(batch_of({**episode, "mu": np.full((4, 12), 3, np.float32)}))
    assert [term.item() for term in terms.values()] == pytest.approx([uniform + 9, uniform, 9])


def test_predict_turn_by_turn_reads_as_training_does_and_beams_find_likelier_commands():
    policy = cloning(WORDS, attention=True, copy=True, learning_rate=0.02, batch_size=4).learn(300).policy
    episode = next(iter(make(WORDS).demonstrations(1)))
    steps, state, actions = batch_of(episode), None, []
    turns = policy(steps)[0]
    for turn in range(11):
        action, state = policy.predict({key: episode[key][turn] for key in ("goal", "text")}, state, deterministic=True)
        th.testing.assert_close(th.as_tensor(state[0][0, :24]), turns.shared[turn].detach(), atol=1e-5, rtol=1e-4)
        actions.append(action)
    beams = policy.decoder.choose(turns, steps, policy.words, True)
    assert (np.array(actions) == beams["action"].numpy()).all()
    th.testing.assert_close(beams["score"], policy.decoder.log_prob(turns, beams, policy.words), atol=1e-4, rtol=1e-4)
    policy.decoder._beams = 1
    assert beams["score"].sum() >= policy.decoder.choose(turns, steps, policy.words, True)["score"].sum() - 1e-5


def test_demonstrations_of_another_game_are_refused():
    for other in (COIN, WORDS):
        with pytest.raises(ValueError, match="another game"):
            cloning(CHOICE, demonstrations=make(other).demonstrations(1)).learn(1)


def test_phi_and_mu():
    vectors = np.array([[9], [1], [3], [8]], np.float32)
    phis = phi(np.array([[1, 2, 0], [3, 0, 0], [1, 1, 3]]), vectors)  # the observations' means: 2, 8, 10/3
    assert phis.flatten() == pytest.approx([2, 5, 40 / 9])
    assert exact_mu(phis, 0.5).flatten() == pytest.approx([2 + 2.5 + 10 / 9, 5 + 20 / 9, 40 / 9])


@pytest.fixture(scope="module")
def estimator(learning_seed):
    th.manual_seed(learning_seed)
    env = make(CHOICE)
    return tw_agents.SarsaEstimator(tw_agents.word_vectors(None, env.vocabulary, 32)).fit(list(env.demonstrations(500)))


def test_the_estimator_matches_the_exact_mu(estimator):
    assert estimator.relative_error(list(make(CHOICE).demonstrations(500))) < 0.2


def test_scirl(estimator):
    # The expert takes whichever action has more of the first feature, whatever the second.
    mu = np.array([[[1, 0], [0, 1]], [[0, 0], [1, 1]], [[0, 0], [9, 9]]], np.float32)
    reward = classify(mu, np.array([[True, True], [True, True], [True, False]]), np.array([0, 1, 0]))
    assert reward.agreement == 1
    assert reward.theta[0] > 10 * abs(reward.theta[1])
    env = make(CHOICE, quest=0)
    shown = env.demonstrations(20)
    chance = np.mean(1 / shown.steps["action_mask"].sum(1))
    assert tw_agents.fit_reward(env, shown, estimator).agreement > chance + 0.1


def test_the_loss_changes_the_encoders_gradient_under_stock_ppo_but_not_at_weight_0():
    def gradient(**extra):
        envs = tw_agents.make_vec_env(COIN, 2, max_steps=4)
        model = PPO(
            tw_agents.WordPolicy, envs, n_steps=16, batch_size=32, n_epochs=1, max_grad_norm=1e9, seed=0, **extra
        )
        return model.learn(32).policy.body.encoder.from_window.weight.grad

    plain = gradient()
    zero, one, two = (gradient(**tw_agents.feature_expectations(weight=weight)) for weight in (0, 1, 2))
    assert th.equal(zero, plain)
    assert (one - plain).norm() > 0.01 * plain.norm()
    th.testing.assert_close(two - plain, 2 * (one - plain), atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("env_id", BUILT_IN)
@pytest.mark.parametrize("source", ["rollouts", "demonstrations"])
def test_the_loss_is_logged_by_every_policy_learner_on_every_game(env_id, source, monkeypatch, tmp_path):
    monkeypatch.setattr("tw_agents.losses.feature_expectations._DEMONSTRATED_EPISODES", 5)
    envs, rollouts = tw_agents.make_vec_env(env_id, 2, max_steps=10), {"n_steps": 8, "batch_size": 16, "n_epochs": 1}
    remembering = tw_agents.feature_expectations(source, policy_kwargs={"memory": 8, "trail": True})
    for model in (
        PPO(tw_agents.WordPolicy, envs, **rollouts, **tw_agents.feature_expectations(source)),
        tw_agents.WordPPO("WordPolicy", envs, **rollouts, **remembering),
        tw_agents.REINFORCE("WordPolicy", envs, n_episodes=2, **remembering),
    ):
        assert model.learn(32).logger.name_to_value["train/feature_expectation_loss"] > 0
        model.save(tmp_path / "model")
        assert (
            type(model).load(tmp_path / "model").policy.parameters_to_vector() == model.policy.parameters_to_vector()
        ).all()


def test_the_probe_measures_distances_between_history_states():
    class Clock:
        """Its history state after t turns is (3t, 4t)."""

        policy = type("Policy", (), {"memory": 2})

        def predict(self, observation, state, deterministic):
            (hidden,) = state or (np.zeros((len(observation["text"]), 4)),)
            return None, (hidden + np.array([3, 4, 100, 100]),)

    probe = tw_agents.probe_aliasing(Clock(), CHOICE, games=2)
    assert probe.distances[0].tolist() == [5 * turn for turn in range(11)]
    # go west is chosen at turns 0 and 7, and go east at turn 2.
    distances = list(aliasing.summary(probe)["aliasing"].values())
    assert distances == pytest.approx([25, 35, 5 * (7 + 6 + 4 + 3 + 2 + 1) / 6, 5, 5 * 5.5])
    with pytest.raises(ValueError, match="no history state"):
        tw_agents.probe_aliasing(tw_agents.REINFORCE("WordPolicy", make(COIN)), COIN)


def test_the_closest_pair_needs_different_commands():
    places = np.array([0, 0.1, 5, 9, 9.5])
    probe = aliasing.Probe(
        ["go west", "go west", "look", "open chest", "insert shampoo"], abs(places - places[:, None])
    )
    found = aliasing.summary(probe)
    assert (found["closest_pair"], found["aliasing"]["closest pair"]) == ("4 open chest and 5 insert shampoo", 0.5)


def test_the_probe_command(tmp_path, capsys):
    main(["probe", "quest-choice", "--picture", str(tmp_path / "aliasing.png")])
    assert "east to second west" in capsys.readouterr().out
    assert (tmp_path / "aliasing.png").read_bytes().startswith(b"\x89PNG")
