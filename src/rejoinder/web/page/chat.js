// The customer's chat. All that it shows is in `chat`, which the tab keeps through reloads.
// A message waits in the outbox, under one idempotency key, until the server has answered it.

import { showChips } from "./chips.js";
import { showPanels } from "./panels.js";
import { $, api, ask, button, element, formatActs, kept, message, pause, reporting, request, signIn } from "./parts.js";

const SIMULATED_PAUSE = 900;
const DOUBLE_CLICK = 400;
const ENDED = "The earlier conversation has ended, and a new one begins here. Any bookings from it still stand.";
let run, chat;
let sending = false, playing = null, offeredAt = 0;

const blank = () => ({ id: null, turns: 0, lines: [["theirs", run.greeting]], outbox: [], standing: [], quick: [], chips: [], rewards: [] });
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

async function start() {
  run = await signIn("run", "This server needs its token.");
  document.title = $("name").textContent = run.name;
  $("method").textContent = run.method.toUpperCase();
  $("text").maxLength = run.longest_text;
  $("text").value = kept.get("draft") ?? "";
  $("notice").hidden = !run.keeps_transcripts;
  $("simulation").hidden = !run.simulated_users;
  $("text").oninput = () => kept.set("draft", $("text").value);
  $("composer").onsubmit = submit;
  $("restart").onclick = reporting(restart);
  $("inspect").onclick = () => inspect($("panels").hidden);
  $("simulate").onclick = reporting(simulate);
  $("retry").onclick = () => { $("text").focus(); deliver(); };
  $("discard").onclick = discard;
  addEventListener("pageshow", (event) => event.persisted && location.reload());

  chat = kept.get("chat") ?? blank();
  const given = new URLSearchParams(location.hash.slice(1)).get("conversation");
  if (given) history.replaceState(null, "", location.pathname + location.search);
  if (given && given !== chat.id) chat = { ...blank(), id: encodeURIComponent(given) };
  inspect(kept.get("inspect") ?? false);
  show(true);
  if (window === top) $("text").focus();
  if (chat.outbox.length) await deliver();
  else if (chat.id) await catchUp();
}

function inspect(open) {
  kept.set("inspect", open);
  $("panels").hidden = !open;
  $("inspect").ariaExpanded = String(open);
  document.body.classList.toggle("inspecting", open);
  $("scroll").scrollTop = $("scroll").scrollHeight;
}

// Lines are only added, so that a screen reader reads each once, unless the whole log is `renewed`.
function show(renewed = false) {
  kept.set("chat", chat);
  if (renewed) $("log").replaceChildren();
  $("log").append(...chat.lines.slice($("log").children.length).map((line) => message(...line)));
  $("outbox").replaceChildren(...chat.outbox.map(({ label }) => message("mine unanswered", label)));
  const idle = !(chat.outbox.length || chat.goal);
  $("quick").replaceChildren(...(idle ? chat.quick : []).map((reply) => button(reply.label, (event) => press(reply, event))));
  showChips(idle ? chat.chips ?? [] : [], press);
  offeredAt = performance.now();
  $("standing").hidden = !chat.standing.length;
  const count = chat.standing.length > 1 ? `Your ${chat.standing.length} bookings` : "Your booking";
  $("standing").firstChild.textContent = run.simulated_bookings ? `${count} (simulated)` : count;
  $("standing").lastChild.replaceChildren(...chat.standing.map(standingItem));
  showPanels(chat);
  $("scroll").scrollTop = $("scroll").scrollHeight;
}

function standingItem(words, place) {
  const path = chat.files?.[place];
  return element("li", {}, words, path && " ", path && button("Add to calendar", () => download(path)));
}

// A plain link would not carry the token.
async function download(path) {
  const href = URL.createObjectURL(await (await request("GET", `conversations/${chat.id}/${path}`)).blob());
  element("a", { href, download: "booking.ics" }).click();
  URL.revokeObjectURL(href);
}

function press(reply, event) {
  if (event.detail > 1 && performance.now() - offeredAt < DOUBLE_CLICK) return;
  $(event.pointerType === "touch" ? "scroll" : "text").focus();
  send(reply.label, { quick_reply: reply });
}

function submit(event) {
  event.preventDefault();
  const text = $("text").value.trim();
  if (!text) return;
  kept.set("draft", ($("text").value = ""));
  if (chat.goal) forget();
  send(text, { text });
}

function send(label, turn) {
  const early = chat.outbox.length > 0; // it cannot agree to a read-back that has yet to be shown
  chat.outbox.push({ label, key: newKey(), turn: { ...turn, early, explain: true } });
  show();
  deliver();
}

