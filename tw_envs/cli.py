"""The `tw-envs` command."""

import argparse
import json
import shutil
import sys
import textwrap
from collections.abc import Sequence
from contextlib import closing
from itertools import product
from pathlib import Path
from pkgutil import resolve_name

from tqdm import tqdm

from .command_line import add_env_options, describe_arguments, env_arguments, print_table, run
from .common.checks import refusal, whole_number
from .common.extras import require
from .common.files import write_atomically
from .core.base_env import Info, game_in
from .core.demonstrations import Demonstrations
from .core.world_env import SPLITS
from .datasets import minari_export
from .datasets.chats import oracle_chats
from .diagnostics import speed
from .diagnostics.agreement import first_disagreement
from .diagnostics.contract import check_game
from .registry import GAMES, default_arguments, env_maker, game_info, world_maker, wrapped_env_maker
from .wrappers.strings import Strings


def list_games(options: argparse.Namespace) -> None:
    if options.id:
        info = game_info(options.id)
        abilities = [name.replace("_", " ") for name, value in vars(info).items() if value is True]
        print(f"{info.id}: {info.summary}\nIt declares: {', '.join(abilities) or 'nothing'}.\n")
        print_table(["argument", "default", "takes"], describe_arguments(options.id))
        return
    for env_id, game in GAMES.items():
        print(f"{env_id}: {game.summary}")
        print("    " + " ".join(f"{name}={value}" for name, value in default_arguments(env_id).items()))


def play(options: argparse.Namespace) -> None:
    with closing(Strings(wrapped_env_maker(options.id, **env_arguments(options))())) as game:
        text, info = game.reset(
            seed=whole_number("seed", options.seed, 0) if options.seed is not None else None,
            options=None if options.game is None else {"game": options.game},
        )
        _say(f"(Type help for what is on offer, hint for the oracle's move, quit to leave.)\n\n{text}")
        over = False
        while not over:
            try:
                command = input(f"\n{info['score']}/{info['max_score']} > " if "score" in info else "\n> ")
            except EOFError:
                break
            match command.strip().lower():
                case "quit":
                    break
                case "?" | "help":
                    _say(game.help())
                case "hint":
                    _say(game.hint())
                case _:
                    text, _, terminated, truncated, info = game.step(command)
                    _say(text)
                    if over := terminated or truncated:
                        _say(f"\n{_verdict(info)}")
                        if floor := game_in(game).leak_floor:
                            _say(f"The leak meter reads {floor:.3f}: a player who tests nothing wins that often here.")


def _say(text: str) -> None:
    width = min(shutil.get_terminal_size().columns, 100)
    print("\n".join(textwrap.fill(line, width, break_on_hyphens=False) for line in text.splitlines()))


def _verdict(info: Info) -> str:
    verdict = "You won!" if info["won"] else "You lost." if info["lost"] else "You lost: no steps are left."
    answer = f" The answer is {info['answer']}." if "answer" in info else ""
    return verdict + answer + (f" Your score is {info['score']} of {info['max_score']}." if "score" in info else "")


def record(options: argparse.Namespace) -> None:
    if options.chat:
        _record_chats(options)
        return
    env_id, arguments = options.id, env_arguments(options)
    make_env = world_maker(env_id, **arguments)
    if options.minari:
        minari_export.export(env_id, arguments, options.minari, options.episodes, options.seed)
        print(f"minari.load_dataset({options.minari!r}) opens it.")
        return
    if options.out.exists():
        raise FileExistsError(f"{options.out} exists: choose another --out.")
    demonstrations = Demonstrations.record(make_env(), options.episodes, options.seed, True)
    options.out.parent.mkdir(parents=True, exist_ok=True)
    demonstrations.save(options.out)
    print(f"Saved {len(demonstrations)} episodes in {options.out}.")


def _record_chats(options: argparse.Namespace) -> None:
    if options.chat.exists():
        raise FileExistsError(f"{options.chat} exists: choose another --chat.")
    given = {"episodes": options.episodes, "seed": options.seed, **env_arguments(options)}
    chats = oracle_chats(options.id, progress_bar=True, **given)
    options.chat.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(options.chat, "".join(json.dumps(chat) + "\n" for chat in chats).encode())
    print(f"Saved {len(chats)} chats in {options.chat}.")


