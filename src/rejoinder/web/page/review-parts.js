// What the views of the owner's page share.

import { $, ask, button, element, quiet, reporting, request, signIn } from "./parts.js";

export const PAGE_SIZE = 50;
export const bot = {};

// Signs in if need be, and reads what the server says of the bot.
let opening = null;
export function open() {
  opening ??= signIn("review", "This page needs the review token, which the server prints when it starts.")
    .then((found) => {
      Object.assign(bot, found);
      $("name").textContent = bot.name;
      Object.assign($("in-doubt"), { hidden: !bot.in_doubt, textContent: `${bot.in_doubt} in doubt` });
    })
    .finally(() => (opening = null));
  return opening;
}

// If the token has changed, the page asks for the new one and tries again, so no work is lost.
async function send(method, path, body) {
  try {
    return await request(method, `review/${path}`, body);
  } catch (error) {
    if (error.status !== 401) throw error;
    await open();
    return request(method, `review/${path}`, body);
  }
}

export async function call(...parts) {
  const response = await send(...parts);
  return response.status === 204 ? null : response.json();
}

export async function download(path, name) {
  const href = URL.createObjectURL(await (await send("GET", path)).blob());
  element("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

// The address

export const query = (filters) => new URLSearchParams(Object.entries(filters).filter(([, value]) => value)).toString();
export const address = (view, filters = {}) => `#${[view, query(filters)].filter(Boolean).join("?")}`;
export const link = (text, view, filters, properties = {}) => element("a", { href: address(view, filters), ...properties }, text);
export const go = (view, filters) => (location.hash = address(view, filters));

export function place() {
  const [view, filters] = location.hash.slice(1).split("?");
  return { view, filters: Object.fromEntries(new URLSearchParams(filters)) };
}

// The one form that is open

export const editing = { form: null, isChanged: () => Boolean(editing.form?.isConnected && editing.form.dataset.changed) };

export async function mayClose() {
  if (editing.isChanged() && !(await ask("Discard what you have entered?", "Discard"))) return false;
  editing.form?.remove();
  return true;
}

// `save` runs once at a time, and its refusal is shown beside the button. Cancel gives the focus back to `opener`.
export function editor(opener, save, ...parts) {
  const cancel = button("Cancel", async () => (await mayClose()) && opener.focus());
  const refusal = element("p", { className: "refusal", role: "alert" });
  const form = element("form", { className: "editor" }, ...parts,
    element("div", { className: "row wrap" }, refusal, element("button", { className: "primary" }, "Save"), cancel));
  form.oninput = () => {
    form.dataset.changed = "yes";
    refusal.textContent = "";
  };
  form.onsubmit = reporting(async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    refusal.textContent = "";
    await save().catch((error) => (refusal.textContent = error.message));
    form.ariaBusy = null;
  });
  return (editing.form = form);
}

// Small parts

export const number = (count) => count.toLocaleString();
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const moment = (seconds) => new Date(1000 * seconds).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const badge = (text, kind = "") => element("span", { className: `badge ${kind}` }, text);
export const card = (title, ...parts) => element("section", { className: "card" }, element("h2", {}, title), ...parts);
export const row = (...parts) => element("div", { className: "row wrap" }, ...parts);
export const textBox = (properties) => element("input", { autocomplete: "off", maxLength: 200, ...properties });
export const field = (label, control) => element("label", { className: "field" }, element("span", {}, label), control);
export const announce = (text) => ($("done").textContent = text);
export const unlogged = () => !bot.keeps_transcripts && quiet("This server keeps no transcripts. Start it with --log to fill this view.");

// A domain is named once for the acts that follow it.
export function reading(meant) {
  const domainOf = (words = "") => words.match(/^[^:“]+: /)?.[0] ?? "";
  const parts = meant.map((words, n) => (domainOf(words) === domainOf(meant[n - 1]) ? words.slice(domainOf(words).length) : words));
  return parts.join("; ") || "nothing";
}

export function choice(properties, options, value = "") {
  const select = element("select", properties, ...Object.entries(options).map(([key, label]) => new Option(label, key)));
  return Object.assign(select, { value });
}

export function periodChoice(view, days) {
  const periods = { 1: "Today", 7: "Last 7 days", 30: "Last 30 days", 90: "Last 90 days", 365: "Last year" };
  return choice({ id: "period", ariaLabel: "Period", onchange: (event) => go(view, { days: event.target.value }) }, periods, days);
}

// Fills `holder` a page at a time. Resolves to the button for more.
export async function paged(holder, path, filters, item) {
  let offset = 0;
  async function extend() {
    const found = await call("GET", `${path}?${query({ ...filters, offset })}`), items = found.map(item);
    holder.append(...items);
    offset += found.length;
    more.hidden = found.length < PAGE_SIZE;
    return items[0];
  }
  const more = button("Show more", async () => (await extend())?.querySelector("a, button")?.focus());
  await extend();
  return more;
}

const STAGES = new Map(Object.entries({
  "not understood": "When the bot did not understand their words", "no match": "When nothing in your tables matched", "not free": "When the time was not free",
  "read-back": "When asked to confirm", "desk failed": "When the booking desk failed",
  "hand-off failed": "When the hand-off failed", question: "At another question",
  unanswered: "When they asked about something that the bot does not know",
  "no other": "When there was nothing else to offer", "no person": "When they asked for a person, and there is none",
  "no booking": "When their booking was not found", "not possible": "When the bot could not do it",
}));
export const stageName = (stage) => STAGES.get(stage) ?? `When asked for the ${stage.replace(/^ask /, "")}`;
