// Greedy tabular Q-learning, which explores because every action starts out looking good.
import { GlueError, serveAgent } from "glue";

class QTable {
  static parameters = { alpha: { default: 0.5, doc: "The step size." }, gamma: { default: 0.99, doc: "The discount." } };
  actions = { n: 0, start: 0 };
  values = new Map();
  last = { row: [0], action: 0 };

  /** @param {{ alpha: number, gamma: number }} params */
  constructor(params) {
    this.params = params;
  }

  /** @param {import("glue").Spec} spec */
  init({ observations, actions }) {
    if (observations.type !== "discrete" || actions.type !== "discrete") {
      throw new GlueError("incompatible", "it needs Discrete observations and actions");
    }
    this.actions = { n: actions.n, start: actions.start };
    this.values.clear();
  }

  /** @param {number} state @returns {number[]} */
  row(state) {
    if (!this.values.has(state)) this.values.set(state, Array(this.actions.n).fill(1));
    return this.values.get(state);
  }

  /** @param {number} observation */
  start(observation) {
    const row = this.row(observation);
    this.last = { row, action: row.indexOf(Math.max(...row)) };
    return this.actions.start + this.last.action;
  }

  /** @param {number} reward @param {number} observation */
  step(reward, observation) {
    this.end(reward, observation, false);
    return this.start(observation);
  }

  /** @param {number} reward @param {number} observation @param {boolean} terminal */
  end(reward, observation, terminal) {
    const { row, action } = this.last;
    const future = terminal ? 0 : this.params.gamma * Math.max(...this.row(observation));
    row[action] += this.params.alpha * (reward + future - row[action]);
  }
}

await serveAgent(QTable);
