"""Which games each score was taken on, so that a report compares like with like and says what it compares."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from ..runs.games import in_words
from ..runs.settings import Settings, Table
from .folder import Folder, Record
from .results import components_in_words, defaults_of, reward_arguments_of

Groups = dict[tuple[str, str], list[Record]]  # by task and agent: the chosen trial's runs

# Like the arguments for its reward, these change how a game is played, and not what it takes to win it.
_SAME_GAMES = ("play", "imitation", "backend", "vocabulary")


def grouped(results: list[Record]) -> Groups:
    groups: Groups = defaultdict(list)
    for result in results:
        if result["chosen"]:
            groups[result["task"], result["agent"]].append(result)
    return dict(groups)


def games_of(env_id: str, evaluation: Table) -> Table:
    """All that decides which games a set holds."""
    arguments = {"env": env_id, **defaults_of(env_id), "split": "test", **evaluation}
    return {key: value for key, value in arguments.items() if key not in _SAME_GAMES + reward_arguments_of(env_id)}


def like_with_like(groups: Groups) -> Groups:
    """Where an agent's set holds other games than that of its task's first agent, the set's name says how."""
    first: dict[tuple[str, str], Table] = {}

    def renamed(run: Record) -> Record:
        names = {}
        for name, evaluation in run["evaluations"].items():
            own = games_of(run["settings"]["env"], evaluation)
            usual = first.setdefault((run["task"], name), own)
            changes = {key: own.get(key) for key in {**usual, **own} if own.get(key) != usual.get(key)}
            names[name] = f"{name} ({arguments_in_words(changes)})" if changes else name
        return run | {part: {names[name]: run[part][name] for name in names} for part in ("evaluations", "scores")}

    return {pair: list(map(renamed, runs)) for pair, runs in groups.items()}


def references_for(folder: Folder, run: Record) -> dict[str, dict[str, float]]:
    """By set, the task's random agent and ceiling, where they played the very games that this run did."""
    stored, env_id = folder.read(folder.references_file(run["task"])), run["settings"]["env"]
    if stored is None:
        return {}
    played = [(games_of(stored.get("env", env_id), each), name) for name, each in stored["evaluations"].items()]
    return {
        name: stored["scores"][theirs]
        for name, evaluation in run["evaluations"].items()
        for games, theirs in played
        if games == games_of(env_id, evaluation) and theirs in stored["scores"]
    }


def references_of_curves(folder: Folder, run: Record) -> dict[str, float]:
    """Their mean over a run's validation sets. Only test sets are stored, so each needs one with its arguments."""
    settings, found = Settings(**run["settings"]), references_for(folder, run)
    stand_ins = []
    for arguments in settings.validation_sets().values():
        split = "train" if arguments.get("split") == "train" else "test"
        wanted = games_of(settings.env, arguments) | {"split": split, "games": None}
        alike = (name for name in found if games_of(settings.env, run["evaluations"][name]) | {"games": None} == wanted)
        stand_ins.append(found.get(next(alike, ""), {}))
    labels = [label for label in ("random", "ceiling") if all(label in each for each in stand_ins)]
    return {label: fmean(each[label] for each in stand_ins) for label in labels}


def arguments_in_words(arguments: Table) -> str:
    return " ".join(
        f"{key}={components_in_words(value or []) or 'none' if key == 'wrappers' else value}"
        for key, value in arguments.items()
    )


def sizes_in_words(scores: Iterable[Record]) -> str:
    """As in "10 or 100 test games of at most 50 steps"."""
    counts: defaultdict[tuple[str, int | None], set[int]] = defaultdict(set)
    for each in scores:
        counts[each["split"], each["max_steps"]] |= {each["games"]} if "games" in each else set()
    return ", or ".join(
        in_words(" or ".join(", ".join(f"{count:,}" for count in sorted(sizes)).rsplit(", ", 1)) or "the", split)
        + (f" of at most {limit} steps" if limit else "")
        for (split, limit), sizes in counts.items()
    )
