"""The `tw-envs` command."""

import argparse
import sys
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import gymnasium as gym
from tqdm import tqdm

from .command_line import add_env_options, env_arguments, print_table, run
from .common.checks import whole_number
from .datasets import minari_export
from .datasets.demonstrations import Demonstrations
from .diagnostics import speed
from .diagnostics.agreement import first_disagreement
from .qait import statistics
from .registry import GAMES, bare_id, default_arguments, world_maker
from .wrappers.text_interface import TextInterface


def list_games(options: argparse.Namespace) -> None:
    for env_id, game in GAMES.items():
        print(f"{env_id}: {game.summary}")
        print("    " + " ".join(f"{name}={value}" for name, value in default_arguments(env_id).items()))


def play(options: argparse.Namespace) -> None:
    env = gym.make(bare_id(options.id), **env_arguments(options))
    game = TextInterface(env)
    text, _ = game.reset(
        seed=whole_number("seed", options.seed, 0) if options.seed is not None else None,
        options=None if options.game is None else {"game": options.game},
    )
    print(f"{game.goal}\n(Type ? for the words on offer, hint for the oracle's move, quit to leave.)\n\n{text}")
    over = False
    while not over:
        try:
            command = input("\n> ")
        except EOFError:
            break
        match command.strip().lower():
            case "quit":
                break
            case "?":
                print("\n".join(f"{slot}: {', '.join(words)}" for slot, words in game.words.items()))
            case "hint":
                print(game.hint())
            case _:
                text, _, terminated, truncated, info = game.step(command)
                print(text)
                if over := terminated or truncated:
                    answer = f" The answer is {info['answer']}." if "answer" in info else ""
                    print(f"\n{'You won!' if info['is_success'] else 'You lost.'}{answer}")
    game.close()


def record(options: argparse.Namespace) -> None:
    env_id, arguments = bare_id(options.id), env_arguments(options)
    world_maker(env_id, **arguments)()
    if options.minari:
        minari_export.export(env_id, arguments, options.minari, options.episodes, options.seed)
        print(f"minari.load_dataset({options.minari!r}) opens it.")
        return
    if options.out.exists():
        raise FileExistsError(f"{options.out} exists: choose another --out.")
    options.out.parent.mkdir(parents=True, exist_ok=True)
    demonstrations = Demonstrations.record(gym.make(env_id, **arguments), options.episodes, options.seed, True)
    demonstrations.save(options.out)
    print(f"Saved {len(demonstrations)} episodes in {options.out}.")


def show_speed(options: argparse.Namespace) -> None:
    speeds = speed.measure(whole_number("--rounds", options.rounds, 1), progress_bar=True)
    print_table(
        ["case", "steps per CPU second", "ratio", "target"],
        [
            [case, f"{rate:,.0f}", f"{ratio:,.0f}x", f"{target:,}x" if target else ""]
            for case, rate, ratio, target in speeds
        ],
    )


def compare_engines(options: argparse.Namespace) -> None:
    env_id, arguments = bare_id(options.id), env_arguments(options)
    games = range(whole_number("--count", options.count, 1))
    plays = list(product(games, (0.0, 0.3, 1.0)))
    for game, oracle_share in tqdm(plays, unit="episode", leave=False):
        if disagreement := first_disagreement(env_id, game, oracle_share, **arguments):
            sys.exit(f"The engines disagree on {disagreement}")
    print(f"The engines agree at every step of {len(games)} games, each in random, mixed and oracle play.")


def show_statistics(options: argparse.Namespace) -> None:
    games = whole_number("--games", options.games, 2)
    ours = [statistics.survey(map, options.variant, games, progress_bar=True) for map in ("fixed", "random")]
    rows = []
    for name, theirs in statistics.ORIGINAL.items():
        cells = [(f"{theirs[map]:.3f}", "{:.3f} ± {:.3f}".format(*ours[map][name])) for map in (0, 1)]
        rows.append([name, *cells[0], *cells[1]])
    print_table(["", "fixed: original", "ours", "random: original", "ours"], rows)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("tw-envs", description="Text games as fast Gymnasium environments.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    commands.add_parser("list", help="list the games and their arguments").set_defaults(run=list_games)

    command = commands.add_parser("play", help="play a game at the keyboard")
    add_env_options(command)
    command.add_argument("--game", type=int, help="the game's index in the pool")
    command.add_argument("--seed", type=int, help="picks the game, if --game does not")
    command.set_defaults(run=play)

    command = commands.add_parser("record", help="save the oracle's trajectories")
    add_env_options(command)
    target = command.add_mutually_exclusive_group(required=True)
    target.add_argument("--out", type=Path, help="the file, such as demonstrations.npz")
    target.add_argument("--minari", metavar="DATASET", help="a Minari dataset's id, such as quests/oracle-v0")
    command.add_argument("--episodes", type=int, help="default: each game of the pool once, or 2,000")
    command.add_argument("--seed", type=int, default=0)
    command.set_defaults(run=record)

    command = commands.add_parser("speed", help="measure the games against TextWorld")
    command.add_argument("--rounds", type=int, default=7, help="the median of this many is shown")
    command.set_defaults(run=show_speed)

    command = commands.add_parser("compare-engines", help="check the native engine against compiled games")
    add_env_options(command, without=["backend"])
    command.add_argument("--count", type=int, default=20, help="how many games to compile and play")
    command.set_defaults(run=compare_engines)

    command = commands.add_parser("qait-statistics", help="show QAit's worlds beside the original's")
    command.add_argument("--variant", default="original", help="original or strict")
    command.add_argument("--games", type=int, default=2000, help="worlds for each question and map")
    command.set_defaults(run=show_statistics)

    run(parser, argv)
