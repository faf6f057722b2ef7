// What the pages share. Text only ever enters a page as text nodes.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

export const quiet = (text) => element("p", { className: "quiet" }, text);
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
export const message = (kind, text, note) =>
  element("div", { className: `message ${kind}` }, element("p", {}, text), element("small", {}, note));

// A handler whose failure is shown on the page.
export const reporting = (job) => async (event) => {
  $("problem").textContent = "";
  try {
    await job(event);
  } catch (error) {
    $("problem").textContent = error.message;
  }
};

export const button = (label, job, properties = {}) =>
  element("button", { type: "button", onclick: reporting(job), ...properties }, label);

// Values that last as long as the tab. A browser may deny a framed page its storage; then they last until a reload.
const memory = new Map();
export const kept = {
  get(name) {
    try {
      return memory.get(name) ?? JSON.parse(sessionStorage.getItem(location.pathname + name));
    } catch {
      return null;
    }
  },
  set(name, value) {
    memory.set(name, value);
    try {
      sessionStorage.setItem(location.pathname + name, JSON.stringify(value));
    } catch {}
  },
};

// An error has the response's status, or none if there was no response.
export async function request(method, path, body, key) {
  const token = kept.get("token");
  const headers = { ...(token && { authorization: `Bearer ${token}` }), ...(key && { "idempotency-key": key }) };
  const options = { method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(60_000) };
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.ok) return response;
  const reason = (await response.json().catch(() => ({}))).error ?? `the server failed (${response.status}).`;
  throw Object.assign(new Error(reason[0].toUpperCase() + reason.slice(1)), { status: response.status });
}

export async function api(...parts) {
  const response = await request(...parts);
  return response.status === 204 ? null : response.json();
}

// Reads `path`, asking for a token until the server takes it, and then shows the page.
export async function signIn(path, prompt) {
  for (;;) {
    try {
      const found = await api("GET", path);
      for (const part of document.querySelectorAll("main, .tools")) part.hidden = false;
      return found;
    } catch (error) {
      if (error.status !== 401) throw error;
      if (kept.get("token")) $("problem").textContent = "That is not the token.";
      kept.set("token", await askForToken(prompt));
      $("problem").textContent = "";
    }
  }
}

function askForToken(prompt) {
  const input = element("input", { id: "token", type: "password", autocomplete: "off", required: true, pattern: "[!-~]+" });
  const form = element("form", { className: "card token" }, element("label", { htmlFor: "token" }, prompt),
    element("div", { className: "row" }, input, element("button", { className: "primary" }, "Open")));
  $("problem").after(form);
  input.focus();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      form.remove();
      resolve(input.value);
    };
  });
}

// Resolves to whether the user agrees. The harmless answer has the focus.
export function ask(question, agree, refuse = "Keep it") {
  const dialog = element("dialog", { ariaLabel: question }, element("p", {}, question),
    element("form", { method: "dialog", className: "row wrap" },
      element("button", { autofocus: true }, refuse), element("button", { className: "primary", value: "yes" }, agree)));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}

export function formatActs(acts = []) {
  const groups = new Map();
  for (const [intent, domain, slot, value] of acts) {
    const head = (domain === "general" ? intent : `${intent} ${domain}`).toLowerCase();
    const part = [slot.toLowerCase(), value].filter((text) => !["?", "none"].includes(text)).join("=");
    groups.set(head, [...(groups.get(head) ?? []), part].filter(Boolean));
  }
  return [...groups].map(([head, parts]) => (parts.length ? `${head}(${parts.join(", ")})` : head)).join(" · ");
}
