/* Starts with a value of every space, and then shows each action as its observation. */
#include <glue.h>

static const uint32_t TWO[] = {2};
static const glue_parameter PARAMETERS[] = {{.name = "fail", .type = "bool"}, {0}};

static void init(void *self, uint64_t seed, glue_out *spec) {
    *(uint64_t *)self = seed;
    glue_out *out = glue_key(spec, "observations");
    glue_tuple(out, 5);
    glue_discrete(out, 100);
    glue_multi_discrete(out, 2, (int64_t[]){3, 4});
    glue_multi_binary(out, 1, TWO);
    glue_box(out, GLUE_FLOAT32, 1, TWO, -1, 2);
    glue_dict(out, 1);
    glue_put_text(out, "word");
    glue_text_space(out, 1, 3, "ab");
    glue_discrete(glue_key(spec, "actions"), 2);
}

static void reseed(void *self, uint64_t seed) { *(uint64_t *)self = seed; }

static void start(void *self, glue_out *out) {
    glue_put_list(out, 5);
    glue_put_int(out, (int64_t)(*(uint64_t *)self % 100));
    glue_put_array(out, GLUE_INT64, 1, TWO, (int64_t[]){2, 3});
    glue_put_array(out, GLUE_INT8, 1, TWO, (int8_t[]){1, 0});
    glue_put_array(out, GLUE_FLOAT32, 1, TWO, (float[]){-1, 1.5});
    glue_put_map(out, 1);
    glue_put_text(out, "word");
    glue_put_text(out, "ab");
}

static glue_outcome step(void *self, glue_value action, glue_out *out) {
    (void)self;
    if (glue_bool(glue_param("fail"))) glue_fail("the mirror %s", "cracked");
    glue_put_value(out, action);
    return (glue_outcome){0};
}

static void metrics(void *self, glue_out *out) {
    (void)self;
    glue_put_float(glue_key(out, "shine"), 0.5);
}

int main(void) {
    return glue_serve_environment(&(glue_environment){
        .common = {.parameters = PARAMETERS, .size = sizeof(uint64_t), .metrics = metrics},
        .init = init, .start = start, .step = step, .reseed = reseed});
}
