/* An agent's own calls. */
#include "internal.h"

static const glue_agent *learner;
static glue_out action;

static bool answer(glue_value call, glue_value arguments, glue_out *result) {
    glue_server *served = &glue_served;
    glue_value observation = glue_get(arguments, "observation"), reward = glue_get(arguments, "reward");
    glue_clear(&action);
    if (glue_is(call, "agent_step")) {
        if (glue_require(GLUE_PLAYING)) learner->step(served->self, glue_float(reward), observation, &action);
        glue_append(glue_key(result, "action"), &action);
    } else if (glue_is(call, "agent_start")) {
        if (!glue_require(GLUE_READY)) return true;
        learner->start(served->self, observation, &action);
        glue_append(glue_key(result, "action"), &action);
        served->state = GLUE_PLAYING;
    } else if (glue_is(call, "agent_end")) {
        if (!glue_require(GLUE_PLAYING)) return true;
        bool terminal = glue_bool(glue_get(arguments, "terminal"));
        if (learner->end) learner->end(served->self, glue_float(reward), observation, terminal);
        served->state = GLUE_READY;
    } else if (glue_is(call, "agent_init")) {
        glue_renew(&served->self, served->state != GLUE_NEW);
        uint64_t seed = (uint64_t)glue_int(glue_get(arguments, "seed"));
        if (learner->init) learner->init(served->self, glue_get(arguments, "spec"), seed);
        served->state = glue_failed() ? GLUE_NEW : GLUE_READY;
    } else if (learner->freeze && glue_is(call, "agent_freeze")) {
        if (glue_require(GLUE_READY)) learner->freeze(served->self, glue_bool(glue_get(arguments, "frozen")));
    } else {
        return false;
    }
    return true;
}

int glue_serve_agent(const glue_agent *agent) {
    learner = agent;
    glue_server_open((glue_server){.component = &agent->common, .role = "agent", .prefix = "agent",
                                   .capabilities = {agent->freeze ? "freeze" : NULL}, .answer = answer});
    glue_server_run();
    glue_free(&action);
    return 0;
}
