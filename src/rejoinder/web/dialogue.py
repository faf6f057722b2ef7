"""The routes of a dialogue run."""

import secrets
from collections.abc import Callable
from functools import cache, partial
from typing import Annotated, Any

import orjson
from fastapi import FastAPI, HTTPException, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from rejoinder.talk.chat import LONGEST_TEXT, Line
from rejoinder.tasks.corpus import Wish
from rejoinder.web.conversations import Conversations, without_handoff
from rejoinder.web.guard import is_trusted, require_trust
from rejoinder.web.messages import STRUCTS, Message
from rejoinder.web.sessions import IdempotencyKey
from rejoinder.web.turns import (
    Bookings,
    Chips,
    QuickReplies,
    SystemTurn,
    UserTurn,
    calendar_files,
    standing_in_words,
)

LARGEST_CALLER = 2048


class DialogueRun(Message):
    world: str
    name: str
    method: str
    greeting: str
    simulated_bookings: bool
    simulated_users: bool
    """This caller may have one talk."""
    keeps_transcripts: bool
    longest_text: int


class NewConversation(Message):
    caller: dict[str, Any] | None = None
    """Your own data, such as a customer's number, which the hooks get with every booking."""
    simulated_user: bool = False
    """A simulated user does the talking. Their bookings never reach the hook."""
    seed: Annotated[int, Field(ge=0, lt=2**31)] | None = None


class Opened(Message):
    id: str
    text: str
    goal: Annotated[dict[str, Wish] | None, STRUCTS] = None


class ConversationState(Message):
    turns: int
    belief: dict[str, dict[str, str]]
    bookings: Bookings
    transcript: Annotated[list[Line], STRUCTS] = Field(default_factory=list)
    """The last lines of text."""
    standing: list[str] = Field(default_factory=list)
    """The bookings in words."""
    calendar_files: list[str] = Field(default_factory=list)
    quick_replies: QuickReplies = Field(default_factory=list)
    chips: Chips = Field(default_factory=list)


def add_dialogue_routes(app: FastAPI, conversations: Conversations) -> None:
    speaker, sessions = conversations.speaker, conversations.sessions
    agent, greeting = speaker.agent, speaker.greeting

    @cache
    def simulator() -> Callable[[int], tuple[dict[str, Wish], list[str]]]:
        """From a seed, a simulated user's goal and all that they say. Their words alone need storing."""
        from rejoinder.experiments.text.users import TextUsers

        return TextUsers(without_handoff(speaker)).play

    @app.post("/api/conversations/{id}/turns", response_model=SystemTurn)
    async def take_turn(id: str, turn: UserTurn, key: IdempotencyKey = None) -> Response:
        """Answer text with text and acts, or acts with acts. The turns of one conversation run in order."""
        return await sessions.advance(id, key, turn, partial(conversations.take, turn, key))

    @app.post("/api/conversations", status_code=201, response_model_exclude_defaults=True)
    async def open_conversation(request: Request, wanted: NewConversation) -> Opened:
        if wanted.caller or wanted.simulated_user:
            require_trust(request)
        if len(orjson.dumps(wanted.caller)) > LARGEST_CALLER:
            raise HTTPException(422, f"caller may hold {LARGEST_CALLER} bytes of JSON.")
        if not wanted.simulated_user:
            return Opened(id=await conversations.open(wanted.caller), text=greeting)
        seed = secrets.randbits(31) if wanted.seed is None else wanted.seed
        goal, script = await run_in_threadpool(lambda: simulator()(seed))
        return Opened(id=await conversations.open(None, script), text=greeting, goal=goal)

    @app.get("/api/conversations/{id}", response_model_exclude_defaults=True)
    async def read_conversation(id: str) -> ConversationState:
        chat, turns = await conversations.read(id)
        return ConversationState(
            turns=turns,
            belief=chat.conversation.belief,
            bookings=chat.conversation.bookings,
            transcript=chat.transcript,
            standing=standing_in_words(speaker, chat),
            calendar_files=calendar_files(chat),
            quick_replies=chat.quick_replies if chat.transcript else [],
            chips=chat.chips if chat.transcript else [],
        )

    @app.get("/api/conversations/{id}/bookings/{key}.ics", response_class=Response)
    async def calendar_file(id: str, key: str) -> Response:
        """One of its standing bookings, for the customer's own calendar."""
        booking = (await conversations.read(id))[0].conversation.state.booking_with(key)
        if not (content := booking and agent.calendar_file(booking)):
            raise HTTPException(404, "this conversation has no such booking, or the booking has no day.")
        headers = {"content-disposition": 'attachment; filename="booking.ics"', "cache-control": "no-store"}
        return Response(content, headers=headers, media_type="text/calendar")

    @app.delete("/api/conversations/{id}", status_code=204)
    async def end_conversation(id: str) -> None:
        """Forget it. Its bookings stand."""
        await sessions.remove(id)

    @app.get("/api/run")
    async def describe_run(request: Request) -> DialogueRun:
        return DialogueRun(
            world="dialogue",
            name=agent.task.name,
            method=agent.run.record.method,
            greeting=greeting,
            simulated_bookings=agent.store is None,
            simulated_users=is_trusted(request),
            keeps_transcripts=conversations.log,
            longest_text=LONGEST_TEXT,
        )
