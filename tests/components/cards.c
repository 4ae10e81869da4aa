/* The task of cards.py. With an argument, it takes no seed at a start, or takes one and ignores it. */
#include <glue.h>
#include <string.h>

enum { HALF = 30000 };

typedef struct {
    uint64_t stream;
    int layout, first;
} cards;

static int draw(cards *c) {
    c->stream = c->stream * 6364136223846793005u + 1442695040888963407u;
    return (int)((c->stream >> 33) % HALF);
}

static void reseed(void *self, uint64_t seed) { ((cards *)self)->stream = seed; }

static void ignore(void *self, uint64_t seed) { (void)self, (void)seed; }

static void init(void *self, uint64_t seed, glue_out *spec) {
    reseed(self, seed);
    ((cards *)self)->layout = draw(self);
    glue_discrete(glue_key(spec, "observations"), HALF);
    glue_discrete(glue_key(spec, "actions"), 2);
}

static void start(void *self, glue_out *observation) {
    glue_put_int(observation, ((cards *)self)->first = draw(self));
}

static glue_outcome step(void *self, glue_value action, glue_out *observation) {
    cards *c = self;
    (void)action;
    glue_put_int(observation, 0);
    return (glue_outcome){.reward = (c->layout * 10.0 * HALF + c->first) * HALF + draw(c), .terminal = true};
}

int main(int count, char **arguments) {
    glue_environment task = {
        .common = {.name = "cards", .size = sizeof(cards)},
        .init = init, .start = start, .step = step, .reseed = reseed, .batch = true};
    if (count > 1) task.reseed = strcmp(arguments[1], "ignoring") ? NULL : ignore;
    return glue_serve_environment(&task);
}
