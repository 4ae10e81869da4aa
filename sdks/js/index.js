export { NDArray } from "./codec.js";
export { GlueError } from "./link.js";
export { serveAgent, serveEnvironment } from "./serve.js";
export { runExperiment } from "./session.js";

/** @type {typeof import("./index.js").spaces} */
export const spaces = {
  discrete: (n, start) => ({ type: "discrete", n, start }),
  multiDiscrete: (nvec) => ({ type: "multi_discrete", nvec }),
  multiBinary: (shape) => ({ type: "multi_binary", shape }),
  box: (shape, dtype, low, high) => ({ type: "box", shape, dtype, low, high }),
  text: (min_length, max_length, charset) => ({ type: "text", min_length, max_length, charset }),
  tuple: (...spaces) => ({ type: "tuple", spaces }),
  dict: (spaces) => ({ type: "dict", spaces }),
};
