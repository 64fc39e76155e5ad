"""Our worlds and questions in numbers, beside the original's."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from ..world.description import DOORWAY, HOLDERS, INVENTORY, NO_EXIT
from .env import QAitEnv
from .generator import QAitWorld
from .questions import is_false_no

# Measured on the generator of Yuan et al. (2019), MIT licence: the mean on the fixed map and on random
# maps, over 2,000 worlds of each kind. The first text's length comes from 20 games.
ORIGINAL = {
    "rooms": (6.0, 7.01),
    "connections": (5.0, 6.814),
    "doors": (3.0, 3.676),
    "closed doors": (0.762, 0.95),
    "holders": (8.023, 9.339),
    "ovens": (1.88, 2.073),
    "closed containers": (1.03, 1.173),
    "portables": (12.994, 14.904),
    "foods": (4.571, 5.645),
    "keys": (3.764, 3.62),
    "carried at the start": (0.838, 0.83),
    "distinct nouns": (17.05, 18.168),
    "distinct modifiers": (16.469, 17.444),
    "tokens in the first text": (82.8, 92.8),
    "location: answer is inventory": (0.0595, 0.0647),
    "location: asks for a holder": (0.5754, 0.5786),
    "existence: answer is yes": (0.5038, 0.5038),
    "existence: false no": (0.0396, 0.0417),
    "existence: guessed from the question": (0.7126, 0.7287),
    "attribute: things": (24.519, 28.26),
    "attribute: made-up names": (5.52, 5.514),
    "attribute: asks about food": (0.4704, 0.4723),
    "attribute: answer is yes": (0.4976, 0.498),
    "attribute: guessed from the question": (0.5089, 0.4996),
}
_QUESTIONS_PER_WORLD = 10


class Estimate(NamedTuple):
    mean: float
    error: float  # standard error over worlds


def survey(map: str, variant: str = "original", games: int = 2000, progress_bar: bool = False) -> dict[str, Estimate]:
    """The figures named in ORIGINAL, from this many training worlds for each question."""
    samples: defaultdict[str, list[float]] = defaultdict(list)
    for question in ("location", "existence", "attribute"):
        env = QAitEnv(question, map, variant, games=games)
        env.reset(seed=0)
        labelled = []
        for game in tqdm(range(games), question, unit="world", leave=False, disable=not progress_bar):
            per_question: defaultdict[str, list[float]] = defaultdict(list)
            world = env.world(game)
            for _ in range(_QUESTIONS_PER_WORLD):
                env.start_world(world)
                labelled.append((env.goal, env.asked.answer))
                for name, value in _measure_question(env):
                    per_question[f"{question}: {name}"].append(value)
            for name, values in per_question.items():
                samples[name].append(float(np.mean(values)))
            if question == "location":
                for name, value in _measure_world(env):
                    samples[name].append(value)
        samples[f"{question}: guessed from the question"] = list(held_out_guesses(labelled))
    return {
        name: Estimate(float(np.mean(samples[name])), float(np.std(samples[name]) / len(samples[name]) ** 0.5))
        for name in ORIGINAL
    }


def held_out_guesses(labelled: Sequence[tuple[Hashable, str]]) -> Iterable[bool]:
    """Learn each question's commonest answer on the first half; tell whether it is right on the second."""
    half = len(labelled) // 2
    counts = Counter(labelled[:half])
    answers = [answer for answer, _ in Counter(answer for _, answer in labelled[:half]).most_common()]
    return (max(answers, key=lambda guess: counts[key, guess]) == answer for key, answer in labelled[half:])


def _measure_world(env: QAitEnv) -> Iterator[tuple[str, float]]:
    world = env.engine.world
    kinds = Counter(thing.kind for thing in world.things)
    closed_doors = sum(world.places[thing] == DOORWAY for thing in world.closed)
    yield "rooms", len(world.exits)
    yield "connections", sum(room != NO_EXIT for exits in world.exits for room in exits) / 2
    yield "doors", kinds["door"]
    yield "closed doors", closed_doors
    yield "holders", sum(kinds[kind] for kind in HOLDERS)
    yield "ovens", kinds["oven"]
    yield "closed containers", len(world.closed) - closed_doors
    yield "portables", kinds["food"] + kinds["key"] + kinds["object"]
    yield "foods", kinds["food"]
    yield "keys", kinds["key"]
    yield "carried at the start", world.places.count(INVENTORY)
    yield "distinct nouns", len({thing.noun for thing in world.things})
    yield "distinct modifiers", len({thing.name.split()[0] for thing in world.things if thing.kind != "food"})
    yield "tokens in the first text", len(env.text)


def _measure_question(env: QAitEnv) -> Iterator[tuple[str, float]]:
    world, asked = env.engine.world, env.asked
    assert isinstance(world, QAitWorld)
    kind = None if asked.thing is None else world.things[asked.thing].kind
    yield "answer is yes", asked.answer == "yes"
    yield "answer is inventory", asked.answer == "inventory"
    yield "asks for a holder", kind in HOLDERS
    yield "asks about food", kind == "food"
    yield "false no", is_false_no(asked, world)
    yield "things", len(world.things) - world.places.count(DOORWAY)
    yield "made-up names", len(world.renamed)