async function deliver() {
  if (sending) return;
  sending = $("stuck").hidden = true;
  for (let failures = 0; chat.outbox.length && $("stuck").hidden;) {
    const mine = chat;
    $("waiting").textContent = failures ? "Still trying to reach the server" : "Waiting for a reply";
    $("scroll").scrollTop = $("scroll").scrollHeight;
    try {
      await deliverFirst(mine);
      failures = 0;
    } catch (error) {
      if (mine !== chat) continue;
      if (error.status === 404 && chat.id) lapse();
      else if (error.status === 412) await reporting(withdraw)();
      else if (!error.status || [429, 503].includes(error.status)) await pause(Math.min(500 * 2 ** failures++, 8000));
      else Object.assign($("stuck"), { hidden: false }).firstElementChild.textContent = error.message;
    }
    show();
  }
  $("waiting").textContent = "";
  sending = false;
}

async function deliverFirst(mine) {
  const [first] = mine.outbox;
  mine.id ??= (await api("POST", "conversations", {})).id;
  first.turn.after = mine.turns;
  kept.set("chat", chat);
  const reply = await api("POST", `conversations/${mine.id}/turns`, first.turn, first.key);
  mine.outbox.shift();
  note(mine, first.label, reply);
}

function note(mine, text, reply) {
  mine.lines.push(["mine", text, formatActs(reply.heard)], ["theirs", reply.text, formatActs(reply.acts)]);
  Object.assign(mine, { turns: reply.turns, standing: reply.standing ?? [], files: reply.calendar_files, quick: reply.quick_replies ?? [], chips: reply.chips ?? [] });
  mine.insight = reply.insight ?? mine.insight;
  if (typeof reply.insight?.reward === "number") mine.rewards.push([reply.turns, reply.insight.reward]);
}

function lapse() {
  Object.assign(chat, { id: null, turns: 0, quick: [], chips: [], standing: [], insight: null, rewards: [], goal: null });
  chat.lines.push(["aside", ENDED]);
}

// The conversation has gone on in another tab, so what was typed here may answer an old question.
async function withdraw() {
  const unsent = chat.outbox.splice(0).map(({ label }) => label);
  kept.set("draft", ($("text").value = [...unsent, $("text").value].filter(Boolean).join(" ")));
  await catchUp();
  chat.lines.push(["aside", "This conversation went on elsewhere, so your message was not sent. It is in the box below."]);
}

async function catchUp() {
  const mine = chat, state = await api("GET", `conversations/${mine.id}`).catch((error) => {
    if (error.status !== 404) throw error;
  });
  if (mine !== chat || mine.outbox.length || state?.turns <= mine.turns) return;
  if (state) {
    const lines = (state.transcript ?? []).map(([speaker, text]) => [speaker === "user" ? "mine" : "theirs", text]);
    Object.assign(chat, { turns: state.turns, standing: state.standing ?? [], files: state.calendar_files, quick: state.quick_replies ?? [], chips: state.chips ?? [], lines });
  } else lapse();
  show(true);
}

async function discard() {
  const [first] = chat.outbox;
  const warning = "Discard this message? If it agreed to a booking, that may still be made, and you will be told.";
  if (!(await ask(warning, "Discard")) || chat.outbox[0] !== first) return;
  chat.outbox.shift();
  $("text").focus();
  show();
  deliver();
}

async function mayForget() {
  if (chat.goal || (chat.lines.length < 2 && !chat.outbox.length)) return true;
  const bookings = chat.standing.length ? " Your bookings will stand, so note their references." : "";
  return ask(`Discard this conversation?${bookings}`, "Discard");
}

function forget() {
  if (chat.id) api("DELETE", `conversations/${chat.id}`).catch(() => {}); // otherwise it expires
  stopPlaying();
  chat = blank();
  $("stuck").hidden = true;
  show(true);
}

async function restart() {
  if (!(await mayForget())) return;
  forget();
  $("text").focus();
}

function stopPlaying() {
  playing = null;
  $("simulate").textContent = "Let a simulated user talk";
}

async function simulate() {
  if (playing) return stopPlaying();
  if (!chat.goal || chat.over) {
    if (!(await mayForget())) return;
    forget();
  }
  const mine = chat, play = (playing = {});
  $("simulate").textContent = "Pause";
  try {
    if (!mine.goal) {
      const { id, goal } = await api("POST", "conversations", { simulated_user: true });
      if (mine.id || mine.outbox.length) return; // the user has begun to talk meanwhile
      Object.assign(mine, { id, goal });
    }
    while (playing === play && !mine.over) {
      const reply = await api("POST", `conversations/${mine.id}/turns`, { explain: true, after: mine.turns });
      if (reply.user_text) note(mine, reply.user_text, reply);
      if ((mine.over = reply.user_left)) mine.lines.push(["aside", `The simulated user ${reply.user_text ? "has left" : "hung up"}.`]);
      show();
      if (!mine.over) await pause(SIMULATED_PAUSE);
    }
  } finally {
    if (playing === play) stopPlaying();
  }
}

reporting(start)();
