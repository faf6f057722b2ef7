// The story's page, served or exported.

import { $, element, paragraphs, quiet } from "./elements.js";
import { endingView } from "./ending.js";
import { faceView } from "./faces.js";
import { backend } from "./server.js";

const PAUSE = 1200;
const LABELS = { show: "evidence", confront: "contradiction", doubted: "in doubt", contradicted: "contradicted", settled: "proved" };
const ACTS = { ask: "Ask", confirm: "Confirm with", pacify: "Pacify", press: "Press", show: "Show", confront: "Confront", accuse: "Accuse" };
let story, scene, suspect = 0, busy = false, watching = null;

const isWanted = (option) => option.act !== "confirm" && (option.act !== "ask" || ["open", "doubted"].includes(option.status));

// What the browser keeps of this story: the id of the game in progress, and a half-typed question.
// It may refuse storage to a framed page, which then only forgets.
function kept(what, value) {
  const key = what === "game" ? `rejoinder: ${story.name}` : `rejoinder ${what}: ${story.name}`;
  try {
    if (value !== undefined) localStorage.setItem(key, value);
    return localStorage.getItem(key);
  } catch {
    return null;
  }
}

// The game in progress as it now stands, which another tab may have changed. Null if it is gone.
async function keptGame() {
  const id = kept("game") || scene?.id;
  return id ? backend.load(id).catch((error) => (error.status === 404 ? null : Promise.reject(error))) : null;
}

const keepDraft = () => kept("draft", JSON.stringify({ text: $("text").value, suspect }));

function restoreDraft() {
  const draft = JSON.parse(kept("draft") ?? "{}");
  if (!draft.text || !(draft.suspect in story.suspects)) return;
  [$("text").value, suspect] = [draft.text, draft.suspect];
  draw();
}

// One job at a time. What is clicked meanwhile was aimed at a screen that is about to change.
async function attempt(job) {
  if (busy) return false;
  [busy, document.body.ariaBusy, $("problem").textContent] = [true, "true", ""];
  try {
    await job();
    return true;
  } catch (error) {
    $("problem").textContent = error.status === 404 ? "This game has expired. Begin a new one." : error.message;
    return false;
  } finally {
    [busy, document.body.ariaBusy] = [false, null];
  }
}

const onClick = (job) => (event) => event.detail < 2 && attempt(() => (stopWatching(), job()));
const button = (label, job, properties = {}) => element("button", { type: "button", onclick: onClick(job), ...properties }, ...[label].flat());

function agreed(question, yes) {
  [$("dialog-text").textContent, $("dialog-yes").textContent, $("dialog").returnValue] = [question, yes, ""];
  $("dialog").showModal();
  return new Promise((resolve) => ($("dialog").onclose = () => resolve($("dialog").returnValue === "yes")));
}

async function start() {
  try {
    story = await backend.story();
  } catch (error) {
    if (error.status !== 401) throw error;
    if (sessionStorage.getItem("token")) $("problem").textContent = "That is not this server's token.";
    showOnly("sign-in");
    return $("token").focus();
  }
  document.title = $("title").textContent = $("name").textContent = story.name;
  $("opening").replaceChildren(...paragraphs(story.opening));
  $("cast").replaceChildren(...story.suspects.map((name, who) =>
    element("li", {}, faceView(story, who, "normal"), element("p", {}, element("b", {}, name), story.about[who]))));
  $("rules").replaceChildren(...story.rules.map((rule) => element("li", {}, rule)));
  $("watch").hidden = !story.can_watch;
  $("composer").hidden = !backend.guess;
  const earlier = await keptGame();
  if (earlier) return show(earlier).then(restoreDraft);
  if (kept("game")) $("notice").textContent = "Your last game is gone: it was left too long, or the case has changed.";
  showOnly("intro");
}

function showOnly(id) {
  for (const screen of ["sign-in", "intro", "game"]) $(screen).hidden = screen !== id;
}

// Returns whether one was begun. A game under way, here or in another tab, goes only with a yes.
async function newGame() {
  const old = await keptGame();
  if (old && !old.over && old.exchanges.length) {
    await showAfresh(old);
    if (!(await agreed("Discard this game and begin another?", "Discard it"))) return false;
  }
  const fresh = await backend.open();
  [suspect, $("text").value, $("notice").textContent] = [0, "", ""];
  keepDraft();
  await showAfresh(fresh);
  scrollTo(0, 0);
  ($("questions").querySelector("button") ?? $("log")).focus({ preventScroll: true });
  if (old) await backend.discard(old.id);
  return true;
}

function showAfresh(next) {
  $("log").replaceChildren();
  return show(next);
}

