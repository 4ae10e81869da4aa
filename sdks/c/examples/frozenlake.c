/* FrozenLake 4x4, with seeds, metrics and batched copies. Actions are north, east, south, west. */
#include <glue.h>

enum { SIDE = 4, MAX_STEPS = 100 };
static const char LAKE[] = "SFFF" "FHFH" "FFFH" "HFFG";

typedef struct {
    uint64_t random;
    int cell, steps;
    bool slippery;
} lake;

static const glue_parameter PARAMETERS[] = {
    {"slippery", "bool", .doc = "Two moves in three go sideways."},
    {0},
};

static void reseed(void *self, uint64_t seed) { ((lake *)self)->random = seed; }

/* SplitMix64, by Steele, Lea and Flood. */
static uint64_t draw(lake *l) {
    uint64_t z = l->random += 0x9E3779B97F4A7C15u;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9u;
    z = (z ^ z >> 27) * 0x94D049BB133111EBu;
    return z ^ z >> 31;
}

static void init(void *self, uint64_t seed, glue_out *spec) {
    *(lake *)self = (lake){.random = seed, .slippery = glue_bool(glue_param("slippery"))};
    glue_discrete(glue_key(spec, "observations"), SIDE * SIDE);
    glue_discrete(glue_key(spec, "actions"), 4);
    glue_put_float(glue_key(spec, "success"), 1);
}

static void start(void *self, glue_out *observation) {
    lake *l = self;
    l->cell = l->steps = 0;
    glue_put_int(observation, l->cell);
}

static glue_outcome step(void *self, glue_value action, glue_out *observation) {
    lake *l = self;
    uint64_t heading = ((uint64_t)glue_int(action) + (l->slippery ? 3 + draw(l) % 3 : 0)) % 4;
    int row = l->cell / SIDE + (heading == 2) - (heading == 0);
    int column = l->cell % SIDE + (heading == 1) - (heading == 3);
    if (row >= 0 && row < SIDE && column >= 0 && column < SIDE) l->cell = row * SIDE + column;
    glue_put_int(observation, l->cell);
    bool over = LAKE[l->cell] == 'G' || LAKE[l->cell] == 'H';
    return (glue_outcome){LAKE[l->cell] == 'G', over, ++l->steps == MAX_STEPS && !over};
}

static void metrics(void *self, glue_out *found) {
    glue_put_int(glue_key(found, "fell"), LAKE[((lake *)self)->cell] == 'H');
}

int main(void) {
    return glue_serve_environment(&(glue_environment){
        .common = {.name = "frozenlake", .parameters = PARAMETERS, .size = sizeof(lake), .metrics = metrics},
        .init = init, .start = start, .step = step, .reseed = reseed, .batch = true});
}
