// Starts with a value of every space, and then shows each action as its observation.
import { NDArray, serveEnvironment, spaces } from "glue";

class Mirror {
  static parameters = { fail: { default: false } };

  constructor({ fail }) {
    this.fail = fail;
  }

  init() {
    const word = spaces.dict({ word: spaces.text(1, 3, "ab") });
    const arrays = [spaces.multiDiscrete([3, 4]), spaces.multiBinary([2]), spaces.box([2], "float32", -1, 2)];
    return { observations: spaces.tuple(spaces.discrete(100), ...arrays, word), actions: spaces.discrete(2) };
  }

  start(seed = 0) {
    return [seed % 100, [2, 3], new NDArray(Int8Array.of(1, 0)), new NDArray(Float32Array.of(-1, 1.5)), { word: "ab" }];
  }

  async step(action) {
    if (this.fail) throw new Error("the mirror cracked");
    return { reward: 0, observation: action, terminal: false };
  }

  metrics() {
    return { shine: 0.5 };
  }
}

await serveEnvironment(Mirror);
