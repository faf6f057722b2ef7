// Building blocks of the story's page. Text only ever enters it as text nodes.

export const $ = (id) => document.getElementById(id);
export const quiet = (text) => element("p", { className: "quiet" }, text);
export const paragraphs = (text) => (text ?? "").split("\n").map((line) => element("p", {}, line));

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

export function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
