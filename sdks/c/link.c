/* The connection to glue: ZeroMQ, and the lane or the stream once one is agreed. */
#define _GNU_SOURCE
#include "internal.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <zmq.h>

enum { LANE_HEADER = 8, EAGER_LOOKS = 1000 };
static const uint32_t OVERFLOW = 0xFFFFFFFF;
static const int64_t TICK_NS = 100000000, SECOND_NS = 1000000000;

/* Watching for a message beats sleeping only while a core is free. So each message caught earns
 * the wake-up that it saved, each miss costs the time that it burned, and in debt we sleep. */
static const int64_t WINDOW_NS = 1000000, CROWDED_NS = 100000, SHARED_NS = 2000, CATCH_NS = 10000,
                     REPAID_NS = 1000, MOST_CREDIT_NS = 5000000, MOST_DEBT_NS = 10000000;

typedef struct {
    char *memory;
    size_t size;
    sem_t *request, *reply;
} lane;

static struct {
    void *context, *socket, *monitor;
    zmq_msg_t frame;
    msgpack_zone *zone;
    lane lane, offered;
    int stream;
    glue_out streamed;
    int64_t credit;
    bool core_is_shared; /* so that looking before a yield only keeps the peer waiting */
} to;

static int64_t now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND_NS + time.tv_nsec;
}

static bool posted(void) { return sem_trywait(to.lane.request) == 0; }
static bool streaming(void) { return poll(&(struct pollfd){to.stream, POLLIN, 0}, 1, 0) > 0; }
static bool delivered(void) { return zmq_msg_recv(&to.frame, to.socket, ZMQ_DONTWAIT) >= 0; }

static bool spin(bool (*take)(void), int eager_looks) {
    if (to.credit < 0) {
        to.credit += REPAID_NS;
        return false;
    }
    bool taken = false;
    for (int look = 0; look < eager_looks && !to.core_is_shared && !taken; look++) taken = take();
    for (int64_t start = taken ? 0 : now(CLOCK_MONOTONIC), time = start; !taken; taken = take()) {
        int64_t before = time;
        sched_yield();
        time = now(CLOCK_MONOTONIC);
        to.core_is_shared = time - before > SHARED_NS;
        if (time - before > CROWDED_NS || time - start > WINDOW_NS) {
            int64_t least = to.credit > MOST_CREDIT_NS / 2 ? 0 : -MOST_DEBT_NS; /* one hiccup says little */
            to.credit -= time - start;
            if (to.credit < least) to.credit = least;
            return false;
        }
    }
    if (to.credit < MOST_CREDIT_NS) to.credit += CATCH_NS;
    return true;
}

static bool glue_has_gone(void) { return zmq_poll(&(zmq_pollitem_t){to.monitor, 0, ZMQ_POLLIN, 0}, 1, 0) > 0; }

static bool await_frame(void) {
    if (spin(delivered, 0)) return true;
    while (!delivered()) {
        if (glue_has_gone()) return delivered();
        zmq_poll((zmq_pollitem_t[]){{to.socket, 0, ZMQ_POLLIN, 0}, {to.monitor, 0, ZMQ_POLLIN, 0}}, 2, -1);
    }
    return true;
}

static bool await_post(void) {
    if (spin(posted, EAGER_LOOKS)) return true;
    do {
        int64_t deadline = now(CLOCK_REALTIME) + TICK_NS;
        if (!sem_timedwait(to.lane.request, &(struct timespec){deadline / SECOND_NS, deadline % SECOND_NS}))
            return true;
    } while (!glue_has_gone());
    return false;
}

void glue_link_open(void) {
    const char *address = getenv("GLUE_ADDRESS"), *secret = getenv("GLUE_SECRET");
    if (!address || !secret) {
        fputs("This program is a glue component: name it as exec:PROGRAM to `glue run`.\n", stderr);
        exit(2);
    }
    to.context = zmq_ctx_new();
    to.socket = zmq_socket(to.context, ZMQ_DEALER);
    to.monitor = zmq_socket(to.context, ZMQ_PAIR);
    to.zone = msgpack_zone_new(1 << 16);
    to.credit = MOST_CREDIT_NS;
    to.stream = -1;
    zmq_msg_init(&to.frame);
    zmq_setsockopt(to.socket, ZMQ_ROUTING_ID, secret, strlen(secret));
    zmq_setsockopt(to.socket, ZMQ_RECONNECT_IVL, &(int){-1}, sizeof(int));
    zmq_setsockopt(to.socket, ZMQ_LINGER, &(int){1000}, sizeof(int));
    zmq_socket_monitor(to.socket, "inproc://monitor", ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_CLOSED);
    if (zmq_connect(to.monitor, "inproc://monitor") || zmq_connect(to.socket, address)) {
        fprintf(stderr, "cannot connect to %s: %s\n", address, zmq_strerror(zmq_errno()));
        exit(1);
    }
}