async function make({ act, suspect: who, fact }) {
  const [name, share] = [story.suspects[who], scene.against[who]];
  const warning = share < 100 ? `You have ${share}% of the proof, and it takes all of it.` : "You have the whole proof.";
  if (act === "accuse" && !(await agreed(`Accuse ${name}? This ends the game. ${warning}`, "Accuse"))) return;
  if (act === "close" && !(await agreed("Close the case with the answers that stand?", "Close it"))) return;
  await show(await backend.move(scene.id, { act, suspect: who, fact, number: scene.exchanges.length }));
  if (!scene.over && $("log").getBoundingClientRect().top < 0) scrollTo(0, 0);
}

async function show(next) {
  scene = next;
  kept("game", scene.id);
  showOnly("game");
  const last = scene.exchanges.at(-1)?.move;
  if (last && last.act !== "close") suspect = last.suspect;
  $("log").append(...scene.exchanges.slice($("log").childElementCount).map(exchangeView));
  $("ending").hidden = true;
  draw();
  $("log").scrollTop = $("log").scrollHeight;
  if (scene.over) await end();
}

function exchangeView({ move, reply, band, caught, retort, found }) {
  const name = story.suspects[move.suspect];
  const message = (kind, text, note, face) =>
    text && element("div", { className: `message ${kind}` }, face, note && element("small", {}, note), element("p", {}, text));
  const asker = move.act === "close" ? story.detective : `${story.detective} to ${name}`;
  return element("div", { className: "exchange" },
    message("mine", move.words, `${asker} · ${move.act}`),
    message("theirs", reply, `${name} · ${band}${caught ? " · caught out" : ""}`, faceView(story, move.suspect, band)),
    message("mine", retort, asker),
    ...found.map((text) => message("narration", text)));
}

function draw() {
  const [focused, group] = [document.activeElement, document.activeElement?.parentElement];
  const place = [...(group?.children ?? [])].indexOf(focused);
  const hers = scene.options.filter((option) => option.suspect === suspect || option.act === "close");
  const wanted = hers.filter((option) => option.fact !== null && isWanted(option));
  const urgency = (option) => (option.act !== "ask" ? 0 : option.status === "doubted" ? 1 : 2);
  const repeats = hers.filter((option) => option.act === "ask" && !isWanted(option));

  $("steps").textContent = scene.over ? "" : scene.steps_left ? `${scene.steps_left} step${scene.steps_left > 1 ? "s" : ""} left` : "Time is up: accuse someone";
  $("steps").classList.toggle("short", scene.steps_left <= 5);
  $("suspects").replaceChildren(...story.suspects.map(suspectView));
  $("moves").replaceChildren(...moveButtons(hers), ...(story.can_watch ? [button("Hint", showHint)] : []));
  $("asking-title").textContent = `Ask ${story.suspects[suspect]}`;
  $("questions").replaceChildren(...(wanted.length ? wanted.sort((a, b) => urgency(a) - urgency(b)).map(questionView) : [quiet("Nothing new to ask here just now.")]));
  $("repeats").replaceChildren(...repeats.map(questionView));
  $("guesses").replaceChildren();
  $("advice").replaceChildren();
  $("notebook").replaceChildren(...notebookView());
  $("earlier").hidden = !repeats.length;
  $("moves").hidden = $("give-up").hidden = scene.over;
  $("asking").hidden = scene.over || !scene.steps_left;
  // The buttons are new, so put the keyboard back where it was.
  if (!group?.isConnected || focused.isConnected) return;
  const successor = group.children[place] ?? group.lastElementChild;
  (successor?.matches("button") ? successor : $("suspects").children[suspect]).focus({ preventScroll: true });
}

function suspectView(name, who) {
  const doubts = scene.notebook.filter((note) => note.suspect === who && note.status === "doubted").length;
  const proofs = scene.options.filter((option) => option.suspect === who && ["show", "confront"].includes(option.act)).length;
  return button([
    faceView(story, who, scene.bands[who]),
    element("b", {}, name),
    element("small", { className: `band ${scene.bands[who]}` }, scene.bands[who]),
    doubts && element("small", { className: "doubted" }, `${doubts} in doubt`),
    proofs && element("small", { className: "proof" }, `${proofs} to show`),
    story.is_mystery && element("small", { className: "share" }, `Proof ${scene.against[who]}%`, element("meter", { max: 100, value: scene.against[who], ariaHidden: "true" })),
  ], () => { suspect = who; keepDraft(); draw(); }, { ariaPressed: String(who === suspect), title: story.about[who] ?? "" });
}

function moveButtons(hers) {
  const known = hers.filter((option) => option.act === "confirm");
  const asked = scene.exchanges.filter(({ move }) => move.act === "confirm" && move.suspect === suspect).length;
  const labels = { confirm: "Confirm", pacify: "Pacify", press: "Press", accuse: "Accuse", close: "Close the case" };
  return [...(known.length ? [known[asked % known.length]] : []), ...hers.filter((option) => option.fact === null)].map((option) =>
    button(labels[option.act], () => make(option), {
      title: option.words, className: option.act === "close" || (option.act === "accuse" && scene.against[suspect] === 100) ? "primary" : "",
    }));
}

