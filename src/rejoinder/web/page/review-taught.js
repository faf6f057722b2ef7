// What the bot has been taught. Any lesson can be taken back.

import { $, ask, button, element, quiet, reporting } from "./parts.js";
import { announce, bot, call, card, link, moment, open } from "./review-parts.js";
import { effectView } from "./review-teaching.js";

const OUTCOMES = {
  running: "Learning, which takes a minute or more. You may leave this page.",
  live: "It read your conversations better, and went live.",
  "no better": "It read your conversations no better, so the bot was left as it was.",
  worse: "It changed too many other readings, so the bot was left as it was.",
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
  function attempt({ id, time, status, effect }) {
    async function withdraw() {
      if (!(await ask("Go back to the reader before this one?", "Take back"))) return;
      await call("DELETE", `retrainings/${id}`);
      await fill();
      start.focus();
    }
    return element("li", {},
      element("div", { className: "row spread" }, element("div", {}, OUTCOMES[status], element("small", {}, moment(time))),
        status === "live" && button("Take back", withdraw)),
      effect?.checked > 0 && effectView(effect, 30));
  }
  const start = button("Retrain", () => call("POST", "retrainings").then(fill));
  await fill();
  return card("Retraining", element("div", { className: "row spread filters" },
    quiet("The reader learns from your corrections, so that other wordings may follow. It goes live only if it reads earlier conversations better."), start), attempts);
}

function inWords({ kind, words, means, answer }) {
  if (kind === "phrase") return `In any message, “${words}” is read as “${means}”`;
  if (kind === "sentence") return `“${words}” means ${means}`;
  return answer ? `“${means}” is answered: ${answer}` : `“${words}” asks the FAQ’s question “${means}”`;
}

function item({ id, time, session, number, lesson }) {
  async function remove() {
    if (!(await ask(`Take this back? ${inWords(lesson)}`, "Take back"))) return;
    await call("DELETE", `lessons/${id}`);
    node.remove();
    $("view").focus();
    announce("It is taken back.");
    await open();
  }
  const node = element("li", { className: "row spread" }, element("div", {}, inWords(lesson), element("small", {}, moment(time))),
    session ? link("Correction", "conversations", { id: session, turn: number }) : button("Take back", remove));
  return node;
}
