// What is booked? A list, or one day's diary. Those in doubt come first in both.

import { $, ask, button, element, quiet } from "./parts.js";
import { announce, badge, bot, call, download, go, link, moment, number, open, paged, row, textBox } from "./review-parts.js";

const STATUSES = {
  unsettled: ["in doubt: the desk never confirmed it", "bad"], cancelling: ["in doubt: the desk never confirmed its cancellation", "bad"],
  standing: ["standing", ""], cancelled: ["cancelled", "past"], replaced: ["replaced", "past"], refused: ["refused", "past"],
};
const isDay = (text) => /^\d{4}-\d\d-\d\d$/.test(text);
const dayAfter = (day, days) => new Date(Date.parse(day) + days * 86_400_000).toISOString().slice(0, 10);

export async function bookingsView({ day, words = "" }) {
  await open();
  const items = element("ul", { id: "bookings", className: "plain lines" });
  const more = day ? items.append(...(await call("GET", `diary/${encodeURIComponent(day)}`)).map(item)) : await paged(items, "bookings", { words }, item);
  const none = bot.keeps_bookings ? "No booking fits." : "This server’s bookings are simulated. Give it a --store or a --book hook to keep them.";
  return {
    parts: [
      element("div", { className: "row spread wrap heading" }, element("h2", {}, "What is booked?"),
        row(link("List", "bookings", {}, { id: "as-list", className: "tab", ariaCurrent: String(!day) }),
          link("Diary", "bookings", { day: bot.today }, { id: "as-diary", className: "tab", ariaCurrent: String(Boolean(day)) }),
          button("Export to Excel", () => download("bookings.xlsx", "bookings.xlsx")))),
      element("section", { className: "card" }, day ? dayChoice(day) : searchBox(words), !day && !words && totals(), items, !items.children.length && quiet(none), more,
        day && items.querySelector(".undated") && quiet("A booking with no day is shown on the day that it was made, and on the next.")),
    ],
  };
}

// The list has a line for each version of a booking, so its length is not the number that were made.
function totals() {
  const { standing = 0, cancelled = 0, replaced = 0, refused = 0 } = bot.bookings;
  const parts = Object.entries({ standing, "in doubt": bot.in_doubt, cancelled }).filter(([, count]) => count).map(([name, count]) => `${number(count)} ${name}`);
  const others = [replaced && `those that a change replaced (${number(replaced)})`, refused && `those that your desk refused (${number(refused)})`].filter(Boolean);
  return parts.length > 0 && element("p", { id: "totals", className: "quiet" }, `In all: ${parts.join(", ")}.${others.length ? ` The list also has ${others.join(", and ")}.` : ""}`);
}

function submitting(job, ...parts) {
  const form = element("form", { className: "row filters" }, ...parts);
  form.onsubmit = (event) => {
    event.preventDefault();
    job();
  };
  return form;
}

function searchBox(value) {
  const words = textBox({ id: "words", type: "search", ariaLabel: "Search", placeholder: "Name or reference", value });
  return submitting(() => go("bookings", { words: words.value }), words, element("button", {}, "Search"));
}

function dayChoice(value) {
  const day = element("input", { id: "day", type: "date", ariaLabel: "Day", value, required: true });
  const step = (text, days, ariaLabel) => link(text, "bookings", { day: dayAfter(value, days) }, { id: `step${days}`, className: "tab", ariaLabel });
  return submitting(() => go("bookings", { day: day.value }), step("‹", -1, "The day before"), day, element("button", {}, "Show"), step("›", 1, "The day after"));
}

function when({ starts, ends, changed }) {
  const date = (text) => new Date(`${text.slice(0, 10)}T12:00`).toLocaleDateString([], { weekday: "short", day: "numeric", month: "short" });
  const whole = (text) => (isDay(text) ? date(text) : `${date(text)}, ${text.slice(11)}`);
  if (!starts) return element("span", { className: "undated" }, "No day given", element("small", {}, `As of ${moment(changed)}`));
  if (!ends || ends === starts) return whole(starts);
  return `${whole(starts)} – ${ends.slice(0, 10) === starts.slice(0, 10) ? ends.slice(11) : whole(ends)}`;
}

function item(booking) {
  const { key, status, hooked, reference, domain, name, entity, details, caller, conversation } = booking;
  // With no day among its slots, it is told by its row: a sailing, say.
  const cells = bot.undated.includes(domain) ? Object.entries(entity).filter(([, cell]) => cell && cell !== name) : [];
  const facts = Object.entries({ ...Object.fromEntries(cells), ...details, ...caller }).map(([slot, value]) => `${slot.replaceAll("_", " ")}: ${typeof value === "string" ? value : JSON.stringify(value)}`);
  const isInDoubt = STATUSES[status][1] === "bad";

  const settle = (label, outcome) => button(label, async () => {
    const untold = hooked ? "Neither the customer nor your own desk is told." : "The customer is not told.";
    if (!(await ask(`Mark ${reference} as ${outcome}? ${untold}`, `Mark as ${outcome}`, "Go back"))) return;
    await call("PUT", `bookings/${key}`, { status: outcome });
    const renewed = item({ ...booking, status: outcome });
    node.replaceWith(renewed);
    (renewed.querySelector("a, button") ?? $("view")).focus();
    announce(`${reference} is marked as ${outcome}.`);
    await open();
    $("totals")?.replaceWith(totals());
  }, { ariaLabel: `${label}: ${reference}` });

  const node = element("li", { className: "booking" }, element("span", {}, when(booking)),
    element("div", {}, element("b", {}, name || domain), " ", badge(...STATUSES[status]),
      element("small", {}, [reference, ...facts, !conversation && "customer erased"].filter(Boolean).join(" · "))),
    row(conversation && bot.keeps_transcripts && link("Conversation", "conversations", { id: conversation }),
      isInDoubt && settle("It stands", "standing"), (isInDoubt || status === "standing") && settle("Cancel", "cancelled")));
  return node;
}
