"""The `tw-agents` command. Each command imports what it needs, since torch takes seconds to load."""

import argparse
import io
import shlex
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tw_envs
from tw_envs.command_line import add_env_options, env_arguments, print_table, run
from tw_envs.common.checks import UsageError, number, one_of
from tw_envs.common.files import drafting

from .benchmark.cli import add_commands as add_benchmark_commands
from .benchmark.cli import assigned
from .evaluation.leaks import leak_floor
from .evaluation.scoring import SCORED_AT_ONCE, free_play, score, summarise
from .files import check_writable, find_own_modules, save_gif, write_csv
from .runs import games
from .runs.presets import check_names, settings_for
from .runs.settings import WAYS_TO_PLAY, Settings, Table, merged

_HEADLINE = ("success", "sufficient_information", "normalised_score", "accuracy")


def train(options: argparse.Namespace) -> None:
    find_own_modules(Path.cwd())
    changes = {name: getattr(options, name) for name in ("steps", "seed", "n_envs", "start_from")}
    changes = {name: value for name, value in changes.items() if value is not None}
    for assignment in options.set:
        changes = merged(changes, assigned(assignment))
    check_names(changes)
    if given := env_arguments(options):
        changes = merged(changes, {"env_arguments": given})
    settings = settings_for(options.id, options.agent, options.preset, **changes)

    from .runs import run_folder, training

    if (options.out / run_folder.RECORD).exists():  # the same command goes on, even if its preset has changed since
        begun, record = run_folder.read_record(options.out)
        if record.get("command") == options.command and settings.is_like(begun):
            settings = begun
    try:
        training.train(settings, options.out, options.device, progress_bar=True, command=options.command)
    except KeyboardInterrupt:
        if (options.out / run_folder.RECORD).exists():
            print(f"\nStopped. {options.out} loads as it stands, and the same command goes on.", file=sys.stderr)
        raise
    record = run_folder.read_record(options.out)[1]
    last = [row for row in record["curve"] if row["set"] == "valid"][-1]
    validation = {"split": "valid", **settings.validation_sets()["valid"]}
    print(_headline(record.get("kept", last) | games.facts_of_set(settings, validation), settings.env, validation))
    if settings.env_arguments.get("test_files"):
        model, arguments = run_folder.load(options.out, options.device, trusted=True), _test_arguments(settings)
        scores = score(model, settings.env, **games.scoring_arguments(arguments, record["scoring_wrappers"]))
        print(_headline(scores | games.facts_of_set(settings, arguments), settings.env, arguments))
    print(f"The run is in {options.out}.")


def _headline(scores: Table, env_id: str, arguments: Table) -> str:
    shown = ", ".join(f"{name.replace('_', ' ')} {scores[name]:.3f}" for name in _HEADLINE if name in scores)
    if (floor := leak_floor(env_id, arguments)) is not None:
        shown += f", leak meter {floor:.3f}"
    caveat = " The agent trained on these, so this says nothing of new games." * (scores["split"] == "train")
    return f"On {games.in_words(scores.get('games', 'the'), scores['split'])}: {shown}.{caveat}"


def evaluate(options: argparse.Namespace) -> None:
    if options.csv:
        check_writable(options.csv)
    model, settings, named, arguments, deterministic = _open_run(options)
    rows = tw_envs.evaluate(
        model,
        settings.env,
        n_envs=SCORED_AT_ONCE,
        seed=options.seed,
        deterministic=deterministic,
        progress_bar=True,
        transcripts=options.transcripts,
        **free_play(settings.env, arguments),
    )
    print(f"{settings.env} " + " ".join(f"{name}={value}" for name, value in named.items()))
    print(f"{settings.algorithm}, preset {settings.preset}, shaping {settings.shaping}, answerer {settings.answerer}")
    scores, facts = summarise(rows), games.facts_of_set(settings, named)
    if getattr(model, "imitates", False) and games.has_oracle(settings.env, named):
        scores |= tw_envs.imitation_scores(model, settings.env, n_envs=SCORED_AT_ONCE, seed=options.seed, **arguments)
    cells = {"games": len(rows), "split": facts["split"], "step limit": facts["max_steps"]}
    cells["play"] = "greedy" if deterministic else "sampled"
    cells |= {name.replace("_", " "): f"{value:.3f}" for name, value in scores.items()}
    if (floor := leak_floor(settings.env, named)) is not None:
        cells["leak meter"] = f"{floor:.3f}"
    print_table(list(cells), [list(map(str, cells.values()))])
    if tasks := sorted({str(row["task"]) for row in rows if "task" in row}):
        wins = [[bool(row["is_success"]) for row in rows if str(row.get("task")) == task] for task in tasks]
        print_table(["task", *tasks], [["won", *(f"{sum(each)} of {len(each)}" for each in wins)]])
    if options.csv:
        write_csv(options.csv, rows)


