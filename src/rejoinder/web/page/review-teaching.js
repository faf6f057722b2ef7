// Parts of the forms that teach the bot: picking a meaning, and seeing what a lesson would change.

import { ask, element, quiet } from "./parts.js";
import { bot, call, counted, field, link, reading, textBox } from "./review-parts.js";

// A list of what a customer may mean, and a box for its value where it needs one.
// `picked()` gives its act and plain words for it, or the FAQ's question, or else nothing.
export function meaningPicker(label, choices, questions = []) {
  const options = [...choices, ...questions.map((faq) => ({ group: "FAQ", label: faq, faq }))];
  const select = element("select", {}, new Option("Choose…", ""));
  for (const group of new Set(options.map((each) => each.group))) {
    const own = options.filter((each) => each.group === group);
    const name = (each) => (group && !each.faq ? `${group}: ${each.label}` : each.label);
    select.append(element("optgroup", { label: group || "Anywhere" }, ...own.map((each) => new Option(name(each), options.indexOf(each)))));
  }
  const values = element("datalist", { id: "values" }), value = textBox(), valueField = field("Value", value);
  value.setAttribute("list", values.id);

  function reset() {
    const offered = options[select.value]?.values;
    values.replaceChildren(...(offered ?? []).map((each) => new Option(each)));
    valueField.hidden = !offered;
    Object.assign(value, { value: "", placeholder: offered?.slice(0, 3).join(", ") ?? "" });
  }
  function picked() {
    const option = options[select.value], text = value.value.trim();
    if (!option?.values) return option;
    return text ? { act: [...option.act.slice(0, 3), text], words: option.words.replace("{}", () => text) } : undefined;
  }
  select.addEventListener("change", reset);
  reset();
  return { node: element("div", { className: "fields" }, field(label, select), valueField, values), picked, select, value, reset };
}

// Shows in `holder` what saving `body` would do, and resolves to that, or else shows why it cannot be saved. With no body, nothing.
export async function showEffect(holder, path, body) {
  const asked = (holder.asked = Symbol());
  const found = body && (await call("POST", `${path}/check`, body).catch((error) => error));
  if (asked !== holder.asked) return null; // a later check has taken its place
  const isRefused = found instanceof Error;
  holder.replaceChildren(isRefused ? element("p", { className: "refusal" }, found.message) : found ? effectView(found) : "");
  return isRefused ? null : found;
}

// `actions` gives what may be done about a reading that changed.
export function effectView({ checked, mended, changed, unjudged }, most = 5, actions = () => null) {
  if (!checked) return quiet("No other earlier message has such words.");
  return element("div", { className: "effect" },
    quiet(`Checked on ${counted(checked, "earlier message")}. It changes ${mended.length + unjudged.length || "none"} that had gone wrong, and ${changed.length || "none"} that seemed right.`),
    unjudged.length > 0 && quiet(`Only you can tell whether it now understands ${unjudged.length} of those that had gone wrong. Until you do, they count against it.`),
    differences("Seemed right", changed.slice(0, most), "bad", actions), differences("Had gone wrong", unjudged.slice(0, most), "past", actions),
    differences("Mended", mended.slice(0, most), "", () => null));
}

function differences(title, found, kind, actions) {
  const items = found.map((each) => {
    const { id, number, text, before, after, corrected } = each;
    return element("li", {}, element("span", { className: `badge ${kind}` }, kind || corrected ? title : "Now understood"), link(`“${text}”`, "conversations", { id, turn: number }),
      element("div", {}, element("b", {}, "Old: "), reading(before)), element("div", {}, element("b", {}, "New: "), reading(after)), actions(each));
  });
  return items.length > 0 && element("ul", { className: "plain" }, ...items);
}

// Saves, unless earlier readings would change. Then it shows them in `holder`, and asks. Resolves to whether it saved.
export async function saveChecked(method, path, body, holder) {
  try {
    await call(method, path, body);
  } catch (error) {
    if (error.status !== 409) throw error;
    const effect = await call("POST", `${path}/check`, body);
    holder.replaceChildren(effectView(effect));
    const examples = effect.changed.slice(0, 2).map(({ text, after }) => `“${text}” would be read as ${reading(after)}.`);
    if (!(await ask([error.message, ...examples].join(" "), "Save anyway", "Go back"))) return false;
    await call(method, `${path}?anyway=true`, body);
  }
  return true;
}

export const phraseChoices = () => [...bot.choices.filter((each) => each.words), { group: "", label: "nothing: ignore these words", words: "" }];
