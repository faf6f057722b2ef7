// The constraints of the search, as chips. A cross removes one, and its words open the ways to change it.

import { $, button, element } from "./parts.js";

// `press` sends a quick reply.
export function showChips(chips, press) {
  $("chip-choices").replaceChildren();
  $("chips").replaceChildren(...chips.map((chip) => element("span", { className: "chip" },
    button(chip.label, (event) => toggle(chip, event.currentTarget, press), { ariaExpanded: "false", title: "Change" }),
    button("×", (event) => press(chip.remove, event), { ariaLabel: `Remove: ${chip.label}`, title: "Remove" }))));
}

function toggle(chip, opener, press) {
  const opens = opener.ariaExpanded === "false";
  for (const other of $("chips").querySelectorAll("[aria-expanded]")) other.ariaExpanded = String(opens && other === opener);
  const choices = chip.choices.map((reply) => button(reply.label, (event) => press(reply, event)));
  $("chip-choices").replaceChildren(...(opens ? [...choices, typedValue(chip, press)] : []));
  $("chip-choices").querySelector("button, input")?.focus();
}

function typedValue(chip, press) {
  const input = element("input", { ariaLabel: `Another value for: ${chip.label}`, placeholder: "Another value", required: true });
  const onsubmit = (event) => {
    event.preventDefault();
    press({ label: input.value, acts: [{ ...chip.change, values: [input.value] }] }, event);
  };
  return element("form", { className: "row", onsubmit }, input, element("button", {}, "Change"));
}
