// An experiment that takes every step itself, until it is stopped.
import { runExperiment } from "glue";

await runExperiment({}, async ({ call }) => {
  await call("rl_init");
  for (;;) {
    await call("rl_start");
    while (!(await call("rl_step")).terminal);
  }
});
