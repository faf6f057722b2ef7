"""The client, against mocks of the refusals that each kind of server is reported to give."""

import socket
import time

import pytest
from models import completion, model_server

from rejoinder import RejoinderError
from rejoinder.talk.llm.client import LanguageModel, ModelDownError, ModelError

HELLO = [{"role": "user", "content": "hello"}]
OPTIONS = {"max_tokens": 1000, "temperature": 0, "response_format": {"type": "json_schema"}}


def openai_reasoning(request):
    if "max_tokens" in request:
        message = "Unsupported parameter: 'max_tokens' is not supported with this model."
        return 400, {"error": {"message": f"{message} Use 'max_completion_tokens' instead."}}
    if "temperature" in request:
        message = "Unsupported value: 'temperature' does not support 0 with this model."
        return 400, {"error": {"message": message, "param": "temperature", "code": "unsupported_value"}}
    return completion("hi")


def ollama_thinking(request):
    if "max_tokens" in request:
        return completion("", "length", reasoning="Let me think about")
    return completion("hi", reasoning="Let me think about it.")


def vllm_with_an_old_grammar(request):
    if "response_format" in request:
        message = "The provided JSON schema contains features not supported by xgrammar."
        return 400, {"object": "error", "message": message, "type": "BadRequestError", "code": 400}
    return completion("hi", tool_calls=[])


def llama_cpp_with_too_large_a_grammar(request):
    if "response_format" in request:
        return 400, {
            "error": {"code": 400, "message": "Failed to initialize samplers: failed to parse grammar"}
        }
    return completion("hi")


@pytest.mark.parametrize(
    ("respond", "kept"),
    [
        (openai_reasoning, {"response_format"}),
        (ollama_thinking, {"temperature", "response_format"}),
        (vllm_with_an_old_grammar, {"max_tokens", "temperature"}),
        (llama_cpp_with_too_large_a_grammar, {"max_tokens", "temperature"}),
    ],
)
def test_only_the_options_that_a_server_cannot_take_are_left_out_and_for_good(respond, kept):
    with model_server(respond) as server:
        model = LanguageModel(server.url, "m")
        assert model.complete(HELLO, **OPTIONS) == "hi"
        server.requests.clear()
        assert model.complete(HELLO, **OPTIONS) == "hi"
    assert [request.keys() - {"model", "messages"} for request in server.requests] == [kept]


def test_a_busy_server_is_asked_again_for_as_long_as_there_is_patience():
    with model_server(lambda _: completion("hi")) as server:
        model = LanguageModel(server.url, "m")
        server.first = [(429, {}, {"Retry-After": "0.01"}), (503, {"error": {"message": "Loading model"}})]
        assert model.complete(HELLO) == "hi" and len(server.requests) == 3
        server.first = [(429, {"error": {"message": "Try again in 20s."}}, {"Retry-After": "20"})]
        with pytest.raises(ModelDownError, match="429: Try again in 20s"):
            model.complete(HELLO)


def dripping(pause):
    while True:
        time.sleep(pause)
        yield b" "


@pytest.mark.parametrize(
    ("response", "complaint"),
    [
        ((400, {"error": {"message": "The request exceeds the context size."}}), "400: The request exceeds"),
        ((400, {"error": {"message": "Bad temperature."}}), "400: Bad temperature"),
        ((404, {"error": "model 'm' not found"}), "404: model 'm' not found"),
        ((401, {"error": {"message": "Incorrect API key: sk-mine."}}), r"401: Incorrect API key: \[key\]\."),
        ((500, [b"<b>Oops\x1b[2J\n\xff"]), r"500: <b>Oops \[2J"),
        (completion(None, refusal="I cannot help."), "refused: I cannot help"),
        (completion('{"acts": [', "length"), r"cut short \(length\)"),
        (completion("", "length"), r"cut short \(length\)"),
        (completion("", "content_filter"), "content_filter"),
        (completion(""), "is empty"),
        ((200, {"choices": []}), "no chat completion"),
        ((200, [b"<html>\xff"]), "no chat completion"),
        ((200, [b" " * 2 * 10**6]), "over a megabyte"),
    ],
)
def test_an_error_says_what_the_server_said(response, complaint, monkeypatch):
    monkeypatch.setenv("REJOINDER_LLM_KEY", "sk-mine")
    with model_server(lambda _: response) as server, pytest.raises(ModelError, match=complaint):
        LanguageModel(server.url, "m").complete(HELLO, **OPTIONS)


@pytest.mark.parametrize("pause", [0.05, 1])
def test_a_server_that_never_finishes_is_given_up(pause):
    with (
        model_server(lambda _: (200, dripping(pause))) as server,
        pytest.raises(ModelDownError, match="took over"),
    ):
        LanguageModel(server.url, "m", seconds=0.3).complete(HELLO)


def test_a_dead_server_is_down():
    with socket.socket() as deaf, pytest.raises(ModelDownError, match="gave no answer"):
        deaf.bind(("127.0.0.1", 0))
        LanguageModel(f"http://127.0.0.1:{deaf.getsockname()[1]}/v1", "m").complete(HELLO)


def test_the_only_secret_that_is_sent_is_the_one_for_this_server(monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: secret")
    monkeypatch.setenv("REJOINDER_LLM_KEY", "mine")
    with model_server(lambda _: completion("hi")) as server:
        LanguageModel(server.url, "m").complete(HELLO)
    assert server.headers[0]["Authorization"] == "Bearer mine" and "secret" not in str(server.headers[0])


@pytest.mark.parametrize(("name", "value"), [("SECONDS", "soon"), ("SECONDS", "-1"), ("KEY", "a\nb")])
def test_a_bad_setting_is_named(name, value, monkeypatch):
    monkeypatch.setenv(f"REJOINDER_LLM_{name}", value)
    with pytest.raises(RejoinderError, match=f"REJOINDER_LLM_{name}"):
        LanguageModel("http://localhost/v1", "m")
