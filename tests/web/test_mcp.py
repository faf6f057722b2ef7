"""The tools, called by the official SDK's client: in this process, over stdio, and over HTTP on loopback."""

import json
import os
import shutil
import sys
from contextlib import asynccontextmanager
from datetime import datetime
from pathlib import Path

import httpx2
import jsonschema
import pytest
from browsing import served
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.streamable_http import streamable_http_client
from serving import TOKEN, Desk

from rejoinder import Agent, RejoinderError
from rejoinder.dialogue import acts as user
from rejoinder.web.mcp_server import create_app, create_server, serve_http

pytestmark = pytest.mark.anyio
EXAMPLES = Path(__file__).parents[2] / "examples"
NOW = datetime(2027, 1, 5, 12)
DETAILS = {"date": "2027-01-06", "time": "14:00", "patient": "Ann Lee", "mobile": "07700 900123"}
ORDER = {"name": "Dr Li Wei", "details": DETAILS}
YES = types.ElicitResult(action="accept", content={"agree": True})
both_protocols = pytest.mark.parametrize("mode", ["auto", "legacy"])


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture
def run(orders_run):
    return orders_run


@pytest.fixture
def desk():
    return Desk()


@pytest.fixture
def agent(run, desk, sqlite):
    return Agent.load(run, now=NOW, store=sqlite, **desk.hooks)


class Person:
    """Is asked by the client, and never by the model."""

    def __init__(self, answer=YES, meanwhile=None):
        self.answer, self.meanwhile, self.asked = answer, meanwhile, []

    async def __call__(self, context, params):
        self.asked.append(params.message)
        if self.meanwhile:
            await self.meanwhile()
        return self.answer


def client_of(agent, person=None, caller=None, mode="auto"):
    return Client(create_server(agent, caller), elicitation_callback=person, mode=mode)


async def result(client, tool, **arguments):
    answer = await client.call_tool(tool, arguments)
    assert not answer.is_error, answer.content[0].text
    assert json.loads(answer.content[0].text) == answer.structured_content
    return answer.structured_content


async def error(client, tool, **arguments):
    answer = await client.call_tool(tool, arguments)
    assert answer.is_error
    return answer.content[0].text


async def test_the_schemas_come_from_the_task_and_hold_no_private_row(agent):
    async with client_of(agent) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    kinds = ("search", "describe", "aggregate", "free_times", "book", "amend")
    assert {f"{kind}_doctor" for kind in kinds} | {"book_damage_report", "cancel_booking"} <= tools.keys()
    assert not tools.keys() & {"book_order", "search_damage_report", "free_times_damage_report"}
    for tool in tools.values():
        jsonschema.Draft202012Validator.check_schema(tool.input_schema)
        assert tool.annotations.read_only_hint != tool.name.startswith(("book", "amend", "cancel"))
    jsonschema.validate(ORDER, tools["book_doctor"].input_schema)
    assert "cardiology" in str(tools) and "walnut" not in str(tools) and "A1001" not in str(tools)


@pytest.mark.parametrize(
    ("arguments", "surnames"),
    [
        ({"where": {"speciality": "dermatology", "fee": 65}}, "Okafor Cole"),
        ({"where": {"fee": "> 95"}, "sort_by": "fee", "descending": True}, "Berg Müller"),
        ({"where": {"fee": "50 .. 70", "area": "!= north | centre"}}, "Hale"),
        ({"where": {"area": "south | centre", "fee": "<=60"}, "sort_by": "fee"}, "Novak Hale"),
        ({"where": {"address": "~ elm", "area": None}, "sort_by": None}, "Okafor Rocha"),
        ({"sort_by": "fee", "limit": "1"}, "Okafor"),
    ],
)
async def test_a_search_owes_nothing_to_the_last(agent, arguments, surnames):
    async with client_of(agent) as client:
        await result(client, "search_doctor", where={"speciality": "paediatrics"}, sort_by="fee")
        found = await result(client, "search_doctor", **arguments)
    assert [row["name"].split()[-1] for row in found["rows"]] == surnames.split()


async def test_rows_figures_near_misses_and_free_times(agent):
    async with client_of(agent) as client:
        assert (await result(client, "describe_doctor", name="Wei"))["rows"][0]["phone"] == "01632960003"
        figure = await result(
            client, "aggregate_doctor", statistic="average", column="fee", where={"area": "north"}
        )
        assert figure["count"] == 4 and "68.50" in figure["text"]
        missed = await result(client, "search_doctor", where={"speciality": "cardiology", "fee": "50"})
        assert missed["count"] == 0 and missed["nearest"] and "rows" not in missed
        when = {"date": "2027-01-06", "time": ">= 16:00"}
        free = await result(client, "free_times_doctor", where={"name": "Dr Li Wei"}, details=when)
        assert "16:30" in free["text"] and "15:30" not in free["text"]


