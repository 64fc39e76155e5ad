"""Each loss, and each part of Rainbow, against a small case worked out by hand."""

from math import log

import numpy as np
import pytest
import torch as th
from playing import COIN, QAIT, make

import tw_agents
from tw_agents.algorithms import q_losses
from tw_agents.algorithms.reinforce import reinforce_losses
from tw_agents.buffers.episodes import discounted_returns
from tw_agents.buffers.priorities import Priorities
from tw_agents.buffers.replay import Replayed
from tw_agents.networks.heads.noisy import NoisyLinear
from tw_agents.policies.q_values import duel

T = th.tensor
approx = pytest.approx


def test_returns():
    assert discounted_returns(np.array([1.0, 0.0, 2.0]), 0.5).tolist() == [1.5, 1.0, 2.0]


def test_reinforce():
    log_prob, values = T([log(0.5), log(0.25)], requires_grad=True), T([0.5, 1.0], requires_grad=True)
    losses = reinforce_losses(log_prob, values, entropy=T([1.0, 2.0]), returns=T([1.5, 0.5]))
    # The advantages are 1 and -0.5.
    assert [loss.item() for loss in losses] == approx(
        [-(log(0.5) - 0.5 * log(0.25)) / 2, (1 + 0.25) / 2, -1.5], abs=1e-6
    )
    losses.policy_loss.backward()
    assert log_prob.grad.tolist() == [-0.5, 0.25]
    assert values.grad is None  # the baseline learns from its own loss alone


def test_reinforce_with_normalised_advantages_and_stale_steps():
    log_prob = T([log(0.2), log(0.8)], requires_grad=True)
    losses = reinforce_losses(log_prob, T([0.0, 0.0]), T([0.0, 0.0]), T([3.0, 1.0]), True, T([log(0.4), log(0.4)]))
    losses.policy_loss.backward()
    # Advantages of +-1/sqrt(2); the first step is half as likely as it was, and the second's weight stops at 1.
    assert log_prob.grad.tolist() == approx([-0.5 * 2**-0.5 / 2, 2**-0.5 / 2])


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
    priorities.admit(np.arange(3), np.array([True, True, False]))
    priorities.update(np.array([0, 1]), np.array([1.0, -9.0]))
    priorities.admit(np.array([4]), np.array([True]))  # at the highest priority so far, 3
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
    steps = {
        "text": np.zeros((2, 1)),
        "action": np.array([[0, 0], [0, 0]]),
        "action_mask": np.array([[1] * 6 + [0]] * 2),
    }
    one = np.ones(1, np.float32)
    _, errors = model.losses(Replayed(steps, np.array([0]), np.array([1]), returns=one, discounts=0.5 * one))
    assert errors.item() == abs(1 + 0.5 * later_value - (1 + 3) / 2)


def test_the_answerers_loss_is_over_the_answers_on_offer():
    model, answerer = tw_agents.WordPPO("WordPolicy", make(QAIT, question="existence")), tw_agents.Answerer()
    answerer.attach(model)
    for parameter in answerer.network.parameters():
        parameter.data.zero_()
    logits = answerer.network(model.env.reset())
    assert th.nn.functional.cross_entropy(logits, T([0])).item() == approx(log(2))
