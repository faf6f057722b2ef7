// The served page's backend. A request that gets no reply is sent again: a move carries its number, so the
// server never makes it twice.

const TRIES = 3;
const PATIENCE = 20_000;

async function call(method, path, body) {
  const token = sessionStorage.getItem("token");
  const headers = { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) };
  for (let attempt = 1; attempt <= TRIES; attempt++) {
    let response, text;
    try {
      response = await fetch(`api/${path}`, { method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(PATIENCE) });
      text = await response.text();
    } catch {
      await new Promise((resolve) => setTimeout(resolve, 300 * attempt));
      continue;
    }
    const data = response.headers.get("content-type")?.includes("json") && text ? JSON.parse(text) : {};
    if (response.ok) return data;
    const reason = data.error ?? `the server failed (${response.status}).`;
    throw Object.assign(new Error(reason[0].toUpperCase() + reason.slice(1)), { status: response.status });
  }
  throw new Error("The server does not answer. Your game is kept: try again in a moment.");
}

export const backend = {
  story: () => call("GET", "run"),
  open: () => call("POST", "interrogations", {}),
  load: (id) => call("GET", `interrogations/${id}`),
  move: (id, move) => call("POST", `interrogations/${id}/moves`, move),
  guess: (id, suspect, text) => call("POST", `interrogations/${id}/guesses`, { suspect, text }),
  hint: (id) => call("GET", `interrogations/${id}/hint`),
  reveal: async (id) => ({ ...(await call("POST", `interrogations/${id}/reveal`)), id }),
  discard: (id) => call("DELETE", `interrogations/${id}`).catch(() => {}),
};
