// Erasing a customer's data, on their request.

import { ask, button, element, quiet, reporting } from "./parts.js";
import { announce, call, card, counted, field, link, open, textBox } from "./review-parts.js";

export async function eraseView() {
  const who = textBox({ required: true, minLength: 3 }), found = element("div", { id: "found" });
  const form = element("form", { className: "row end filters" }, field("Their phone, email, name, reference or customer number", who), element("button", {}, "Find"));

  async function erase() {
    const conversations = [...found.querySelectorAll("input:checked")].map((box) => box.value);
    if (!conversations.length) throw new Error("Tick the conversations to erase.");
    const what = counted(conversations.length, "conversation");
    if (!(await ask(`Erase ${what}, and the customer’s details in their bookings, for good?`, "Erase", "Go back"))) return;
    await call("POST", "customers/erase", { conversations });
    found.replaceChildren();
    Object.assign(who, { value: "" }).focus();
    announce(`Erased ${what}.`);
    await open();
  }
  form.onsubmit = reporting(async (event) => {
    event.preventDefault();
    const { traces, openings } = await call("POST", "customers/find", { who: who.value });
    const items = traces.conversations.map((id) => item(id, openings[id], traces.bookings.filter((each) => each.conversation === id)));
    if (!items.length) return found.replaceChildren(quiet("The store holds nothing with that."));
    found.replaceChildren(quiet("Untick any that are someone else’s."), element("ul", { className: "plain lines" }, ...items),
      button("Erase", erase, { className: "danger" }));
  });
  const limits = "Conversations and transcripts go. Bookings keep their place and time, and lose all details. Your own desk, backups and earlier exports are not reached.";
  return { parts: [card("Erase a customer’s data", quiet(limits), form, found)] };
}

function item(id, opening, bookings) {
  const lines = bookings.map(({ name, domain, reference, details }) => element("small", {},
    [name || domain, reference, ...Object.entries(details).map(([slot, value]) => `${slot.replaceAll("_", " ")}: ${value}`)].join(" · ")));
  // In another tab, so that the ticks stay. An opener passes its token on.
  const transcript = opening && link("Read it", "conversations", { id }, { target: "_blank", rel: "opener" });
  return element("li", { className: "row spread" }, element("label", { className: "row" }, element("input", { type: "checkbox", checked: true, value: id }),
    element("div", {}, element("b", {}, opening ? `“${opening}”` : "A conversation with no transcript"), ...lines)), transcript);
}
