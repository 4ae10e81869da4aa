/* An experiment's calls to glue. */
#include "internal.h"

#include <stdlib.h>

static glue_out arguments, request;
static int32_t id;

/* False if glue has gone. */
static bool exchange(const char *call, glue_value *reply) {
    id = id % INT32_MAX + 1;
    glue_clear(&request);
    glue_put_list(&request, 3);
    glue_put_int(&request, id);
    glue_put_text(&request, call);
    glue_put_map(&request, arguments.keys);
    glue_link_send(&request, &arguments);
    glue_clear(&arguments);
    return glue_link_receive(reply);
}

glue_out *glue_arguments(void) { return &arguments; }

glue_value glue_call(const char *call) {
    glue_expect(&arguments, 2 * (long)arguments.keys);
    if (glue_failed()) exit(glue_close_experiment());
    glue_value reply;
    if (!exchange(call, &reply)) exit(1); /* glue has told the user why */
    if (glue_is_nil(glue_at(reply, 1))) return glue_at(reply, 2);
    glue_put_value(glue_key(&arguments, "error"), glue_at(reply, 1));
    exit(glue_close_experiment());
}

uint64_t glue_open_experiment(const char *name, const glue_parameter *parameters) {
    glue_link_open();
    glue_introduce(&arguments, name, parameters);
    glue_put_list(glue_key(&arguments, "capabilities"), 2);
    glue_put_text(&arguments, "defaults");
    glue_put_text(&arguments, "stream");
    glue_value welcome = glue_call("hello");
    glue_keep_params(glue_get(welcome, "params"));
    uint64_t seed = (uint64_t)glue_int(glue_get(welcome, "seed"));
    int stream = glue_stream_connect(glue_get(welcome, "stream"));
    if (stream >= 0) {
        glue_call("stream");
        glue_link_use_stream(stream);
    }
    return seed;
}

int glue_close_experiment(void) {
    if (glue_failed()) {
        glue_clear(&arguments);
        glue_put_error(glue_key(&arguments, "error"));
    }
    int status = arguments.keys > 0;
    exchange("bye", &(glue_value){0}); /* the connection may close before the reply is read */
    glue_link_close();
    glue_drop_params();
    glue_free(&arguments);
    glue_free(&request);
    return status;
}
