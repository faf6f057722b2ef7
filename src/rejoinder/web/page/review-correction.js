// Correcting a turn: in plain words, or from what the tables hold.

import { button, element, quiet, reporting } from "./parts.js";
import { announce, bot, call, editor, field, reading, textBox } from "./review-parts.js";
import { meaningPicker, saveChecked, showEffect } from "./review-teaching.js";

export function correctionForm(opener, path, exchange, saved) {
  const plainer = textBox({ maxLength: 2000 }), picker = meaningPicker("Or choose what they meant", bot.choices, bot.faq);
  const words = textBox({ placeholder: "their words" }), means = textBox({ placeholder: "plain words" });
  const preview = element("div", { className: "preview", role: "status" }), effect = element("div");
  const everywhere = element("input", { type: "checkbox" });
  const phraseFields = element("fieldset", { hidden: true }, element("legend", {}, "In every message, whatever it is about"),
    element("div", { className: "fields" }, field("Read these words", words), field("As", means)));
  const phraseOffer = element("label", { className: "row", hidden: true }, everywhere, "In other messages too");
  let tried = null, picks = [], wordsRead = "";

  // The boxes hold a proposal, which counts only once the owner has ticked for it.
  const phrase = () => (everywhere.checked && words.value.trim() && means.value.trim() ? { words: words.value.trim(), means: means.value.trim() } : null);
  const correction = () => (tried.faq ? { faq: tried.faq } : { heard: tried.heard, phrase: phrase() });

  async function check() {
    phraseFields.hidden = !everywhere.checked;
    await showEffect(effect, path, phrase() && correction());
  }

  async function tryOut(trial) {
    tried = await call("POST", `${path}/trial`, trial);
    form.dataset.changed = "yes";
    preview.replaceChildren(
      element("p", { className: "correction" }, tried.faq ? `Meant the FAQ’s question “${tried.faq}”` : `Meant: ${reading(tried.meant)}`),
      quiet(`It would then say: ${tried.reply}`));
    phraseOffer.hidden = Boolean(tried.faq) || !tried.is_whole;
    everywhere.checked = false;
  }
  async function read() {
    if (!plainer.value.trim()) return;
    picks = [];
    await tryOut({ text: (wordsRead = plainer.value) });
    [words.value, means.value] = phraseOffer.hidden ? ["", ""] : tried.differing;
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
    if (everywhere.checked && !phrase()) throw new Error("Give the words and what to read them as, or untick “In other messages too”.");
    if (!(await saveChecked("PUT", path, correction(), effect))) return;
    await saved();
    const taught = correction().phrase;
    announce(`Saved. The bot now reads this message so${taught ? `, and “${taught.words}” as “${taught.means}” in any other` : ""}.`);
  }

  plainer.onkeydown = onEnter(read);
  picker.value.onkeydown = onEnter(pick);
  everywhere.onchange = words.onchange = means.onchange = reporting(check);
  const form = editor(opener, save,
    element("div", { className: "row end" }, field("The same in plainer words", plainer), button("Try", read)),
    element("div", { className: "row end" }, picker.node, button("Add", pick)), preview, phraseOffer, phraseFields, effect);
  return form;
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
