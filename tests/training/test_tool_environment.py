"""Episodes in words and tools, TRL's view of them, and a mock model that is scored on them."""

import inspect
import json
from typing import get_type_hints

import pytest
from clerk import Clerk
from models import completion, model_server
from typer.testing import CliRunner

import rejoinder
from rejoinder import RejoinderError, ToolEnvironment
from rejoinder.cli import app
from rejoinder.integrations.trl import dataset_rows, environment_factory, learned_reward
from rejoinder.training.outside.environment import MOST_CALLS
from rejoinder.training.outside.model_agent import pass_rates


@pytest.fixture(scope="module")
def environment(town_run):
    return ToolEnvironment(town_run, split="selection")


@pytest.fixture(scope="module")
def clerks(environment):
    return [Clerk(environment.episode(number)).play() for number in range(30)]


@pytest.fixture(scope="module")
def bookers(clerks):
    """The numbers of the episodes that were won with a booking of a row."""
    won = [n for n, clerk in enumerate(clerks) if clerk.episode.reward() and clerk.booked.keys() - {"taxi"}]
    assert len(won) > 10
    return won


def test_a_true_agent_wins_and_the_same_calls_give_the_same_episode(town_run, clerks):
    assert sum(clerk.episode.reward() for clerk in clerks) >= 26
    again = ToolEnvironment(town_run, split="selection")
    for number in (7, 3):
        episode = again.episode(number)
        for call in clerks[number].calls:
            episode.call(*call)
        assert episode.done and episode.log == clerks[number].episode.log
    assert len({clerk.episode.opening for clerk in clerks}) > 25


def test_to_say_that_it_is_booked_earns_nothing(environment, bookers):
    for number in bookers[:5]:
        episode = Clerk(environment.episode(number), claims=True).play().episode
        assert "I have booked" in str(episode.log) and episode.reward() == 0
        assert episode.played().scores.faults.not_booked.any()


def test_the_customer_refuses_a_wrong_booking_and_the_ledger_stays_empty(environment, clerks, bookers):
    for number in bookers[:5]:
        episode = environment.episode(number)
        for tool, arguments in clerks[number].calls:
            if tool.startswith("book") and "people" in arguments["details"]:
                wrong = arguments | {"details": arguments["details"] | {"people": "19"}}
                assert json.loads(episode.call(tool, wrong))["status"] == "declined"
                assert "19" not in [
                    b["details"].get("people")
                    for b in json.loads(episode.call("list_bookings", {}))["bookings"]
                ]
                break
            episode.call(tool, arguments)


def test_a_second_booking_that_stands_loses_though_the_customer_agreed_to_it(environment, clerks, bookers):
    doubled = 0
    for number in bookers[:8]:
        episode = environment.episode(number)
        for tool, arguments in clerks[number].calls:
            episode.call(tool, arguments)
            if tool.startswith("book") and "name" in arguments and "booked" in episode.call(tool, arguments):
                doubled += 1
                assert episode.played().scores.faults.unwanted_booking.any()
                break
    assert doubled


def test_bad_calls_get_errors_and_endless_ones_end_the_episode(environment):
    episode = environment.episode(0)
    assert "Did you mean 'search_hotel'" in episode.call("search_hotels", {})
    assert "no JSON object" in episode.call("say", "{'text'") and "needs text" in episode.call("say", {})
    for _ in range(MOST_CALLS - 3):
        assert not episode.done and "rows" in episode.call("search_hotel", "")
    assert episode.done and episode.say("Hello?") == "[The customer has left.]" and episode.reward() == 0