def watch(options: argparse.Namespace) -> None:
    delay = number("--delay", options.delay, 0, 60)
    if options.gif:
        check_writable(options.gif)
    model, settings, _, arguments, deterministic = _open_run(options)
    frames, row = tw_envs.watch(
        model,
        settings.env,
        options.game,
        render_mode="rgb_array" if options.gif else "ansi",
        n_envs=SCORED_AT_ONCE,
        seed=options.seed,
        deterministic=deterministic,
        **free_play(settings.env, arguments),
    )
    if options.gif:
        save_gif(frames, options.gif, delay)
        print(f"Saved {options.gif}.")
        return
    for frame in frames:
        print(frame, end="\n\n", flush=True)
        time.sleep(delay * sys.stdout.isatty())
    print(f"The agent {'won' if row.get('is_success') else 'lost'}.")


def probe(options: argparse.Namespace) -> None:
    from matplotlib import style
    from matplotlib.backend_bases import FigureCanvasBase
    from tabulate import tabulate

    from .evaluation import aliasing
    from .runs import run_folder

    if options.picture:
        check_writable(options.picture)
        one_of("the picture's ending", options.picture.suffix[1:].lower(), FigureCanvasBase.get_supported_filetypes())
    model, settings, _, arguments, _ = _open_run(options)
    if "wrappers" in arguments:
        raise UsageError("The probe plays the bare game, and this run needs wrappers that change its spaces.")
    found = aliasing.probe_aliasing(model, settings.env, **arguments)
    turns = [str(turn + 1) for turn in range(len(found.commands))]
    rows = zip(turns, found.commands, found.distances, strict=True)
    print_table(
        ["state", "before", *turns], [[turn, command, *(f"{each:.3f}" for each in row)] for turn, command, row in rows]
    )
    curve = run_folder.read_record(run_folder.find(options.run_folder))[1]["curve"]
    along = [row for row in curve if row.get("aliasing")] + [{"steps": "as above", **aliasing.summary(found)}]
    cells = [{"steps": row["steps"], "closest states": row.get("closest_pair"), **row["aliasing"]} for row in along]
    print("\n" + tabulate(cells, "keys", "github", ".4f", ","))
    if options.picture:
        with drafting(options.picture) as draft, style.context("default"):
            aliasing.draw(found, curve, draft)


def show_speed(options: argparse.Namespace) -> None:
    from tqdm import tqdm

    from .runs.devices import check_device
    from .runs.training_speed import CASES, steps_per_second

    seconds, devices = number("--seconds", options.seconds, 0.01), dict.fromkeys(["cpu", check_device(options.device)])
    rows = []
    for name in tqdm([one_of("case", each, CASES) for each in options.cases or CASES], unit="case", leave=False):
        cpu, *others = (steps_per_second(CASES[name], device, seconds) for device in devices)
        rows.append([name, CASES[name].preset, f"{cpu:,.0f}", *(f"{each:,.0f} ({each / cpu:.1f}x)" for each in others)])
    print_table(["training steps a second", "preset", "one core", *list(devices)[1:]], rows)


