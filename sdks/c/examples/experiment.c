/* Plays some episodes, and records their mean return. */
#include <glue.h>
#include <stdio.h>

static const glue_parameter PARAMETERS[] = {
    {"episodes", "int", .number = 100, .doc = "Episodes to play."},
    {0},
};

int main(void) {
    glue_open_experiment("mean-return", PARAMETERS);
    int64_t episodes = glue_int(glue_param("episodes"));
    double total = 0;
    glue_call("rl_init");
    for (int64_t episode = 0; episode < episodes; episode++) {
        glue_put_int(glue_key(glue_arguments(), "max_steps"), 1000);
        glue_call("rl_episode");
        total += glue_float(glue_get(glue_call("rl_return"), "return"));
    }
    printf("mean return %g\n", total / (double)episodes);
    glue_out *metrics = glue_key(glue_arguments(), "metrics");
    glue_put_map(metrics, 1);
    glue_put_text(metrics, "mean_return");
    glue_put_float(metrics, total / (double)episodes);
    glue_call("rl_metrics");
    glue_call("rl_cleanup");
    return glue_close_experiment();
}
