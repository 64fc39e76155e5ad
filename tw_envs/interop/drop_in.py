"""`tw_envs.textworld_gym`, which imports TextWorld only when it is called."""

from collections.abc import Callable, Sequence
from typing import Any

from ..common.checks import Count, checked, refusal
from ..own_games.files import Files
from ..vector.protocol import checked_size

# The engine names things as the first does, and gives the extras of the other two.
_BUILT_IN_WRAPPERS = ("AlfredDemangler", "AlfredInfos", "AlfredExpert")


def textworld_gym(
    files: Files,
    request_infos: object = None,
    batch_size: int | None = None,
    auto_reset: bool = False,
    max_episode_steps: int | None = 50,
    asynchronous: bool = True,
    name: str = "",
    wrappers: Sequence[Callable[..., object]] = (),
) -> Any:
    """What `textworld.gym.make(textworld.gym.register_games(...))` gives, played by our native engines.

    :param files: `.z8`, `.ulx`, `.json` or `.tw-pddl` games: a file, a folder, a pattern, or a list of these.
    :param request_infos: A `textworld.EnvInfos`, which names what the infos hold.
    :param batch_size: How many games are played at once. With None, the env takes and gives no lists.
    :param auto_reset: Whether a game that has ended starts again on the next step.
    :param max_episode_steps: A game is done after this many steps, or never for None.
    :param asynchronous: It changes nothing, as a step costs less than a message to another process.
    :param name: It changes nothing, as nothing is registered.
    :param wrappers: TextWorld wrappers for each game. ALFWorld's own three are built in, and are passed over.
    """
    from textworld import EnvInfos

    from .textworld_batch import BatchEnv, SingleEnv

    if not isinstance(request_infos, EnvInfos | None):
        raise refusal("request_infos", request_infos, "give a textworld.EnvInfos, as in EnvInfos(facts=True)")
    own: Any = [each for each in wrappers if not _is_built_in(each)] if isinstance(wrappers, list | tuple) else wrappers
    auto_reset, max_episode_steps, own = _checked_options(auto_reset, max_episode_steps, own)
    size = 1 if batch_size is None else checked_size(batch_size)
    make = SingleEnv if batch_size is None else BatchEnv
    return make(files, request_infos or EnvInfos(), size, auto_reset, max_episode_steps, own)


@checked
def _checked_options(
    auto_reset: bool, max_episode_steps: Count | None, wrappers: list[Callable[..., object]]
) -> tuple[bool, int | None, list[Callable[..., object]]]:
    return auto_reset, max_episode_steps, wrappers


def _is_built_in(wrapper: object) -> bool:
    if getattr(wrapper, "__name__", type(wrapper).__name__) not in _BUILT_IN_WRAPPERS:
        return False
    if not isinstance(wrapper, type) and vars(wrapper).get("shuffle"):
        raise refusal("wrappers", wrapper, "turn domain_randomization off, as things are always numbered in order")
    return True
