"""The routes of the owner's page. All of them need the review token."""

from datetime import date
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Path, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from rejoinder.store.erasure import Traces, erase, find_traces, is_named_in
from rejoinder.store.ledger import Ledger
from rejoinder.store.transcripts import GapKind
from rejoinder.talk.lessons import Lesson
from rejoinder.tasks.corpus import Act
from rejoinder.web.conversations import Conversations
from rejoinder.web.guard import require_reviewer
from rejoinder.web.messages import STRUCTS, JsonRoute, Message
from rejoinder.web.review.bookings import IN_DOUBT, Bookings, Listed
from rejoinder.web.review.corrections import Corrections, Trial, Tried
from rejoinder.web.review.meanings import Choice, choices, in_plain_words
from rejoinder.web.review.overview import Group, Overview, dismiss_group, gap_groups, overview
from rejoinder.web.review.rehearsal import Effect
from rejoinder.web.review.retraining import Attempt, Retraining
from rejoinder.web.review.teaching import Taught, Teaching
from rejoinder.web.transcripts import Correction, Exchange, Search, Short, Summary, Transcripts
from rejoinder.web.turns import Text

_ID = r"^[A-Za-z0-9_-]+$"
Id = Annotated[str, Path(pattern=_ID)]
Key = Annotated[str, Field(pattern=r"^[ -~]*$")]
Days = Annotated[int, Query(ge=1, le=366)]
_WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


class Bot(Message):
    name: str
    keeps_transcripts: bool
    keeps_bookings: bool
    can_retrain: bool
    today: date
    in_doubt: int
    """How many bookings are."""
    bookings: dict[str, int]
    """How many there are of each status."""
    undated: list[str]
    """The domains whose bookings take no day from the customer. They are told by their rows' cells."""
    choices: list[Choice]
    faq: list[str]
    """Its questions."""


class Shown(Exchange):
    understood: list[str]
    meant: list[str]
    """The reading and its correction, in plain words."""


class GroupKey(Message):
    kind: GapKind
    key: Key
    alike: list[Key] = Field(default_factory=list, max_length=200)


class NewLesson(Message):
    words: Short
    means: Annotated[str, Field(max_length=200)]
    """Other words for them, or none to have them ignored. With an `answer`, the question that is shown."""
    answer: Text = ""
    group: GroupKey | None = None
    """The unmet wishes that this should settle. Those that it does are no longer listed."""

    @property
    def lesson(self) -> Lesson:
        answer = self.answer.strip()
        return Lesson("faq" if answer else "phrase", self.words, self.means, answer)


class Confirmation(Message):
    heard: Annotated[list[Act], Field(min_length=1)]


class Settled(Message):
    status: Literal["standing", "cancelled"]


class Customer(Message):
    who: Short
    """A phone number, an email, a name, a reference, a value of `caller` or a conversation's id."""


class Found(Message):
    traces: Annotated[Traces, STRUCTS]
    openings: dict[str, str]
    """Of each transcript, the first message that names the customer, or else the first."""


class Erasure(Message):
    conversations: list[Annotated[str, Field(pattern=_ID)]]


def add_review_routes(app: FastAPI, conversations: Conversations) -> None:
    routes = APIRouter(prefix="/api/review", dependencies=[Depends(require_reviewer)], route_class=JsonRoute)
    store, speaker = conversations.sessions.store, conversations.speaker
    transcripts = Transcripts(store.engine, store.bot)
    bookings = Bookings(Ledger(store.engine, store.bot), speaker.agent)
    teaching = Teaching(speaker, transcripts)
    retraining = Retraining(teaching, transcripts)
    conversations.sessions.refreshes += [teaching.refresh, retraining.refresh]

    @routes.get("")
    def describe_bot() -> Bot:
        teaching.refresh()
        counts = bookings.counts()
        return Bot(
            name=store.bot,
            keeps_transcripts=conversations.log,
            keeps_bookings=speaker.agent.store is not None,
            can_retrain=retraining.is_possible,
            today=speaker.agent.now().date(),
            in_doubt=sum(counts.get(status, 0) for status in IN_DOUBT),
            bookings=counts,
            undated=bookings.undated,
            choices=choices(speaker.agent),
            faq=[entry.question for entry in speaker.faq.entries],
        )

    _add_figures(routes, transcripts, speaker.agent.task.schema.timezone)
    _add_transcripts(routes, transcripts, teaching, bookings)
    _add_corrections(routes, Corrections(teaching, transcripts))
    _add_lessons(routes, transcripts, teaching)
    _add_retraining(routes, retraining)
    _add_bookings(routes, bookings)
    _add_erasure(routes, transcripts, teaching)
    app.include_router(routes)


def _add_figures(routes: APIRouter, transcripts: Transcripts, timezone: str | None) -> None:
    engine, bot, zone = transcripts.engine, transcripts.bot, ZoneInfo(timezone) if timezone else None

    @routes.get("/overview")
    def read_overview(days: Days = 30) -> Overview:
        return overview(engine, bot, days, zone)

    @routes.get("/gaps")
    def list_gaps(days: Days = 30) -> list[Group]:
        """Unmet wishes, unused words and unanswered questions, in groups."""
        return gap_groups(engine, bot, days, zone)

    @routes.post("/gaps/dismiss", status_code=204)
    def dismiss_gap(group: GroupKey) -> None:
        dismiss_group(engine, bot, group.kind, [group.key, *group.alike])


