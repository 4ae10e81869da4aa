/* What every role has: a name, parameters, and errors. */
#include "internal.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static struct {
    const char *kind;
    char message[1024];
} error;

static struct {
    glue_out bytes;
    msgpack_zone *zone;
    glue_value map;
} params;

static void note(const char *kind, const char *format, va_list arguments) {
    if (error.kind) return;
    error.kind = kind;
    vsnprintf(error.message, sizeof error.message, format, arguments);
}

void glue_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    note("failed", format, arguments);
    va_end(arguments);
}

void glue_refuse(const char *kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    note(kind, format, arguments);
    va_end(arguments);
}

bool glue_failed(void) { return error.kind != NULL; }

void glue_put_error(glue_out *out) {
    glue_put_map(out, 2);
    glue_put_text(out, "kind");
    glue_put_text(out, error.kind);
    glue_put_text(out, "message");
    glue_put_text(out, error.message);
    error.kind = NULL;
}

static void declare(glue_out *out, const glue_parameter *parameter) {
    glue_out keys = {0};
    const char *type = parameter->type ? parameter->type : "";
    glue_put_text(glue_key(&keys, "name"), parameter->name);
    glue_put_text(glue_key(&keys, "type"), type);
    glue_put_text(glue_key(&keys, "doc"), parameter->doc ? parameter->doc : "");
    if (parameter->low < parameter->high) {
        if (!isinf(parameter->low)) glue_put_float(glue_key(&keys, "low"), parameter->low);
        if (!isinf(parameter->high)) glue_put_float(glue_key(&keys, "high"), parameter->high);
    }
    glue_key(&keys, "default");
    bool is_text = !strcmp(type, "str");
    if (is_text) glue_put_text(&keys, parameter->text ? parameter->text : "");
    else if (!strcmp(type, "bool")) glue_put_bool(&keys, parameter->number != 0);
    else if (!strcmp(type, "int")) glue_put_int(&keys, (int64_t)parameter->number);
    else if (!strcmp(type, "float")) glue_put_float(&keys, parameter->number);
    else glue_fail("the type of '%s' must be bool, int, float or str, not '%s'", parameter->name, type);
    if (is_text ? parameter->number != 0 : parameter->text != NULL)
        glue_fail("the default of '%s' belongs in %s", parameter->name, is_text ? ".text" : ".number");
    glue_append_map(out, &keys);
    glue_free(&keys);
}

void glue_introduce(glue_out *hello, const char *name, const glue_parameter *parameters) {
    size_t count = 0;
    while (parameters && parameters[count].name) count++;
    glue_put_int(glue_key(hello, "version"), GLUE_VERSION);
    glue_put_text(glue_key(hello, "name"), name ? name : "");
    glue_put_list(glue_key(hello, "parameters"), count);
    for (size_t i = 0; i < count; i++) declare(hello, &parameters[i]);
}

void glue_keep_params(glue_value given) {
    glue_drop_params();
    params.zone = msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE);
    glue_put_value(&params.bytes, given);
    glue_parse(params.bytes.bytes.data, params.bytes.bytes.size, params.zone, &params.map);
}

void glue_drop_params(void) {
    glue_free(&params.bytes);
    msgpack_zone_free(params.zone);
    params.zone = NULL;
    params.map.type = MSGPACK_OBJECT_NIL;
}

glue_value glue_param(const char *name) {
    glue_value value = glue_get(params.map, name);
    if (glue_is_nil(value)) glue_fail("it reads the parameter '%s', but does not declare it", name);
    return value;
}
