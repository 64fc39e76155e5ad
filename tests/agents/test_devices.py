"""What makes a GPU fast, held without one: acting and the loss are one graph each, and run on the `meta` device."""

import copy
from functools import partial

import numpy as np
import pytest
import torch as th
from playing import CHOICE, COIN, QAIT, WORDS
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch.utils._pytree import tree_map_only

import tw_agents
import tw_envs
from tw_agents.qait.answerer import answer_loss
from tw_agents.rollouts.collector import decide
from tw_agents.rollouts.transfer import upload

FIT = tw_agents.SarsaEstimator.fit
MEMORY = {"memory": 8, "trail": True}
QANET = {"encoder": "qanet", "features_extractor_kwargs": {"features_dim": 8, "word_dim": 4, "blocks": 1}}
TINY = {"width": 8, "vector_dim": 4}
RAINBOW = {"double": True, "dueling": True, "noisy": True, "n_steps": 2, "atoms": 5, "prioritized": True}
reinforce = partial(tw_agents.REINFORCE, "WordPolicy", n_episodes=2)
ppo = partial(tw_agents.WordPPO, "WordPolicy", n_steps=5, batch_size=10, n_epochs=1)
dqn = partial(tw_agents.WordDQN, "WordQPolicy", learning_starts=8, batch_size=5, train_freq=3)
cloning = partial(tw_agents.Cloning, "HistoryPolicy", batch_size=2, attention=True)
# Between them, these have every encoder, memory, head and loss.
OURS = {
    "REINFORCE, transformer": (QAIT, partial(reinforce, policy_kwargs=QANET | {"condition": "probabilities"})),
    "REINFORCE, journal": (CHOICE, partial(reinforce, policy_kwargs={"encoder": "household", "journal": True})),
    "PPO, memories": (QAIT, partial(ppo, policy_kwargs=MEMORY)),
    "DRQN, LSTM": (COIN, partial(dqn, recurrent=True, history=2, policy_kwargs={"encoder": "lstm"})),
    "Rainbow, choices": (CHOICE, partial(dqn, **RAINBOW)),
    "retrieval": (CHOICE, partial(cloning, feature_weight=1, policy_kwargs=TINY | {"anonymous": True, "match": True})),
    "generation": (WORDS, partial(cloning, copy=True, policy_kwargs=TINY | {"encoder": "convolution", "beams": 2})),
}
STOCK = {"n_steps": 6, "batch_size": 6, "n_epochs": 1}
ALL = OURS | {
    "stock PPO": (QAIT, partial(PPO, tw_agents.WordPolicy, **STOCK, **tw_agents.feature_expectations())),
    "MaskablePPO": (QAIT, partial(MaskablePPO, "MultiInputPolicy", **STOCK)),
}


def game_of(env_id):
    return {"games": 2, "max_steps": 3} | ({"quest": 1, "max_steps": 4} if env_id in (CHOICE, WORDS) else {})


def trained(name, **options):
    env_id, make_model = ALL[name]
    model = make_model(tw_agents.make_vec_env(env_id, 2, **game_of(env_id)), seed=0, **options)
    return model.learn(20, tw_agents.Answerer(batch_size=2, episodes_per_update=1) if env_id == QAIT else None)


def traced(function):
    """Dynamo alone: the operations are then run as they are."""
    th._dynamo.reset()
    return th.compile(function, fullgraph=True, backend="eager", dynamic=False)


def fit_the_estimator_briefly(patch):
    patch.setattr(tw_agents.SarsaEstimator, "fit", lambda self, episodes: FIT(self, episodes, 1))


@th.no_grad()
def plain_descent(optimizer):
    """Adam would blow up the rounding in a gradient that is all but zero."""
    for weight in optimizer.param_groups[0]["params"]:
        if weight.grad is not None:
            weight -= 0.01 * weight.grad


def cloned(tree):
    return tree_map_only(th.Tensor, th.clone, tree)


def on_meta(tree):
    return tree_map_only(th.Tensor, lambda each: each.to("meta"), tree)


@pytest.fixture(scope="module", params=OURS)
def case(request):
    """A model, a batch that it learned from, and a step in the middle of an episode. A token's LSTM is unrolled."""
    batches, measure = [], tw_agents.RecurrentLearner.measure
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tw_agents.algorithms.base.Learner.measure", lambda *a: batches.append(a[1]) or measure(*a))
        fit_the_estimator_briefly(patch)
        model = trained(request.param)
    policy, observations, batch = model.policy.eval(), model.env.reset(), batches[-1]
    names = [name for memory in policy.memories for name in memory.layout]
    state = dict(zip(names, map(th.as_tensor, policy.predict(observations)[1] or ()), strict=True))
    flags = {"starts": [True, False]} | ({"is_last": [False, True]} if policy.answerer else {})
    step = upload(observations, "cpu"), state, upload({key: np.array(each) for key, each in flags.items()}, "cpu")
    if "LSTM" in request.param or request.param == "retrieval":
        for steps in (step[0], *(batch if isinstance(batch, tuple) else [batch])):
            steps["text"], steps["goal"] = steps["text"][:, :6], steps["goal"][:, :4]
    return model, batch, step


