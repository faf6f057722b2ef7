// Plays games with an exported module. Reads {module, games} as JSON on standard input. A game has a seed and
// moves; null is the learned detective's move. Writes the view before each move and after the last, her hints, and the reveal.
import { readFileSync } from "node:fs";

const { module, games } = JSON.parse(readFileSync(0, "utf8"));
const { Game } = await import(module);

const played = games.map(({ seed, moves }) => {
  const game = new Game(seed);
  const look = () => ({ ...game.view(), exchanges: game.exchanges.slice(-1) });
  const [views, hints] = [[look()], []];
  for (const move of moves) {
    if (!move) hints.push(game.hint());
    game.make(move ?? game.suggest());
    views.push(look());
  }
  return { views, hints, reveal: game.reveal() };
});
process.stdout.write(JSON.stringify(played));