def _add_transcripts(
    routes: APIRouter, transcripts: Transcripts, teaching: Teaching, bookings: Bookings
) -> None:
    task = teaching.speaker.agent.task

    @routes.get("/conversations")
    def list_transcripts(search: Annotated[Search, Query()]) -> list[Summary]:
        """Fifty at a time."""
        found = transcripts.find(search)
        cancelled = bookings.cancellations() if any(each.booked for each in found) else {}
        return [each.model_copy(update={"cancelled": cancelled.get(each.id, 0)}) for each in found]

    @routes.get("/conversations/{id}")
    def read_transcript(id: Id) -> list[Shown]:
        if not (found := transcripts.read(id)):
            raise HTTPException(404, "no such transcript. Only a server with --log keeps them.")
        return [
            Shown(
                **dict(each),
                understood=in_plain_words(task, each.heard),
                meant=in_plain_words(task, (each.correction or Correction()).heard or []),
            )
            for each in found
        ]

    @routes.delete("/conversations/{id}", status_code=204)
    def delete_transcript(id: Id) -> None:
        transcripts.delete(id)
        teaching.refresh()

    @routes.get("/export", response_class=StreamingResponse)
    def export_transcripts() -> StreamingResponse:
        return StreamingResponse(transcripts.export(), media_type="application/jsonl")


def _add_corrections(routes: APIRouter, corrections: Corrections) -> None:
    @routes.post("/conversations/{id}/turns/{number}/trial")
    def try_turn(id: Id, number: int, trial: Trial) -> Tried:
        """What the agent would hear and say at this turn. Nothing is stored, and no hook is called."""
        return corrections.trial(id, number, trial)

    @routes.post("/conversations/{id}/turns/{number}/check")
    def check_correction(id: Id, number: int, correction: Correction) -> Effect:
        """What it would do to earlier messages."""
        return corrections.check(id, number, correction)

    @routes.post("/conversations/{id}/turns/{number}/confirm", status_code=204)
    def confirm_reading(id: Id, number: int, reading: Confirmation) -> None:
        """This is the right reading, even if the turn had it already. Retraining then holds to it."""
        corrections.confirm(id, number, reading.heard)

    @routes.put("/conversations/{id}/turns/{number}")
    def correct_turn(id: Id, number: int, correction: Correction, anyway: bool = False) -> Correction:
        """It holds at once. One that changes earlier readings gets 409, unless `anyway`. `{}` undoes it."""
        return corrections.save(id, number, correction, anyway)


def _add_lessons(routes: APIRouter, transcripts: Transcripts, teaching: Teaching) -> None:
    @routes.get("/lessons")
    def list_lessons() -> list[Taught]:
        return teaching.listed()

    @routes.post("/lessons/check")
    def check_lesson(new: NewLesson) -> Effect:
        return teaching.check([new.lesson])

    @routes.post("/lessons", status_code=204)
    def add_lesson(new: NewLesson, anyway: bool = False) -> None:
        """It holds at once. One that changes earlier readings gets 409, unless `anyway`."""
        teaching.require_harmless([new.lesson], None, anyway)
        with transcripts.engine.begin() as connection:
            teaching.add(connection, [new.lesson])
        teaching.take_effect([new.lesson], keys=[new.group.key, *new.group.alike] if new.group else [])

    @routes.delete("/lessons/{id}", status_code=204)
    def remove_lesson(id: Id) -> None:
        teaching.remove(id)


def _add_retraining(routes: APIRouter, retraining: Retraining) -> None:
    @routes.get("/retrainings")
    def list_retrainings() -> list[Attempt]:
        return retraining.attempts()

    @routes.post("/retrainings", status_code=204)
    def retrain() -> None:
        """The reader learns from the corrections, and goes live if it reads earlier conversations better."""
        retraining.start()

    @routes.delete("/retrainings/{id}", status_code=204)
    def withdraw_retraining(id: Id) -> None:
        retraining.withdraw(id)


def _add_bookings(routes: APIRouter, bookings: Bookings) -> None:
    @routes.get("/bookings")
    def list_bookings(
        words: Annotated[str, Query(max_length=200)] = "", offset: Annotated[int, Query(ge=0, lt=2**31)] = 0
    ) -> list[Listed]:
        """Fifty at a time: those in doubt, those that are due, and then the rest."""
        return bookings.find(words, offset)

    @routes.get("/diary/{day}")
    def read_diary(day: date) -> list[Listed]:
        return bookings.diary(day)

    @routes.get("/bookings.xlsx", response_class=Response)
    def export_bookings() -> Response:
        return Response(bookings.workbook(), media_type=_WORKBOOK)

    @routes.put("/bookings/{id}", status_code=204)
    def settle_booking(id: Id, settled: Settled) -> None:
        """By its key. No hook is called, and the customer is not told."""
        bookings.settle(id, settled.status)


def _add_erasure(routes: APIRouter, transcripts: Transcripts, teaching: Teaching) -> None:
    @routes.post("/customers/find")
    def find_customer(customer: Customer) -> Found:
        traces = find_traces(transcripts.engine, transcripts.bot, customer.who)
        openings = {
            id: next((each for each in turns if is_named_in(customer.who, each.typed)), turns[0]).text or ""
            for id, turns in transcripts.each(traces.conversations)
        }
        return Found(traces=traces, openings=openings)

    @routes.post("/customers/erase", status_code=204)
    def erase_customer(erasure: Erasure) -> None:
        erase(transcripts.engine, transcripts.bot, set(erasure.conversations))
        teaching.refresh()
