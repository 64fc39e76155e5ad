"""The leak meter: how well QAit's questions can be answered without testing anything."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import Annotated

import numpy as np
from tqdm import tqdm

from ..common.checks import Between, checked
from ..core.base_env import SEPARATOR
from ..core.world_env import Split
from ..text.vocabulary import Packed
from .env import QAitEnv

_WINDOW = 3  # tokens on each side of the name
_PENALTY = 1.0  # on half the squared weights

Example = tuple[list[Hashable], str]  # what was noticed, and the answer


@checked
def leak_meter(
    question: str = "attribute",
    map: str = "fixed",
    variant: str = "original",
    games: Annotated[int, Between(100, 100_000)] = 9_000,
    progress_bar: bool = False,
) -> dict[str, float]:
    """The accuracy on QAit's test games of a trained observer who tests nothing: the floor for an agent's accuracy.

    For an attribute, the observer is led to the thing, examines it and looks at the inventory. For the other
    questions looking is the test, so it gets the first observation alone. It is a logistic regression.

    :param question: `location`, `existence` or `attribute`.
    :param map: `fixed` or `random`.
    :param variant: `original`, `strict` or `sealed`.
    :param games: How many training games it learns from, and how many test games it answers.
    :param progress_bar: Whether to show one.
    :return: The accuracy under `all`, and under the name of each attribute that was asked about.
    """
    examples: dict[str, defaultdict[str, list[Example]]] = {}
    splits: tuple[Split, ...] = ("train", "test")
    for split in splits:
        env, examples[split] = QAitEnv(question, map, variant, split=split, games=games), defaultdict(list)
        env.reset(seed=0)
        for game in tqdm(range(games), split, unit="game", leave=False, disable=not progress_bar):
            env.start(game)
            examples[split][env.asked.attribute].append((list(dict.fromkeys(_notice(env))), env.asked.answer))
    right = {name: _right_answers(examples["train"][name], tested) for name, tested in examples["test"].items()}
    right["all"] = [each for answers in right.values() for each in answers]
    return {name: float(np.mean(answers)) for name, answers in sorted(right.items()) if name}


def _notice(env: QAitEnv) -> Iterator[Hashable]:
    name = env.vocabulary.pack(env.asked.name)
    yield from ("anything", ("name", name))
    yield from _notice_here(env, name, "first")
    if env.asked.attribute:
        for command in env.looking_commands():
            env.advance(env.action_space.indices(env.action_from(str(command))))
            yield from _notice_here(env, name, command.verb)


def _notice_here(env: QAitEnv, name: Packed, occasion: str) -> Iterator[Hashable]:
    _, room, feedback = env.text.split(SEPARATOR)
    shown = room + SEPARATOR + feedback
    words = env.words_on_offer()
    offered = {env.vocabulary.ids[word] for word in words["modifier"] + words["noun"]}
    unseen = offered - set(map(ord, shown))
    # Whether the name is in view or only in the mask, also with the room's name, which follows the title's mark.
    standing = name in shown, set(map(ord, name)) <= offered, ord(name[-1]) in unseen
    yield from ((standing, occasion), (standing, room[1]))
    if env.asked.attribute:
        yield from (("room", token) for token in room)
        yield from ((occasion, token) for token in feedback)
        yield from (("mask", token) for token in unseen)
    for place in (place for place in range(len(shown)) if shown.startswith(name, place)):
        before, after = shown[max(place - _WINDOW, 0) : place], shown[place + len(name) :][:_WINDOW]
        yield from (("before", distance, token) for distance, token in enumerate(reversed(before)))
        yield from (("after", distance, token) for distance, token in enumerate(after))


def _right_answers(taught: list[Example], tested: list[Example]) -> list[bool]:
    from scipy import optimize, sparse, special

    answers = sorted({answer for _, answer in taught or tested})
    known = dict.fromkeys(each for noticed, _ in taught for each in noticed)
    columns = {each: place for place, each in enumerate(known)}

    def matrix(examples: list[Example]) -> sparse.csr_array:
        cells = [(row, columns[each]) for row, (seen, _) in enumerate(examples) for each in seen if each in columns]
        rows, places = np.array(cells, int).reshape(-1, 2).T
        return sparse.csr_array((np.ones(len(cells)), (rows, places)), (len(examples), len(columns) + 1))

    inputs, targets = matrix(taught), np.eye(len(answers))[[answers.index(answer) for _, answer in taught]]

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        logs = special.log_softmax(inputs @ flat.reshape(-1, len(answers)), axis=1)
        gradient = (inputs.T @ (np.exp(logs) - targets)).ravel()
        return _PENALTY * flat @ flat / 2 - (logs * targets).sum(), gradient + _PENALTY * flat

    start = np.zeros(inputs.shape[1] * len(answers))
    weights = optimize.minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options={"maxiter": 200}).x
    guesses = (matrix(tested) @ weights.reshape(-1, len(answers))).argmax(1)
    return [answers[guess] == answer for guess, (_, answer) in zip(guesses, tested, strict=True)]