@pytest.mark.parametrize(
    ("tool", "arguments", "complaint"),
    [
        ("search_doctor", {"where": {"feee": "5"}}, "Did you mean 'fee'"),
        ("search_doctor", {"where": {"date": "2027-01-06"}}, "unknown key 'date'"),
        ("search_doctor", {"where": {"fee": "lots"}}, "fee: I need that as a number."),
        ("search_doctor", {"where": {"fee": "< 5 | 6"}}, "fee: "),
        ("search_doctor", {"where": ["fee"]}, "where: Expected `object`"),
        ("search_doctor", {"where": {"area": "= " + "x" * 2000}}, "characters"),
        ("aggregate_doctor", {"statistic": "average"}, "needs a column"),
        ("book_doctor", ORDER | {"confirmed": True}, "unknown argument 'confirmed'"),
        ("book_doctor", {"details": DETAILS}, "needs name"),
        ("book_doctor", ORDER | {"name": "Dr Nobody"}, "no doctor called Dr Nobody"),
        ("book_doctor", ORDER | {"details": {"date": "2027-01-06"}}, "give time, patient and mobile"),
        ("book_doctor", ORDER | {"details": DETAILS | {"date": "2020-01-01"}}, "in the past"),
        ("book_doctor", ORDER | {"details": DETAILS | {"time": "23:00"}}, "Nothing was proposed"),
        ("cancel_booking", {"reference": "R-9"}, "no booking with the reference R-9"),
    ],
)
async def test_a_bad_call_says_what_is_wrong_and_asks_nobody(agent, desk, tool, arguments, complaint):
    async with client_of(agent, person := Person()) as client:
        assert complaint in await error(client, tool, **arguments)
    assert not (person.asked or desk.calls)


@both_protocols
async def test_each_write_is_read_back_to_the_person_and_reaches_the_hook(agent, desk, mode):
    async with client_of(agent, person := Person(), {"card": "secret"}, mode) as client:
        booked = await result(client, "book_doctor", **ORDER)
        assert booked["booking"] == {"reference": "R-1", "domain": "doctor", **ORDER}
        await result(client, "amend_doctor", reference="R-1", details={"time": "15:00"})
        listed = await result(client, "list_bookings")
        assert [each["details"]["time"] for each in listed["bookings"]] == ["15:00"]
        assert list(desk.standing) == ["R-2"] and "secret" not in str(listed)
        assert (await result(client, "cancel_booking", reference="R-2"))["status"] == "cancelled"
        assert await result(client, "list_bookings") == {"bookings": []}
    new, change, cancellation = person.asked
    assert "Dr Li Wei on Wednesday 6 January 2027 at 14:00" in new and "80" in new and not desk.standing
    assert "It replaces" in change and cancellation.endswith("Shall I cancel it?")


@both_protocols
@pytest.mark.parametrize(
    "answer",
    [
        types.ElicitResult(action="decline", content={"agree": True}),
        types.ElicitResult(action="cancel"),
        types.ElicitResult(action="accept"),
        types.ElicitResult(action="accept", content={"agree": False}),
        types.ElicitResult(action="accept", content={"agree": "no"}),
    ],
)
async def test_nothing_short_of_the_person_s_yes_writes_however_often_it_is_proposed(
    agent, desk, mode, answer
):
    async with client_of(agent, person := Person(), mode=mode) as client:
        await result(client, "book_doctor", **ORDER)
        person.answer = answer
        for tool, arguments in [
            ("book_doctor", ORDER | {"details": DETAILS | {"time": "10:00"}}),
            ("amend_doctor", {"reference": "R-1", "details": {"time": "15:00"}}),
            ("cancel_booking", {"reference": "R-1"}),
        ]:
            for _ in range(2):
                assert (await result(client, tool, **arguments))["status"] == "declined"
    assert len(desk.calls) == 1 and list(desk.standing) == ["R-1"]


@both_protocols
async def test_a_client_that_cannot_ask_the_person_cannot_write(agent, desk, mode):
    async with client_of(agent, mode=mode) as client:
        assert "cannot ask them" in await error(client, "book_doctor", **ORDER)
    assert not desk.calls


async def test_a_yes_counts_once_and_only_for_the_call_that_asked(agent, desk):
    async with client_of(agent, Person()) as client:

        async def call(arguments, state=None):
            answer = {"input_responses": {"consent": YES}, "request_state": state}
            return await client.session.call_tool(
                "book_doctor", arguments, allow_input_required=True, **answer
            )

        later = ORDER | {"details": DETAILS | {"time": "15:00"}}
        unasked = await call(ORDER)
        assert (await call(later, unasked.request_state)).input_requests and not desk.calls
        asked = await call(later, "made up")
        assert (await call(later, asked.request_state)).structured_content["status"] == "booked"
        assert (await call(later, asked.request_state)).is_error and len(desk.calls) == 1


