// The stream: messages on a Unix socket, each after its length.
import { once } from "node:events";
import { connect } from "node:net";

const LENGTH_BYTES = 4;
// Waking from sleep takes longer than a quick step, so watch for a moment first. Only a moment,
// since JavaScript cannot yield the core to the peer that it is waiting for.
export const WATCH_MS = 0.03;
const REST_AFTER_A_MISS = 20;

export class Stream {
  #socket;
  /** @type {Buffer[]} */
  #chunks = [];
  #size = 0;
  #watchUntil = 0; // 0 unless the event loop is being kept awake
  #rest = 0;
  /** @type {(message: Uint8Array | null) => void} */
  #deliver = () => {};
  #next = this.#expect();

  /** Null if glue's socket is out of reach. @param {string} path */
  static async open(path) {
    const stream = new Stream(path);
    return once(stream.#socket, "connect").then(() => stream, () => null);
  }

  /** @param {string} path */
  constructor(path) {
    this.#socket = connect(path)
      .on("data", (chunk) => this.#collect(chunk))
      .on("error", () => {}) // "close" follows
      .on("close", () => this.#deliver(null));
  }

  /** @param {Uint8Array} message */
  send(message) {
    const framed = Buffer.allocUnsafe(LENGTH_BYTES + message.length);
    framed.writeUInt32LE(message.length);
    framed.set(message, LENGTH_BYTES);
    this.#socket.write(framed);
  }

  /** The next message, or null once glue has gone. */
  async receive() {
    if (this.#rest-- <= 0) {
      if (!this.#watchUntil) setImmediate(this.#watch);
      this.#watchUntil = performance.now() + WATCH_MS;
    }
    const message = await this.#next;
    this.#next = this.#socket.destroyed ? Promise.resolve(null) : this.#expect();
    return message;
  }

  close() {
    this.#socket.end();
  }

  /** @returns {Promise<Uint8Array | null>} */
  #expect() {
    return new Promise((resolve) => (this.#deliver = resolve));
  }

  #watch = () => {
    if (performance.now() < this.#watchUntil) return void setImmediate(this.#watch);
    this.#watchUntil = 0;
    this.#rest = REST_AFTER_A_MISS;
  };

  /** @param {Buffer} chunk */
  #collect(chunk) {
    this.#chunks.push(chunk);
    this.#size += chunk.length;
    if (this.#size < LENGTH_BYTES) return;
    if (this.#chunks[0].length < LENGTH_BYTES) this.#chunks = [Buffer.concat(this.#chunks)];
    const [first, second] = this.#chunks;
    if (this.#size < LENGTH_BYTES + first.readUInt32LE()) return;
    this.#deliver((second ? Buffer.concat(this.#chunks) : first).subarray(LENGTH_BYTES));
    this.#chunks = [];
    this.#size = 0;
  }
}
