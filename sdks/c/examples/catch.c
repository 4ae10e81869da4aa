/* Catch a falling ball, seen as an image. This simulator keeps its own main loop. */
#include <glue.h>
#include <stdlib.h>

enum { SIDE = 7 };
static const uint32_t SHAPE[] = {SIDE, SIDE, 1};
static unsigned random_state;

static void reseed(void *self, uint64_t seed) {
    (void)self;
    random_state = (unsigned)seed;
}

static void init(void *self, uint64_t seed, glue_out *spec) {
    reseed(self, seed);
    glue_box(glue_key(spec, "observations"), GLUE_UINT8, 3, SHAPE, 0, 255);
    glue_discrete(glue_key(spec, "actions"), 3); /* left, stay, right */
    glue_put_float(glue_key(spec, "success"), 1);
}

int main(void) {
    glue_environment task = {.common = {.name = "catch"}, .init = init, .reseed = reseed};
    glue_open_environment(&task);
    int row = 0, column = 0, paddle = 0;
    glue_outcome outcome = {0};
    for (glue_order order; (order = glue_report(outcome)).kind != GLUE_QUIT;) {
        if (order.kind == GLUE_RESET) {
            row = 0, column = rand_r(&random_state) % SIDE, paddle = SIDE / 2;
        } else {
            int moved = paddle + (int)glue_int(order.action) - 1;
            row++, paddle = moved >= 0 && moved < SIDE ? moved : paddle;
        }
        uint8_t screen[SIDE][SIDE] = {0};
        screen[SIDE - 1][paddle] = screen[row][column] = 255;
        glue_put_array(glue_observation(), GLUE_UINT8, 3, SHAPE, screen);
        outcome = (glue_outcome){.reward = row == SIDE - 1 && paddle == column, .terminal = row == SIDE - 1};
    }
    return 0;
}
