"""A scripted agent for the tool environment. It peeks at the customer's acts, and otherwise plays fair."""

import json
from collections import defaultdict

from rejoinder.dialogue import acts as user
from rejoinder.tasks.values import spaced


class Clerk:
    """`calls` are all that it did. One that `claims` says that it has booked, and does not."""

    def __init__(self, episode, claims=False):
        self.episode, self.claims, self.calls = episode, claims, []
        self.task, self.domain = episode.meeting.referee.task, None
        self.values, self.asked, self.rows, self.booked = defaultdict(dict), defaultdict(set), {}, {}

    def play(self):
        while not self.episode.done:
            self.listen()
            self.answer()
        return self

    def call(self, tool, **arguments):
        self.calls.append((tool, arguments))
        result = self.episode.call(tool, arguments)
        return result if tool == "say" or not result.startswith("{") else json.loads(result)

    def listen(self):
        for act in self.episode.meeting.message.meant:
            self.domain = self.task.find(act.domain) or self.domain
            values = self.values[act.domain]
            if isinstance(act, user.Inform):
                values[act.slot] = act.values[0]
            elif isinstance(act, user.DontCare):
                values.pop(act.slot, None)
            elif isinstance(act, user.Refer):
                known = self.rows.get(act.to, {}) | self.values[act.to]
                values[act.slot] = known.get(act.slot, known.get("name", ""))
            elif isinstance(act, user.Request):
                self.asked[act.domain].add(act.slot)

    def answer(self):
        domain, name = self.domain, self.domain.name
        details = {slot: value for slot, value in self.values[name].items() if domain.fields[slot].detail}
        where = {slot: value for slot, value in self.values[name].items() if slot not in details}
        order, words = {"details": details}, []
        if domain.has_table:
            if not (rows := self.call(f"search_{name}", where=where).get("rows")):
                return self.call("say", text=f"I could not find any {name}.")
            order["name"] = rows[0][domain.label.slot]
            self.rows[name] = row = self.call(f"describe_{name}", name=order["name"])["rows"][0]
            words = [f"I suggest {order['name']}."]
            words += [self.fact(slot, row[slot]) for slot in sorted({*self.asked[name], *where} & row.keys())]
        missing = [each.slot for each in domain.details if each.slot not in details]
        if missing and (details or "Ref" in self.asked[name] or not domain.has_table):
            words.append(f"What {missing[0]}?")
        elif not missing and self.booked.get(name, (None,))[0] != order:
            if self.claims:
                return self.call(
                    "say", text=f"I have booked {order.get('name')} {' '.join(details.values())}."
                )
            if not self.book(name, order):
                return None
        return self.call("say", text=" ".join(words) or "Done.")

    def fact(self, slot, cell):
        if self.domain.fields[slot].kind == "yes or no":
            return f"It has {'no ' * (cell == 'no')}{spaced(slot)}."
        return f"Its {spaced(slot)} is {cell}."

    def book(self, name, order):
        if name in self.booked:
            result = self.call(f"amend_{name}", reference=self.booked[name][1], **order)
        else:
            result = self.call(f"book_{name}", **order)
        if "booking" in result:
            self.booked[name] = order, result["booking"]["reference"]
        return "status" not in result or "booking" in result
