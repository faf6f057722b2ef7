// A live interrogation, as Python's `Game` is, with the same results for the same seed and moves.
// The export sets `story`, WORDS and RULES above this. RULES decide everything; this file adds the words.

const ENV = RULES.env.map(unpack);
const DETECTIVE = RULES.detective.map(unpack);
const KIND_OF = { confront: "show", accuse: "close" };

const named = (names, arrays) =>
  Object.fromEntries(names.map((name, n) => [name, arrays[n].shape.length ? Array.from(arrays[n].data) : arrays[n].data[0]]));
const placesOf = (list, test = Boolean) => list.flatMap((item, place) => (test(item) ? [place] : []));

class Game {
  over = false;
  exchanges = [];
  #state;
  #now;
  #fear = [];
  #reactions = [];
  #told = new Map();
  #turns = new Map();

  constructor(seed = Math.floor(Math.random() * 2 ** 32)) {
    this.seed = seed;
    this.#keep(run(RULES.begin, [...ENV, scalar("uint32", seed)]));
  }

  // Every move open to the detective; none once it is over.
  options() {
    const [suspects, facts] = [story.suspects.length, WORDS.facts.length];
    return placesOf(this.over ? [] : this.#now.legal).map((place) =>
      this.#option(Math.floor(place / facts / suspects), Math.floor(place / facts) % suspects, place % facts));
  }

  // All that the detective knows.
  view() {
    const [now, options] = [this.#now, this.options()];
    const isContradicted = (fact) => WORDS.facts[fact].confronts && story.suspects.some((_, who) => this.#isLegal("show", who, fact));
    return {
      over: this.over,
      bands: now.band.map((band) => RULES.bands[band]),
      options,
      exchanges: [...this.exchanges],
      notebook: [...this.#told].map(([fact, answer]) => ({
        fact, suspect: now.teller[fact], question: WORDS.facts[fact].question, answer,
        status: isContradicted(fact) ? "contradicted" : RULES.statuses[now.status[fact]],
      })),
      unanswered: now.unanswered,
      steps_left: story.max_steps - now.steps,
      evidence: WORDS.exhibits.filter((_, n) => !now.missing[n]).map((exhibit) => exhibit.name),
      against: now.against,
    };
  }

  // The move that the learned detective would make now.
  suggest() {
    return this.hint().move;
  }

  // That move, and her reasons. It costs no step.
  hint() {
    if (!RULES.decide) throw new Error("A case alone has no detective. Export a run of `rejoinder story train`.");
    const [kind, suspect, fact, purpose, weightiest] = run(RULES.decide, [...ENV, ...DETECTIVE, ...this.#state, scalar("uint32", this.seed)])[0].data;
    const values = { name: story.suspects[suspect], band: RULES.bands[this.#now.band[suspect]], share: this.#now.against[suspect] };
    const why = `${RULES.purposes[purpose]} ${RULES.considerations[weightiest]}`.trim();
    return { move: this.#option(kind, suspect, fact), why: why.replace(/\{(\w+)\}/g, (_, name) => values[name]) };
  }

  // Makes a move, given an option or just its act, suspect and fact. Returns the exchange.
  make({ act, suspect, fact }) {
    const [kind, before] = [KIND_OF[act] ?? act, this.#now];
    if (this.over || !this.#isLegal(kind, suspect, fact ?? 0)) throw new Error(`${act}: that move is not open now.`);
    const numbers = [RULES.acts.indexOf(kind), suspect, fact ?? 0];
    const move = this.#option(...numbers);
    if (move.fact === null) this.#say(move.act, suspect);
    const results = run(RULES.advance, [...ENV, ...this.#state, ...numbers.map((number) => scalar("int32", number))]);
    const reaction = named(RULES.reaction, results.splice(-RULES.reaction.length));
    this.#keep(results);
    this.#reactions.push(reaction);

    const [reply, caught, disputed] = [this.#reply(move, reaction), !!reaction.caught, !!reaction.disputed];
    const remark = caught && move.act === "confirm" ? "caught" : disputed ? "disputed" : null;
    this.exchanges.push({
      move, reply: reply || null, band: RULES.bands[this.#now.band[suspect]], caught, disputed,
      retort: remark && this.#say(remark, suspect),
      found: WORDS.exhibits.filter((_, n) => before.missing[n] && !this.#now.missing[n]).map((exhibit) => exhibit.narration),
    });
    return this.exchanges.at(-1);
  }

  // The fear, the lies and the ending. It ends the interrogation.
  reveal() {
    this.over = true;
    const [now, wrong] = [this.#now, placesOf(this.#now.wrong)];
    return {
      thresholds: now.threshold.map((level) => level / 100),
      fear: story.suspects.map((_, who) => this.#fear.map((levels) => levels[who] / 100)),
      lies: placesOf(this.#reactions, (one) => one.lied),
      secrets: placesOf(this.#reactions, (one) => one.lied && one.secret),
      wrong,
      standing_lies: (story.is_mystery ? [] : wrong).map((fact) =>
        ({ question: WORDS.facts[fact].question, lie: this.#answer(fact, 1), truth: this.#answer(fact, 0) })),
      correct_rate: (this.#told.size - wrong.length) / WORDS.unknown,
      steps: now.steps,
      solution: story.is_mystery ? this.#solution() : null,
    };
  }

  #keep(results) {
    this.#now = named(RULES.snapshot, results.splice(-RULES.snapshot.length));
    [this.#state, this.over] = [results, !!this.#now.over];
    this.#fear.push(this.#now.fear);
  }

  #isLegal(kind, suspect, fact) {
    const place = (RULES.acts.indexOf(kind) * story.suspects.length + suspect) * WORDS.facts.length + fact;
    return suspect in story.suspects && fact in WORDS.facts && this.#now.legal[place];
  }

  #option(kind, suspect, fact) {
    const act = RULES.acts[kind] === "close" && story.is_mystery ? "accuse" : RULES.acts[kind];
    if (!["ask", "confirm", "show"].includes(act)) return { act, suspect, fact: null, words: this.#line(act, suspect), status: null };
    const { question, showing, confronts } = WORDS.facts[fact];
    return {
      act: act === "show" && confronts ? "confront" : act, suspect, fact,
      words: act === "show" ? showing : question, status: RULES.statuses[this.#now.status[fact]],
    };
  }

  #reply({ act, suspect, fact }, { told, lied, caught, unchanged }) {
    const number = act === "confirm" ? fact : told;
    const answer = number >= 0 && this.#answer(number, lied);
    const kind = {
      press: caught || answer ? "cracks" : "holds",
      pacify: "calmed",
      accuse: !this.#now.named && "denies",
      show: unchanged && "insists",
      confront: unchanged && "insists",
    }[act];
    if (told >= 0) this.#told.set(told, answer);
    return [kind && this.#say(kind, suspect), answer].filter(Boolean).join(" ");
  }

  #solution() {
    const [now, solution] = [this.#now, WORDS.solutions[this.#now.solution]];
    const outcome = now.solved ? "solved" : now.named ? "unproven" : "escaped";
    return {
      culprit: solution.culprit,
      accused: this.exchanges.find(({ move }) => move.act === "accuse")?.move.suspect ?? null,
      outcome,
      ending: solution[outcome],
      proof: solution.proof.map(([clue, suspect, question, answer]) => ({ suspect, question, answer, heard: !!now.clues[clue] })),
    };
  }

  #answer(fact, lied) {
    return WORDS.facts[fact].answers[this.#now.solution][lied];
  }

  #line(kind, suspect) {
    const [name, lines] = WORDS.lines[suspect][kind][this.#now.band[suspect]];
    return lines[(this.#turns.get(name) ?? 0) % lines.length];
  }

  #say(kind, suspect) {
    const [line, [name]] = [this.#line(kind, suspect), WORDS.lines[suspect][kind][this.#now.band[suspect]]];
    this.#turns.set(name, (this.#turns.get(name) ?? 0) + 1);
    return line;
  }
}

export { Game, story };
