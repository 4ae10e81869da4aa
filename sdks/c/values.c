/* Values and spaces, read from msgpack and written to it. */
#include "internal.h"

#include <math.h>
#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "arrays are copied as they lie in memory, and must be little-endian"
#endif

enum { ARRAY_EXTENSION = 1 };

static const struct {
    const char *name;
    size_t size;
} DTYPES[] = {{"bool", 1},   {"int8", 1},   {"int16", 2},  {"int32", 4},   {"int64", 8},   {"uint8", 1},
              {"uint16", 2}, {"uint32", 4}, {"uint64", 8}, {"float16", 2}, {"float32", 4}, {"float64", 8}};
static const glue_value NIL = {.type = MSGPACK_OBJECT_NIL};

bool glue_is_nil(glue_value value) { return value.type == MSGPACK_OBJECT_NIL; }

bool glue_is(glue_value value, const char *text) {
    return value.type == MSGPACK_OBJECT_STR && value.via.str.size == strlen(text) &&
           !memcmp(value.via.str.ptr, text, value.via.str.size);
}

bool glue_bool(glue_value value) { return value.type == MSGPACK_OBJECT_BOOLEAN && value.via.boolean; }

int64_t glue_int(glue_value value) {
    if (value.type == MSGPACK_OBJECT_POSITIVE_INTEGER || value.type == MSGPACK_OBJECT_NEGATIVE_INTEGER)
        return value.via.i64;
    char shown[80] = "";
    msgpack_object_print_buffer(shown, sizeof shown, value);
    glue_refuse("value", "glue_int was given %s, which is not an integer", shown);
    return 0;
}

double glue_float(glue_value value) {
    bool is_float = value.type == MSGPACK_OBJECT_FLOAT64 || value.type == MSGPACK_OBJECT_FLOAT32;
    return is_float ? value.via.f64 : (double)glue_int(value);
}

size_t glue_text(glue_value value, char *into, size_t size) {
    size_t length = value.type == MSGPACK_OBJECT_STR ? value.via.str.size : 0;
    if (size) {
        size_t kept = length < size ? length : size - 1;
        if (kept) memcpy(into, value.via.str.ptr, kept);
        into[kept] = '\0';
    }
    return length;
}

bool glue_array(glue_value value, glue_dtype dtype, void *into, size_t size) {
    if (value.type == MSGPACK_OBJECT_EXT && value.via.ext.size >= 2) {
        const uint8_t *payload = (const uint8_t *)value.via.ext.ptr;
        size_t header = 2 + 4 * (size_t)payload[1];
        if (payload[0] == dtype && value.via.ext.size == header + size) {
            memcpy(into, payload + header, size);
            return true;
        }
    }
    glue_refuse("value", "glue_array was not given %zu bytes of %s", size, DTYPES[dtype].name);
    return false;
}

glue_value glue_get(glue_value map, const char *key) {
    for (size_t i = 0; map.type == MSGPACK_OBJECT_MAP && i < map.via.map.size; i++)
        if (glue_is(map.via.map.ptr[i].key, key)) return map.via.map.ptr[i].val;
    return NIL;
}

size_t glue_length(glue_value list) { return list.type == MSGPACK_OBJECT_ARRAY ? list.via.array.size : 0; }

glue_value glue_at(glue_value list, size_t index) {
    return index < glue_length(list) ? list.via.array.ptr[index] : NIL;
}

bool glue_parse(const char *data, size_t size, msgpack_zone *zone, glue_value *value) {
    return msgpack_unpack(data, size, NULL, zone, value) == MSGPACK_UNPACK_SUCCESS;
}

/* For one value, after which `items` more are due. */
#define OPENER(out, items) ((out)->whole += 1 - (long)(items), &(msgpack_packer){&(out)->bytes, msgpack_sbuffer_write})
#define PACKER(out) OPENER(out, 0)

void glue_put_nil(glue_out *out) { msgpack_pack_nil(PACKER(out)); }
void glue_put_bool(glue_out *out, bool value) { (value ? msgpack_pack_true : msgpack_pack_false)(PACKER(out)); }
void glue_put_int(glue_out *out, int64_t value) { msgpack_pack_int64(PACKER(out), value); }
void glue_put_float(glue_out *out, double value) { msgpack_pack_double(PACKER(out), value); }
void glue_put_text(glue_out *out, const char *text) { msgpack_pack_str_with_body(PACKER(out), text, strlen(text)); }
void glue_put_bytes(glue_out *out, const void *data, size_t size) { msgpack_pack_bin_with_body(PACKER(out), data, size); }
void glue_put_list(glue_out *out, size_t items) { msgpack_pack_array(OPENER(out, items), items); }
void glue_put_map(glue_out *out, size_t pairs) { msgpack_pack_map(OPENER(out, 2 * pairs), pairs); }
void glue_put_value(glue_out *out, glue_value value) { msgpack_pack_object(PACKER(out), value); }

