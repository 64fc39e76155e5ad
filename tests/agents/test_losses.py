"""Each loss, and each part of Rainbow, against a small case worked out by hand."""

from math import log

import numpy as np
import pytest
import torch as th
from playing import COIN, QAIT, make

import tw_agents
from tw_agents.algorithms import q_losses
from tw_agents.algorithms.reinforce import discounted_returns
from tw_agents.nn.heads.noisy import NoisyLinear
from tw_agents.policies.q_values import duel
from tw_agents.rollouts.priorities import Priorities
from tw_agents.rollouts.replay import Transitions

T = th.tensor
approx = pytest.approx


def test_returns_stop_where_an_episode_ends():
    last = np.array([False, False, True, True])
    assert discounted_returns(np.array([1.0, 0.0, 2.0, 8.0]), last, 0.5).tolist() == [1.5, 1.0, 2.0, 8.0]


def reinforce_loss(values, log_prob, entropy, batch, **options):
    options = {"normalize_advantage": False, "weigh_stale_steps": False, **options}
    model = tw_agents.REINFORCE("WordPolicy", make(COIN), ent_coef=0.1, vf_coef=0.5, **options)
    model.policy.evaluate_actions = lambda *_: (values, log_prob, entropy)
    return model.loss({"action": None, "weight": T([0.5, 0.5]), "has_baseline": T([True, True]), **batch})


def test_reinforce():
    log_prob, values = T([log(0.5), log(0.25)], requires_grad=True), T([0.5, 1.0], requires_grad=True)
    terms = reinforce_loss(values, log_prob, T([1.0, 2.0]), {"return": T([1.5, 0.5])})
    policy_loss, value_loss = -(log(0.5) - 0.5 * log(0.25)) / 2, (1 + 0.25) / 2  # the advantages are 1 and -0.5
    expected = [policy_loss + 0.5 * value_loss - 0.1 * 1.5, policy_loss, value_loss, -1.5]
    assert [term.item() for term in terms.values()] == approx(expected, abs=1e-6)
    terms["policy_loss"].backward()
    assert log_prob.grad.tolist() == [-0.5, 0.25]
    assert values.grad is None  # the baseline learns from its own loss alone


def test_reinforce_with_normalised_advantages_and_stale_steps():
    log_prob, zeros = T([log(0.2), log(0.8)], requires_grad=True), th.zeros(2)
    batch = {"return": T([3.0, 1.0]), "score": T([log(0.4), log(0.4)])}
    reinforce_loss(zeros, log_prob, zeros, batch, normalize_advantage=True, weigh_stale_steps=True)["loss"].backward()
    # Advantages of +-1/sqrt(2); the first step is half as likely as it was, and the second's weight stops at 1.
    assert log_prob.grad.tolist() == approx([-0.5 * 2**-0.5 / 2, 2**-0.5 / 2])


def test_without_a_final_baseline_the_last_step_keeps_its_whole_return():
    envs = tw_agents.make_vec_env(COIN, 1, max_steps=3)
    model, batches = tw_agents.REINFORCE("WordPolicy", envs, n_episodes=1, final_baseline=False), []
    model.descend = lambda loss, batch: batches.append(batch)
    model.learn(1)
    last = [text.equal(model.steps.take(model.episodes[0])["text"][-1]) for text in batches[0]["text"]]
    assert batches[0]["has_baseline"].sum() == 2
    assert all(is_last for is_last, has in zip(last, batches[0]["has_baseline"], strict=True) if not has)
    log_prob, batch = th.zeros(2, requires_grad=True), {"return": T([2.0, 2.0]), "has_baseline": T([True, False])}
    reinforce_loss(T([1.5, 1.5]), log_prob, th.zeros(2), batch)["loss"].backward()
    assert log_prob.grad.tolist() == [-0.25, -1.0]


def test_temporal_difference():
    losses, errors = q_losses.temporal_difference(T([1.0, 0.0]), T([1.0, 9.0]), T([1.0, 3.0]), T([0.5, 0.0]))
    assert errors.tolist() == [0.5, 3.0]
    assert losses.tolist() == [0.125, 2.5]


