#ifndef GLUE_INTERNAL_H
#define GLUE_INTERNAL_H

#include "glue.h"

#define GLUE_VERSION 1

struct glue_out {
    msgpack_sbuffer bytes;
    size_t keys;
    long whole; /* values written, less the items that lists and maps are still owed */
};

/* values.c */
void glue_clear(glue_out *out);
void glue_free(glue_out *out);
void glue_put_raw(glue_out *out, const void *data, size_t size);
void glue_expect(const glue_out *values, long due); /* fails the call unless just so many are whole */
void glue_append(glue_out *out, const glue_out *value); /* nil if nothing was written */
void glue_append_map(glue_out *out, const glue_out *keyed);
bool glue_parse(const char *data, size_t size, msgpack_zone *zone, glue_value *value);

/* handshake.c */
bool glue_failed(void);
void glue_put_error(glue_out *out); /* and forget it */
void glue_introduce(glue_out *hello, const char *name, const glue_parameter *parameters);
void glue_keep_params(glue_value params);
void glue_drop_params(void);

/* link.c */
void glue_link_open(void);
bool glue_link_receive(glue_value *message); /* false once glue has gone */
void glue_link_send(glue_out *head, const glue_out *rest); /* may add `rest` to `head` */
bool glue_link_offer_lane(const char *name); /* takes effect after the next send */
void glue_link_use_stream(int stream);
void glue_link_close(void);

/* stream.c */
int glue_stream_connect(glue_value path); /* its descriptor, or -1 */
void glue_stream_send(int stream, const glue_out *message);
bool glue_stream_receive(int stream, glue_out *framed); /* the length, and then the message */

/* serve.c */
typedef enum { GLUE_NEW, GLUE_READY, GLUE_PLAYING } glue_state;

typedef struct {
    const glue_component *component;
    const char *role, *prefix;
    const char *capabilities[2]; /* beyond those that `component` implies */
    /* Answers a call of the role's own into `result`, or returns false for one that it lacks. */
    bool (*answer)(glue_value call, glue_value arguments, glue_out *result);
    void *self;
    glue_state state;
    bool deferred; /* set by `answer` to leave the reply to the program's own loop */
} glue_server;

extern glue_server glue_served;
void glue_server_open(glue_server server);
bool glue_server_run(void); /* true on a deferred call, and false at the end */
glue_out *glue_server_result(void);
void glue_server_reply(void);
bool glue_require(glue_state least);
void glue_renew(void **self, bool initialised); /* cleans up, and gives zeroed memory */
void *glue_allocate(size_t count, size_t size);

#endif
