"""The whole loop: a wording fails, the owner corrects twenty conversations, and a retrained bot does better.

The wordings are model-written. Their kind is rhyming slang, in which a "dog and bone" is a phone.
"""

import csv
import shutil

from serving import REVIEW_TOKEN, Talk, client_of

import rejoinder
from rejoinder.tasks.loading import TOWN

SEEN = [
    "what's their dog and bone?",
    "give us the dog and bone",
    "got a dog and bone for them?",
    "dog and bone please",
    "I need the dog and bone",
    "and the dog and bone?",
    "tell me its dog and bone",
    "can I have their dog and bone",
    "do you know the dog and bone",
    "just the dog and bone, ta",
]
UNSEEN = [
    "would you happen to have a dog and bone for that place?",
    "chuck me their dog and bone mate",
    "I'm after the dog and bone",
    "any chance of a dog and bone?",
    "could you read out the dog and bone",
    "right, what dog and bone have they got",
]
PHONE = ["Request", "restaurant", "phone", "?"]
ROWS = list(csv.DictReader((TOWN / "restaurants.csv").read_text(encoding="utf-8").splitlines()))


def about(client, row):
    talk = Talk(client)
    talk.say(f"I'm looking for {row['name']}")
    return talk


def understood(client, texts):
    return sum(about(client, ROWS[-1]).say(text)["heard"] == [PHONE] for text in texts)


def addresses_added(client):
    """How often the address comes with the phone number, for restaurants that no correction is about."""
    talks = [Talk(client) for _ in ROWS[20:]]
    for talk, row in zip(talks, ROWS[20:], strict=True):
        talk.say([["Inform", "restaurant", "name", row["name"]]])
    replies = (talk.say([PHONE])["acts"] for talk in talks)
    return sum("address" in [act[2] for act in acts] for acts in replies) / len(ROWS[20:])


def test_corrections_teach_the_reader_and_the_policy(reader, sqlite, tmp_path):
    # A named store would make bookings real, and rules would then answer these questions in acts too.
    before = client_of(reader, None)
    assert understood(before, UNSEEN) <= 1 and addresses_added(before) == 0

    client = client_of(reader, sqlite, log=True, review_token=REVIEW_TOKEN)
    client.headers["authorization"] = f"Bearer {REVIEW_TOKEN}"
    for text, row in zip(SEEN * 2, ROWS, strict=False):
        talk = about(client, row)
        talk.say(text)
        talk.say("thanks, bye")
        said = [["Inform", "restaurant", slot, row[slot]] for slot in ("phone", "address")]
        correction = {"heard": [PHONE], "said": said}
        client.put(f"/api/review/conversations/{talk.id}/turns/2", json=correction).raise_for_status()

    task = shutil.copytree(TOWN, tmp_path / "town") / "task.toml"
    task.with_name("logs.jsonl").write_bytes(client.get("/api/review/export").content)
    task.write_text('dialogues = "logs.jsonl"\n' + task.read_text(encoding="utf-8"), encoding="utf-8")
    run = rejoinder.train(task, out=tmp_path / "run", settings={"fault_weight": 0})

    after = client_of(run, None)
    assert understood(after, UNSEEN) >= len(UNSEEN) - 1 and addresses_added(after) > 0.5
    assert understood(after, ["what is the phone number?"]) and not understood(after, ["can I bring my dog?"])