async def test_a_yes_outlasts_other_calls_but_not_a_change_of_price(run, desk, tmp_path):
    table = Path(shutil.copy(EXAMPLES / "clinic" / "doctors.csv", tmp_path))
    agent, person = Agent.load(run, now=NOW, tables={"doctor": table}, **desk.hooks), Person()
    async with client_of(agent, person) as client:

        async def search():
            await result(client, "search_doctor", where={"area": "north"})

        async def raise_the_fee():
            table.write_text(table.read_text("utf-8").replace("south,80,", "south,800,"), "utf-8")
            await search()

        person.meanwhile = search
        assert (await result(client, "book_doctor", **ORDER))["booking"]["name"] == "Dr Li Wei"
        person.meanwhile = raise_the_fee
        assert "changed" in await error(
            client, "book_doctor", **ORDER | {"details": DETAILS | {"time": "10:00"}}
        )
    assert len(desk.calls) == 1


async def test_the_chat_and_the_tools_share_one_calendar(agent, desk):
    async def take_it_in_the_chat():
        values = DETAILS | {"name": "Dr Li Wei"}
        chat = agent.conversation()
        chat.respond([user.Inform("doctor", slot, (value,)) for slot, value in values.items()])
        chat.respond([user.Affirm()])

    async with client_of(agent, Person(meanwhile=take_it_in_the_chat)) as client:
        assert "Nothing was done" in await error(client, "book_doctor", **ORDER)
        assert "is not free" in await error(client, "book_doctor", **ORDER)
    assert len(desk.calls) == 1


async def test_a_hook_s_failure_is_owned_up_to_without_its_words(run):
    def down(booking):
        raise ConnectionError("a secret of the desk")

    async with client_of(Agent.load(run, now=NOW, book=down), Person()) as client:
        told = await error(client, "book_doctor", **ORDER)
        assert "not known whether" in told and "secret" not in told
    async with client_of(Agent.load(run, now=NOW, available=down), Person()) as client:
        with pytest.raises(MCPError, match="the call failed"):
            await client.call_tool("book_doctor", ORDER)


@asynccontextmanager
async def over_http(url, caller=None, mode="auto"):
    headers = {"authorization": f"Bearer {TOKEN}"} | ({"rejoinder-caller": caller} if caller else {})
    async with httpx2.AsyncClient(headers=headers) as http:
        transport = streamable_http_client(f"{url}mcp", http_client=http)
        async with Client(transport, elicitation_callback=Person(), mode=mode) as client:
            yield client


@both_protocols
async def test_over_http_each_caller_has_only_their_own_rows_and_bookings(run, sqlite, mode):
    with served(create_app(Agent.load(run, now=NOW, store=sqlite), TOKEN)) as url:
        assert httpx2.post(f"{url}mcp", json={}).status_code == 401
        async with over_http(url, '{"customer": "c17"}', mode) as client:
            assert [row["order"] for row in (await result(client, "search_order"))["rows"]] == [
                "A1001",
                "A1004",
                "A1007",
            ]
            assert (await result(client, "describe_order", name="A1002"))["count"] == 0
            await result(client, "book_doctor", **ORDER)
            assert len((await result(client, "list_bookings"))["bookings"]) == 1
        async with over_http(url, None, mode) as client:
            assert "sign in" in await error(client, "search_order")
            own = await result(client, "book_doctor", **ORDER | {"details": DETAILS | {"time": "10:00"}})
            assert await result(client, "list_bookings") == {"bookings": []}
            assert await result(client, "cancel_booking", reference=own["booking"]["reference"])
        async with over_http(url, "c17", mode) as client:
            assert "JSON object" in await error(client, "search_order")


async def test_a_reference_that_could_be_guessed_needs_the_booking_s_phone_number(agent):
    async with client_of(agent, Person()) as client:
        await result(client, "book_doctor", **ORDER)
    async with client_of(agent, Person()) as stranger:
        assert "phone number" in await error(stranger, "cancel_booking", reference="R-1")
        assert await error(stranger, "list_bookings", reference="R-1", contact="07700 900999")
        assert await result(stranger, "cancel_booking", reference="R-1", contact=DETAILS["mobile"])


def test_http_is_closed_to_other_machines_and_sites_without_a_token(agent):
    with pytest.raises(RejoinderError, match="needs a token"):
        serve_http(agent, "0.0.0.0", 0, None, print)
    with served(create_app(agent)) as url:
        for header in ({"host": "example.org"}, {"origin": "https://example.org"}):
            assert httpx2.post(f"{url}mcp", json={}, headers=header).status_code == 403


async def test_the_command_speaks_on_stdio_whatever_a_hook_prints(run, tmp_path):
    (tmp_path / "desk.py").write_text(
        "print('loading')\ndef book(booking):\n    print('hi')\n    return 'R-7'\n"
    )
    options = ["--book", "desk:book", "--now", NOW.isoformat(), "--caller", '{"customer": "c42"}']
    command = StdioServerParameters(
        command=sys.executable,
        args=["-m", "rejoinder", "mcp", str(run), *options],
        cwd=tmp_path,
        env=dict(os.environ),
    )
    async with Client(command, elicitation_callback=Person()) as client:
        assert (await result(client, "describe_order", name="A1002"))["count"] == 1
        assert (await result(client, "book_doctor", **ORDER))["booking"]["reference"] == "R-7"
