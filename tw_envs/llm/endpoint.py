"""A server that speaks OpenAI's chat protocol as a player."""

import json
import logging
import math
import os
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any, NamedTuple
from urllib.parse import urlsplit

from ..common.checks import Above, Between, Count, UsageError, check_value, refusal
from ..common.extras import require
from ..evaluation.replies import Fault, Reply
from ..wrappers.chat import History
from .context import Turns, fitted, without_system_role

_OVERFLOW = re.compile(
    r"context[ _-]?(length|window|size|limit)|max(imum)?[ _](model[ _]|sequence )len"
    r"|too many tokens|token (limit|count)"
    r"|(prompt|input|request|messages?|entity) (is |are )?too (long|large)|must (be|have) .{0,20}\d+ tokens",
    re.I,
)
_NO_SYSTEM_ROLE = re.compile(r"system (role|message|prompt)s? .{0,12}not supported|developer instruction", re.I)
_CHARACTERS_PER_TOKEN = 3  # the games' English has about four, so this errs on the safe side
_CHARACTERS_PER_MESSAGE = 16  # for the marks that a template puts around one
_KEPT_AFTER_OVERFLOW = 0.8
_SMALLEST_CONTEXT = 1_000  # tokens. No server cuts a prompt to fewer.


class _Answer(NamedTuple):
    text: str = ""
    ending: str | None = None  # the protocol's `finish_reason`, or "refusal"
    prompt_tokens: int = 0
    completion_tokens: int = 0
    error: str = ""
    status: int = 200  # 0 if the server was not reached