function questionView(option) {
  const tag = option.act === "ask" ? option.status : option.act;
  return button([element("span", {}, option.words), LABELS[tag] && element("small", { className: tag }, LABELS[tag])], () => make(option));
}

function notebookView() {
  const entry = ({ question, answer, status }) =>
    [element("dt", {}, question, LABELS[status] && element("small", { className: status }, LABELS[status])), element("dd", {}, answer)];
  const pages = story.suspects.flatMap((name, who) => {
    const notes = scene.notebook.filter((note) => note.suspect === who);
    const proof = story.is_mystery && element("small", {}, `${scene.against[who]}% of the proof`);
    return notes.length ? [element("h3", {}, name, proof), element("dl", {}, ...notes.flatMap(entry))] : [];
  });
  return [
    story.is_mystery ? null : quiet(`Questions without an answer: ${scene.unanswered}.`),
    scene.evidence.length ? quiet(`Evidence: ${scene.evidence.join("; ")}.`) : null,
    ...(pages.length ? pages : [quiet("The answers that stand appear here.")]),
  ].filter(Boolean);
}

// An option that is offered may be for any suspect, so it says for whom.
function offerView(option) {
  const offer = questionView(option);
  offer.firstChild.prepend(element("small", { className: "whom" }, option.act === "close" ? "Close the case" : `${ACTS[option.act]} ${story.suspects[option.suspect]}`));
  return offer;
}

async function askInOwnWords() {
  const text = $("text").value.trim();
  if (!text) return;
  const { options, sure, aside } = await backend.guess(scene.id, suspect, text);
  const remark = aside ?? (options.length ? "Did you mean:" : "That matches nothing that you can ask just now. No step was spent.");
  if (sure) await make(options[0]);
  else $("guesses").replaceChildren(quiet(remark), ...options.map(offerView));
  if (sure || aside) $("text").value = "";
  keepDraft();
}

async function showHint() {
  const { move, why } = await backend.hint(scene.id);
  $("advice").replaceChildren(element("p", {}, why), offerView(move));
  $("log").scrollTop = $("log").scrollHeight;
}

async function end() {
  stopWatching();
  // The game is over whatever becomes of this request, and its ending must stay within reach.
  $("ending").replaceChildren(button("Show the ending", end, { className: "primary" }));
  $("ending").hidden = !scene.over;
  const { reveal, id } = await backend.reveal(scene.id);
  scene = { ...scene, id, over: true, options: [] };
  kept("game", id);
  draw();
  $("ending").replaceChildren(...endingView(story, scene.exchanges, reveal), button("Play again", newGame, { className: "primary" }));
  $("ending").hidden = false;
  $("ending").focus({ preventScroll: true });
  $("ending").scrollIntoView();
}

function stopWatching() {
  [watching, $("watch").textContent, $("watch").ariaLabel] = [null, "Watch", "Watch the learned detective"];
}

async function watch() {
  let goes = false;
  await attempt(async () => {
    if (scene.over && !(await newGame())) return;
    goes = !scene.exchanges.length || (await agreed("Let the learned detective take over this game? You can pause her.", "Take over"));
  });
  if (!goes) return;
  const mine = (watching = {});
  $("watch").textContent = $("watch").ariaLabel = "Pause";
  while (watching === mine) {
    if (!(await attempt(async () => show(await backend.move(scene.id, { number: scene.exchanges.length }))))) return stopWatching();
    await new Promise((resolve) => setTimeout(resolve, PAUSE));
  }
}

const onSubmit = (job) => (event) => (event.preventDefault(), attempt(() => (stopWatching(), job())));
$("sign-in").onsubmit = onSubmit(() => (sessionStorage.setItem("token", $("token").value), start()));
$("composer").onsubmit = onSubmit(askInOwnWords);
$("text").oninput = keepDraft;
$("begin").onclick = onClick(() => {
  if (!scene) return newGame();
  showOnly("game");
  $("log").scrollTop = $("log").scrollHeight;
  $("help").focus();
});
$("help").onclick = onClick(() => {
  $("begin").textContent = "Back to the game";
  showOnly("intro");
  $("how").focus();
});
$("watch").onclick = (event) => event.detail < 2 && (watching ? stopWatching() : watch());
$("give-up").onclick = onClick(async () => (await agreed("End this game and see what was hidden?", "End it")) && end());
$("restart").onclick = onClick(newGame);
$("dialog").addEventListener("click", (event) => event.detail > 1 && event.preventDefault()); // the double click that opened it
attempt(start);