def show_speed(options: argparse.Namespace) -> None:
    speeds = speed.measure(whole_number("--rounds", options.rounds, 1, 1_000), progress_bar=True)
    print_table(
        ["case", "steps per CPU second", "ratio", "target"],
        [
            [case, f"{rate:,.0f}", f"{ratio:,.0f}x", f"{target:,}x" if target else ""]
            for case, rate, ratio, target in speeds
        ],
    )


def compare_engines(options: argparse.Namespace) -> None:
    arguments, count = env_arguments(options), whole_number("--count", options.count, 1, 10_000)
    pools = {}
    for split in [arguments.pop("split")] if "split" in arguments else SPLITS:
        with closing(env_maker(options.id, split=split, **arguments)()) as env:
            pools[getattr(env, "split", "train")] = env.games
    games = [(split, game) for game in range(count) for split, size in pools.items() if game < size][:count]
    for (split, game), oracle_share in tqdm(list(product(games, (0.0, 0.3, 1.0))), unit="episode", leave=False):
        if disagreement := first_disagreement(options.id, game, oracle_share, split=split, **arguments):
            sys.exit(f"The engines disagree on {disagreement}")
    print(f"The engines agree at every step of {len(games)} games, each in random, mixed and oracle play.")


def check(options: argparse.Namespace) -> None:
    check_game(options.id, episodes=options.episodes, compiled=options.compiled, **env_arguments(options))
    print(f"{options.id} keeps the contract.")


def serve(options: argparse.Namespace) -> None:
    port = whole_number("--port", options.port, 0, 65_535)
    max_clients = whole_number("--max-clients", options.max_clients, 1, 4_096)
    max_message_bytes = whole_number("--max-message-bytes", options.max_message_bytes, 256, 2**26)
    if not options.host.strip():  # as from a variable that is not set; a socket would take it for every address
        raise refusal("--host", options.host, "give an address, such as 127.0.0.1")
    arguments, openenv = env_arguments(options), require(f"{__package__}.interop.openenv_server", "serve")
    server = openenv.game_server(options.id, arguments, max_clients, max_message_bytes)
    listener, url = openenv.listen(options.host, port)
    with listener:
        print(f"Serving {options.id} at {url} to at most {max_clients} clients. Ctrl-C stops it.", flush=True)
        server.run([listener])


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("tw-envs", description="Text games as fast Gymnasium environments.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    command = commands.add_parser("list", help="list the games and their arguments")
    command.add_argument("id", nargs="?", help="tell all that this game declares")
    command.set_defaults(run=list_games)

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
    target.add_argument("--chat", type=Path, metavar="FILE", help="chat messages for fine-tuning, such as oracle.jsonl")
    command.add_argument("--episodes", type=int, help="default: each game of the pool once, or 2,000")
    command.add_argument("--seed", type=int, default=0)
    command.set_defaults(run=record)

    command = commands.add_parser("speed", help="measure the games against TextWorld")
    command.add_argument("--rounds", type=int, default=7, help="the median of this many is shown")
    command.set_defaults(run=show_speed)

    command = commands.add_parser("compare-engines", help="check the native engine against compiled games")
    add_env_options(command, without=["backend"])
    command.add_argument(
        "--count",
        type=int,
        default=20,
        help="how many games to compile and play, over all splits unless --split names one",
    )
    command.set_defaults(run=compare_engines)

    command = commands.add_parser("check", help="run our contract on a game, such as one of your own")
    add_env_options(command)
    command.add_argument("--episodes", type=int, default=10, help="games of each split for each rule")
    command.add_argument("--compiled", type=int, default=0, help="games to compare with TextWorld's play as well")
    command.set_defaults(run=check)

    command = commands.add_parser("serve", help="serve a game to OpenEnv's clients")
    add_env_options(command)
    command.add_argument("--host", default="127.0.0.1", help="anybody who can reach this address can play")
    command.add_argument("--port", type=int, default=8000, help="0 takes any free one")
    command.add_argument("--max-clients", type=int, default=64, help="each has a game of its own")
    command.add_argument("--max-message-bytes", type=int, default=2**18, help="a larger message ends the connection")
    command.set_defaults(run=serve)

    for game in GAMES.values():
        if game.commands:
            resolve_name(game.commands)(commands)

    run(parser, argv)
