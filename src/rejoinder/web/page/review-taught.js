// What the bot has been taught. Any lesson can be taken back.

import { $, ask, button, element, quiet, reporting } from "./parts.js";
import { announce, bot, call, card, link, moment, open, row } from "./review-parts.js";
import { effectView } from "./review-teaching.js";

const OUTCOMES = {
  running: "Learning, which takes a minute or more. You may leave this page.",
  live: "It understood your conversations better, and went live.",
  "no better": "It understood your conversations no better, so the bot was left as it was. Your corrections still hold.",
  worse: "It took too many other messages in a new way, so the bot was left as it was. Your corrections still hold.",
  failed: "It failed, so the bot was left as it was. The server’s log says why.",
  withdrawn: "You took it back.",
};

export async function taughtView() {
  const items = (await call("GET", "lessons")).map(item);
  const none = quiet("Nothing yet. Correct a conversation, or settle something under Wanted.");
  return {
    parts: [
      card("What you have taught the bot", items.length ? element("ul", { id: "lessons", className: "plain lines" }, ...items) : none),
      bot.can_retrain && (await retrainingCard()),
    ],
  };
}

async function retrainingCard() {
  const attempts = element("ul", { id: "retrainings", className: "plain lines", ariaLive: "polite" });
  let shown = "", timer;

  async function fill() {
    const found = await call("GET", "retrainings");
    if (shown !== (shown = JSON.stringify(found))) attempts.replaceChildren(...found.map(attempt));
    clearTimeout(timer);
    if (found[0]?.status === "running") timer = setTimeout(() => attempts.isConnected && reporting(fill)(), 3000);
  }
  function attempt({ id, time, status, effect }, place) {
    const isOpen = place === 0 && ["worse", "no better"].includes(status);
    async function withdraw() {
      if (!(await ask("Go back to the bot as it was before this retraining?", "Take back"))) return;
      await call("DELETE", `retrainings/${id}`);
      await fill();
      start.focus();
    }
    return element("li", {},
      element("div", { className: "row spread" }, element("div", {}, OUTCOMES[status], element("small", {}, moment(time))),
        status === "live" && button("Take back", withdraw)),
      isOpen && quiet(effect?.changed.length || effect?.unjudged.length ? "Say below which meaning of each is right, and then press Retrain again." : "It learns best from several corrections of the same kind."),
      effect?.checked > 0 && effectView(effect, place ? 5 : 60, isOpen ? judging : undefined));
  }
  const start = button("Retrain", () => call("POST", "retrainings").then(fill), { id: "retrain" });
  await fill();
  return card("Retraining", element("div", { className: "row spread filters" },
    quiet("Your corrections hold without this. Retraining works them into the bot’s own grasp of English, so they may reach further. It goes live only if it understands earlier conversations better."), start), attempts);
}

// The owner's word on a reading that a refused reader changed.
function judging({ id, number, text, acts }) {
  const judge = (label, heard, outcome) => heard.length > 0 && button(label, async () => {
    await call("POST", `conversations/${id}/turns/${number}/confirm`, { heard });
    const next = buttons.parentNode.nextElementSibling?.querySelector("button");
    buttons.replaceWith(element("p", { className: "correction" }, outcome));
    (next ?? $("retrain")).focus();
  }, { ariaLabel: `${label}: ${text}` });
  const buttons = row(judge("The old is right", acts[0], "The old is right. Any retraining must keep it."),
    judge("The new is right", acts[1], "The new is right, and holds from now on."),
    link("Neither: correct it", "conversations", { id, turn: number }, { ariaLabel: `Neither: correct it: ${text}` }));
  return buttons;
}

function reachOf(reach) {
  if (!reach) return "This holds for that message only.";
  return `In other messages, “${reach[0]}” is ${reach[1] ? `taken to mean “${reach[1]}”` : "ignored where the bot has no use for it"}.`;
}

function inWords({ kind, words, means, answer }, reach) {
  if (kind === "phrase") return `In any message, “${words}” is ${means ? `read as “${means}”` : "ignored"}`;
  if (kind === "sentence") return `“${words}” means ${means}. ${reachOf(reach)}`;
  return answer ? `“${means}” is answered: ${answer}` : `“${words}” asks the FAQ’s question “${means}”`;
}

function item({ id, time, session, number, lesson, reach }) {
  async function remove() {
    if (!(await ask(`Take this back? ${inWords(lesson, reach)}`, "Take back"))) return;
    // A correction goes with all that it taught.
    await (session ? call("PUT", `conversations/${session}/turns/${number}`, {}) : call("DELETE", `lessons/${id}`));
    node.parentNode.replaceChildren(...(await call("GET", "lessons")).map(item));
    $("view").focus();
    announce("It is taken back.");
    await open();
  }
  const node = element("li", { className: "row spread" }, element("div", {}, inWords(lesson, reach),
    element("small", {}, moment(time), session && " · ", session && link("Conversation", "conversations", { id: session, turn: number }))), button("Take back", remove));
  return node;
}
