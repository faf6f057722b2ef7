// Correcting a turn: in plain words, or from what the tables hold.

import { button, element, quiet, reporting } from "./parts.js";
import { announce, bot, call, choice, editor, field, reading, textBox } from "./review-parts.js";
import { meaningPicker, saveChecked, showEffect } from "./review-teaching.js";

const SCOPES = { like: "Wordings like this", exact: "This message only", phrase: "Certain words, anywhere…" };

export function correctionForm(opener, path, exchange, saved) {
  const plainer = textBox({ maxLength: 2000 }), picker = meaningPicker("Or choose what they meant", bot.choices, bot.faq);
  const words = textBox({ placeholder: "their words" }), means = textBox({ placeholder: "plain words" });
  const preview = element("div", { className: "preview", role: "status" }), effect = element("div");
  const scope = choice({}, SCOPES, "like"), scopeField = Object.assign(field("Apply it to", scope), { hidden: true });
  const phraseFields = element("fieldset", { hidden: true }, element("legend", {}, "In every message, whatever it is about"),
    element("div", { className: "fields" }, field("Read these words", words), field("As", means)));
  let tried = null, picks = [], wordsRead = "";

  // The boxes hold a proposal, which counts only once the owner has chosen to make it a rule.
  const isRule = () => scope.value === "phrase";
  const phrase = () => (isRule() && words.value.trim() && means.value.trim() ? { words: words.value.trim(), means: means.value.trim() } : null);
  const correction = () => (tried.faq ? { faq: tried.faq } : { heard: tried.heard, phrase: phrase(), plainer: wordsRead, exact: scope.value === "exact" });

  async function check() {
    phraseFields.hidden = !isRule();
    const found = await showEffect(effect, path, !scopeField.hidden && (isRule() ? phrase() : scope.value === "like") && correction());
    if (!found || isRule()) return;
    effect.prepend(quiet(reachWords(found.reach)));
    if (!found.reach) scope.value = "exact";
  }

  async function tryOut(trial) {
    tried = await call("POST", `${path}/trial`, trial);
    form.dataset.changed = "yes";
    const isAsBefore = !tried.faq && JSON.stringify(tried.heard) === JSON.stringify(exchange.heard);
    preview.replaceChildren(
      element("p", { className: "correction" }, tried.faq ? `Meant the FAQ’s question “${tried.faq}”` : `Meant: ${reading(tried.meant)}`),
      quiet(isAsBefore ? "That is how it was read already." : `It would then say something like: ${tried.reply}`));
    scopeField.hidden = Boolean(tried.faq) || !tried.is_whole || isAsBefore;
    scope.value = "like";
  }
  async function read() {
    if (!plainer.value.trim()) return;
    picks = [];
    await tryOut({ text: (wordsRead = plainer.value) });
    [words.value, means.value] = scopeField.hidden ? ["", ""] : tried.differing;
    await check();
    preview.scrollIntoView({ block: "start" });
  }
  // Several picks add up, as in "cheap" and "in the old town".
  async function pick() {
    const picked = picker.picked();
    if (!picked) return;
    picks = picked.faq ? [] : [...picks, picked];
    picker.select.value = plainer.value = wordsRead = "";
    picker.reset();
    await tryOut(picked.faq ? { text: picked.faq } : { heard: picks.map(({ act }) => act) });
    [words.value, means.value] = picks.length === 1 ? [unusedWords(exchange), picked.words] : ["", ""];
    await check();
    preview.scrollIntoView({ block: "start" });
  }
  async function save() {
    // What is saved has been seen first.
    if (picker.picked()) return pick();
    if (plainer.value !== wordsRead) return read();
    if (!tried) throw new Error("Say what the customer meant, in plain words or from the list.");
    if (!tried.is_whole && !picks.length) throw new Error("Those words were not understood either. Try others, or choose from the list.");
    if (isRule() && !phrase()) throw new Error("Give the words and what to read them as, or make another choice under “Apply it to”.");
    if (!(await saveChecked("PUT", path, correction(), effect))) return;
    await saved();
    const taught = correction().phrase;
    announce(`Saved. The bot now reads this message so${taught ? `, and “${taught.words}” as “${taught.means}” in any other` : ""}.`);
  }

  plainer.onkeydown = onEnter(read);
  picker.value.onkeydown = onEnter(pick);
  scope.onchange = words.onchange = means.onchange = reporting(check);
  const form = editor(opener, save,
    element("div", { className: "row end" }, field("The same in plainer words", plainer), button("Try", read)),
    element("div", { className: "row end" }, picker.node, button("Add", pick)), preview, scopeField, phraseFields, effect);
  return form;
}

function reachWords(reach) {
  if (!reach) return "The bot cannot pin this meaning on some of the words, so it holds for this message only. To reach others, choose “Certain words, anywhere”.";
  const [words, means] = reach;
  if (!means) return `In other messages, “${words}” will be ignored where the bot has no use for it.`;
  return `In other messages, “${words}” and words like it will be taken to mean “${means}”. The bot will tell the customer so.`;
}

// The words that the bot owned up to, if they are a part of the message.
function unusedWords({ text, heard }) {
  const unused = heard.find(([intent]) => intent === "Unmatched")?.[3] ?? "";
  return text.toLowerCase().includes(unused.toLowerCase()) ? unused : "";
}

const onEnter = (job) => (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  reporting(job)();
};
