/* A chain: the right action at each link leads on, a wrong one ends the episode, and the end pays 1. */
#include <glue.h>
#include <string.h>

typedef struct {
    char layout[1024];
    int links, position;
} chain;

static const glue_parameter PARAMETERS[] = {
    {"layout", "str", .text = "0110100110", .doc = "The right action at each link."},
    {0},
};

static void init(void *self, uint64_t seed, glue_out *spec) {
    chain *c = self;
    (void)seed; /* nothing here is random */
    size_t links = glue_text(glue_param("layout"), c->layout, sizeof c->layout);
    if (!links || strspn(c->layout, "01") != links)
        glue_refuse("parameter", "layout must be a string of up to 1023 of 0 and 1");
    c->links = (int)links;
    glue_discrete(glue_key(spec, "observations"), c->links + 1);
    glue_discrete(glue_key(spec, "actions"), 2);
    glue_put_float(glue_key(spec, "success"), 1);
}

/* Comes before a start that has a seed. Nothing here is random; seed your random stream here. */
static void reseed(void *self, uint64_t seed) {
    (void)self;
    (void)seed;
}

static void start(void *self, glue_out *observation) {
    chain *c = self;
    c->position = 0;
    glue_put_int(observation, c->position);
}

static glue_outcome step(void *self, glue_value action, glue_out *observation) {
    chain *c = self;
    bool right = glue_int(action) == c->layout[c->position] - '0';
    c->position += right;
    glue_put_int(observation, c->position);
    bool arrived = c->position == c->links;
    return (glue_outcome){.reward = arrived, .terminal = arrived || !right};
}

int main(void) {
    return glue_serve_environment(&(glue_environment){
        .common = {.name = "chain", .parameters = PARAMETERS, .size = sizeof(chain)},
        .init = init, .start = start, .step = step, .reseed = reseed, .batch = true});
}
