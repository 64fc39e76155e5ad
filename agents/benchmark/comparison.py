"""The results of one folder or of several, joined for a report so that like stands beside like."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path

from tw_envs import UsageError

from ..evaluation.leaks import leak_floor
from ..files import DATA
from ..runs.settings import Table
from .folder import Folder, other_protocol
from .jobs import NoSuiteError, Record, Terms, without_seed
from .results import Groups, grouped, read_results, with_choices
from .sets import arguments_in_words, games_of

BESIDE = ("random", "ceiling", "leak meter")  # what a report shows that is no agent


@dataclass(frozen=True)
class Comparison:
    title: str
    protocol: str
    version: str
    tasks: dict[str, Terms]
    runs: list[Record]
    references: dict[str, list[Record]]  # for each task, the folders' files of them
    unfinished: int
    has_entrants: bool  # whether some runs came from another command than the rest

    @property
    def is_scaled(self) -> bool:
        """Whether the tasks name their measures, so that scores are summed up between floor and ceiling."""
        return any(terms["measure"] for terms in self.tasks.values())

    @cached_property
    def groups(self) -> Groups:
        """The chosen runs, under the names that the report shows, and with `scaled_score` if there is one."""
        first: dict[tuple[str, str], Table] = {}
        for task, terms in self.tasks.items():
            first |= {(task, name): games_of(terms["env"], each) for name, each in terms["evaluations"].items()}
        return {
            (task, shown_name(runs[0])): [_with_telling_names(self._with_scaled_scores(run), first) for run in runs]
            for (task, _), runs in grouped(self.runs).items()
        }

    def beside(self, task: str, env_id: str, evaluation: Table, measure: str = "success") -> dict[str, float]:
        """The random player and the ceiling, if they played these very games, and QAit's leak meter."""
        games, found = games_of(env_id, evaluation), dict[str, float]()
        for stored in self.references.get(task, ()):
            for name, each in stored["evaluations"].items():
                if games_of(stored["env"], each) == games:
                    found = stored["scores"].get(name, {}).get(measure, {}) | found
        reading = leak_floor(env_id, evaluation) if measure == "success" else None
        return found if reading is None else found | {"leak meter": reading}

    def beside_run(self, run: Record, name: str, measure: str = "success") -> dict[str, float]:
        return self.beside(run["task"], run["settings"]["env"], run["evaluations"][name], measure)

    def measure_of(self, task: str) -> str:
        return str(self.tasks.get(task, {}).get("measure") or "success")

    def _with_scaled_scores(self, run: Record) -> Record:
        measure, scores = self.measure_of(run["task"]), dict(run["scores"])
        for name, each in run["scores"].items() if self.is_scaled else ():
            floor, ceiling = frame_of(self.beside_run(run, name, measure))
            if floor is not None and ceiling > floor and measure in each:
                scores[name] = each | {"scaled_score": (each[measure] - floor) / (ceiling - floor)}
        return run | {"scores": scores}


def frame_of(beside: dict[str, float]) -> tuple[float | None, float]:
    """The floor, which is the better of random play and the leak meter, and the ceiling, which is 1 if unknown."""
    floor = max(beside["random"], beside.get("leak meter", 0.0)) if "random" in beside else None
    return floor, beside.get("ceiling", 1.0)


def shown_name(run: Record) -> str:
    """No agent may pass for a reference, or for one that kept to the budget."""
    name = str(run["agent"])
    if not run["trained_here"]:
        return f"{name} (trained elsewhere)"
    return f"{name} (agent)" if " ".join(name.casefold().split()).strip("()") in BESIDE else name


def _with_telling_names(run: Record, first: dict[tuple[str, str], Table]) -> Record:
    """Where a run's set holds other games than its task's set of that name, the name says how."""
    names = {}
    for name, evaluation in run["evaluations"].items():
        own = games_of(run["settings"]["env"], evaluation)
        usual = first.setdefault((run["task"], name), own)
        changes = {key: own.get(key) for key in {**usual, **own} if own.get(key) != usual.get(key)}
        names[name] = f"{name} ({arguments_in_words(changes)})" if changes else name
    return run | {part: {names[name]: run[part][name] for name in names} for part in ("evaluations", "scores")}


def kept_suites() -> list[str]:
    return sorted(plan.parent.name for plan in (DATA / "results").glob("*/suite.json"))


def find_folder(source: str) -> Folder:
    """A benchmark's folder, or else our kept results of the suite of that name."""
    if (folder := Folder(Path(source).expanduser())).has_plan():
        return folder
    if source in kept_suites():
        return Folder(DATA / "results" / source)
    raise NoSuiteError(
        f"{folder.path} holds no suite.json: give the --out folder of `tw-agents benchmark` or `tw-agents score`, "
        f"or a suite whose results are kept: {', '.join(kept_suites())}."
    )


def compare(sources: Sequence[str]) -> Comparison:
    """Refuses folders of different protocols."""
    found = {source: find_folder(source) for source in sources}
    first_names = {folder.path: source for source, folder in reversed(found.items())}
    folders = {source: folder for source, folder in found.items() if source in first_names.values()}
    plans = {source: folder.plan() for source, folder in folders.items()}
    for one, other in combinations(plans, 2):
        if why := other_protocol(plans[other], plans[one]):
            raise UsageError(f"{other} follows another protocol than {one} ({why}): report them apart.")
    results = {source: read_results(folder) for source, folder in folders.items()}
    tasks: dict[str, Terms] = {}
    references = defaultdict(list)
    for source, folder in folders.items():
        for task, terms in plans[source]["tasks"].items():
            tasks.setdefault(task, terms)
            if stored := folder.read(folder.references_file(task)):
                references[task].append(stored)
    head = next(iter(plans.values()))
    return Comparison(
        *(head["title"], head["protocol"], head["version"], tasks, with_choices(_joined(results)), dict(references)),
        unfinished=sum(len(plans[source]["runs"]) - len(results[source]) for source in folders),
        has_entrants=len(folders) > 1 or bool(head["entered"]),
    )


def _joined(results: dict[str, list[Record]]) -> list[Record]:
    """Folders may hold other tasks or seeds of one agent. Different agents of one name get their folder's name."""
    by_agent: defaultdict[str, list[Record]] = defaultdict(list)
    for runs in results.values():
        for run in runs:
            by_agent[run["agent"]].append(run)
    holders = Counter(agent for runs in results.values() for agent in {run["agent"] for run in runs})
    clashing = {agent for agent, runs in by_agent.items() if holders[agent] > 1 and not _are_of_one_agent(runs)}
    joined = {}
    for source, runs in results.items():
        for run in runs:
            agent = f"{run['agent']} ({source})" if run["agent"] in clashing else run["agent"]
            joined[run["task"], agent, run["trial"], run["settings"]["seed"]] = run | {"agent": agent}
    return list(joined.values())


def _are_of_one_agent(runs: Iterable[Record]) -> bool:
    seen: dict[tuple[object, ...], object] = {}
    for run in runs:
        settings, trial = run["settings"], (run["task"], run["trial"])
        facts: dict[tuple[object, ...], object] = {
            (): run["trained_here"] or settings["algorithm"],
            trial: without_seed(settings),
            (*trial, settings["seed"]): run["scores"],
        }
        if any(seen.setdefault(key, value) != value for key, value in facts.items()):
            return False
    return True