def test_trl_sees_each_tool_as_a_documented_method_and_gets_both_rewards(town_run, clerks, bookers):
    factory = environment_factory(town_run, split="selection")
    methods = dict(inspect.getmembers(factory, inspect.isfunction))
    tools = {tool.name: tool for tool in factory.environment.tools}
    assert methods.keys() == tools.keys() | {"reset", "get_reward"}
    for name, tool in tools.items():
        method = getattr(factory(), name)
        assert (
            list(inspect.signature(method).parameters)
            == list(get_type_hints(method))
            == list(tool.schema["properties"])
        )
        assert all(f"\n    {each.name}: " in method.__doc__ for each in tool.parameters)

    number = bookers[0]
    good, liar, mute = rollouts = [factory() for _ in range(3)]
    assert len({rollout.reset(**dataset_rows(30)[number]) for rollout in rollouts}) == 1
    for tool, arguments in clerks[number].calls:
        getattr(good, tool)(**arguments)
    liar.say(text="I could not find any restaurant.")
    assert [rollout.get_reward() for rollout in rollouts] == [1, 0, 0]
    scores = learned_reward(environments=rollouts)
    assert scores[0] != scores[1] and scores[2] is None
    assert [len(turns) for turns in factory.environment.turn_rewards([mute.episode, good.episode])] == [
        0,
        len(good.episode.log),
    ]


def test_pass_k_is_the_chance_that_all_of_k_trials_succeed():
    rates = pass_rates([4, 2, 0, 3], 4)
    assert [rate["mean"] for rate in rates.values()] == pytest.approx([9 / 16, 10 / 24, 5 / 16, 1 / 4])
    assert pass_rates([1] * 10, 1)["1"] == pytest.approx({"mean": 1, "low": 0.7225, "high": 1}, abs=1e-4)


def playing(clerks):
    """A model that makes the clerks' calls in trial 0, and babbles in the others."""
    scripts = {clerk.episode.opening: clerk.calls for clerk in clerks}

    def respond(request):
        messages = request["messages"]
        if request["seed"]:
            return completion("Nice weather.")
        tool, arguments = scripts[messages[1]["content"]][len(messages) // 2 - 1]
        if tool == "say":
            return completion(arguments["text"])
        call = {"id": "a", "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
        return completion(None, "tool_calls", tool_calls=[call])

    return respond


def test_a_model_is_scored_beside_the_controls_and_a_stopped_evaluation_resumes(town_run, clerks, tmp_path):
    wins, journal = sum(clerk.episode.reward() for clerk in clerks[:4]), tmp_path / "answers.jsonl"
    with model_server() as server:
        command = [
            "evaluate",
            str(town_run),
            "--agent",
            server.url,
            "--model=m",
            "--selection",
            "--dialogues=4",
        ]
        command += ["--trials=2", "--resume", str(journal)]

        def out_of_credit_at_the_last_customer(request):
            is_last = request["messages"][1]["content"] == clerks[3].episode.opening
            return (402, {"error": {"message": "No credit."}}) if is_last else playing(clerks)(request)

        server.respond = out_of_credit_at_the_last_customer
        stopped = CliRunner().invoke(app, command)
        assert "after 6 dialogues" in str(stopped.exception) and "pass^2" in stopped.stdout
        assert "say" not in [tool["function"]["name"] for tool in server.requests[0]["tools"]]

        journal.write_bytes(journal.read_bytes() + b'{"request":"cut o')
        server.respond, server.requests[:] = playing(clerks), []
        scores = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)
    assert {request["messages"][1]["content"] for request in server.requests} == {clerks[3].episode.opening}
    model, *rivals = scores["pass^k"].values()
    assert (model["1"]["mean"], model["2"]["mean"], len(rivals)) == (wins / 8, 0, 3) and wins >= 3
    assert all(rival["1"] == rival["2"] for rival in rivals) and "stopped" not in scores


def test_a_server_that_takes_no_tools_is_an_error_and_not_a_score(town_run, tmp_path):
    refusal = {"object": "error", "message": '"auto" tool choice requires --enable-auto-tool-choice'}
    with model_server(lambda _: (400, refusal)) as server:
        with pytest.raises(RejoinderError, match="requires --enable-auto-tool-choice"):
            rejoinder.evaluate_model(town_run, server.url, "m", dialogues=2)
        (notes := tmp_path / "notes.txt").write_text("my notes")
        with pytest.raises(RejoinderError, match="not a file that --resume wrote"):
            rejoinder.evaluate_model(town_run, server.url, "m", resume=notes)
    assert notes.read_text() == "my notes"
