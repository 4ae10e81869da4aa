// Answering glue's calls, as an environment or an agent.
import { describe, GlueError, introduce, Link } from "./link.js";
import { Stream } from "./stream.js";

const [NEW, READY, PLAYING] = [0, 1, 2];

/**
 * For each call: the least state that it needs, and its answer. An answer sets the next state.
 * @typedef {{ component: any, state: number, stream: Stream | null }} Served
 * @typedef {Record<string, [number, (served: Served, args: any) => unknown]>} Calls
 */

/** @type {Calls} */
const OPTIONAL = {
  metrics: [READY, async ({ component }) => ({ metrics: await component.metrics() })],
  message: [NEW, async ({ component }, { message }) => ({ message: await component.message(message) })],
  freeze: [READY, async ({ component }, { frozen }) => void (await component.freeze(frozen))],
  cleanup: [READY, (served) => ((served.state = NEW), Promise.resolve(served.component.cleanup()).then(() => {}))],
};

/** @type {Calls} */
const ENVIRONMENT = {
  init: [NEW, async (served, { seed }) => enter(served, READY, { spec: await served.component.init(seed) })],
  start: [READY, async (served, { seed }) => enter(served, PLAYING, { observation: await served.component.start(seed) })],
  step: [
    PLAYING,
    async (served, { action }) => {
      const step = await served.component.step(action);
      return enter(served, step.terminal || step.truncated ? READY : PLAYING, step);
    },
  ],
};

/** @type {Calls} */
const AGENT = {
  init: [NEW, async (served, { spec, seed }) => enter(served, READY, void (await served.component.init?.(spec, seed)))],
  start: [READY, async (served, { observation }) => enter(served, PLAYING, { action: await served.component.start(observation) })],
  step: [PLAYING, async ({ component }, { reward, observation }) => ({ action: await component.step(reward, observation) })],
  end: [
    PLAYING,
    async (served, { reward, observation, terminal }) =>
      enter(served, READY, void (await served.component.end?.(reward, observation, terminal))),
  ],
};

/** @param {Served} served @param {number} state @param {unknown} result */
function enter(served, state, result) {
  served.state = state;
  return result;
}

/** @param {Served} served @param {{ path: string }} args */
async function openStream(served, { path }) {
  served.stream = await Stream.open(path);
  if (!served.stream) throw new GlueError("unsupported", "the stream cannot be opened");
}

/** @param {any} kind @param {string} role @param {string} prefix @param {Calls} own @param {string[]} more */
async function serve(kind, role, prefix, own, more) {
  const offered = Object.entries(OPTIONAL).filter(([verb]) => verb in kind.prototype);
  const capabilities = ["configure", "defaults", "stream", "bye", ...more, ...offered.map(([verb]) => verb)];
  const calls = new Map([...Object.entries(own), ...offered].map(([verb, rule]) => [prefix + verb, rule]));
  calls.set("hello", [NEW, () => ({ ...introduce(kind.parameters), role, name: kind.name, capabilities })]);
  calls.set("configure", [NEW, (served, { params }) => void (served.component = new kind(params))]);
  calls.set("stream", [NEW, openStream]);
  calls.set("bye", [NEW, () => {}]);

  const link = new Link();
  const served = { component: null, state: NEW, stream: null };
  for (let request; (request = await link.receive()); ) {
    const [id, call, args] = request;
    try {
      const [least, answer] = calls.get(call) ?? [];
      if (!answer) throw new GlueError("unsupported", `there is no call '${call}'`);
      if (served.state < (least ?? NEW)) throw new GlueError("order", `${call} came too early`);
      await link.send([id, null, (await answer(served, args)) ?? {}]);
    } catch (error) {
      await link.send([id, describe(error), null]);
    }
    link.stream = served.stream;
    if (call === "bye") break;
  }
  link.close();
}

/**
 * Whether `start` declares a parameter. Its `length` leaves out those with defaults, and a class field
 * is not on the prototype, so the source decides.
 * @param {any} kind
 */
function takesSeed(kind) {
  const { start } = kind.prototype;
  if (start?.length) return true;
  const source = String(start ?? kind).replace(/\/\*[^]*?\*\/|\/\/.*/g, "");
  return !(start ? /^[\w\s]*\(\s*\)/ : /\bstart\s*=[\w\s]*\(\s*\)\s*(=>|\{)/).test(source);
}

/** @param {unknown} kind */
export const serveEnvironment = (kind) => serve(kind, "environment", "env_", ENVIRONMENT, takesSeed(kind) ? ["seed"] : []);

/** @param {unknown} kind */
export const serveAgent = (kind) => serve(kind, "agent", "agent_", AGENT, []);
