/* Greedy tabular Q-learning, which explores because every action starts out looking good. */
#include <glue.h>
#include <stdlib.h>

typedef struct {
    double *values, *last, alpha, gamma;
    int64_t actions, first_state, first_action;
} learner;

static const glue_parameter PARAMETERS[] = {
    {"alpha", "float", .number = 0.5, .doc = "The step size."},
    {"gamma", "float", .number = 0.99, .doc = "The discount."},
    {0},
};

static void init(void *self, glue_value spec, uint64_t seed) {
    learner *q = self;
    (void)seed; /* nothing here is random */
    glue_value seen = glue_get(spec, "observations"), done = glue_get(spec, "actions");
    if (!glue_is(glue_get(seen, "type"), "discrete") || !glue_is(glue_get(done, "type"), "discrete")) {
        glue_refuse("incompatible", "it needs Discrete observations and actions");
        return;
    }
    *q = (learner){.alpha = glue_float(glue_param("alpha")), .gamma = glue_float(glue_param("gamma")),
                   .actions = glue_int(glue_get(done, "n")), .first_state = glue_int(glue_get(seen, "start")),
                   .first_action = glue_int(glue_get(done, "start"))};
    size_t count = (size_t)(glue_int(glue_get(seen, "n")) * q->actions);
    if (!(q->values = calloc(count, sizeof *q->values))) glue_fail("no room for %zu values", count);
    for (size_t i = 0; q->values && i < count; i++) q->values[i] = 1;
}

static double *best(learner *q, glue_value observation) {
    double *row = q->values + (glue_int(observation) - q->first_state) * q->actions, *found = row;
    for (int64_t action = 1; action < q->actions; action++)
        if (row[action] > *found) found = row + action;
    return found;
}

static void start(void *self, glue_value observation, glue_out *action) {
    learner *q = self;
    q->last = best(q, observation);
    glue_put_int(action, q->first_action + (q->last - q->values) % q->actions);
}

static void end(void *self, double reward, glue_value observation, bool terminal) {
    learner *q = self;
    *q->last += q->alpha * (reward + (terminal ? 0 : q->gamma * *best(q, observation)) - *q->last);
}

static void step(void *self, double reward, glue_value observation, glue_out *action) {
    end(self, reward, observation, false);
    start(self, observation, action);
}

static void cleanup(void *self) { free(((learner *)self)->values); }

int main(void) {
    return glue_serve_agent(&(glue_agent){
        .common = {.name = "q-table", .parameters = PARAMETERS, .size = sizeof(learner), .cleanup = cleanup},
        .init = init, .start = start, .step = step, .end = end});
}
