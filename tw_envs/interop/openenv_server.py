"""Any game as an OpenEnv server. Each client of its WebSocket has a game of its own, played through `Strings`."""

import socket
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import Annotated, Any
from uuid import uuid4

import gymnasium as gym
import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from openenv.core import env_server
from openenv.core.env_server.types import EnvironmentMetadata
from pydantic import Field
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from ..common.checks import Between, UsageError, check_value, one_of, plain
from ..core.base_env import AnyEnv, Info
from ..registry import GameInfo, game_info, wrapped_env_maker
from ..wrappers.strings import Strings

_Seed = Annotated[int, Between(0, 2**64 - 1)]
_SPARE_CONNECTIONS = 32  # for requests such as /health while every game is taken
_IDLE_SECONDS = 60  # after which a session that no WebSocket has joined gives its place up
_NO_GAME = "No game is in play. A game lasts as long as its WebSocket: connect to /ws, as OpenEnv's clients do."


class GameAction(env_server.Action):
    command: str = Field(description="A command, or a model's whole reply with the command in it.")


class GameObservation(env_server.Observation):
    text: str = Field(description="The objective and the room at first, and then the reply to the command.")
    offer: str = Field(description="The commands or words on offer, as a sentence. It is empty once the game is over.")
    info: dict[str, Any] = Field(description="The `info` of `Strings`, with `game`, `objective`, `won` and `lost`.")


class GameSession(env_server.Environment[GameAction, GameObservation, env_server.State]):
    """One client's game. OpenEnv makes one for every HTTP request too, so the game itself waits for a reset."""

    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self, make_env: Callable[[], AnyEnv], about: GameInfo) -> None:
        super().__init__()
        self._make_env, self._about = make_env, about
        self._strings: Strings | None = None
        self._state = env_server.State()

    def reset(self, seed: int | None = None, episode_id: str | None = None, **options: Any) -> GameObservation:
        """A client chooses `seed` and `game` alone: the game's own arguments can name files and modules."""
        for name in options:
            one_of("reset option", name, ["seed", "game", "episode_id"])
        seed, state = check_value("seed", seed, _Seed | None), env_server.State(episode_id=episode_id or str(uuid4()))
        self._strings = self._strings or Strings(self._make_env())
        text, info = self._strings.reset(seed=seed, options=None if options.get("game") is None else options)
        self._state = state
        return GameObservation(text=text, offer=self._strings.offer(), info=_as_json(info))

    def step(self, action: GameAction, timeout_s: float | None = None, **unused: Any) -> GameObservation:
        if self._strings is None:
            raise gym.error.ResetNeeded("No game is in play: call reset() before step().")
        text, reward, terminated, truncated, info = self._strings.step(action.command)
        self._state.step_count += 1
        done = bool(terminated or truncated)
        offer = "" if done else self._strings.offer()
        return GameObservation(text=text, offer=offer, info=_as_json(info), reward=float(reward), done=done)

    @property
    def state(self) -> env_server.State:
        return self._state

    def get_metadata(self) -> EnvironmentMetadata:
        return EnvironmentMetadata(name=self._about.id, description=self._about.summary, version=version("tw-envs"))

    def close(self) -> None:
        if self._strings:
            self._strings.close()


def game_server(env_id: str, arguments: Info, max_clients: int, max_message_bytes: int) -> uvicorn.Server:
    """A server that is not yet running. A mistake in the game's `arguments` is raised here, before any client comes."""
    about = game_info(env_id, **arguments)
    make_session = partial(GameSession, wrapped_env_maker(env_id, **arguments), about)
    trial = make_session()
    trial.reset()
    trial.close()
    limits = env_server.ConcurrencyConfig(max_concurrent_envs=max_clients, session_timeout=_IDLE_SECONDS)
    name = about.id.rpartition("/")[2]  # it becomes one part of a URL
    app: FastAPI = env_server.create_fastapi_app(
        make_session, GameAction, GameObservation, concurrency_config=limits, env_name=name, mode="simulation"
    )
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=max_message_bytes)
    app.add_exception_handler(UsageError, _refuse)
    app.add_exception_handler(gym.error.ResetNeeded, _refuse)
    most_connections = max_clients + _SPARE_CONNECTIONS
    return uvicorn.Server(
        uvicorn.Config(app, ws_max_size=max_message_bytes, limit_concurrency=most_connections, log_level="warning")
    )


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """The socket and its URL. Port 0 takes any free one."""
    is_v6 = ":" in host
    listener = socket.create_server((host, port), family=socket.AF_INET6 if is_v6 else socket.AF_INET, backlog=2048)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    address, port = listener.getsockname()[:2]
    return listener, f"http://[{address}]:{port}" if is_v6 else f"http://{address}:{port}"


def _refuse(request: Request, error: Exception) -> JSONResponse:
    return JSONResponse({"detail": _NO_GAME if isinstance(error, gym.error.ResetNeeded) else str(error)}, 400)


def _as_json(value: Any) -> Any:
    """A user's game may put arrays into its `info`."""
    if isinstance(value, dict):
        return {key: _as_json(each) for key, each in value.items()}
    return value.tolist() if hasattr(value, "tolist") else plain(value)
