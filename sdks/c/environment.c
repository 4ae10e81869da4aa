/* An environment's own calls, for one copy or for a batch. */
#include "internal.h"

#include <stdlib.h>

static const glue_environment *task;
static glue_out observation, spec, finals;
static glue_order order;
static size_t before_observation;

static struct {
    uint32_t count;
    void **selves;
    bool *playing, *terminals, *truncations;
    double *rewards;
} batch;

static void init(void **self, bool again, glue_value arguments, glue_out *result) {
    glue_renew(self, again);
    glue_clear(&spec);
    task->init(*self, (uint64_t)glue_int(glue_get(arguments, "seed")), &spec);
    if (result) glue_append_map(glue_key(result, "spec"), &spec);
}

static void reseed(void *self, glue_value seed) {
    if (task->reseed && !glue_is_nil(seed)) task->reseed(self, (uint64_t)glue_int(seed));
}

static void finish(glue_outcome outcome, glue_out *result) {
    if (result->bytes.size == before_observation) glue_put_nil(result);
    glue_served.state = GLUE_PLAYING;
    if (order.kind == GLUE_RESET) return;
    glue_put_float(glue_key(result, "reward"), outcome.reward);
    glue_put_bool(glue_key(result, "terminal"), outcome.terminal);
    if (outcome.truncated) glue_put_bool(glue_key(result, "truncated"), true);
    if (outcome.terminal || outcome.truncated) glue_served.state = GLUE_READY;
}

/* The observation is written straight into the result, since it may be large. */
static void carry_out(glue_order next, glue_out *result) {
    order = next;
    before_observation = glue_key(result, "observation")->bytes.size;
    if (!task->step) {
        glue_served.deferred = true;
    } else if (order.kind == GLUE_ACT) {
        finish(task->step(glue_served.self, order.action, result), result);
    } else {
        task->start(glue_served.self, result);
        finish((glue_outcome){0}, result);
    }
}

static void drop_batch(void) {
    for (uint32_t i = 0; i < batch.count; i++) {
        glue_renew(&batch.selves[i], true);
        free(batch.selves[i]);
    }
    free(batch.selves);
    free(batch.playing);
    free(batch.rewards);
    batch.count = 0;
}

static void batch_init(glue_value arguments, glue_out *result) {
    drop_batch();
    uint32_t count = batch.count = (uint32_t)glue_int(glue_get(arguments, "count"));
    batch.selves = glue_allocate(count, sizeof(void *));
    batch.rewards = glue_allocate(count, sizeof(double));
    batch.playing = glue_allocate(count, 3 * sizeof(bool));
    batch.terminals = batch.playing + count;
    batch.truncations = batch.terminals + count;
    for (uint32_t i = 0; i < count; i++) init(&batch.selves[i], false, arguments, i ? NULL : result);
}

static void batch_start(glue_value arguments, glue_out *result) {
    glue_value seeds = glue_get(arguments, "seeds"), mask = glue_get(arguments, "mask");
    glue_put_list(glue_key(result, "observations"), batch.count);
    for (uint32_t i = 0; i < batch.count; i++) {
        if (glue_is_nil(mask) || glue_bool(glue_at(mask, i))) {
            reseed(batch.selves[i], glue_at(seeds, i));
            task->start(batch.selves[i], result);
            batch.playing[i] = true;
        } else {
            glue_put_nil(result);
        }
    }
}

/* Steps one copy, and starts it again at once if that ends its episode. */
static glue_outcome step_and_restart(void *self, glue_value action, glue_out *result) {
    glue_clear(&observation);
    glue_outcome outcome = task->step(self, action, &observation);
    if (outcome.terminal || outcome.truncated) {
        glue_put_map(&finals, 1);
        glue_put_text(&finals, "observation");
        glue_append(&finals, &observation);
        task->start(self, result);
    } else {
        glue_put_nil(&finals);
        glue_append(result, &observation);
    }
    return outcome;
}

static void batch_step(glue_value arguments, glue_out *result) {
    glue_value actions = glue_get(arguments, "actions");
    bool restart = glue_bool(glue_get(arguments, "restart"));
    glue_clear(&finals);
    glue_put_list(&finals, batch.count);
    glue_put_list(glue_key(result, "observations"), batch.count);
    for (uint32_t i = 0; i < batch.count; i++) {
        glue_outcome outcome = {0};
        if (restart) outcome = step_and_restart(batch.selves[i], glue_at(actions, i), result);
        else if (batch.playing[i]) outcome = task->step(batch.selves[i], glue_at(actions, i), result);
        else task->start(batch.selves[i], result);
        batch.rewards[i] = outcome.reward;
        batch.terminals[i] = outcome.terminal;
        batch.truncations[i] = outcome.truncated;
        batch.playing[i] = !(outcome.terminal || outcome.truncated);
    }
    glue_put_bytes(glue_key(result, "rewards"), batch.rewards, batch.count * sizeof(double));
    glue_put_bytes(glue_key(result, "terminals"), batch.terminals, batch.count);
    glue_put_bytes(glue_key(result, "truncations"), batch.truncations, batch.count);
    if (restart) glue_append(glue_key(result, "finals"), &finals);
}

static bool has_batch(void) {
    if (!batch.count) glue_refuse("order", "batch_init must come first");
    return batch.count;
}

static bool answer(glue_value call, glue_value arguments, glue_out *result) {
    if (glue_is(call, "env_step")) {
        if (glue_require(GLUE_PLAYING)) carry_out((glue_order){GLUE_ACT, glue_get(arguments, "action")}, result);
    } else if (glue_is(call, "env_start")) {
        if (!glue_require(GLUE_READY)) return true;
        reseed(glue_served.self, glue_get(arguments, "seed"));
        carry_out((glue_order){.kind = GLUE_RESET}, result);
    } else if (glue_is(call, "env_init")) {
        init(&glue_served.self, glue_served.state != GLUE_NEW, arguments, result);
        glue_served.state = glue_failed() ? GLUE_NEW : GLUE_READY;
    } else if (task->batch && glue_is(call, "batch_step")) {
        if (has_batch()) batch_step(arguments, result);
    } else if (task->batch && glue_is(call, "batch_start")) {
        if (has_batch()) batch_start(arguments, result);
    } else if (task->batch && glue_is(call, "batch_init")) {
        batch_init(arguments, result);
    } else {
        return false;
    }
    return true;
}

void glue_open_environment(const glue_environment *environment) {
    task = environment;
    glue_server_open((glue_server){.component = &task->common, .role = "environment", .prefix = "env",
                                   .capabilities = {task->reseed ? "seed" : NULL, task->batch ? "batch" : NULL},
                                   .answer = answer});
}

glue_out *glue_observation(void) { return glue_server_result(); }

glue_order glue_report(glue_outcome outcome) {
    if (glue_served.deferred) {
        finish(outcome, glue_server_result());
        glue_server_reply();
    }
    if (glue_server_run()) return order;
    drop_batch();
    glue_free(&observation);
    glue_free(&spec);
    glue_free(&finals);
    return (glue_order){.kind = GLUE_QUIT};
}

int glue_serve_environment(const glue_environment *environment) {
    glue_open_environment(environment);
    return glue_report((glue_outcome){0}).kind != GLUE_QUIT;
}
