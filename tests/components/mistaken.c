/* Makes the mistake whose number is its argument. */
#include <glue.h>
#include <stdlib.h>

static int mistake;
static glue_parameter parameters[] = {{"rate", "float", .number = 0.5, .high = 1}, {0}};

static void init(void *self, uint64_t seed, glue_out *spec) {
    (void)self, (void)seed;
    glue_discrete(glue_key(spec, "observations"), 2);
    glue_discrete(glue_key(spec, "actions"), 2);
}

static void start(void *self, glue_out *observation) {
    (void)self;
    if (mistake == 1) glue_put_int(observation, 0), glue_put_int(observation, 1);
    if (mistake == 2) glue_put_list(observation, 2), glue_put_int(observation, 1);
    if (mistake == 3) glue_put_int(observation, glue_int(glue_param("rate")));
}

static glue_outcome step(void *self, glue_value action, glue_out *observation) {
    (void)self, (void)action, (void)observation;
    return (glue_outcome){0};
}

int main(int count, char **arguments) {
    mistake = count > 1 ? atoi(arguments[1]) : 0;
    if (mistake == 4) parameters[0].text = "0.5";
    return glue_serve_environment(&(glue_environment){.common.parameters = parameters, .init = init, .start = start, .step = step});
}