class _OpenRun(NamedTuple):
    model: Any
    settings: Settings
    named: Table  # the game to play, with any wrappers as names
    arguments: Table  # the same, as `tw_envs.evaluate` takes it
    deterministic: bool


def _open_run(options: argparse.Namespace) -> _OpenRun:
    from .runs import run_folder

    settings, record = run_folder.read_record(run_folder.find(options.run_folder))
    games.check_trust(settings, options.trusted)
    if options.trusted:
        find_own_modules(Path.cwd())
    model: Any = run_folder.load(options.run_folder, options.device, options.trusted)
    changes = env_arguments(options, settings.env)
    named = games.with_changes(_test_arguments(settings), changes)
    if named.get("split") == "train" and "games" not in named and settings.env_arguments.get("games"):
        named["games"] = settings.env_arguments["games"]
    arguments = games.scoring_arguments(named, record["scoring_wrappers"], options.trusted)
    way = WAYS_TO_PLAY[options.play]
    return _OpenRun(model, settings, named, arguments, model.deterministic if way is None else way)


def _test_arguments(settings: Settings) -> Table:
    """The model carries its own vocabulary."""
    return {key: value for key, value in settings.test_arguments().items() if key != "vocabulary"}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("tw-agents", description="Train, score and watch agents for tw-envs.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    command = commands.add_parser("train", help="train an agent into a run folder, or go on with one")
    add_env_options(command)
    command.add_argument("--out", type=Path, required=True, help="the run folder")
    command.add_argument("--agent", help="reinforce, ppo, dqn, drqn, ... (default: the preset's first)")
    command.add_argument("--preset", default="fast", help="fast (ours, the default), paper or paper-batched")
    command.add_argument("--steps", type=int, help="the budget, in steps of the game")
    command.add_argument("--seed", type=int)
    command.add_argument("--n-envs", type=int, help="games played at once")
    command.add_argument("--start-from", metavar="RUN", help="begin with this run's weights")
    command.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="as in options.gamma=0.9")
    command.add_argument("--device", default="auto", help="auto, cpu or cuda")
    command.set_defaults(run=train, command=shlex.join(["tw-agents", *(sys.argv[1:] if argv is None else argv)]))

    scoring = commands.add_parser("evaluate", help="score a run, by default on its game's test split")
    scoring.add_argument("--csv", type=Path, help="also write a row for each game")
    scoring.add_argument("--transcripts", type=Path, help="also write all that it read and did, as JSON Lines")
    scoring.set_defaults(run=evaluate)
    watching = commands.add_parser("watch", help="show a run playing one game")
    watching.add_argument("--game", type=int, default=0, help="the game's index in the split")
    watching.add_argument("--delay", type=float, default=0.7, help="seconds for each step")
    watching.add_argument("--gif", type=Path, help="save a picture of each step here")
    watching.set_defaults(run=watch)
    probing = commands.add_parser("probe", help="show how far apart a recurrent agent keeps its history states")
    probing.add_argument("--picture", type=Path, help="also draw them, as in aliasing.png")
    probing.set_defaults(run=probe)
    for command in (scoring, watching, probing):
        command.add_argument("run_folder", metavar="RUN", help="a run folder, or the name of a shipped model")
        command.add_argument("--seed", type=int, default=0)
        command.add_argument("--play", choices=WAYS_TO_PLAY, default="usual")
        command.add_argument("--device", default="auto", help="auto, cpu or cuda")
        command.add_argument("--trusted", action="store_true", help="let the run import the classes that it names")
        add_env_options(command, with_id=False)

    add_benchmark_commands(commands)

    command = commands.add_parser("speed", help="measure training, on one core and beside it on a GPU")
    command.add_argument("cases", nargs="*", metavar="CASE", help="coin, qait, cooking, ... (default: all)")
    command.add_argument("--device", default="cpu", help="cuda, to measure that too")
    command.add_argument("--seconds", type=float, default=10, help="for each measurement")
    command.set_defaults(run=show_speed)

    if isinstance(sys.stdout, io.TextIOWrapper):  # a suite's names may lie outside the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    run(parser, argv)
