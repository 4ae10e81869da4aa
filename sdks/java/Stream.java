package glue;

import java.io.EOFException;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;

/** The stream: messages on a Unix socket, each after its length. */
final class Stream {
    private final SocketChannel channel;
    private final SelectionKey key;
    private final Watch watch = new Watch();
    private final ByteBuffer outbox = newBuffer(), inbox = newBuffer().flip();

    Stream(String path) throws IOException {
        channel = SocketChannel.open(UnixDomainSocketAddress.of(path));
        key = channel.configureBlocking(false).register(Selector.open(), 0);
    }

    private static ByteBuffer newBuffer() { return ByteBuffer.allocateDirect(1 << 17).order(ByteOrder.LITTLE_ENDIAN); }

    void send(byte[] message) throws IOException {
        outbox.clear().putInt(message.length);
        int done = 0;
        do {
            int count = Math.min(outbox.remaining(), message.length - done);
            outbox.put(message, done, count).flip();
            for (channel.write(outbox); outbox.hasRemaining(); channel.write(outbox)) sleep(SelectionKey.OP_WRITE);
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
            if (watch.until(this::read)) continue;
            sleep(SelectionKey.OP_READ);
            read();
        }
    }

    private boolean read() throws IOException {
        int count = channel.read(inbox.compact());
        inbox.flip();
        if (count < 0) throw new EOFException();
        return count > 0;
    }

    private void sleep(int untilReadyFor) throws IOException { key.interestOps(untilReadyFor).selector().select(ready -> {}); }
}
