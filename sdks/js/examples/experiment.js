// Plays some episodes, and records their mean return.
import { runExperiment } from "glue";

await runExperiment({ episodes: { default: 100, type: "int", doc: "Episodes to play." } }, async ({ params, call }) => {
  let total = 0;
  await call("rl_init");
  for (let episode = 0; episode < params.episodes; episode++) {
    await call("rl_episode", { max_steps: 1000 });
    total += (await call("rl_return")).return;
  }
  console.log(`mean return ${total / params.episodes}`);
  await call("rl_metrics", { metrics: { mean_return: total / params.episodes } });
  await call("rl_cleanup");
});
