// The owner's page. The address names a view and its filters, so Back and a reload both work.

import { $, reporting } from "./parts.js";
import { bookingsView } from "./review-bookings.js";
import { conversationsView } from "./review-conversations.js";
import { eraseView } from "./review-erase.js";
import { overviewView } from "./review-overview.js";
import { editing, mayClose, open, place } from "./review-parts.js";
import { taughtView } from "./review-taught.js";
import { wantedView } from "./review-wanted.js";

// Each resolves to its parts, and to the one that should have the focus.
const VIEWS = new Map(Object.entries({
  overview: overviewView, conversations: conversationsView, wanted: wantedView,
  bookings: bookingsView, taught: taughtView, erase: eraseView,
}));

async function show() {
  const address = location.hash, { view, filters } = place();
  const name = VIEWS.has(view) ? view : "overview";
  const { parts, focus } = await VIEWS.get(name)(filters);
  if (address !== location.hash) return;
  const active = document.activeElement, keepsFocus = $("tabs").contains(active);
  for (const tab of $("tabs").children) tab.ariaCurrent = tab.hash === `#${name}` ? "page" : null;
  $("view").className = name;
  $("view").replaceChildren(...parts.filter(Boolean));
  // On a phone, scrolling to the view itself would hide the tabs.
  if (!keepsFocus) (focus ?? $(active.id) ?? $("view")).focus({ preventScroll: !focus });
  if (!focus) for (const scrolled of [window, $("view")]) scrolled.scrollTo(0, 0);
}

async function navigate({ oldURL }) {
  if (!(await mayClose())) return history.pushState(null, "", oldURL);
  $("done").textContent = "";
  await show();
}

reporting(async () => {
  await open();
  addEventListener("hashchange", reporting(navigate));
  addEventListener("beforeunload", (event) => editing.isChanged() && event.preventDefault());
  await show();
})();
