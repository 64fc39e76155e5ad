"""`tw-envs serve`, played by OpenEnv's own client on loopback."""

import asyncio
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, contextmanager
from http.client import HTTPConnection
from queue import Queue

import pytest
from playing import COIN, GAME, QAIT, make

from tw_envs.cli import main
from tw_envs.wrappers import Strings

pytestmark = pytest.mark.xdist_group("server")  # one worker pays for the imports


@pytest.fixture(scope="module", autouse=True)
def client_class():
    """OpenEnv does without its web page, which we do not use and which is slow to import."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "openenv.core.env_server.web_interface", None)
        from openenv.core import GenericEnvClient

        import tw_envs.interop.openenv_server  # noqa: F401
    return lambda address: GenericEnvClient(
        "http://{}:{}".format(*address), connect_timeout_s=600, message_timeout_s=600
    )


@contextmanager
def serving(*words):
    """Runs the command in a thread, and gives the address that it listens on."""
    import uvicorn

    started, run = Queue(), uvicorn.Server.run

    def announce(server, sockets):
        started.put((server, sockets[0].getsockname()))
        run(server, sockets)

    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(1) as thread:
        patch.setattr(uvicorn.Server, "run", announce)
        thread.submit(main, ["serve", *words, "--port", "0"]).add_done_callback(started.put)
        server, address = started.get()
        try:
            yield address
        finally:
            server.should_exit = True


def request(address, path, body=None):
    connection = HTTPConnection(*address)
    connection.request("POST" if body else "GET", path, body and json.dumps(body), {"Content-Type": "application/json"})
    with connection.getresponse() as response:
        return response.status, response.read().decode()


@pytest.mark.parametrize(("env_id", "arguments"), [(COIN, {"level": 4}), (QAIT, {"question": "existence"})])
def test_eight_clients_at_once_each_win_a_game_of_their_own_and_a_ninth_is_turned_away(env_id, arguments, client_class):
    async def win(client, game):
        twin = Strings(make(env_id, **arguments))
        text, info = twin.reset(seed=game, options={"game": game})
        result, reward = await client.reset(seed=game, game=game), None
        while True:
            assert (result.observation["text"], result.observation["info"], result.reward) == (text, info, reward)
            if result.done:
                assert (await client.state())["step_count"] == twin.unwrapped.steps
                return info["won"]
            assert result.observation["offer"] == twin.offer()
            reply = f"<think>Perhaps wait.</think>{twin.hint()}"
            result = await client.step({"command": reply})
            text, reward, _, _, info = twin.step(reply)

    async def play(address):
        async with AsyncExitStack() as stack:
            clients = [await stack.enter_async_context(client_class(address)) for _ in range(8)]
            assert await asyncio.gather(*map(win, clients, range(8))) == [True] * 8
            with pytest.raises(RuntimeError, match="CAPACITY_REACHED"):
                await (await stack.enter_async_context(client_class(address))).reset()

    with serving(env_id, "--max-clients", "8", *(f"--{name}={value}" for name, value in arguments.items())) as address:
        assert address[0] == "127.0.0.1"
        asyncio.run(play(address))


def test_a_client_names_no_file_and_sends_nothing_large_and_others_play_on(own_games, client_class):
    from websockets.exceptions import ConnectionClosedError

    with (
        serving(GAME, "--files", str(own_games / "short.z8"), "--max-message-bytes", "1000") as address,
        client_class(address).sync() as client,
    ):
        with pytest.raises(RuntimeError, match=r"call reset\(\) before step"):
            client.step({"command": "look"})
        client.reset()
        for name, value in [("files", str(own_games)), ("id", "my_games:Me/Echo-v0"), ("game", 1), ("seed", "x")]:
            with pytest.raises(RuntimeError, match=f"{name}.* is not valid"):
                client.reset(**{name: value})
        with pytest.raises(RuntimeError, match="VALIDATION_ERROR"):
            client.step({"command": "look", "files": str(own_games)})
        with client_class(address).sync() as other, pytest.raises(ConnectionClosedError, match="1009"):
            other.step({"command": "look " * 200})
        assert request(address, "/reset", {"episode_id": "x" * 1000})[0] == 413
        assert request(address, "/reset", {"files": str(own_games)})[0] == 400
        assert "connect to /ws" in request(address, "/step", {"action": {"command": "look"}})[1]
        assert json.loads(request(address, "/metadata")[1])["name"] == GAME
        assert client.step({"command": "inventory"}).observation["info"]["understood"]


@pytest.mark.parametrize("option", ["--level=0", "--max-clients=0", "--port=70000", "--host="])
def test_a_mistake_ends_in_one_line_before_the_server_starts(option, capsys):
    with pytest.raises(SystemExit):
        main(["serve", COIN, option])
    assert option[2:].partition("=")[0] in capsys.readouterr().err
