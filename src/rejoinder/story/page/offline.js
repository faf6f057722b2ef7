// The exported page's backend: the game runs in the page. Its ticket holds the seed and the moves.

let game;

function played(revealed = false) {
  const moves = game.exchanges.map(({ move }) => [move.act, move.suspect, move.fact]);
  return { ...game.view(), id: JSON.stringify({ seed: game.seed, moves, revealed }) };
}

export const backend = {
  story: async () => story,
  async open() {
    game = new Game();
    return played();
  },
  async load(ticket) {
    try {
      const { seed, moves, revealed } = JSON.parse(ticket);
      game = new Game(seed);
      for (const [act, suspect, fact] of moves) game.make({ act, suspect, fact });
      if (revealed) game.reveal();
      return played(revealed);
    } catch {
      throw Object.assign(new Error("The case has changed since that game."), { status: 404 });
    }
  },
  async move(_, move) {
    game.make(move.act ? move : game.suggest());
    return played();
  },
  hint: async () => game.hint(),
  reveal: async () => ({ reveal: game.reveal(), id: played(true).id }),
  async discard() {},
};
