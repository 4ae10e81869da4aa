package glue;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.Map;

/** Throw one to refuse. Any other exception also reaches the user, with its stack trace. */
public final class GlueException extends RuntimeException {
    private static final long serialVersionUID = 1;
    private final transient Map<?, ?> error;

    /** The kind is one from protocol.md, such as "parameter" or "incompatible". */
    public GlueException(String kind, String message) { this(Fields.of("kind", kind, "message", message)); }

    GlueException(Map<?, ?> error) {
        super((String) error.get("message"));
        this.error = error;
    }

    public String kind() { return (String) error.get("kind"); }

    static Map<?, ?> describe(Exception thrown) {
        if (thrown instanceof GlueException own) return own.error;
        var trace = new StringWriter();
        thrown.printStackTrace(new PrintWriter(trace));
        return Fields.of("kind", "failed", "message", thrown.toString(), "detail", trace.toString());
    }
}
