"""Every learner on a pretend GPU, and on a real one where there is one."""

from contextlib import nullcontext
from functools import partial

import pytest
import torch as th
from playing import CHOICE, COIN, QAIT, WORDS
from pretend_gpu import DEVICE, PretendGpu
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO

import tw_agents
import tw_envs

MEMORY = {"memory": 8, "trail": True}
QANET = {"encoder": "qanet", "features_extractor_kwargs": {"features_dim": 8, "word_dim": 4, "blocks": 1}}
LOSS = {"auxiliary_losses": [tw_agents.FeatureExpectationLoss]}
reinforce = partial(tw_agents.REINFORCE, "WordPolicy", n_episodes=2)
ppo = partial(tw_agents.WordPPO, "WordPolicy", n_steps=6, batch_size=6, n_epochs=1)
dqn = partial(tw_agents.WordDQN, "WordQPolicy", learning_starts=8, batch_size=4, train_freq=3)
cloning = partial(tw_agents.Cloning, "HistoryPolicy", batch_size=2, attention=True)
TINY = {"width": 8, "vector_dim": 4}
RAINBOW = {"double": True, "dueling": True, "noisy": True, "n_steps": 2, "atoms": 5, "prioritized": True}
CASES = {
    "REINFORCE, LSTM": (COIN, partial(reinforce, lock_step=True, policy_kwargs={"encoder": "lstm"})),
    "REINFORCE, transformer": (QAIT, partial(reinforce, policy_kwargs=QANET | {"condition": "logits"})),
    "REINFORCE, choices": (CHOICE, partial(reinforce, policy_kwargs=MEMORY, **LOSS)),
    "WordPPO": (QAIT, partial(ppo, policy_kwargs=MEMORY, **LOSS)),
    "WordPPO, truncated": (COIN, ppo),
    "DRQN": (COIN, partial(dqn, recurrent=True, double=True, policy_kwargs={"encoder": "lstm"}, **LOSS)),
    "Rainbow": (QAIT, partial(dqn, **RAINBOW)),
    "retrieval": (CHOICE, partial(cloning, policy_kwargs=TINY | {"anonymous": True, "match": True})),
    "generation": (WORDS, partial(cloning, copy=True, policy_kwargs=TINY)),
    "PPO": (
        QAIT,
        partial(PPO, tw_agents.WordPolicy, n_steps=6, batch_size=6, n_epochs=1, **tw_agents.feature_expectations()),
    ),
    "MaskablePPO": (
        QAIT,
        partial(
            MaskablePPO,
            "MultiInputPolicy",
            n_steps=6,
            batch_size=6,
            n_epochs=1,
            policy_kwargs={"features_extractor_class": tw_agents.TextExtractor},
        ),
    ),
}
ON_CUDA = pytest.param("cuda", marks=pytest.mark.skipif(not th.cuda.is_available(), reason="needs a GPU"))


@pytest.mark.parametrize("device", [DEVICE.type, ON_CUDA])
@pytest.mark.parametrize("name", CASES)
def test_it_trains_and_plays_on_a_gpu_and_loads_on_a_cpu(name, device, tmp_path, monkeypatch):
    monkeypatch.setattr(th.mps, "get_rng_state", th.get_rng_state)
    monkeypatch.setattr(th.mps, "set_rng_state", th.set_rng_state)
    env_id, make_model = CASES[name]
    game = {"max_steps": 3, "games": 2} | ({"max_steps": 12} if env_id in (CHOICE, WORDS) else {})
    answerer = tw_agents.Answerer(batch_size=2, episodes_per_update=1) if env_id == QAIT else None
    with nullcontext() if device == "cuda" else PretendGpu():
        model = make_model(tw_agents.make_vec_env(env_id, 2, **game), device=device, seed=0)
        before = model.policy.parameters_to_vector()
        model.learn(24, callback=answerer)
        assert {weight.device.type for weight in model.policy.parameters()} == {device}
        after = model.policy.parameters_to_vector()
        assert (after[: len(before)] != before).any()
        for deterministic in (False, True):
            assert len(tw_envs.evaluate(model, env_id, deterministic=deterministic, **game)) == 2
    model.save(tmp_path / "model")
    assert (type(model).load(tmp_path / "model", device="cpu").policy.parameters_to_vector() == after).all()


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda on_gpu: on_gpu + th.ones(2), "two devices"),
        (lambda on_gpu: th.ones(2)[on_gpu.long()], "two devices"),
        (lambda on_gpu: on_gpu.exp()[:1].numpy(), "NumPy"),
        (lambda on_gpu: th.as_tensor(on_gpu.cpu().numpy().astype(float), device=on_gpu.device), "float64"),
        (lambda on_gpu: th.nn.LSTM(2, 2).to(DEVICE).eval()(on_gpu[None])[0].sum().backward(), "training mode"),
    ],
)
def test_the_pretend_gpu_catches_planted_faults(fault, message):
    with PretendGpu(), pytest.raises((RuntimeError, TypeError), match=message):
        fault(th.ones(2, device=DEVICE))
