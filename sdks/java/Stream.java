package glue;

import java.io.EOFException;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.SocketChannel;

/** The stream: messages on a Unix socket, each after its length. */
final class Stream {
    private final SocketChannel channel;
    private final ByteBuffer outbox = newBuffer(), inbox = newBuffer().flip();

    Stream(String path) throws IOException { channel = SocketChannel.open(UnixDomainSocketAddress.of(path)); }

    private static ByteBuffer newBuffer() { return ByteBuffer.allocateDirect(1 << 17).order(ByteOrder.LITTLE_ENDIAN); }

    void send(byte[] message) throws IOException {
        outbox.clear().putInt(message.length);
        int done = 0;
        do {
            int count = Math.min(outbox.remaining(), message.length - done);
            outbox.put(message, done, count).flip();
            while (outbox.hasRemaining()) channel.write(outbox);
            outbox.clear();
            done += count;
        } while (done < message.length);
    }

    byte[] receive() throws IOException {
        await(Integer.BYTES);
        var message = new byte[inbox.getInt()];
        for (int done = 0, count; done < message.length; done += count) {
            await(1);
            inbox.get(message, done, count = Math.min(inbox.remaining(), message.length - done));
        }
        return message;
    }

    private void await(int bytes) throws IOException {
        while (inbox.remaining() < bytes) {
            if (channel.read(inbox.compact()) < 0) throw new EOFException();
            inbox.flip();
        }
    }
}
