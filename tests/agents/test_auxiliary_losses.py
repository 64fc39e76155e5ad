"""A user's own loss, on each of our learners."""

from functools import partial

import pytest
import torch as th
from playing import COIN
from stable_baselines3 import PPO

import tw_agents
import tw_envs

LEARNERS = {
    "REINFORCE": partial(tw_agents.REINFORCE, "WordPolicy", n_episodes=4, learning_rate=0.01),
    "WordPPO": partial(tw_agents.WordPPO, "WordPolicy", n_steps=8, batch_size=16, n_epochs=1, learning_rate=0.01),
    "WordDQN": partial(tw_agents.WordDQN, "WordQPolicy", learning_starts=16, batch_size=8, target_update_interval=20),
}


class Rewards(tw_agents.AuxiliaryLoss):
    def __init__(self, observation_space, action_space, width, weight=1.0):
        super().__init__(observation_space, action_space, width)
        self.head, self.weight, self.seen = th.nn.Linear(width, 1), weight, []

    def forward(self, latent, steps):
        self.seen.append(steps)
        assert len(latent) == len(steps["reward"]) == len(steps["text"])
        assert steps["action"].shape == (len(latent), 2)
        assert steps["action"].dtype == th.int64
        return {"reward_loss": (self.head(latent).squeeze(1) - steps["reward"]).square().mean()}


class EpisodeRewards(Rewards):
    reads = "episodes"


def trained(name, losses, **options):
    envs = tw_agents.make_vec_env(COIN, 4, max_steps=4, bonus=0.25, mode="hard")
    return LEARNERS[name](envs, auxiliary_losses=losses, seed=0, **options).learn(96, log_interval=None)


@pytest.mark.parametrize("memory", [0, 8])
@pytest.mark.parametrize("loss", [Rewards, EpisodeRewards])
@pytest.mark.parametrize("name", LEARNERS)
def test_a_loss_trains_the_shared_layer_and_is_logged_and_saved(name, loss, memory, tmp_path):
    plain, idle, model = (
        trained(name, losses, policy_kwargs={"memory": memory}) for losses in ([], [partial(loss, weight=0)], [loss])
    )
    rounding, change = (
        (each.policy.body.shared.weight - plain.policy.body.shared.weight).norm() for each in (idle, model)
    )
    assert change > 0.01 > 10 * rounding
    assert model.logger.name_to_value["train/reward_loss"] > 0
    (kept,), (untrained,) = model.policy.auxiliary_losses, idle.policy.auxiliary_losses
    assert not th.equal(kept.head.weight, untrained.head.weight)
    assert set(th.cat([steps["reward"] for steps in kept.seen]).tolist()) == {0, 0.25}
    if loss is EpisodeRewards:
        assert all(steps["first"].tolist() == [True, False, False, False] * 16 for steps in kept.seen)
    model.save(tmp_path / "model")
    assert th.equal(type(model).load(tmp_path / "model").policy.auxiliary_losses[0].head.weight, kept.head.weight)


@pytest.mark.parametrize("returned", [lambda x: x.mean(), lambda x: {"a": x}, lambda x: {"a": x.mean().detach()}])
def test_terms_that_could_teach_nothing_are_refused(returned):
    class Wrong(tw_agents.AuxiliaryLoss):
        def forward(self, latent, steps):
            return returned(latent)

    with pytest.raises(tw_envs.UsageError, match=r"Wrong.forward.*a single number that has a gradient"):
        trained("REINFORCE", [Wrong])


@pytest.mark.parametrize("losses", [Rewards, [Rewards(None, None, 4)], [lambda *_: th.nn.Identity()], ["Rewards"]])
def test_what_is_no_list_of_loss_classes_is_refused(losses):
    with pytest.raises(tw_envs.UsageError, match="auxiliary_losses"):
        trained("WordDQN", losses)


def test_a_loss_is_never_dropped_in_silence():
    envs = tw_agents.make_vec_env(COIN, 2)
    with pytest.raises(tw_envs.UsageError, match="leave out the auxiliary losses"):
        PPO(tw_agents.WordPolicy, envs, n_steps=2, batch_size=4, policy_kwargs={"auxiliary_losses": [Rewards]}).learn(1)
    policy = PPO(tw_agents.WordPolicy, envs, **tw_agents.feature_expectations()).policy
    log_prob = policy.evaluate_actions(policy.obs_to_tensor(envs.reset())[0], th.zeros(2, 2))[1]
    with pytest.raises(tw_envs.UsageError, match="only stock PPO and A2C can add the feature-expectation loss"):
        log_prob.sum().backward()
