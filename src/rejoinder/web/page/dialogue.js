// The view of a task: the chat, and beside it what the agent believes, finds and weighs.

import { $, addMessage, api, button, element, inOrder, mount, player, quiet, scrollLog } from "./parts.js";

const PAUSE = 900;
let conversation = null;
let rewards = [];

export async function showDialogue(run) {
  mount("dialogue-view");
  const simulation = player("Let a simulated user talk", PAUSE, prepareSimulation, simulateTurn);
  const restart = button("New conversation", async () => {
    await open(false);
    $("text").focus();
  });
  restart.addEventListener("click", simulation.stop);
  $("tools").replaceChildren(simulation.control, restart);
  $("text").maxLength = run.longest_text;
  $("composer").onsubmit = (event) => {
    event.preventDefault();
    const text = $("text").value.trim();
    if (!text) return;
    $("text").value = "";
    simulation.stop();
    inOrder(() => send(text));
  };
  await open(false);
  $("text").focus();
}

async function open(simulated) {
  if (conversation) await api("DELETE", `conversations/${conversation.id}`).catch(() => {});
  conversation = await api("POST", "conversations", { simulated_user: simulated });
  rewards = [];
  $("log").replaceChildren();
  addMessage("theirs", conversation.text);
  $("goal-card").hidden = !simulated;
  $("goal").replaceChildren(...Object.entries(conversation.goal ?? {}).map(([domain, wish]) =>
    chips(domain, [...Object.entries({ ...wish.search, ...wish.book }), ...(wish.request ?? []).map((slot) => [slot, "?"])])));
  showInsight({ belief: {}, matches: null, probabilities: [] });
}

async function send(text) {
  if (conversation.goal) await open(false);
  const mine = addMessage("mine", text);
  try {
    showTurn(mine, await api("POST", `conversations/${conversation.id}/turns`, { text, explain: true }));
  } catch (error) {
    mine.remove();
    $("text").value ||= text;
    throw error;
  }
}

async function prepareSimulation() {
  if (conversation.goal && !conversation.over) return;
  addMessage("aside", "Finding a simulated user…");
  await open(true);
}

async function simulateTurn() {
  const turn = await api("POST", `conversations/${conversation.id}/turns`, { explain: true });
  if (turn.user_text) showTurn(addMessage("mine", turn.user_text), turn);
  if (turn.user_left) addMessage("aside", turn.user_text ? "The simulated user has left." : "The simulated user hung up.");
  conversation.over = turn.user_left;
  return !turn.user_left;
}

function showTurn(mine, turn) {
  mine.lastChild.textContent = formatActs(turn.heard);
  addMessage("theirs", turn.text, formatActs(turn.acts));
  if (!turn.insight) return;
  if (turn.insight.previous_reward !== null) rewards[rewards.length - 1] = turn.insight.previous_reward;
  rewards.push(turn.insight.reward);
  showInsight(turn.insight);
  scrollLog();
}

function formatActs(acts) {
  const groups = new Map();
  for (const [intent, domain, slot, value] of acts) {
    const head = (domain === "general" ? intent : `${intent} ${domain}`).toLowerCase();
    const part = slot === "none" ? [] : [slot.toLowerCase() + (["?", "none"].includes(value) ? "" : `=${value}`)];
    groups.set(head, [...(groups.get(head) ?? []), ...part]);
  }
  return [...groups].map(([head, parts]) => (parts.length ? `${head}(${parts.join(", ")})` : head)).join(" · ");
}

function showInsight({ belief, matches, probabilities }) {
  const fill = (id, nodes, otherwise) => $(id).replaceChildren(...(nodes.length ? nodes : [quiet(otherwise)]));
  fill("belief", Object.entries(belief).map(([domain, slots]) => chips(domain, Object.entries(slots))),
    "What you ask for appears here.");
  $("count").textContent = matches ? `${matches.count.toLocaleString("en")} in ${matches.domain}` : "";
  fill("rows", matches?.count ? [table(matches)] : [], matches ? "No row matches." : "No table is under discussion.");
  fill("chances", probabilities.map((act) => bar(act.act, act.probability, act.probability, act.chosen)),
    "The policy's view of each act appears here.");
  const bars = rewards.flatMap((reward, turn) => (reward === null ? [] : [bar(`turn ${turn + 1}`, Math.exp(reward), reward, true)]));
  fill("rewards", bars, rewards.length ? "This run's method learns no reward." : "Nearer 0 is more like the demonstrations.");
}

function chips(title, pairs) {
  return element("div", { className: "chips" }, element("b", {}, title),
    ...pairs.map(([slot, value]) => element("span", {}, element("i", {}, slot), ` ${value}`)));
}

function table({ columns, rows }) {
  const line = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  return element("table", {}, element("thead", {}, line("th", columns)),
    element("tbody", {}, ...rows.map((row) => line("td", row))));
}

function bar(label, share, number, chosen) {
  const filled = element("div");
  filled.style.width = `${100 * Math.min(share, 1)}%`;
  return element("div", { className: chosen ? "bar chosen" : "bar" }, element("span", {}, label),
    element("div", {}, filled), element("span", {}, number.toFixed(2)));
}
