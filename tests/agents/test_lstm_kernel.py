"""The compiled time loop against torch's own LSTM, which reads each text alone in double precision."""

import copy
import os
import platform
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch as th
from torch import nn

import tw_agents
from tw_agents.nn.encoders import lstm_kernel
from tw_agents.nn.lstm import Lstm

BEST = th.backends.cpu.get_cpu_capability()
pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64" or BEST not in ("AVX2", "AVX512"), reason="the kernel is for x86-64 with AVX2"
)


@pytest.fixture(autouse=True)
def one_thread():
    threads = th.get_num_threads()
    th.set_num_threads(1)
    th.manual_seed(0)
    yield
    th.set_num_threads(threads)


@pytest.fixture(params=sorted({"AVX2", BEST}))
def instructions(request, monkeypatch):
    monkeypatch.setattr(th.backends.cpu, "get_cpu_capability", lambda: request.param)
    lstm_kernel.compiled.cache_clear()
    yield
    lstm_kernel.compiled.cache_clear()


def layers(word_dim=20, units=100):
    return nn.ModuleList([nn.Embedding(4, word_dim, padding_idx=0), Lstm(word_dim, units)])


def texts(count):
    """Of three words, so they share starts. They have padding in the middle, repeats, and lengths from zero."""
    tokens = th.randint(4, (count, 12)) * (th.arange(12) < th.randint(13, (count, 1)))
    tokens[0] = th.randint(1, 4, (12,))
    return tokens


def one_by_one(embedding, lstm, tokens):
    means = [lstm(embedding(row[None]))[0][0, row != 0].sum(0) / max(1, row.count_nonzero()) for row in tokens]
    return th.stack(means)


def outputs_and_gradients(read, network, tokens, second_order=False):
    means, learned = read(*network, tokens), [each for each in network.parameters() if each.requires_grad]
    loss = (means * th.arange(means.numel()).view_as(means).sin()).sum()
    if second_order:
        loss = sum(each.square().sum() for each in th.autograd.grad(loss, learned, create_graph=True))
    return [each.float() for each in (means, *th.autograd.grad(loss, learned))]


def assert_as_in_torch(network, tokens, **options):
    assert lstm_kernel.can_run(network[1])
    found = outputs_and_gradients(lstm_kernel.mean_states, network, tokens, **options)
    expected = outputs_and_gradients(one_by_one, copy.deepcopy(network).double(), tokens, **options)
    for ours, theirs in zip(found, expected, strict=True):
        th.testing.assert_close(ours, theirs, rtol=0, atol=2e-5 * float(theirs.detach().abs().max()))
    with th.no_grad():
        assert lstm_kernel.mean_states(*network, tokens).equal(found[0])


@pytest.mark.parametrize("count", [1, 5, 150])
@pytest.mark.parametrize("sizes", [(20, 100), (1, 1), (15, 16), (7, 33)])
def test_outputs_and_gradients_are_torchs(instructions, sizes, count):
    assert_as_in_torch(layers(*sizes), texts(count))


def test_our_lstm_is_torchs_whether_it_steps_or_not():
    ours, theirs, inputs = Lstm(3, 5), nn.LSTM(3, 5, batch_first=True), th.randn(2, 4, 3)
    theirs.load_state_dict(ours.state_dict())
    state = None
    for step in inputs.split(1, 1):
        state = ours(step, state)[1]
    th.testing.assert_close((ours(inputs), state), (theirs(inputs), theirs(inputs)[1]))


def test_a_build_with_fast_math_gives_the_same_results(tmp_path, monkeypatch):
    build = [sys.executable, "setup.py", "-q", "build_ext", "--build-lib", tmp_path, "--build-temp", tmp_path]
    subprocess.run(build, cwd=Path(__file__).parents[2], env=os.environ | {"CFLAGS": "-ffast-math"}, check=True)
    (built,) = tmp_path.rglob("_lstm_kernel*.so")
    monkeypatch.setattr(lstm_kernel, "find_spec", lambda name: SimpleNamespace(origin=built))
    monkeypatch.setattr(lstm_kernel, "compiled", lstm_kernel.compiled.__wrapped__)
    assert_as_in_torch(layers(), texts(5))
    assert th.tensor(1e-40) * 1 > 0  # such a library can switch off the whole process's tiny numbers


def test_saturated_gates_are_torchs(instructions):
    network = layers()
    network[1].bias_ih_l0.data[::3] *= 10_000
    assert_as_in_torch(network, texts(20))


def test_a_gradient_penalty_works_even_with_frozen_words():
    network = layers(5, 6)
    assert_as_in_torch(network, texts(9), second_order=True)
    network[0].requires_grad_(False)
    assert_as_in_torch(network, texts(9), second_order=True)


def test_a_diverged_weight_shows_in_the_output(instructions):
    network = layers()
    network[1].weight_ih_l0.data[0, 0] = th.nan
    assert lstm_kernel.mean_states(*network, texts(1)).isnan().all()


def test_a_batch_of_padding_reads_as_zeros_and_teaches_nothing():
    found = outputs_and_gradients(lstm_kernel.mean_states, layers(), th.zeros(3, 4, dtype=th.long))
    assert not any(each.any() for each in found)


@pytest.mark.parametrize(
    "change",
    [
        lambda extractor: setattr(extractor, "lstm", nn.LSTM(20, 100, 2, batch_first=True)),
        lambda extractor: extractor.lstm.register_forward_hook(lambda _, __, output: (2 * output[0], output[1])),
        lambda extractor: extractor.double(),
        lambda _: None,
    ],
    ids=["two layers", "a hook", "double precision", "unchanged"],
)
def test_the_extractor_reads_alike_with_and_without_the_kernel(change, monkeypatch):
    envs = tw_agents.make_vec_env("TW/CoinCollector-v0", 40, seed=0)
    batch = {key: th.as_tensor(part) for key, part in envs.reset().items()}
    extractor = tw_agents.LstmExtractor(envs.observation_space)
    change(extractor)
    with_kernel = extractor(batch)
    monkeypatch.setattr(lstm_kernel, "compiled", dict)
    th.testing.assert_close(with_kernel, extractor(batch))
