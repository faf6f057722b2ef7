"""Helpers for tests of the server: a client, the acts of a booking, and a desk that keeps its own record."""

import re
import subprocess
import sys
import time

from fastapi.testclient import TestClient

from rejoinder.store.database import connect
from rejoinder.store.ledger import Ledger
from rejoinder.talk.understanding import Heard
from rejoinder.web.server import create_app

TOKEN = "a-token-for-these-tests"
REVIEW_TOKEN = "a-token-for-the-review"
YES, NO = [{"act": "affirm"}], [{"act": "negate"}]


def inform(domain="restaurant", **values):
    return [{"act": "inform", "domain": domain, "slot": slot, "values": [v]} for slot, v in values.items()]


TABLE = inform(name="Tre Gatti", day="friday", time="19:00", people="2")
"""All that a booking needs, which the agent then reads back."""
BOOK = [*TABLE, {"act": "book", "domain": "restaurant"}]


BOOKING = "book Tre Gatti for 2 people on friday at 7pm"


class Phrasebook:
    """An understanding of a few sentences, so that tests of the server do not depend on the reader."""

    def understand(self, text, context):
        known = {
            BOOKING: BOOK,
            "yes": YES,
            "hello": [{"act": "greet"}],
            "thai food": inform(food="thai"),
            "a hotel": [{"act": "open", "domain": "hotel"}],
            "the Salt Cellar": inform(name="The Salt Cellar"),
            "what is the address?": [{"act": "request", "domain": "restaurant", "slot": "address"}],
        }
        return Heard(known.get(text, []))


def client_of(run, store, **options):
    """Calls the application in this process, with no socket."""
    return TestClient(create_app(run, store=store, **options), base_url="http://127.0.0.1:8000")


class Talk:
    """One conversation over HTTP."""

    def __init__(self, client, **opening):
        self.client, self.id = client, client.post("/api/conversations", json=opening).json()["id"]
        self.path = f"/api/conversations/{self.id}"

    def post(self, said, key=None, **more):
        turn = {"text" if isinstance(said, str) else "acts": said, **more}
        return self.client.post(
            f"{self.path}/turns", json=turn, headers={"idempotency-key": key} if key else {}
        )

    def say(self, said, key=None, **more):
        response = self.post(said, key, **more)
        assert response.status_code == 200, response.text
        return response.json()

    def kinds(self, said, key=None):
        return [act["act"] for act in self.say(said, key, typed=True)["typed_acts"]]

    def state(self):
        return self.client.get(self.path).json()

    def standing(self):
        return [(each["name"], *each["details"].values()) for each in self.state()["bookings"]]


class Desk:
    """Books once for a key. `failures` says, call by call, whether it raises "before" or "after" booking."""

    def __init__(self, *failures):
        self.failures, self.calls, self.references, self.standing = list(failures), [], {}, {}

    def book(self, booking):
        self.calls.append(booking)
        failure = self.failures.pop(0) if self.failures else None
        if failure == "full":
            return False
        if failure != "before" and booking.key not in self.references:
            self.references[booking.key] = reference = f"R-{len(self.references) + 1}"
            self.standing.pop(booking.replaces, None)
            self.standing[reference] = booking
        if failure:
            raise ConnectionError("a secret of the desk")
        return self.references[booking.key]

    def cancel(self, booking):
        self.standing.pop(booking.reference, None)
        return True

    @property
    def hooks(self):
        return {"book": self.book, "cancel": self.cancel}


def ledger_of(store, bot="town"):
    engine = connect(store)
    try:
        return list(Ledger(engine, bot).history())
    finally:
        engine.dispose()


class Server:
    """A real one, in a process of its own."""

    def __init__(self, run, store, folder, *options):
        self.command = [sys.executable, "-m", "rejoinder", "serve", run, "--store", store, "--port", "0"]
        self.command += options
        self.folder = folder
        self.start()

    def start(self):
        """Clients learn the port only once the server holds it."""
        errors = self.folder / f"errors-{id(self)}.txt"
        with errors.open("w") as file:
            self.process = subprocess.Popen(
                self.command, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=file
            )
        while not (found := re.search(r"http://127.0.0.1:\d+(?= )", errors.read_text())):
            assert self.process.poll() is None, errors.read_text()
            time.sleep(0.05)
        self.address = found[0]

    def kill(self):
        self.address = None
        self.process.kill()
        self.process.wait()


class Owner:
    """The API of the review page, on a server of its own that keeps transcripts."""

    def __init__(self, run, store, **options):
        self.client = client_of(run, store, log=True, review_token=REVIEW_TOKEN, **options)

    def send(self, method, path, body=None, **query):
        headers = {"authorization": f"Bearer {REVIEW_TOKEN}"}
        return self.client.request(method, f"/api/review/{path}", json=body, params=query, headers=headers)

    def __call__(self, method, path, body=None, **query):
        response = self.send(method, path, body, **query)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def found(self, **search):
        return [each["id"] for each in self("GET", "conversations", **search)]

    def talk(self, *turns, ends=False, **opening):
        """A customer's conversation. `last` is its last reply."""
        talk = Talk(self.client, **opening)
        for turn in turns:
            talk.last = talk.say(turn)
        if ends:
            self.client.delete(talk.path)
        return talk
