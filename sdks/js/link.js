// The connection to glue, and what every role says on it.
import { Dealer } from "zeromq";

import { decode, encode } from "./codec.js";
import { Stream, WATCH_MS } from "./stream.js";

export class GlueError extends Error {
  /** @param {string} kind @param {string} message */
  constructor(kind, message) {
    super(message);
    this.kind = kind;
  }
}

/** What to tell glue of an exception. @param {any} error */
export const describe = (error) =>
  error instanceof GlueError
    ? { ...error, message: error.message }
    : { kind: "failed", message: String(error), detail: error?.stack };

/** @param {import("./index.js").Parameters} parameters */
export const introduce = (parameters = {}) => ({
  version: 1,
  parameters: Object.entries(parameters).map(([name, declared]) => {
    /** @type {Record<string, string>} */
    const types = { boolean: "bool", number: "float", string: "str" };
    return { name, type: types[typeof declared.default] ?? "any", ...declared };
  }),
});

export class Link {
  #socket;
  /** Once set, it carries every message in place of ZeroMQ. @type {Stream | null} */
  stream = null;

  constructor() {
    const { GLUE_ADDRESS, GLUE_SECRET } = process.env;
    if (!GLUE_ADDRESS) {
      console.error("This program is a glue component: name it as exec:PROGRAM to `glue run`.");
      process.exit(2);
    }
    this.#socket = new Dealer({ routingId: GLUE_SECRET, reconnectInterval: -1, linger: 1000, sendTimeout: 0 });
    for (const ending of /** @type {const} */ (["disconnect", "close"])) {
      this.#socket.events.on(ending, () => setImmediate(() => this.close()));
    }
    this.#socket.connect(GLUE_ADDRESS);
  }

  /** @param {unknown[]} message */
  async send(message) {
    // A send fails only if glue has gone, and the next receive says so.
    const bytes = encode(message);
    if (this.stream) this.stream.send(bytes);
    else if (!this.#socket.closed) await this.#socket.send(bytes).catch(() => {});
  }

  /** The next message, or null once glue has gone. @returns {Promise<any[] | null>} */
  async receive() {
    const bytes = await (this.stream ? this.stream.receive() : this.#receiveFrame());
    return bytes && decode(bytes);
  }

  close() {
    this.stream?.close();
    if (!this.#socket.closed) this.#socket.close();
  }

  async #receiveFrame() {
    if (this.#socket.closed) return null;
    const deadline = performance.now() + WATCH_MS;
    while (!this.#socket.readable && performance.now() < deadline);
    return this.#socket.receive().then(([frame]) => frame, () => null);
  }
}
