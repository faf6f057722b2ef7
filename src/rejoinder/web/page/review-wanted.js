// What do people want that we lack? Each group can become a synonym, an alias or a row of the FAQ.

import { $, button, element, quiet } from "./parts.js";
import { announce, call, card, counted, editor, field, link, mayClose, open, periodChoice, place, row, textBox, unlogged } from "./review-parts.js";
import { meaningPicker, phraseChoices, saveChecked, showEffect } from "./review-teaching.js";

const KINDS = {
  question: "Unanswered questions", words: "Words that the bot did not understand", wish: "Wishes that nothing met",
  name: "Names that are not in your tables", time: "Times that were not free", guess: "Words whose meaning the bot guessed",
};

const MOST_UNFOLDED = 6;
const list = (groups) => element("ul", { className: "plain lines" }, ...groups.map(groupItem));

export async function wantedView({ days = 30 }) {
  const groups = await call("GET", `gaps?days=${encodeURIComponent(days)}`);
  const cards = Object.entries(KINDS).map(([kind, title]) => {
    const own = groups.filter((group) => group.kind === kind), common = own.filter((group) => group.conversations > 1);
    // Among many, those that came up once are mostly passing remarks.
    const rare = own.length > MOST_UNFOLDED && common.length ? own.slice(common.length) : [];
    return own.length > 0 && card(title, list(rare.length ? common : own),
      rare.length > 0 && element("details", {}, element("summary", {}, `${rare.length} more, in one conversation each`), list(rare)));
  });
  return {
    parts: [
      element("div", { className: "row spread heading" }, element("h2", {}, "What do people want that you lack?"), periodChoice("wanted", days)),
      ...cards, !groups.length && (unlogged() || quiet("Nothing in this period.")),
    ],
  };
}

function groupItem(group) {
  const { kind, key, alike, label, words, conversations, examples } = group;

  // A lesson may mend a part of this group, and others too.
  async function settled(news) {
    const items = () => [...$("view").querySelectorAll(".lines > li")], at = items().indexOf(item), isUnfolded = Boolean(item.closest("details"));
    $("view").replaceChildren(...(await wantedView(place().filters)).parts.filter(Boolean));
    for (const fold of $("view").querySelectorAll("details")) fold.open = isUnfolded;
    $("view").focus({ preventScroll: true });
    (items()[at] ?? items().at(-1))?.querySelector("button").focus();
    const isLeft = items().some((each) => each.keys.some((other) => item.keys.includes(other)));
    announce(isLeft ? `${news} The messages that the bot still fails stay listed.` : news);
  }
  async function dismiss() {
    await call("POST", "gaps/dismiss", { kind, key, alike });
    await settled(`“${label}” is hidden until someone asks again.`);
  }
  const opens = (form) => async ({ target }) => {
    if (!(await mayClose())) return;
    item.append(form(target, group, settled));
    item.querySelector("form [autofocus]").focus();
  };
  const item = element("li", { keys: [key, ...alike] },
    element("div", { className: "row spread wrap" },
      element("div", {}, element("b", {}, label), element("small", {}, `${counted(conversations, "conversation")}${alike.length ? `, in ${alike.length + 1} wordings` : ""}`)),
      row(words && button("It means…", opens(phraseForm), { ariaLabel: `Say what “${label}” means` }),
        words && button("Answer it", opens(answerForm), { ariaLabel: `Answer “${label}”` }),
        button("Hide", dismiss, { ariaLabel: `Hide “${label}”` }))),
    element("p", { className: "examples" }, ...examples.map(({ id, number, text }) => link(`“${text}”`, "conversations", { id, turn: number }))));
  return item;
}

// A value makes it a synonym, and a question about a column makes it an alias.
function phraseForm(opener, { kind, key, alike, words: unused }, settled) {
  const words = textBox({ value: unused, required: true }), picker = meaningPicker("Means", phraseChoices());
  const effect = element("div", { role: "status" });
  const lesson = () => ({ words: words.value.trim(), means: picker.picked().words, group: { kind, key, alike } });

  async function save() {
    if (!picker.picked()) throw new Error("Choose what the words mean, and give the value if one is asked for.");
    if (await saveChecked("POST", "lessons", lesson(), effect)) await settled(`“${lesson().words}” is now ${lesson().means ? `read as “${lesson().means}”` : "ignored"}.`);
  }
  picker.select.autofocus = true;
  const form = editor(opener, save, field("In any message, these words", words), picker.node, effect);
  form.onchange = () => showEffect(effect, "lessons", picker.picked() && words.value.trim() && lesson());
  return form;
}

function answerForm(opener, { kind, key, alike, words, examples }, settled) {
  const question = textBox({ value: (examples[0]?.text ?? words).slice(0, 200), required: true });
  const answer = element("textarea", { required: true, maxLength: 2000, rows: 3, autofocus: true }), effect = element("div");

  async function save() {
    if (!answer.value.trim()) throw new Error("Write the answer.");
    const lesson = { words, means: question.value.trim(), answer: answer.value, group: { kind, key, alike } };
    if (!(await saveChecked("POST", "lessons", lesson, effect))) return;
    await open();
    await settled(`The FAQ now answers “${lesson.means}”.`);
  }
  return editor(opener, save, field("The question, as every customer will see it", question), field("Your answer", answer), effect);
}