void glue_put_raw(glue_out *out, const void *data, size_t size) {
    if (size && msgpack_sbuffer_write(&out->bytes, data, size)) glue_fail("out of memory");
}

void glue_put_array(glue_out *out, glue_dtype dtype, int rank, const uint32_t *shape, const void *data) {
    size_t size = DTYPES[dtype].size, shape_size = (size_t)rank * sizeof *shape;
    for (int i = 0; i < rank; i++) size *= shape[i];
    msgpack_pack_ext(PACKER(out), 2 + shape_size + size, ARRAY_EXTENSION);
    glue_put_raw(out, (uint8_t[]){(uint8_t)dtype, (uint8_t)rank}, 2);
    glue_put_raw(out, shape, shape_size);
    glue_put_raw(out, data, size);
}

glue_out *glue_key(glue_out *map, const char *key) {
    map->keys++;
    glue_put_text(map, key);
    return map;
}

void glue_clear(glue_out *out) {
    out->bytes.size = out->keys = 0;
    out->whole = 0;
}

void glue_free(glue_out *out) {
    msgpack_sbuffer_destroy(&out->bytes);
    memset(out, 0, sizeof *out);
}

void glue_expect(const glue_out *values, long due) {
    if (values->whole != due) glue_fail("it wrote %s values than are due", values->whole > due ? "more" : "fewer");
}

static void append(glue_out *out, const glue_out *values, long due) {
    glue_expect(values, due);
    glue_put_raw(out, values->bytes.data, values->bytes.size);
    out->whole += due;
}

void glue_append(glue_out *out, const glue_out *value) {
    if (value->bytes.size) append(out, value, 1);
    else glue_put_nil(out);
}

void glue_append_map(glue_out *out, const glue_out *keyed) {
    glue_put_map(out, keyed->keys);
    append(out, keyed, 2 * (long)keyed->keys);
}

/* Begins a space with `keys` keys besides its type, and writes the name of the first. */
static void space(glue_out *out, const char *type, size_t keys, const char *first) {
    glue_put_map(out, keys + 1);
    glue_put_text(out, "type");
    glue_put_text(out, type);
    glue_put_text(out, first);
}

static void put_shape(glue_out *out, int rank, const uint32_t *shape) {
    glue_put_list(out, (size_t)rank);
    for (int i = 0; i < rank; i++) glue_put_int(out, shape[i]);
}

void glue_discrete(glue_out *out, int64_t n) {
    space(out, "discrete", 1, "n");
    glue_put_int(out, n);
}

void glue_multi_discrete(glue_out *out, size_t parts, const int64_t *nvec) {
    space(out, "multi_discrete", 1, "nvec");
    glue_put_list(out, parts);
    for (size_t i = 0; i < parts; i++) glue_put_int(out, nvec[i]);
}

void glue_multi_binary(glue_out *out, int rank, const uint32_t *shape) {
    space(out, "multi_binary", 1, "shape");
    put_shape(out, rank, shape);
}

void glue_box(glue_out *out, glue_dtype dtype, int rank, const uint32_t *shape, double low, double high) {
    space(out, "box", 2 + !isinf(low) + !isinf(high), "shape");
    put_shape(out, rank, shape);
    glue_put_text(out, "dtype");
    glue_put_text(out, DTYPES[dtype].name);
    for (int side = 0; side < 2; side++) {
        if (isinf(side ? high : low)) continue;
        glue_put_text(out, side ? "high" : "low");
        glue_put_float(out, side ? high : low);
    }
}

void glue_text_space(glue_out *out, size_t min_length, size_t max_length, const char *charset) {
    space(out, "text", 3, "min_length");
    glue_put_int(out, (int64_t)min_length);
    glue_put_text(out, "max_length");
    glue_put_int(out, (int64_t)max_length);
    glue_put_text(out, "charset");
    glue_put_text(out, charset);
}

void glue_tuple(glue_out *out, size_t spaces) {
    space(out, "tuple", 1, "spaces");
    glue_put_list(out, spaces);
}

void glue_dict(glue_out *out, size_t pairs) {
    space(out, "dict", 1, "spaces");
    glue_put_map(out, pairs);
}
