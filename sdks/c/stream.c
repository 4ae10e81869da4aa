/* The stream: messages on a Unix socket, each after its length. An experiment takes it. */
#define _GNU_SOURCE
#include "internal.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

int glue_stream_connect(glue_value path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!glue_text(path, address.sun_path, sizeof address.sun_path)) return -1;
    int stream = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (stream < 0 || !connect(stream, (struct sockaddr *)&address, sizeof address)) return stream;
    close(stream);
    return -1;
}

void glue_stream_send(int stream, const glue_out *message) {
    glue_out framed = {0};
    glue_put_raw(&framed, &(uint32_t){(uint32_t)message->bytes.size}, sizeof(uint32_t));
    glue_put_raw(&framed, message->bytes.data, message->bytes.size);
    for (size_t done = 0; done < framed.bytes.size;) {
        ssize_t count = send(stream, framed.bytes.data + done, framed.bytes.size - done, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR) break; /* glue has gone, and the next receive says so */
        if (count > 0) done += (size_t)count;
    }
    glue_free(&framed);
}

bool glue_stream_receive(int stream, glue_out *framed) {
    static char chunk[1 << 16];
    uint32_t length = 0;
    glue_clear(framed);
    while (framed->bytes.size < sizeof length + length) {
        ssize_t count = read(stream, chunk, sizeof chunk);
        if (count == 0 || (count < 0 && errno != EINTR)) return false;
        if (count > 0) glue_put_raw(framed, chunk, (size_t)count);
        if (framed->bytes.size >= sizeof length) memcpy(&length, framed->bytes.data, sizeof length);
    }
    return true;
}