static bool parse(const char *data, size_t size, glue_value *message) {
    msgpack_zone_clear(to.zone);
    if (!glue_parse(data, size, to.zone, message)) message->type = MSGPACK_OBJECT_NIL;
    return true;
}

bool glue_link_receive(glue_value *message) {
    if (to.stream >= 0) {
        spin(streaming, 0);
        return glue_stream_receive(to.stream, &to.streamed) &&
               parse(to.streamed.bytes.data + sizeof(uint32_t), to.streamed.bytes.size - sizeof(uint32_t), message);
    }
    uint32_t length = OVERFLOW;
    if (to.lane.memory) {
        if (!await_post()) return false;
        memcpy(&length, to.lane.memory, sizeof length);
    }
    if (length == OVERFLOW) return await_frame() && parse(zmq_msg_data(&to.frame), zmq_msg_size(&to.frame), message);
    return parse(to.lane.memory + LANE_HEADER, length <= to.lane.size - LANE_HEADER ? length : 0, message);
}

static void close_lane(lane *old) {
    if (old->memory) munmap(old->memory, old->size);
    if (old->request) sem_close(old->request);
    if (old->reply) sem_close(old->reply);
    *old = (lane){0};
}

void glue_link_send(glue_out *head, const glue_out *rest) {
    size_t size = head->bytes.size + rest->bytes.size;
    bool fits = to.lane.memory && size <= to.lane.size - LANE_HEADER;
    if (fits) {
        char *after_head = mempcpy(to.lane.memory + LANE_HEADER, head->bytes.data, head->bytes.size);
        if (rest->bytes.size) memcpy(after_head, rest->bytes.data, rest->bytes.size);
    } else {
        glue_put_raw(head, rest->bytes.data, rest->bytes.size);
        if (to.stream >= 0) glue_stream_send(to.stream, head);
        else zmq_send(to.socket, head->bytes.data, head->bytes.size, ZMQ_DONTWAIT);
    }
    if (to.lane.memory) {
        memcpy(to.lane.memory, &(uint32_t){fits ? (uint32_t)size : OVERFLOW}, sizeof(uint32_t));
        sem_post(to.lane.reply);
    }
    if (to.offered.memory) {
        close_lane(&to.lane);
        to.lane = to.offered;
        to.offered = (lane){0};
    }
}

static sem_t *open_semaphore(const char *lane_name, const char *direction) {
    char name[256];
    snprintf(name, sizeof name, "%s-%s", lane_name, direction);
    sem_t *semaphore = sem_open(name, 0);
    return semaphore == SEM_FAILED ? NULL : semaphore;
}

bool glue_link_offer_lane(const char *name) {
    lane *new = &to.offered;
    struct stat status;
    int file = shm_open(name, O_RDWR, 0);
    if (file >= 0 && !fstat(file, &status) && status.st_size > LANE_HEADER) {
        new->size = (size_t)status.st_size;
        void *memory = mmap(NULL, new->size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        new->memory = memory == MAP_FAILED ? NULL : memory;
    }
    if (file >= 0) close(file);
    new->request = open_semaphore(name, "request");
    new->reply = open_semaphore(name, "reply");
    if (!(new->memory && new->request && new->reply)) close_lane(new);
    return new->memory != NULL;
}

void glue_link_use_stream(int stream) { to.stream = stream; }

void glue_link_close(void) {
    if (to.stream >= 0) close(to.stream);
    glue_free(&to.streamed);
    close_lane(&to.lane);
    zmq_msg_close(&to.frame);
    zmq_socket_monitor(to.socket, NULL, 0);
    zmq_close(to.monitor);
    zmq_close(to.socket);
    zmq_ctx_term(to.context);
    msgpack_zone_free(to.zone);
}
