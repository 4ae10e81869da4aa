package glue;

import java.io.EOFException;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import org.zeromq.ZMQ;

/** The connection to glue, by loopback TCP, since JeroMQ has no ipc, until a stream is agreed. */
final class Link implements AutoCloseable {
    private static final int TICK_MS = 200;

    private final ZMQ.Context context = ZMQ.context(1);
    private final ZMQ.Socket socket = context.socket(ZMQ.DEALER), monitor = context.socket(ZMQ.PAIR);
    private final Codec codec = new Codec();
    private Stream offered, stream;
    private final Watch watch = new Watch();
    private byte[] frame;

    Link() {
        String address = System.getenv("GLUE_TCP_ADDRESS");
        if (address == null) {
            System.err.println("This program is a glue component: name it as exec:PROGRAM to `glue run`.");
            System.exit(2);
        }
        socket.setIdentity(System.getenv("GLUE_SECRET").getBytes(StandardCharsets.US_ASCII));
        socket.setReconnectIVL(-1);
        socket.setLinger(1000);
        socket.setReceiveTimeOut(TICK_MS);
        socket.monitor("inproc://monitor", ZMQ.EVENT_DISCONNECTED | ZMQ.EVENT_CLOSED);
        monitor.connect("inproc://monitor");
        socket.connect(address);
    }

    /** False if glue's socket is out of reach. */
    boolean connectStream(String path) {
        try {
            offered = new Stream(path);
            return true;
        } catch (IOException unreachable) {
            return false;
        }
    }

    /** From now on, use the stream if one has been connected. */
    void useStream() { stream = offered; }

    void send(Object... message) {
        byte[] bytes = codec.encode(Arrays.asList(message));
        try {
            if (stream == null) socket.send(bytes, ZMQ.DONTWAIT);
            else stream.send(bytes);
        } catch (IOException gone) {
            // The next receive says so.
        }
    }

    /** The next message, or null once glue has gone. */
    List<?> receive() {
        try {
            return (List<?>) Codec.decode(stream == null ? receiveFrame() : stream.receive());
        } catch (IOException gone) {
            return null;
        }
    }

    private byte[] receiveFrame() throws IOException {
        if (watch.until(() -> (frame = socket.recv(ZMQ.DONTWAIT)) != null)) return frame;
        while ((frame = socket.recv(0)) == null) {
            if (monitor.recv(ZMQ.DONTWAIT) != null) throw new EOFException();
        }
        return frame;
    }

    @Override
    public void close() {
        socket.monitor(null, 0);
        monitor.close();
        socket.close();
        context.term();
    }
}
