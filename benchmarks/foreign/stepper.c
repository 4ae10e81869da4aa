/* An experiment that takes every step itself, until it is stopped. */
#include <glue.h>

int main(void) {
    glue_open_experiment("stepper", NULL);
    glue_call("rl_init");
    for (;;) {
        glue_call("rl_start");
        while (!glue_bool(glue_get(glue_call("rl_step"), "terminal"))) {}
    }
}
