// What the page shows once the game is over: the ending, the lies, and how frightened each suspect was.

import { $, element, paragraphs, quiet, shape } from "./elements.js";
import { MOODS, faceView } from "./faces.js";

const OUTCOMES = { solved: "Solved", unproven: "Right, but not proven", escaped: "The culprit goes free" };
const PLOT = { left: 58, right: 350, top: 8, bottom: 108 };

// Marks the lies in the transcript, and returns the parts of the ending.
export function endingView(story, exchanges, reveal) {
  const lies = reveal.lies.map((place) => {
    const { move, reply } = exchanges[place];
    return { place, who: move.suspect, reply, why: motive(story, reveal, place, move.suspect) };
  });
  for (const { place, why } of lies) {
    const message = $("log").children[place].querySelector(".theirs:not(.lie)");
    message?.classList.add("lie");
    message?.querySelector("small").append(` · a lie, ${why}`);
  }
  const counts = [...new Set(lies.map((lie) => lie.why))].map((why) => `${lies.filter((lie) => lie.why === why).length} ${why}`);
  const figures = story.suspects.map((name, who) => fearFigure(name, reveal.fear[who], reveal.thresholds[who], lies.filter((lie) => lie.who === who)));
  return [
    ...(reveal.solution ? solutionView(story, reveal.solution) : truthView(reveal)),
    quiet(`Steps: ${reveal.steps}. Lies told: ${lies.length}${counts.length ? ` (${counts.join(", ")}), marked in the transcript` : ""}.`),
    element("details", {}, element("summary", {}, "How frightened they were"), quiet("Each dot is a lie. Choose one to see it in the transcript."), ...figures)];
}

function motive(story, { secrets, fear, thresholds }, place, who) {
  if (secrets.includes(place)) return "to keep a secret";
  if (fear[who][place + 1] >= thresholds[who]) return "from fear";
  return story.has_covers ? "in a cover story" : "from nerves";
}

function solutionView(story, { culprit, outcome, ending, proof }) {
  const pieces = proof.flatMap(({ suspect: who, question, answer, heard }) => [
    element("dt", {}, `${story.suspects[who]}: ${question}`, element("small", { className: heard ? "settled" : "doubted" }, heard ? "heard" : "missed")),
    element("dd", {}, answer)]);
  return [
    element("h2", { className: "outcome" }, faceView(story, culprit, outcome === "solved" ? "terrified" : "normal"), `${OUTCOMES[outcome]}: it was ${story.suspects[culprit]}`),
    element("div", { className: "prose" }, ...paragraphs(ending)),
    element("details", { open: outcome === "unproven" }, element("summary", {}, `The proof: you heard ${proof.filter((piece) => piece.heard).length} of ${proof.length}`), element("dl", {}, ...pieces))];
}

function truthView({ correct_rate: correct, standing_lies: lies }) {
  return [
    element("h2", { className: "outcome" }, correct === 1 ? "You have the whole truth" : `You have ${Math.floor(100 * correct)}% of the truth`),
    element("dl", {}, ...lies.flatMap(({ question, lie, truth }) => [element("dt", {}, `A lie stood: ${question}`), element("dd", {}, `“${lie}” In truth: “${truth}”`)]))];
}

function fearFigure(name, curve, threshold, lies) {
  const { left, right, top, bottom } = PLOT;
  const x = (step) => left + ((right - left) * step) / Math.max(curve.length - 1, 1);
  const y = (level) => bottom - (bottom - top) * level;
  const rule = (kind, level) => shape("line", { class: kind, x1: left, x2: right, y1: y(level), y2: y(level) });
  const label = (text, across, down, anchor, kind = "") => shape("text", { class: kind, x: across, y: down, "text-anchor": anchor }, text);
  return element("figure", {},
    element("figcaption", {}, element("b", {}, name), ` lies from a fear of ${threshold.toFixed(2)}, and reached ${Math.max(...curve).toFixed(2)}. Lies: ${lies.length}.`),
    shape("svg", { class: "fear", viewBox: "0 0 360 126", role: "group", "aria-label": `The fear of ${name}, step by step` },
      rule("axis", 1), ...MOODS.flatMap((mood, band) => [rule("axis", band / 5), label(mood, left - 8, y((band + 0.5) / 5) + 4, "end")]),
      label("start", left, bottom + 15, "start"), label(`move ${curve.length - 1}`, right, bottom + 15, "end"),
      rule("limit", threshold), label("lies from here", left + 2, y(threshold) - 4, "start", "limit-label"),
      shape("polyline", { class: "curve", points: curve.map((level, step) => `${x(step)},${y(level)}`).join(" ") }),
      ...lies.map((lie) => lieDot(lie, x(lie.place + 1), y(curve[lie.place + 1])))));
}

function lieDot({ place, reply, why }, cx, cy) {
  const dot = shape("circle", { cx, cy, r: 4, role: "link", tabindex: 0 }, shape("title", {}, `Move ${place + 1}, a lie ${why}: ${reply}`));
  dot.onclick = () => {
    const exchange = Object.assign($("log").children[place], { tabIndex: -1 });
    exchange.focus({ preventScroll: true });
    exchange.scrollIntoView({ block: "center" });
  };
  dot.onkeydown = (event) => event.key === "Enter" && dot.onclick();
  return dot;
}
