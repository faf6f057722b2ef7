// Where is that conversation? A search, beside the transcript that is open.

import { ask, button, element, formatActs, message, quiet } from "./parts.js";
import { correctionForm } from "./review-correction.js";
import {
  address, announce, badge, call, choice, counted, download, go, link, mayClose, moment, paged, query, reading, row, stageName, textBox, unlogged,
} from "./review-parts.js";

const ONLY = {
  "": "Show all", failed: "Not understood", abandoned: "Gave up", left: "Left without booking", open: "Still open",
  person: "Asked for a person", handed_off: "Handed off", handoff_failed: "Reached no person", booked: "Booked", corrected: "Corrected",
};

// The list stays as it is while its transcripts are opened one after another.
let list = null;
const shown = () => (list?.node.isConnected ? list : null);

export async function conversationsView({ id = "", turn, ...search }) {
  const left = shown()?.id;
  if (shown()?.query !== query(search)) list = { query: query(search), node: await listCard(search) };
  list.id = id;
  for (const item of list.node.querySelectorAll("li a")) item.ariaCurrent = String(item.dataset.id === id);
  list.node.classList.toggle("aside", Boolean(id));
  const transcript = await transcriptCard(id, search);
  const focus = id ? (transcript.querySelector(`#turn-${Number(turn)}`) ?? transcript) : left && itemOf(left);
  return { parts: [list.node, transcript], focus: focus || null };
}

const itemOf = (id) => [...list.node.querySelectorAll("li a")].find((item) => item.dataset.id === id);

async function listCard(search) {
  const words = textBox({ id: "words", type: "search", ariaLabel: "Search", placeholder: "Words or phone", value: search.words ?? "" });
  const submit = () => go("conversations", { ...search, words: words.value, only: only.value, order: order.value });
  const only = choice({ id: "only", ariaLabel: "Show", onchange: submit }, ONLY, search.only);
  const order = choice({ id: "order", ariaLabel: "Order", onchange: submit }, { "": "Newest first", worst: "Worst first" }, search.order);
  const form = element("form", { role: "search", className: "filters" },
    element("div", { className: "row" }, words, element("button", {}, "Search")), element("div", { className: "row" }, only, order));
  form.onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  const items = element("ul", { id: "list" });
  const more = await paged(items, "conversations", search, (summary) => listItem(summary, search));
  return element("section", { className: "card", ariaLabel: "Conversations" }, form, narrowing(search), items,
    !items.children.length && (unlogged() || quiet("No conversation fits.")),
    row(more, button("Export all as logs", () => download("export", "logs.jsonl"))));
}

// Filters that came from the overview.
function narrowing({ stage, since, until, ...rest }) {
  const period = since && (until ? `From ${moment(since)} to ${moment(until)}` : `Since ${moment(since)}`);
  const words = [stage && `Gave up: ${stageName(stage).toLowerCase()}`, period].filter(Boolean).join(". ");
  return words && element("p", { className: "quiet" }, `${words}. `, link("Clear", "conversations", rest));
}

function listItem(summary, search) {
  const { id, time, turns, opening } = summary;
  const item = element("a", { href: address("conversations", { ...search, id }) },
    element("b", {}, opening || "A conversation in acts"), element("small", {}, `${moment(time)} · ${counted(turns, "turn")}`), badges(summary));
  item.dataset.id = id;
  return element("li", {}, item);
}

function badges(summary) {
  const { failed, abandoned, handed_off: handedOff, handoff_failed: handoffFailed, booked, cancelled, corrected } = summary;
  return element("span", { summary }, failed > 0 && badge(`${failed} not understood`, "bad"),
    booked > 0 && badge(cancelled ? `booked, and cancelled${cancelled < booked ? ` ${cancelled} of ${booked}` : ""}` : "booked", cancelled >= booked ? "past" : ""),
    abandoned && badge(booked ? "then left another request unfinished" : "gave up", "bad"),
    handedOff && badge("handed off", "bad"), handoffFailed && badge("reached no person", "bad"), corrected > 0 && badge(`${corrected} corrected`));
}

async function transcriptCard(id, search) {
  const node = element("section", { className: "card", id: "transcript", tabIndex: -1, ariaLabel: "Transcript" });
  node.classList.toggle("aside", !id);
  if (!id) {
    node.append(quiet("Choose a conversation to read it, or to correct what the bot understood."));
    return node;
  }
  const path = `conversations/${encodeURIComponent(id)}`, back = link("All conversations", "conversations", search);

  async function fill() {
    const exchanges = await call("GET", path);
    node.replaceChildren(element("div", { className: "row spread" }, back, button("Delete transcript", remove)),
      ...exchanges.map((exchange) => exchangeView(`${path}/turns/${exchange.number}`, exchange, changed)));
    return exchanges;
  }
  async function changed(number) {
    const exchanges = await fill(), item = itemOf(id);
    const corrected = exchanges.filter((each) => each.correction).length;
    const failed = exchanges.filter((each) => each.failed && !each.correction).length;
    item?.lastChild.replaceWith(badges({ ...item.lastChild.summary, failed, corrected }));
    node.querySelector(`#turn-${number} button`).focus();
  }
  async function remove() {
    if (!(await ask("Delete this transcript, its corrections and what they taught, for good?", "Delete"))) return;
    await call("DELETE", path);
    node.replaceChildren();
    itemOf(id)?.parentNode.remove();
    go("conversations", search);
  }
  await fill().catch((error) => node.replaceChildren(back, quiet(error.message)));
  return node;
}

function exchangeView(path, exchange, changed) {
  const { number, text, reply, heard, said, understood, failed, lacked, faq, correction } = exchange;
  const note = faq ? ["answered from the FAQ", ...understood] : understood;

  async function correct({ target }) {
    if (!(await mayClose())) return;
    view.append(correctionForm(target, path, exchange, () => changed(number)));
    view.querySelector("input").focus();
  }
  async function undo() {
    if (!(await ask("Take back this correction, and what it taught?", "Take back"))) return;
    await call("PUT", path, {});
    await changed(number);
    announce("The correction is taken back.");
  }
  const view = element("article", { id: `turn-${number}`, tabIndex: -1, ariaLabel: `Turn ${number}` },
    message("mine", text ?? formatActs(heard), `Read as ${reading(note)}`),
    message("theirs", reply ?? formatActs(said)),
    correction && element("p", { className: "correction" }, correctionWords(exchange)),
    row(exchange.text && !exchange.pressed && button("Correct it…", correct, { ariaLabel: `Correct turn ${number}` }),
      correction && button("Take back", undo, { ariaLabel: `Take back the correction of turn ${number}` }),
      !correction && (failed || lacked.length > 0) && badge([failed ? "not understood" : "lacked", lacked.join(", ")].filter(Boolean).join(": "), "bad"),
      exchange.handed_off && badge("handed off", "bad"), exchange.handoff_failed && badge("reached no person", "bad")));
  return view;
}

function correctionWords({ meant, correction: { heard, said, faq, phrase } }) {
  if (faq) return `Meant the FAQ’s question “${faq}”`;
  const first = heard ? `Meant: ${reading(meant)}` : `Should say: ${formatActs(said)}`;
  return phrase ? `${first}\nIn any message, “${phrase.words}” is read as “${phrase.means}”` : first;
}
