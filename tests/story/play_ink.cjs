// Compiles an Ink script with inkjs and plays it. Reads {script, plays} as JSON on standard input.
// A play sets some variables at the first choice, then takes its moves: each a list of choices, by their text.
const { Compiler } = require("inkjs/full");
const { script, plays, report } = JSON.parse(require("fs").readFileSync(0, "utf8"));

const compiler = new Compiler(script);
let story;
try {
  story = compiler.Compile();
} finally {
  const complaints = [...compiler.errors, ...compiler.warnings];
  if (complaints.length) throw new Error(complaints.join("\n"));
}

function readOn() {
  const lines = story.ContinueMaximally().split("\n").filter(Boolean);
  const values = Object.fromEntries(report.map((name) => [name, story.variablesState[name]]));
  return { lines, values, choices: story.currentChoices.map((choice) => choice.text) };
}

function take(choices) {
  const lines = [];
  let now;
  for (const text of choices) {
    const index = story.currentChoices.findIndex((choice) => choice.text === text);
    if (index < 0) throw new Error(`no choice ${text} among ${story.currentChoices.map((c) => c.text)}`);
    story.ChooseChoiceIndex(index);
    do {
      now = readOn();
      lines.push(...now.lines);
    } while (now.choices[0] === "Go on" && (story.ChooseChoiceIndex(0), true));
  }
  return { ...now, lines };
}

const played = plays.map(({ variables, moves }) => {
  story.ResetState();
  const opening = readOn();
  for (const [name, value] of Object.entries(variables)) story.variablesState[name] = value;
  return [opening, ...moves.map(take)];
});
process.stdout.write(JSON.stringify(played));
