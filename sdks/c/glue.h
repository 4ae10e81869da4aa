/* Glue's SDK for C: environments, agents and experiments. Use it from one thread. */
#ifndef GLUE_H
#define GLUE_H

#include <msgpack.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Reading. A value lasts until its callback returns, or until the next call to glue. */

typedef msgpack_object glue_value;

typedef enum {
    GLUE_BOOL, GLUE_INT8, GLUE_INT16, GLUE_INT32, GLUE_INT64, GLUE_UINT8,
    GLUE_UINT16, GLUE_UINT32, GLUE_UINT64, GLUE_FLOAT16, GLUE_FLOAT32, GLUE_FLOAT64
} glue_dtype;

bool glue_is_nil(glue_value value);
bool glue_is(glue_value value, const char *text);
bool glue_bool(glue_value value);
int64_t glue_int(glue_value value);
double glue_float(glue_value value);
/* Copies a string, cut to fit, and returns its whole length. */
size_t glue_text(glue_value value, char *into, size_t size);
/* Copies an array's elements, and fails the call unless they are just `size` bytes of `dtype`. */
bool glue_array(glue_value value, glue_dtype dtype, void *into, size_t size);
/* These two give nil for what is not there. */
glue_value glue_get(glue_value map, const char *key);
glue_value glue_at(glue_value list, size_t index);
size_t glue_length(glue_value list);

/* Writing. A list, map, tuple or dict is followed by its items. */

typedef struct glue_out glue_out;

void glue_put_nil(glue_out *out);
void glue_put_bool(glue_out *out, bool value);
void glue_put_int(glue_out *out, int64_t value);
void glue_put_float(glue_out *out, double value);
void glue_put_text(glue_out *out, const char *text);
void glue_put_bytes(glue_out *out, const void *data, size_t size);
void glue_put_array(glue_out *out, glue_dtype dtype, int rank, const uint32_t *shape, const void *data);
void glue_put_list(glue_out *out, size_t items);
void glue_put_map(glue_out *out, size_t pairs);
void glue_put_value(glue_out *out, glue_value value);
/* Adds a key to a spec, to metrics or to arguments. Its value comes next. */
glue_out *glue_key(glue_out *map, const char *key);

void glue_discrete(glue_out *out, int64_t n);
void glue_multi_discrete(glue_out *out, size_t parts, const int64_t *nvec);
void glue_multi_binary(glue_out *out, int rank, const uint32_t *shape);
void glue_box(glue_out *out, glue_dtype dtype, int rank, const uint32_t *shape, double low, double high);
void glue_text_space(glue_out *out, size_t min_length, size_t max_length, const char *charset);
void glue_tuple(glue_out *out, size_t spaces);
void glue_dict(glue_out *out, size_t pairs);

/* Errors. The first one in a callback goes to the user in place of that call's result. */

#define GLUE_PRINTF(at) __attribute__((format(printf, at, at + 1)))
void glue_fail(const char *format, ...) GLUE_PRINTF(1);
/* `kind` is "parameter", "incompatible" or "unsupported". */
void glue_refuse(const char *kind, const char *format, ...) GLUE_PRINTF(2);

/* Components. A list of parameters ends with one that has no name. */

typedef struct glue_parameter {
    const char *name;
    const char *type; /* "bool", "int", "float" or "str" */
    double number;    /* the default, */
    const char *text; /* or this for a string */
    const char *doc;
#ifdef __cplusplus
    double low = 0, high = 0;
#else
    double low, high; /* a number's bounds, if they differ; either may be infinite */
#endif
} glue_parameter;

/* The value that the user set, or else the default. */
glue_value glue_param(const char *name);

/* What environments and agents have alike. Each copy gets `size` zeroed bytes as its `self`. */
typedef struct {
    const char *name;
    const glue_parameter *parameters;
    size_t size;
    void (*metrics)(void *self, glue_out *metrics);
    void (*message)(void *self, glue_value message, glue_out *answer);
    void (*cleanup)(void *self);
} glue_component;

typedef struct {
    double reward;
    bool terminal;
    bool truncated;
} glue_outcome;

typedef struct {
    glue_component common;
    void (*init)(void *self, uint64_t seed, glue_out *spec);
    void (*start)(void *self, glue_out *observation);
    glue_outcome (*step)(void *self, glue_value action, glue_out *observation);
    void (*reseed)(void *self, uint64_t seed); /* optional: comes before a start that has a seed */
    bool batch; /* all its state is in `self`, so one process can hold many copies */
} glue_environment;

typedef struct {
    glue_component common;
    void (*init)(void *self, glue_value spec, uint64_t seed);
    void (*start)(void *self, glue_value observation, glue_out *action);
    void (*step)(void *self, double reward, glue_value observation, glue_out *action);
    void (*end)(void *self, double reward, glue_value observation, bool terminal);
    void (*freeze)(void *self, bool frozen); /* optional */
} glue_agent;

/* Each serves until glue has finished or gone, and returns a status for `main`. */
int glue_serve_environment(const glue_environment *environment);
int glue_serve_agent(const glue_agent *agent);

/* For a simulator that owns its main loop, and so leaves `start` and `step` null. After a reset or
 * an action it writes to glue_observation() and reports; its first report is of nothing. */

typedef struct {
    enum { GLUE_QUIT, GLUE_RESET, GLUE_ACT } kind;
    glue_value action;
} glue_order;

void glue_open_environment(const glue_environment *environment);
glue_out *glue_observation(void);
glue_order glue_report(glue_outcome outcome);

/* An experiment makes the calls in protocol.md, with arguments added by
 * glue_key(glue_arguments(), ...). An error ends the process, and is reported to the user. */

uint64_t glue_open_experiment(const char *name, const glue_parameter *parameters); /* its seed */
glue_out *glue_arguments(void);
glue_value glue_call(const char *call);
int glue_close_experiment(void);

#ifdef __cplusplus
}
#endif
#endif
