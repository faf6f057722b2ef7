// What the bot has been taught. Any lesson can be taken back.

import { $, ask, button, element, quiet } from "./parts.js";
import { announce, call, card, link, moment, open } from "./review-parts.js";

export async function taughtView() {
  const items = (await call("GET", "lessons")).map(item);
  const none = quiet("Nothing yet. Correct a conversation, or settle something under Wanted.");
  return { parts: [card("What you have taught the bot", items.length ? element("ul", { id: "lessons", className: "plain lines" }, ...items) : none)] };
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
    session ? link("See the correction", "conversations", { id: session, turn: number }) : button("Take back", remove));
  return node;
}
