// A chain: the right action at each link leads on, a wrong one ends the episode, and the end pays 1.
import { GlueError, serveEnvironment, spaces } from "glue";

class Chain {
  static parameters = { layout: { default: "0110100110", doc: "The right action at each link." } };
  position = 0;

  /** @param {{ layout: string }} params */
  constructor({ layout }) {
    if (!/^[01]+$/.test(layout)) throw new GlueError("parameter", "layout must be a string of 0 and 1");
    this.layout = [...layout].map(Number);
  }

  init() {
    return { observations: spaces.discrete(this.layout.length + 1), actions: spaces.discrete(2), success: 1 };
  }

  /** @param {number} [_seed] */
  start(_seed) {
    // Nothing here is random. If a seed is given, seed your random stream with it here.
    return (this.position = 0);
  }

  /** @param {number} action */
  step(action) {
    const right = action === this.layout[this.position];
    if (right) this.position++;
    const arrived = this.position === this.layout.length;
    return { reward: Number(arrived), observation: this.position, terminal: arrived || !right };
  }
}

await serveEnvironment(Chain);