def test_distributional():
    support, later = T([0.0, 1.0, 2.0]), T([[0.5, 0.0, 0.5]] * 3)
    # The atoms move to 0.25 and 1.25; both to 1, as the game is over; and to 1 and 3, which is cut to 2.
    returns, discounts = T([0.25, 1.0, 1.0]), T([0.5, 0.0, 1.0])
    targets = [[0.375, 0.5, 0.125], [0.0, 1.0, 0.0], [0.0, 0.5, 0.5]]
    assert q_losses.project(later, returns, discounts, support).tolist() == targets
    losses, errors = q_losses.categorical(T([[0.25, 0.5, 0.25]] * 3), later, returns, discounts, support)
    assert losses.tolist() == approx([1.5 * log(2), log(2), 1.5 * log(2)])
    assert errors.tolist()[1:] == approx([log(2), 0.5 * log(2)])


def test_dueling_leaves_masked_words_out_of_the_mean():
    q = duel(T([[[10.0]]]), T([[[1.0], [3.0], [100.0]]]), T([[[True], [True], [False]]]))
    assert q.flatten().tolist() == [9.0, 11.0, 108.0]


def test_noisy_layer(monkeypatch):
    layer = NoisyLinear(1, 1, initial_sigma=0.5)
    layer.weight.data.fill_(2)
    layer.bias.data.fill_(1)
    monkeypatch.setattr(th, "randn", lambda *_, **__: T([4.0, -9.0]))  # so f(noise) is 2 in and -3 out
    assert layer(T([[10.0]])).item() == (2 + 0.5 * -6) * 10 + (1 + 0.5 * -3)
    assert layer.eval()(T([[10.0]])).item() == 21


def test_priorities():
    np.random.seed(0)
    priorities = Priorities(5, alpha=0.5)
    priorities.admit(overwritten=np.arange(3), usable=np.arange(2))
    priorities.update(np.array([0, 1]), np.array([1.0, -9.0]))
    priorities.admit(np.array([4]), np.array([4]))  # at the highest priority so far, 3
    slots, weights = priorities.draw(20_000, beta=1.0)
    assert np.bincount(slots) / len(slots) == approx([1 / 7, 3 / 7, 0, 0, 3 / 7], abs=0.01)
    assert weights == approx(np.where(slots == 0, 1, 1 / 3), abs=1e-4)


def fix_q_values(policy, verbs, nouns):
    policy.forward = lambda inputs: T([*verbs, *nouns]).repeat(len(inputs["text"]), 1).unsqueeze(2)


@pytest.mark.parametrize(("double", "later_value"), [(False, (4 + 6) / 2), (True, (2 + 0) / 2)])
def test_a_commands_q_is_its_words_mean_and_the_target_keeps_to_the_mask(double, later_value):
    model = tw_agents.WordDQN("WordQPolicy", make(COIN), double=double, target_update_interval=10)
    fix_q_values(model.policy, [1.0, 0.0], [3.0, 0.0, 0.0, 0.0, 50.0])
    fix_q_values(model.target, [2.0, 4.0], [0.0, 6.0, 0.0, 0.0, 50.0])
    steps = {"text": th.zeros(1, 1), "action": T([[0, 0]]), "action_mask": T([[1] * 6 + [0]])}
    now = steps | {"later": T([0]), "return": T([1.0]), "discount": T([0.5]), "weight": T([1.0])}
    errors = model.loss(Transitions(now, steps))["errors"]
    assert errors.item() == abs(1 + 0.5 * later_value - (1 + 3) / 2)


def test_the_answerers_loss_is_over_the_answers_on_offer():
    model, answerer = tw_agents.WordPPO("WordPolicy", make(QAIT, question="existence")), tw_agents.Answerer()
    answerer.attach(model)
    for parameter in answerer.network.parameters():
        parameter.data.zero_()
    logits = answerer.network(model.policy.obs_to_tensor(model.env.reset())[0])
    assert th.nn.functional.cross_entropy(logits, T([0])).item() == approx(log(2))
