// How is it doing? Figures by day, and where customers leave.

import { element, quiet } from "./parts.js";
import { address, bot, call, card, counted, link, number, periodChoice, row, stageName, unlogged } from "./review-parts.js";

const SERIES = [
  { key: "conversations", title: "Conversations", only: "" },
  { key: "booked", title: "Bookings made", only: "booked", note: cancellations },
  { key: "person", title: "Asked for a person", only: "person", kind: "bad", note: handOffs },
  { key: "abandoned", title: "Gave up", only: "abandoned", kind: "bad" },
];
const dayName = ({ day }) => new Date(`${day}T12:00`).toLocaleDateString([], { day: "numeric", month: "short" });
const sum = (days, key) => days.reduce((total, day) => total + day[key], 0);

function cancellations(days, { cancelled }) {
  return bot.keeps_bookings && `${counted(cancelled, "cancellation")} in this period, not taken off this figure.`;
}

function handOffs(days) {
  const asked = sum(days, "person"), handed = sum(days, "handed_off");
  return asked > 0 && `${number(handed)} handed off, and ${number(asked - handed)} reached no person.`;
}

export async function overviewView({ days: period = 30 }) {
  const { days, ...endings } = await call("GET", `overview?days=${encodeURIComponent(period)}`);
  return {
    parts: [
      element("div", { className: "row spread heading" }, element("h2", {}, "How is it doing?"), periodChoice("overview", period)),
      unlogged(),
      element("div", { className: "charts" }, ...SERIES.map((series) => chart(series, days, endings))),
      exitsCard(endings, days[0].since),
      element("details", { className: "card" }, element("summary", {}, "The figures by day"), table(days)),
    ],
  };
}

// The bars are for the pointer. The table gives the same figures and links to the keyboard.
function chart({ key, title, only, kind = "", note }, days, endings) {
  const total = sum(days, key), all = sum(days, "conversations"), most = Math.max(...days.map((day) => day[key]));
  const bars = days.map((day) => {
    const fill = element("span");
    fill.style.height = `${(100 * day[key]) / (most || 1)}%`;
    const href = address("conversations", { only, since: day.since, until: day.until });
    return element("a", { href, tabIndex: -1, title: `${dayName(day)}: ${number(day[key])}` }, fill);
  });
  const share = only && all > 0 && element("small", {}, `${Math.round((100 * total) / all)} per 100 conversations`);
  return card(title,
    row(link(number(total), "conversations", { only, since: days[0].since }, { className: "figure", ariaLabel: `${title}: ${number(total)}` }), share),
    days.length > 1 && element("div", { className: `chart ${kind}`, ariaHidden: "true" },
      element("small", {}, most ? `Most in a day: ${number(most)}` : "None in this period"), element("div", { className: days.length > 60 ? "dense" : "" }, ...bars),
      element("small", { className: "row spread" }, element("span", {}, dayName(days[0])), element("span", {}, dayName(days.at(-1))))),
    note && element("small", {}, note(days, endings) || ""));
}

function exitsCard({ exits, left, open }, since) {
  const lines = exits.map(([stage, count]) => {
    const fill = element("div");
    fill.style.width = `${(100 * count) / exits[0][1]}%`;
    return element("div", { className: "bar" }, link(stageName(stage), "conversations", { stage, since }),
      element("div", {}, fill), element("span", {}, number(count)));
  });
  return card("Where customers gave up", ...lines, !lines.length && quiet("Nobody did in this period."),
    left > 0 && element("p", { className: "quiet" }, link(`${number(left)} more left without booking`, "conversations", { only: "left", since }),
      ", after an offer or an answer and with no sign of trouble."),
    open > 0 && element("p", { className: "quiet" }, link(`${number(open)} still open`, "conversations", { only: "open", since }),
      ". A customer who falls silent is counted here once their conversation expires."));
}

function table(days) {
  const cell = (day, { key, only }) =>
    element("td", {}, day[key] ? link(number(day[key]), "conversations", { only, since: day.since, until: day.until }) : "0");
  return element("div", { className: "scrolls" }, element("table", {},
    element("thead", {}, element("tr", {}, ...["Day", ...SERIES.map(({ title }) => title)].map((title) => element("th", { scope: "col" }, title)))),
    element("tbody", {}, ...[...days].reverse().map((day) =>
      element("tr", {}, element("th", { scope: "row" }, dayName(day)), ...SERIES.map((series) => cell(day, series)))))));
}
