// Plays some episodes, and prints their mean return.
#include <glue.hpp>

#include <iostream>

int main() {
    const glue_parameter parameters[] = {{"episodes", "int", 100, nullptr, "Episodes to play."}, {}};
    return glue::run_experiment("mean-return", parameters, [](uint64_t) {
        int64_t episodes = glue_int(glue_param("episodes"));
        double total = 0;
        glue_call("rl_init");
        for (int64_t episode = 0; episode < episodes; episode++) {
            glue_put_int(glue_key(glue_arguments(), "max_steps"), 1000);
            glue_call("rl_episode");
            total += glue_float(glue_get(glue_call("rl_return"), "return"));
        }
        std::cout << "mean return " << total / double(episodes) << '\n';
        glue_call("rl_cleanup");
    });
}
