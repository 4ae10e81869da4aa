/* A task that does nothing but show an array of `bytes` bytes. */
#include <glue.h>
#include <stdlib.h>
#include <string.h>

static const glue_parameter PARAMETERS[] = {{.name = "bytes", .type = "int"}, {0}};
static uint32_t size;
static void *array;

static void init(void *self, uint64_t seed, glue_out *spec) {
    (void)self, (void)seed;
    size = (uint32_t)glue_int(glue_param("bytes"));
    array = memset(realloc(array, size), 1, size);
    glue_box(glue_key(spec, "observations"), GLUE_UINT8, 1, &size, 0, 255);
    glue_discrete(glue_key(spec, "actions"), 2);
}

static void start(void *self, glue_out *observation) {
    (void)self;
    glue_put_array(observation, GLUE_UINT8, 1, &size, array);
}

static glue_outcome step(void *self, glue_value action, glue_out *observation) {
    (void)action;
    start(self, observation);
    return (glue_outcome){0};
}

int main(void) {
    return glue_serve_environment(
        &(glue_environment){.common.parameters = PARAMETERS, .init = init, .start = start, .step = step});
}
