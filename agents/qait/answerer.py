"""Learns QAit's answers beside any SB3 agent, from the labels that `info` gives at the end of an episode."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
import torch as th
from numpy.typing import NDArray
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.utils import update_learning_rate
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn
from torch import nn

from tw_envs.common.checks import Among, Count, NonNegative, checked, refusal

from ..algorithms.base import RecurrentLearner
from ..algorithms.optimising import graph_of, optimizer_step
from ..algorithms.options import BatchSize, BufferSize
from ..nn.answer import AnswerNetwork
from ..nn.body import ENCODERS
from ..nn.shapes import Steps
from ..policies.answering import add_answer_network, with_answers
from ..rollouts.buffer import StepBuffer
from ..rollouts.stateful import Stateful
from ..rollouts.transfer import upload


def answer_loss(network: AnswerNetwork, examples: Steps) -> Steps:
    logits, labels = network(examples), examples["label"]
    accuracy = (logits.argmax(1) == labels).float().mean()
    return {"answer_loss": nn.functional.cross_entropy(logits, labels), "answer_accuracy": accuracy}


class Answerer(Stateful, BaseCallback):
    """Pass it to `learn`. It trains `policy.answerer`, and adds that network to a policy that has none.

    The network fills the answer slot in training and in `predict`, and is saved and loaded with the policy. It learns
    from the last observation of each episode that gathered some sufficient information.

    :param encoder: "compact", "lstm" or "qanet". By default, that of the policy's answerer, or else "compact".
    :param learning_rate: A number, or two to fall from one to the other.
    :param batch_size: Examples for each update.
    :param episodes_per_update: New examples between updates.
    :param buffer_size: How many examples are kept.
    :param features_extractor_class: An encoder of one's own, in place of `encoder`.
    :param features_extractor_kwargs: The encoder's arguments.
    """

    network: AnswerNetwork
    state_names = ("examples", "optimizer")

    @checked
    def __init__(
        self,
        encoder: Annotated[str, Among(ENCODERS)] | None = None,
        learning_rate: NonNegative | tuple[NonNegative] | tuple[NonNegative, NonNegative] = (3e-3, 1e-4),
        batch_size: BatchSize = 64,
        episodes_per_update: Count = 32,
        buffer_size: BufferSize = 20_000,
        features_extractor_class: type[BaseFeaturesExtractor] | None = None,
        features_extractor_kwargs: Mapping[str, object] | None = None,
    ) -> None:
        super().__init__()
        options = {
            "encoder": encoder,
            "features_extractor_class": features_extractor_class,
            "features_extractor_kwargs": features_extractor_kwargs,
        }
        self._options: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
        self.encoder = encoder or "compact"
        self._rates = np.broadcast_to(learning_rate, 2)
        self.batch_size, self.episodes_per_update = batch_size, episodes_per_update
        self.buffer_size = buffer_size

    def attach(self, model: BaseAlgorithm) -> None:
        """Take up the network of `model`'s policy, or give it one. `learn` calls this."""
        earlier = getattr(self, "network", None)
        network = getattr(model.policy, "answerer", None)
        if network is None:
            network = earlier or AnswerNetwork(model.observation_space, model.action_space, **self._options)
            add_answer_network(model, network.to(model.device))
        for name, value in self._options.items():
            if value != (kept := network.options[name]):
                raise refusal(name, value, f"leave it out, since the model already has an answerer with {kept!r}")
        if network is not earlier:
            self.network, self.optimizer = network, th.optim.Adam(network.parameters(), fused=True)
            self.examples = StepBuffer(model.device, self.buffer_size)

    def _init_callback(self) -> None:
        self.attach(self.model)
        # Our learners ask the policy for its answers. Stock ones cannot, so their envs do.
        if not isinstance(self.model, RecurrentLearner) and not isinstance(self.training_env, _AnsweredGames):
            self.model.env = _AnsweredGames(self.training_env, self.model, self.network)

    def _on_training_end(self) -> None:
        self.model.env = bare_envs(self.model.env)

    def _on_step(self) -> bool:
        last_seen = self.model._last_obs  # SB3 calls back before it moves on to the new observations
        assert isinstance(last_seen, dict)
        infos = self.locals["infos"]
        envs = [env for env in np.flatnonzero(self.locals["dones"]) if infos[env].get("sufficient_information", 0) > 0]
        if envs:
            labels = np.array([self.network.words.index(infos[env]["answer"]) for env in envs])
            examples = {key: part[envs] for key, part in last_seen.items()} | {"label": labels}
            numbers = self.examples.add(upload(examples, self.examples.device))
            for _ in range(np.count_nonzero((numbers + 1) % self.episodes_per_update == 0)):
                self._update()
        return True

    def _update(self) -> None:
        batch = self.examples.take(np.random.randint(self.examples.oldest, self.examples.written, self.batch_size))
        terms = graph_of(answer_loss, getattr(self.model, "compiler", None))(self.network.train(), batch)
        progress = 1 - self.model._current_progress_remaining
        update_learning_rate(self.optimizer, float(np.interp(progress, (0, 1), self._rates)))
        optimizer_step(self.optimizer, terms["answer_loss"], max_grad_norm=5.0)
        self.optimizer.zero_grad()  # or a stock learner would count these gradients when it clips the policy's
        self.network.eval()
        for name, term in terms.items():
            self.logger.record_mean(f"train/{name}", term.item())


def bare_envs(envs: Any) -> Any:
    """Without what an `Answerer` puts around a stock learner's while it trains."""
    return envs.venv if isinstance(envs, _AnsweredGames) else envs


class _AnsweredGames(VecEnvWrapper):
    """Lets the policy learn when the answerer has seen enough, if the reward depends on the answer."""

    def __init__(self, venv: VecEnv, model: BaseAlgorithm, network: AnswerNetwork) -> None:
        super().__init__(venv)
        self._model, self._network = model, network

    def reset(self) -> VecEnvObs:
        return self.venv.reset()

    def step_async(self, actions: NDArray[Any]) -> None:
        assert isinstance(self._model._last_obs, dict)
        is_last = np.asarray(self.venv.env_method("steps_left")) <= 1
        self.venv.step_async(with_answers(self._network, actions, self._model._last_obs, is_last))

    def step_wait(self) -> VecEnvStepReturn:
        return self.venv.step_wait()
