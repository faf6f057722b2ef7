// A suspect's face in each of the five moods: the writer's picture, or else one drawn here.

import { element, shape } from "./elements.js";

// `lift` raises the inner ends of the brows. A mouth that is open is filled.
const EXPRESSIONS = {
  normal: { ground: "#bcd6cb", lift: 0, eye: 2, mouth: "M27 41q5 2.5 10 0", drops: 0 },
  worried: { ground: "#e6d9a2", lift: 2, eye: 2.4, mouth: "M28 42q4-1.5 8 0", drops: 0 },
  afraid: { ground: "#ecbd88", lift: 3.2, eye: 3, mouth: "M26 43q2-3 4-1.5t4 0t4 1.5", drops: 1 },
  scared: { ground: "#e2937a", lift: 4.2, eye: 3.6, mouth: "M27 44q5-8 10 0z", drops: 2 },
  terrified: { ground: "#b9524f", lift: 5.2, eye: 4.3, mouth: "M27 46c0-11 10-11 10 0q-5 2-10 0z", drops: 3 },
};
export const MOODS = Object.keys(EXPRESSIONS);

// Hair or a hat: what lies behind the head, and what in front. With five colourings, twenty suspects all differ.
const HEADS = [
  ["M25 9a7 6 0 1 1 14 0z", "M16 30C13 4 51 4 48 30C46 21 38 19 32 15C26 19 18 21 16 30z"],
  ["M15 20h34v12H15z", "M15 19C14 5 50 5 49 19l5 2Q32 17 10 21z"],
  ["M16 20h32v8H16z", "M16 28C11 3 53 3 48 28L45 18Q34 20 25 15L19 19z"],
  ["M12 47C7 0 57 0 52 47q-20 7-40 0z", "M15 31C12 3 52 3 49 31Q46 20 40 16Q30 21 19 20z"],
];
const COLOURINGS = [
  { skin: "#f0d2bb", hair: "#8f9096", coat: "#443a58" },
  { skin: "#e0ab85", hair: "#66573c", coat: "#4d5c39" },
  { skin: "#f4d6b8", hair: "#b0802f", coat: "#29466b" },
  { skin: "#e9bf9d", hair: "#33221d", coat: "#7d3133" },
  { skin: "#b07a55", hair: "#1d1a1a", coat: "#2d5f5c" },
];
const DROPS = [[46, 25], [18, 30], [47, 36]];
const INK = "#2b211e";

export function faceView(story, who, mood) {
  const picture = story.faces[who][mood];
  if (picture) return element("img", { className: "face", src: picture, alt: "" });
  const { ground, lift, eye, mouth, drops } = EXPRESSIONS[mood];
  const [[behind, front], { skin, hair, coat }] = [HEADS[who % HEADS.length], COLOURINGS[who % COLOURINGS.length]];
  const filled = (d, fill) => shape("path", { d, fill });
  const line = (d, fill = "none") => shape("path", { d, fill, stroke: INK, "stroke-width": 1.4, "stroke-linecap": "round", "stroke-linejoin": "round" });
  const eyeAndBrow = (side) => [
    shape("ellipse", { cx: 32 + 6.5 * side, cy: 31, rx: Math.max(eye, 3), ry: eye, fill: "#fff" }),
    shape("circle", { cx: 32 + 6.5 * side, cy: 31, r: 1.5, fill: INK }),
    line(`M${32 + 10.5 * side} ${26.5 - lift / 4}L${32 + 3.5 * side} ${26.5 - lift}`),
  ];
  return shape("svg", { class: "face", viewBox: "0 0 64 64", "aria-hidden": "true", "data-mood": mood },
    filled("M0 0h64v64H0z", ground), filled(behind, hair), filled("M8 64q2-13 24-14q22 1 24 14z", coat), filled("M27 46h10v6l-5 6l-5-6z", skin),
    shape("ellipse", { cx: 32, cy: 31, rx: 15, ry: 19, fill: skin }), filled(front, hair),
    ...eyeAndBrow(-1), ...eyeAndBrow(1), line("M32 33l-1 3.5h1.5"), line(mouth, mouth.endsWith("z") ? INK : "none"),
    ...DROPS.slice(0, drops).map(([x, y]) => filled(`M${x} ${y}c-4.5 7 4.5 7 0 0z`, "#3f9bdc")));
}
