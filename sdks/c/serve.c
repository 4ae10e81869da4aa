/* The calls that environments and agents answer alike. */
#include "internal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

glue_server glue_served;

static struct {
    int64_t id;
    glue_out head, result, part;
    bool leaving;
} call;

void *glue_allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size ? size : 1);
    if (!memory) {
        fputs("out of memory\n", stderr);
        exit(1);
    }
    return memory;
}

void glue_renew(void **self, bool initialised) {
    if (initialised && glue_served.component->cleanup) glue_served.component->cleanup(*self);
    free(*self);
    *self = glue_allocate(1, glue_served.component->size);
}

bool glue_require(glue_state least) {
    if (glue_served.state >= least) return true;
    glue_refuse("order", "this call cannot come %s", glue_served.state ? "outside an episode" : "before init");
    return false;
}

static void hello(glue_out *result) {
    const glue_component *component = glue_served.component;
    const char *all[] = {"configure", "defaults", "lane", "bye", "cleanup",
                         component->metrics ? "metrics" : NULL, component->message ? "message" : NULL,
                         glue_served.capabilities[0], glue_served.capabilities[1]};
    size_t count = 0;
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        if (all[i]) all[count++] = all[i];
    glue_introduce(result, component->name, component->parameters);
    glue_put_text(glue_key(result, "role"), glue_served.role);
    glue_put_list(glue_key(result, "capabilities"), count);
    for (size_t i = 0; i < count; i++) glue_put_text(result, all[i]);
}

static bool is_own(glue_value name, const char *verb) {
    char whole[32];
    snprintf(whole, sizeof whole, "%s_%s", glue_served.prefix, verb);
    return glue_is(name, whole);
}

static void answer_common(glue_value name, glue_value arguments, glue_out *result) {
    const glue_component *component = glue_served.component;
    char text[200];
    glue_clear(&call.part);
    if (is_own(name, "metrics") && component->metrics) {
        if (glue_require(GLUE_READY)) component->metrics(glue_served.self, &call.part);
        glue_append_map(glue_key(result, "metrics"), &call.part);
    } else if (is_own(name, "message") && component->message) {
        component->message(glue_served.self, glue_get(arguments, "message"), &call.part);
        glue_append(glue_key(result, "message"), &call.part);
    } else if (is_own(name, "cleanup")) {
        if (glue_require(GLUE_READY)) glue_renew(&glue_served.self, true);
        glue_served.state = GLUE_NEW;
    } else if (glue_is(name, "hello")) {
        hello(result);
    } else if (glue_is(name, "configure")) {
        glue_keep_params(glue_get(arguments, "params"));
    } else if (glue_is(name, "lane")) {
        glue_text(glue_get(arguments, "name"), text, sizeof text);
        if (!glue_link_offer_lane(text)) glue_refuse("unsupported", "the lane cannot be opened");
    } else if (glue_is(name, "bye")) {
        call.leaving = true;
    } else {
        glue_text(name, text, sizeof text);
        glue_refuse("unsupported", "there is no call '%s'", text);
    }
}

void glue_server_open(glue_server server) {
    glue_served = server;
    glue_renew(&glue_served.self, false);
    glue_link_open();
}

glue_out *glue_server_result(void) { return &call.result; }

void glue_server_reply(void) {
    glue_out *head = &call.head, *result = &call.result;
    glue_expect(result, 2 * (long)result->keys);
    glue_clear(head);
    glue_put_list(head, 3);
    glue_put_int(head, call.id);
    if (glue_failed()) {
        glue_put_error(head);
        glue_put_nil(head);
        glue_clear(result);
    } else {
        glue_put_nil(head);
        glue_put_map(head, result->keys);
    }
    glue_link_send(head, result);
}

bool glue_server_run(void) {
    glue_value request;
    while (!call.leaving && glue_link_receive(&request)) {
        glue_value name = glue_at(request, 1), arguments = glue_at(request, 2);
        glue_clear(&call.result);
        glue_served.deferred = false;
        call.id = 0;
        if (glue_length(request) != 3) {
            glue_refuse("protocol", "a request is [id, call, arguments]");
        } else {
            call.id = glue_int(glue_at(request, 0));
            if (!glue_served.answer(name, arguments, &call.result)) answer_common(name, arguments, &call.result);
        }
        if (glue_served.deferred) return true;
        glue_server_reply();
    }
    glue_renew(&glue_served.self, glue_served.state != GLUE_NEW);
    free(glue_served.self);
    glue_link_close();
    glue_drop_params();
    glue_free(&call.result);
    glue_free(&call.part);
    glue_free(&call.head);
    return false;
}
