from datetime import datetime

import pytest
from bench import acts

from rejoinder import Agent
from rejoinder.agent.booking import Hooks


class Desk:
    """Records its calls. `answers` are given in turn, and raised if they are errors."""

    def __init__(self):
        self.booked, self.cancelled, self.answers = [], [], []

    def book(self, booking):
        self.booked.append(booking)
        answer = self.answers.pop(0) if self.answers else f"R-{len(self.booked)}"
        if isinstance(answer, Exception):
            raise answer
        return answer

    def cancel(self, booking):
        self.cancelled.append(booking)
        return True


class Script:
    """A conversation whose turns are typed acts, or strings such as "inform hotel area=harbour"."""

    def __init__(self, conversation, read_back=False):
        self.conversation, self.read_back = conversation, read_back

    def __call__(self, *turn):
        given = [act for part in turn for act in (acts(part) if isinstance(part, str) else [part])]
        self.reply = self.conversation.respond(given, self.read_back)
        return self

    def all(self, kind):
        return [act for act in self.reply.acts if isinstance(act, kind)]

    def the(self, kind):
        found = self.all(kind)
        assert len(found) == 1, self.reply.acts
        return found[0]

    @property
    def standing(self):
        return [(booking.name, *booking.details.values()) for booking in self.conversation.bookings]


@pytest.fixture(scope="session")
def agent(town_run):
    return Agent.load(town_run, now=datetime(2027, 1, 5, 12))


@pytest.fixture
def desk():
    return Desk()


@pytest.fixture
def script(agent, desk):
    """Starts a script with the desk's hooks, or on a given conversation."""
    return lambda conversation=None, read_back=False: Script(
        conversation or agent.conversation(hooks=Hooks(desk.book, desk.cancel)), read_back
    )


@pytest.fixture(params=[False, True], ids=["acts", "read from text"])
def say(request, script):
    return script(read_back=request.param)


@pytest.fixture
def say_to_speaker(speaker):
    """Gives acts to a chat with the module's own `speaker`, and returns the reply's text."""
    chat = speaker.chat()

    def say(*acts):
        return chat.say("...", list(acts)).text

    say.conversation = chat.conversation
    return say
