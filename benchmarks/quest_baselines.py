"""What two predictors that cannot play score on the quests' sampled candidates. Ties count by their chance."""

from collections import Counter
from collections.abc import Callable
from statistics import fmean

import tw_envs
from tw_envs.command_line import print_table
from tw_envs.quests.catalogue import form_of

Step = tuple[str, list[str]]  # the oracle's command, and the candidates


def steps_of(split: str, candidates: str) -> list[Step]:
    env, steps = tw_envs.env_maker("TW/QuestChoice-v0", split=split, candidates=candidates)(), []
    for game in range(1000):
        env.reset(seed=game, options={"game": game})
        while env.playing:
            steps.append((env.command_from(env.oracle_action()), [env.command_from(each) for each in range(10)]))
            env.step(env.oracle_action())
    return steps


def scores(steps: list[Step], rank: Callable[[str, str], float]) -> list[str]:
    """Accuracy and action precision of picking at random among the candidates that rank highest."""
    exact, same_form = [], []
    for right, offered in steps:
        highest = max(rank(command, right) for command in offered)
        picks = [command for command in offered if rank(command, right) == highest]
        exact.append(fmean(pick == right for pick in picks))
        same_form.append(fmean(form_of(pick) == form_of(right) for pick in picks))
    return [f"{fmean(exact):.3f}", f"{fmean(same_form):.3f}"]


shown = steps_of("train", "sampled")
chosen, listed = Counter(form_of(right) for right, _ in shown), Counter(form_of(c) for _, each in shown for c in each)
PREDICTORS: dict[str, Callable[[str, str], float]] = {
    "Reads no state": lambda command, right: chosen[form_of(command)] / listed[form_of(command)],
    "Knows the form, guesses colours": lambda command, right: form_of(command) == form_of(right),
}
TESTS = {candidates: steps_of("test", candidates) for candidates in ("sampled", "all-splits")}
print_table(
    ["Predictor", "`candidates`", "Accuracy", "Action precision"],
    [[name, f"`{kind}`", *scores(steps, rank)] for name, rank in PREDICTORS.items() for kind, steps in TESTS.items()],
)
