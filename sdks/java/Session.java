package glue;

import java.util.List;
import java.util.Map;

/** An experiment's calls to glue. */
public final class Session {
    public interface Body {
        void run(Session session) throws Exception;
    }

    private final Link link;
    private Fields welcome;
    private int id;

    private Session(Link link) { this.link = link; }

    /** Runs the body. If it throws, the user is told why, and the process exits. */
    public static void run(About about, Body body) {
        Map<?, ?> error = null;
        try (var link = new Link()) {
            var session = new Session(link);
            try {
                session.welcome = session.exchange("hello", about.hello("experiment"));
                String path = session.welcome.text("stream");
                if (path != null && link.connectStream(path)) session.call("stream");
                link.useStream();
                body.run(session);
            } catch (Exception thrown) {
                error = GlueException.describe(thrown);
            }
            link.send(0, "bye", Fields.of("error", error));
            link.receive();
        }
        if (error != null) System.exit(1);
    }

    public Fields params() { return welcome.fields("params"); }

    public long seed() { return welcome.integer("seed"); }

    /** Makes one of the calls in protocol.md, with keys and values in turn, and returns its result. */
    public Fields call(String call, Object... arguments) { return exchange(call, Fields.of(arguments)); }

    private Fields exchange(String call, Map<String, Object> arguments) {
        link.send(id = id % Integer.MAX_VALUE + 1, call, arguments);
        List<?> reply = link.receive();
        if (reply == null) throw new GlueException("lost", "glue has gone");
        if (reply.get(1) instanceof Map<?, ?> error) throw new GlueException(error);
        return new Fields((Map<?, ?>) reply.get(2));
    }
}
