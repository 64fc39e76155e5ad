"""Learns QAit's answers beside any SB3 agent, from the labels that `info` gives at the end of an episode."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch as th
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import update_learning_rate
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn
from torch import nn

from tw_envs import WordSpace
from tw_envs.common.checks import one_of, whole_number

from ..algorithms.optimising import descend
from ..buffers.episodes import Arrays, join, trim
from ..networks.body import ENCODERS, Body
from ..networks.heads.words import ANSWER_SLOT, WordHead
from ..networks.reading import MASKED, vocabulary_of

# QAit's answerer stacks more blocks on the encoder, and points at a token.
_ENCODER_OPTIONS: dict[str, dict[str, Any]] = {"qanet": {"blocks": 5, "mentions": True}}


class AnswerNetwork(nn.Module):
    """Reads one observation, and points at the answer in it or picks yes or no."""

    def __init__(self, observation_space: spaces.Space, action_space: spaces.Space, encoder: str) -> None:
        super().__init__()
        if not isinstance(action_space, WordSpace) or ANSWER_SLOT not in action_space.slots:
            raise ValueError("This game asks no questions: Answerer is for TW/QAit-v0.")
        self.words = action_space.slots[ANSWER_SLOT]
        self.slot = list(action_space.slots).index(ANSWER_SLOT)
        self.wait = action_space.slots["verb"].index("wait")
        self._columns = action_space.columns[self.slot]
        options = _ENCODER_OPTIONS.get(encoder, {})
        self.body = Body(observation_space, ENCODERS[encoder](observation_space, **options), 64, 0, 0)
        self.head = WordHead(self.words, vocabulary_of(observation_space), 64, self.body.mention_dim)

    def forward(self, observations: Arrays) -> th.Tensor:
        """Logits of the answers."""
        device = self.body.shared.weight.device
        inputs = {key: th.as_tensor(np.atleast_2d(part), device=device) for key, part in observations.items()}
        thought = self.body(inputs)
        logits = self.head(thought.latent, thought).squeeze(2)
        return logits.masked_fill(inputs["action_mask"][:, self._columns] == 0, MASKED)

    @th.no_grad()
    def answers(self, observations: Arrays) -> NDArray[np.int64]:
        return self(observations).argmax(1).cpu().numpy()


class Answerer(BaseCallback):
    """Pass it to `learn`. It fills the answer slot of each `wait` in training, and of the model's `predict`.

    It learns from the last observation of episodes that gathered some sufficient information, with one
    update for every `episodes_per_update` of them. A `learning_rate` of two numbers falls from one to the
    other. `model.save` leaves it out; a run folder keeps it.
    """

    network: AnswerNetwork

    def __init__(
        self,
        encoder: str = "compact",
        learning_rate: float | Sequence[float] = (3e-3, 1e-4),
        batch_size: int = 64,
        episodes_per_update: int = 32,
        buffer_size: int = 20_000,
    ) -> None:
        super().__init__()
        self.encoder = one_of("encoder", encoder, ENCODERS)
        self._rates = np.broadcast_to(learning_rate, 2)
        self.batch_size = whole_number("batch_size", batch_size, 1)
        self.episodes_per_update = whole_number("episodes_per_update", episodes_per_update, 1)
        self._examples: deque[Arrays] = deque(maxlen=whole_number("buffer_size", buffer_size, 1))
        self._episodes = 0

    def attach(self, model: BaseAlgorithm) -> None:
        """Make `model.predict` answer with this network. `learn` calls it."""
        if not hasattr(self, "network"):
            self.network = AnswerNetwork(model.observation_space, model.action_space, self.encoder).to(model.device)
            self._optimizer = th.optim.Adam(self.network.parameters(), fused=True)
        predict = model.policy.predict
        unanswered = predict.unanswered if isinstance(predict, _Answering) else predict
        model.policy.predict = _Answering(unanswered, self.network)  # type: ignore[method-assign]

    def _init_callback(self) -> None:
        self.attach(self.model)
        if not isinstance(self.training_env, _AnsweredGames):
            self.model.env = _AnsweredGames(self.training_env, self.model, self.network)

    def _on_training_end(self) -> None:
        assert isinstance(self.model.env, _AnsweredGames)
        self.model.env = self.model.env.venv

    def _on_step(self) -> bool:
        last_seen = self.model._last_obs  # SB3 calls back before it moves on to the new observations
        assert isinstance(last_seen, dict)
        for env, info in enumerate(self.locals["infos"]):
            if info.get("sufficient_information", 0) > 0:
                example = {key: part[env : env + 1].copy() for key, part in last_seen.items()}
                example["text"] = trim(example["text"]).copy()
                self._examples.append({**example, "label": np.array([self.network.words.index(info["answer"])])})
                self._episodes += 1
                if self._episodes % self.episodes_per_update == 0:
                    self._update()
        return True

    def _update(self) -> None:
        batch = join([self._examples[index] for index in np.random.randint(len(self._examples), size=self.batch_size)])
        logits = self.network(batch)
        labels = th.as_tensor(batch["label"], device=logits.device)
        loss = nn.functional.cross_entropy(logits, labels)
        progress = 1 - self.model._current_progress_remaining
        update_learning_rate(self._optimizer, float(np.interp(progress, (0, 1), self._rates)))
        descend(self._optimizer, loss, max_grad_norm=5.0)
        self.logger.record_mean("train/answer_loss", loss.item())
        self.logger.record_mean("train/answer_accuracy", (logits.argmax(1) == labels).float().mean().item())


class _Answering:
    def __init__(self, unanswered: Callable[..., tuple[NDArray[Any], Any]], network: AnswerNetwork) -> None:
        self.unanswered = unanswered
        self.network = network

    def __call__(self, observation: Any, *args: Any, **kwargs: Any) -> tuple[NDArray[Any], Any]:
        actions, state = self.unanswered(observation, *args, **kwargs)
        actions[..., self.network.slot] = self.network.answers(observation).reshape(actions.shape[:-1])
        return actions, state


class _AnsweredGames(VecEnvWrapper):
    """Lets the policy learn when the answerer has seen enough, if the reward depends on the answer."""

    def __init__(self, venv: VecEnv, model: BaseAlgorithm, network: AnswerNetwork) -> None:
        super().__init__(venv)
        self._model, self._network = model, network

    def reset(self) -> VecEnvObs:
        return self.venv.reset()

    def step_async(self, actions: NDArray[Any]) -> None:
        waiting, last_seen = actions[:, 0] == self._network.wait, self._model._last_obs
        assert isinstance(last_seen, dict)
        if waiting.any():
            actions = actions.copy()
            answers = self._network.answers({key: part[waiting] for key, part in last_seen.items()})
            actions[waiting, self._network.slot] = answers
        self.venv.step_async(actions)

    def step_wait(self) -> VecEnvStepReturn:
        return self.venv.step_wait()
