"""One turn of a stored conversation: its messages, and the answer to it."""

from typing import Annotated, Any

from pydantic import Field

from rejoinder.agent.booking import Booking
from rejoinder.agent.conversation import Reply
from rejoinder.agent.insight import Insight, explain
from rejoinder.agent.replies import SystemAct
from rejoinder.dialogue.acts import UserAct
from rejoinder.talk.chat import LONGEST_TEXT, Chat, TextAgent
from rejoinder.talk.quick_replies import Chip, QuickReply
from rejoinder.tasks.corpus import Act
from rejoinder.web.messages import STRUCTS, Message

Text = Annotated[str, Field(max_length=LONGEST_TEXT)]
Acts = Annotated[list[Act | UserAct], STRUCTS]
Bookings = Annotated[list[Booking], STRUCTS]
QuickReplies = Annotated[list[QuickReply], STRUCTS]
Chips = Annotated[list[Chip], STRUCTS]


class Pressed(Message):
    label: Text
    acts: Acts


class UserTurn(Message):
    """One of text, acts and quick_reply; none, where a simulated user does the talking."""

    text: Text | None = None
    acts: Acts = None  # type: ignore[assignment]
    quick_reply: Pressed | None = None
    """One of the last reply's."""
    after: int | None = None
    """The number of turns that the caller has seen. If there have been more, this one is refused."""
    early: bool = False
    """The message was written before the last reply was shown, so it agrees to nothing."""
    typed: bool = False
    """Also give the acts as typed acts. Sending typed acts does the same."""
    explain: bool = False


class SystemTurn(Message):
    acts: list[Act]
    text: str | None = None
    heard: list[Act] | None = None
    typed_acts: Annotated[list[SystemAct] | None, STRUCTS] = None
    typed_heard: Annotated[list[UserAct] | None, STRUCTS] = None
    bookings: Bookings = Field(default_factory=list)
    """Those that this turn made or stated again."""
    cancelled: Bookings = Field(default_factory=list)
    standing: list[str] = Field(default_factory=list)
    """In a reply of text, all the bookings that stand, in words."""
    calendar_files: list[str] = Field(default_factory=list)
    """For each of those, the path of its .ics file below the conversation's. Empty if it has no day."""
    quick_replies: QuickReplies = Field(default_factory=list)
    chips: Chips = Field(default_factory=list)
    """The constraints of the search under discussion."""
    diagnostics: list[str] = Field(default_factory=list)
    failed: bool = False
    """The message was not understood, or could not be answered."""
    handed_off: bool = False
    handoff_failed: bool = False
    """A person was asked for, and the hook raised."""
    faq: bool = False
    """The FAQ answered the message, or a part of it."""
    guessed: str | None = None
    """Words whose meaning was guessed from the owner's corrections. The text says so."""
    insight: Annotated[Insight | None, STRUCTS] = None
    turns: int | None = None
    """If the turn had `after`, the next one's."""
    user_text: str | None = None
    user_left: bool = False

    @property
    def outcome(self) -> str:
        """For the metrics."""
        return next(
            (name for name in ("failed", "handed_off", "handoff_failed") if getattr(self, name)), "answered"
        )

    def following(self, earlier: "SystemTurn") -> "SystemTurn":
        """This reply, led by one that the user has not seen."""
        lists = "acts", "bookings", "cancelled", "diagnostics"
        joined: dict[str, Any] = {name: [*getattr(earlier, name), *getattr(self, name)] for name in lists}
        joined["text"] = "\n".join(filter(None, [earlier.text, self.text])) or None
        joined["typed_acts"] = self.typed_acts and [*(earlier.typed_acts or []), *self.typed_acts]
        return self.model_copy(update=joined)


def as_acts(reply: Reply | None) -> list[Act]:
    return [(intent, domain, slot, value) for intent, domain, slot, value in reply or ()]


def standing_in_words(speaker: TextAgent, chat: Chat) -> list[str]:
    return list(map(speaker.phraser.words.referenced, chat.conversation.bookings))


def calendar_files(chat: Chat) -> list[str]:
    return [f"bookings/{each.key}.ics" if each.starts else "" for each in chat.conversation.bookings]


def answer_turn(speaker: TextAgent, chat: Chat, turn: UserTurn) -> tuple[SystemTurn, Reply | None]:
    """The HTTP reply, and the agent's own if the turn reached it."""
    reply: Reply | None
    if turn.acts is not None:
        reply = chat.respond(turn.acts)
        result, heard = SystemTurn(acts=as_acts(reply)), list(reply.heard)
    else:
        pressed = turn.quick_reply
        text, acts = (pressed.label, pressed.acts) if pressed else (turn.text or "", None)
        said = chat.say(text, acts, turn.early)
        reply, heard = said.reply, said.acts
        result = SystemTurn(
            acts=as_acts(reply),
            text=said.text,
            heard=said.heard,
            standing=standing_in_words(speaker, chat),
            calendar_files=calendar_files(chat),
            quick_replies=chat.quick_replies,
            chips=chat.chips,
            failed=said.failed,
            handed_off=said.handed_off,
            handoff_failed=said.handoff_failed,
            faq=said.faq,
            guessed=said.taken.words if said.taken and said.taken.is_guess else None,
        )
    if turn.typed or any(isinstance(act, dict) for act in turn.acts or ()):
        result.typed_heard, result.typed_acts = heard, [] if reply is None else list(reply.acts)
    if reply is not None:
        result.bookings, result.cancelled, result.diagnostics = (
            reply.bookings,
            reply.cancelled,
            reply.diagnostics,
        )
        if turn.explain:
            result.insight = explain(speaker.agent, chat.conversation, reply)
    return result, reply