class EndpointPlayer:
    """A model on any OpenAI-compatible server. It sends a request for each history, all at once.

    It waits out rate limits and asks again after an error. A prompt that overflows the server's context is
    shortened, and so are all later ones. If a request keeps failing, its game is put aside as a `Fault`.

    :param url: Such as `http://127.0.0.1:8000/v1`.
    :param model: The model's name on that server.
    :param api_key: By default, `OPENAI_API_KEY`. It is struck from every message and reply.
    :param context: The most tokens of a prompt and its reply together. By default this is learned from the server.
    :param turns: The most earlier turns that the model is shown. By default, all that fit.
    :param timeout: How many seconds one request may take.
    :param retries: How often a request is repeated.
    :param options: They go into each request, as `temperature`, `max_tokens` or `extra_body` do.
    """

    def __init__(
        self,
        url: str,
        model: str,
        *,
        api_key: str | None = None,
        context: int | None = None,
        turns: int | None = None,
        timeout: float = 300.0,
        retries: int = 6,
        **options: Any,
    ) -> None:
        if not isinstance(url, str) or urlsplit(url).scheme not in ("http", "https") or not urlsplit(url).hostname:
            raise UsageError("url is not valid: give one such as http://127.0.0.1:8000/v1.")
        if not isinstance(api_key, str | None):
            raise UsageError("api_key is not valid: give a string.")
        for name in options.keys() & {"stream", "messages", "n"}:
            raise refusal(name, options[name], "leave it out, since the player asks for one whole reply")
        self.name, self._options = check_value("model", model, str), options
        self._context, self._turns = check_value("context", context, Count | None), check_value("turns", turns, Turns)
        self._retries = check_value("retries", retries, Annotated[int, Between(0, 100)])
        self._key = (api_key or os.environ.get("OPENAI_API_KEY", "")).strip()
        self._openai = require("openai", "llm")
        timeout = check_value("timeout", timeout, Annotated[float, Above(0)])
        self._client = self._openai.OpenAI(
            base_url=url, api_key=self._key or "none", timeout=timeout, max_retries=retries
        )
        self._max_tokens = options.get("max_completion_tokens") or options.get("max_tokens")

        # What is learned about the server.
        self._lock = threading.Lock()
        self._room = (context - (self._max_tokens or context // 8)) * _CHARACTERS_PER_TOKEN if context else math.inf
        self._has_system_role, self._has_replied, self._starts_in_thought = True, False, False
        self._counted: dict[int, int] = {}  # the tokens of the latest prompts, by their hash

    def __call__(self, histories: list[History]) -> list[Reply | Fault]:
        earlier, self._counted = self._counted, {}
        threads = ThreadPoolExecutor(max(len(histories), 1))
        try:
            return list(threads.map(lambda history: self._reply_to(history, earlier), histories))
        finally:
            threads.shutdown(wait=False)  # Ctrl-C need not wait for a slow server

    def identity(self) -> dict[str, object]:
        """All that decides its replies, as far as a client can know."""
        url = self._client.base_url
        options = {name: value for name, value in self._options.items() if name != "extra_headers"}
        return {"model": [url.host, url.port, url.path, self.name], "prompts": [self._context, self._turns], **options}

    def _reply_to(self, history: History, earlier: dict[int, int]) -> Reply | Fault:
        least, failures, was_empty = [history[0], history[-1]], 0, False
        prompt_tokens = completion_tokens = 0
        while True:
            shown = fitted(history, lambda each: _size(each) <= self._room, self._turns) or least
            has_system_role = self._has_system_role
            answer = self._request(shown if has_system_role else without_system_role(shown))
            prompt_tokens += answer.prompt_tokens
            completion_tokens += answer.completion_tokens
            if len(shown) > len(least) and self._overflowed(shown, answer, earlier):
                self._shorten(_size(shown))
            elif has_system_role and _NO_SYSTEM_ROLE.search(answer.error):
                self._has_system_role = False
            elif answer.error:
                self._refuse_if_mistaken(answer)
                # The client has repeated what is worth it already, but cannot see an error that comes as a success.
                if answer.status != 200 or failures == self._retries or _OVERFLOW.search(answer.error):
                    return Fault(answer.error)
                time.sleep(min(0.25 * 2**failures, 8))
                failures += 1
            elif not (answer.text.strip() or answer.ending in ("length", "refusal") or was_empty):
                was_empty = True  # a second empty reply is the model's own
            elif answer.ending != "stop" and not (answer.text.strip() or answer.ending):
                return Fault("The server keeps sending an empty reply, and gives no reason.")
            else:
                self._has_replied, self._counted[_hash(shown)] = True, answer.prompt_tokens
                return Reply(self._with_start_of_thought(answer), prompt_tokens, completion_tokens)

    def _request(self, messages: History) -> _Answer:
        # Some servers refuse a message that is empty.
        messages = [{**each, "content": each["content"] if each["content"].strip() else "..."} for each in messages]
        create = self._client.chat.completions.with_raw_response.create
        try:
            answer = _read(create(model=self.name, messages=messages, **self._options).text)
        except self._openai.APIStatusError as error:
            answer = _Answer(error=f"{error.status_code}: {error.body or error.message}", status=error.status_code)
        except self._openai.APIConnectionError as error:
            answer = _Answer(error=f"{error.message} ({type(error.__cause__).__name__})", status=0)
        return answer._replace(text=self._struck(answer.text), error=" ".join(self._struck(answer.error).split())[:500])

    def _struck(self, text: str) -> str:
        """A short key is a placeholder such as "none", which a command may well contain."""
        return text.replace(self._key, "[key]") if len(self._key) >= 6 else text

    def _overflowed(self, shown: History, answer: _Answer, earlier: dict[int, int]) -> bool:
        if answer.error:
            return answer.status == 413 or (answer.status != 429 and bool(_OVERFLOW.search(answer.error)))
        if answer.prompt_tokens < _SMALLEST_CONTEXT:
            return False
        if answer.ending == "length" and 0 < answer.completion_tokens < (self._max_tokens or 16):
            return True  # the prompt left no room for the reply
        # A server that cuts in silence counts no more tokens for a prompt that has grown by a turn.
        return answer.prompt_tokens <= earlier.get(_hash(shown[:-2]), 0)

    def _shorten(self, too_large: int) -> None:
        with self._lock:
            if too_large <= self._room:
                self._room = int(too_large * _KEPT_AFTER_OVERFLOW)
                notice = "The context of %s is full, so prompts now keep to %d characters. Old turns go first."
                logging.getLogger(__name__).warning(notice, self.name, self._room)

    def _refuse_if_mistaken(self, answer: _Answer) -> None:
        """A request that has never worked is wrong, and every game would fail in the same way."""
        is_mistake = answer.status in (400, 401, 403, 404, 405, 422) and not self._has_replied
        if is_mistake and not _OVERFLOW.search(answer.error):
            raise UsageError(f"The server refuses: {answer.error}. Check the URL, the model, the key and the options.")

    def _with_start_of_thought(self, answer: _Answer) -> str:
        """Where the template opens the thought, a reply that was cut off would not show that it is all thought."""
        if "</think>" in answer.text and "<think>" not in answer.text:
            self._starts_in_thought = True
        is_all_thought = self._starts_in_thought and answer.ending == "length" and "think>" not in answer.text
        return f"<think>{answer.text}" if is_all_thought else answer.text


def _read(body: str) -> _Answer:
    try:
        completion = json.loads(body)
        choice, usage = completion["choices"][0], completion.get("usage") or {}
        message, ending = choice["message"], choice.get("finish_reason")
        if completion.get("error") or choice.get("error") or ending in ("error", "abort", "content_filter"):
            return _Answer(error=body)
        content = message.get("content") or ""
        if not isinstance(content, str):
            content = "".join(part["text"] for part in content if part["type"] == "text")
        tokens = int(usage.get("prompt_tokens") or 0), int(usage.get("completion_tokens") or 0)
        return _Answer(content, "refusal" if message.get("refusal") else ending, *tokens)
    except (ValueError, LookupError, TypeError, AttributeError):
        return _Answer(error=body.strip() or "The server sent nothing.")


def _size(history: History) -> int:
    return sum(len(each["content"]) + _CHARACTERS_PER_MESSAGE for each in history)


def _hash(history: History) -> int:
    return hash(tuple(each["content"] for each in history))