def test_acting_is_one_graph_that_gives_the_eager_results(case):
    model, _, step = case
    with th.no_grad():
        results = [each(model.policy, *cloned(step), {"deterministic": True}) for each in (decide, traced(decide))]
    th.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


def test_the_loss_is_one_graph_that_gives_the_eager_gradients(case):
    model, batch, _ = case
    weights, loss = [each for each in model.policy.parameters() if each.requires_grad], type(model).loss
    results = []
    for each in (loss, traced(loss)):
        th.manual_seed(0)  # for noisy layers
        results.append(each(model, batch))
    gradients = [th.autograd.grad(each["loss"], weights, materialize_grads=True) for each in results]
    th.testing.assert_close(*zip(results, gradients, strict=True), atol=1e-4, rtol=1e-3)


def test_acting_and_learning_need_no_value_from_the_device(case):
    """A `meta` tensor has no values, so NumPy, `.item()` and a shape that follows the data all fail on it."""
    model, batch, (observations, state, flags) = case
    model = copy.copy(model)
    for name in {"policy", "target"} & vars(model).keys():
        setattr(model, name, copy.deepcopy(getattr(model, name)).to("meta").train())
    exploring = {"chooses": flags["starts"]} if isinstance(model, tw_agents.WordDQN) else {}
    with th.no_grad():
        inputs, chosen, _ = decide(model.policy, *on_meta((observations, state, flags | exploring)), {})
    assert chosen["action"].shape == (2, len(model.action_space.sizes))
    model.policy.optimizer = th.optim.Adam(model.policy.parameters())
    model.descend(model.measure(on_meta(batch))["loss"], {})
    assert model.policy.optimizer.state
    if model.policy.answerer:
        answer_loss(model.policy.answerer, inputs | {"label": chosen["action"][:, 0]})["answer_loss"].backward()


@pytest.mark.parametrize("name", ["REINFORCE, journal", "PPO, memories", "DRQN, LSTM", "Rainbow, choices", "retrieval"])
def test_batches_that_are_padded_for_a_compiler_teach_the_same(name, monkeypatch):
    fit_the_estimator_briefly(monkeypatch)
    monkeypatch.setattr("tw_agents.algorithms.base.with_cuda_graphs", lambda function: function)
    monkeypatch.setattr(th.optim.Adam, "step", plain_descent)
    weights = [trained(name, compile=each).policy.parameters_to_vector() for each in (False, True)]
    np.testing.assert_allclose(*weights, atol=1e-5)


def test_compiled_values_are_the_eager_ones_on_batches_of_different_texts():
    envs = tw_agents.make_vec_env(QAIT, 3, seed=0)
    policy = tw_agents.WordPPO("WordPolicy", envs).policy
    compiled = traced(policy.predict_values)
    for _ in range(3):
        observations = policy.obs_to_tensor(envs.reset())[0]
        th.testing.assert_close(compiled(observations), policy.predict_values(observations))
    with pytest.raises(tw_envs.UsageError, match=r"use torch\.compile"):
        th.jit.trace(policy, (observations,))


def test_a_compiled_policy_with_an_encoder_that_does_not_compile_learns_saves_and_loads(tmp_path):
    class OnTheHost(BaseFeaturesExtractor):
        def __init__(self, observation_space):
            super().__init__(observation_space, 1)

        def forward(self, observations):
            return th.tensor([[len(set(row)) / 50] for row in observations["text"].tolist()])

    th._dynamo.reset()
    model = dqn(tw_agents.make_vec_env(COIN, 2), policy_kwargs={"features_extractor_class": OnTheHost})
    before = model.policy.parameters_to_vector()
    model.policy = th.compile(model.policy, backend="eager")
    model.learn(12).save(tmp_path / "model")
    after = tw_agents.WordDQN.load(tmp_path / "model").policy.parameters_to_vector()
    assert (after == model.policy.parameters_to_vector()).all()
    assert (after != before).any()


@pytest.mark.parametrize(("n_envs", "network", "device"), [(64, {}, "cpu"), (1, QANET, "cpu"), (64, QANET, "meta")])
def test_auto_takes_a_gpu_only_where_it_is_faster(n_envs, network, device, monkeypatch):
    monkeypatch.setattr("stable_baselines3.common.base_class.get_device", lambda name: th.device("meta"))
    assert reinforce(tw_agents.make_vec_env(COIN, n_envs), policy_kwargs=network).policy.device.type == device


@pytest.mark.skipif(not th.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("name", ALL)
def test_it_trains_and_plays_on_a_gpu_and_loads_on_a_cpu(name, tmp_path):
    model, env_id = trained(name, device="cuda"), ALL[name][0]
    assert {weight.device.type for weight in model.policy.parameters()} == {"cuda"}
    model.save(tmp_path / "model")
    both = model, type(model).load(tmp_path / "model", device="cpu")
    on_gpu, on_cpu = (tw_envs.evaluate(each, env_id, deterministic=True, **game_of(env_id)) for each in both)
    assert on_gpu == on_cpu
