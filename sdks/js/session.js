// An experiment's calls to glue.
import { describe, GlueError, introduce, Link } from "./link.js";
import { Stream } from "./stream.js";

/** @type {typeof import("./index.js").runExperiment} */
export async function runExperiment(parameters, body) {
  const link = new Link();
  let id = 0;
  let queue = Promise.resolve();

  /** @param {string} name @param {unknown} args */
  async function exchange(name, args) {
    await link.send([(id = (id % 0x7fffffff) + 1), name, args]);
    const [, error, result] = (await link.receive()) ?? [id, { kind: "lost", message: "glue has gone" }];
    if (error) throw Object.assign(new GlueError(error.kind, error.message), error);
    return result;
  }

  /** Calls that overlap take turns, since glue answers one at a time. @param {string} name */
  function call(name, args = {}) {
    const reply = queue.then(() => exchange(name, args));
    queue = reply.catch(() => {});
    return reply;
  }

  let error = null;
  try {
    const capabilities = ["defaults", "stream"];
    const { params, seed, stream: path } = await call("hello", { ...introduce(parameters), capabilities });
    const stream = path ? await Stream.open(path) : null;
    if (stream) await call("stream");
    link.stream = stream;
    await body({ params, seed, call });
  } catch (thrown) {
    error = describe(thrown);
    process.exitCode = 1;
  }
  await call("bye", { error }).catch(() => {}); // if glue has gone, it has told the user why
  link.close();
}
