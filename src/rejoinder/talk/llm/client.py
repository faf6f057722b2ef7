"""The client of an OpenAI-compatible server: OpenAI's own, Ollama, vLLM, llama.cpp and their like."""

import logging
import os
import random
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from time import monotonic, sleep
from typing import Any, NamedTuple

import msgspec

from rejoinder.errors import RejoinderError, missing_extra

PATIENCE = 300
"""Seconds for which an evaluation waits for a busy server. A customer would not."""
_MOST_BYTES = 1_000_000
_BUSY = (429, 502, 503)
_REFUSALS = {
    "max_tokens": r"max_tokens|in the completion",
    "temperature": r"temperature",
    "seed": r"\bseed\b",
    "response_format": r"response_format|schema|grammar",
}
"""The options that a request can do without, and how servers speak of each when they refuse it."""
_log = logging.getLogger("rejoinder")


class ModelError(RejoinderError):
    """The model gave no usable answer."""


class ModelDownError(ModelError):
    """The fault is the server's, and the next request is likely to meet it too."""


class RequestRefusedError(ModelError):
    """The server would not take this request."""


class Function(msgspec.Struct):
    name: str
    arguments: str = "{}"


class ToolCall(msgspec.Struct):
    function: Function
    id: str = ""


class Completion(msgspec.Struct, omit_defaults=True):
    content: str | None = None
    tool_calls: list[ToolCall] | None = None
    refusal: str | None = None


class _Choice(msgspec.Struct):
    message: Completion
    finish_reason: str | None = None


class _Choices(msgspec.Struct):
    choices: list[_Choice]


class _Response(NamedTuple):
    status: int
    body: bytes
    retry_after: float


class LanguageModel:
    """It may be shared among threads."""

    def __init__(
        self, url: str, model: str | None, seconds: float | None = None, patience: float = 3
    ) -> None:
        """`url` ends in /v1. An answer may take `seconds`, and a busy server is retried for `patience`."""
        try:
            import httpx
        except ImportError:
            raise missing_extra("a language model", "llm") from None
        if not (model and re.match(r"https?://[^/\s]", url)):
            raise RejoinderError("--llm takes a URL such as http://localhost:8080/v1, and --model a name.")
        self.model, self.seconds, self._patience = model, seconds or _default_seconds(), patience
        self._url, self._key = f"{url.rstrip('/')}/chat/completions", _key()
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        self._client = httpx.Client(headers=headers, timeout=self.seconds)
        self._left_out: set[str] = set()

    def complete(self, messages: Sequence[Mapping[str, Any]], **options: Any) -> str:
        """The text of one whole answer. `options` are those of the chat API."""
        answer = self.answer(messages, **options)
        if answer.refusal:
            raise ModelError(f"the language model refused: {self._quoted(answer.refusal)}")
        if not answer.content:
            raise ModelError("the language model's answer is empty.")
        return answer.content

    def answer(self, messages: Sequence[Mapping[str, Any]], **options: Any) -> Completion:
        """One answer, which may call tools. An option that this model cannot take is left out for good."""
        while True:
            sent = {name: value for name, value in options.items() if name not in self._left_out}
            response = self._post_patiently({"model": self.model, "messages": messages, **sent})
            if response.status != 200:
                self._leave_out_refused(response, sent)
                continue
            choice = _first_choice(response.body)
            if choice.finish_reason not in ("length", "content_filter"):
                return choice.message
            # A reasoning model may spend the whole limit before it writes a word.
            if choice.message.content or choice.finish_reason != "length" or "max_tokens" not in sent:
                raise ModelError(f"the language model's answer was cut short ({choice.finish_reason}).")
            self._left_out.add("max_tokens")

    def _leave_out_refused(self, response: _Response, sent: Mapping[str, Any]) -> None:
        complaint = self._quoted(_complaint(response.body))
        refused = [name for name, sign in _REFUSALS.items() if name in sent and re.search(sign, complaint)]
        problem = f"the language model's server answered {response.status}: {complaint}"
        if response.status not in (400, 422):
            raise ModelDownError(problem)
        if not refused:
            raise RequestRefusedError(problem)
        _log.info("%s is left out from now on, as %s", refused[0], problem)
        self._left_out.add(refused[0])

    def _post_patiently(self, request: Mapping[str, Any]) -> _Response:
        deadline, pause = monotonic() + self._patience, 0.25
        while True:
            response = self._post(request)
            wait = response.retry_after or pause * random.uniform(1, 2)
            is_busy = response.status in _BUSY and b"insufficient_quota" not in response.body
            if not is_busy or monotonic() + wait > deadline:
                return response
            sleep(wait)
            pause = min(2 * pause, 15)

    def _post(self, request: Mapping[str, Any]) -> _Response:
        import httpx

        deadline, body = monotonic() + self.seconds, b""
        content, headers = msgspec.json.encode(request), {"Content-Type": "application/json"}
        try:
            with self._client.stream("POST", self._url, content=content, headers=headers) as response:
                for piece in response.iter_bytes():
                    body += piece
                    if len(body) > _MOST_BYTES:
                        raise ModelError("the language model's answer is over a megabyte.")
                    if monotonic() > deadline:
                        raise httpx.ReadTimeout("it kept sending")
        except httpx.TimeoutException:
            problem = f"took over {self.seconds:g} s. REJOINDER_LLM_SECONDS allows more"
            raise ModelDownError(f"the language model's server {problem}.") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise ModelDownError(f"the language model's server gave no answer ({error}).") from None
        asked = response.headers.get("retry-after", "")
        return _Response(response.status_code, body, float(asked) if re.fullmatch(r"\d+\.?\d*", asked) else 0)

    def _quoted(self, words: str) -> str:
        """Fit for one line of a log. Some servers repeat a wrong key."""
        words = words.replace(self._key, "[key]") if self._key else words
        return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", words).strip()[:400]


def _key() -> str:
    key = os.environ.get("REJOINDER_LLM_KEY", "").strip()
    if not (key.isascii() and key.isprintable()):
        raise RejoinderError("REJOINDER_LLM_KEY has characters that no key has. Copy it again.")
    return key


def _default_seconds() -> float:
    with suppress(ValueError):
        if 0 < (seconds := float(os.environ.get("REJOINDER_LLM_SECONDS", 30))) < 1e6:
            return seconds
    raise RejoinderError("REJOINDER_LLM_SECONDS is no number of seconds. Set it to one, such as 30.")


def _first_choice(body: bytes) -> _Choice:
    try:
        return msgspec.json.decode(body, type=_Choices).choices[0]
    except (msgspec.DecodeError, UnicodeDecodeError, IndexError, RecursionError):
        raise ModelDownError("the language model's server sent no chat completion.") from None


def _complaint(body: bytes) -> str:
    """Servers put it in `error.message`, in `error` or in `message`."""
    with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        parts = msgspec.json.decode(body, type=dict[str, Any])
        error = parts.get("error", parts)
        return str(error.get("message", error) if isinstance(error, dict) else error)
    return body.decode(errors="replace")
