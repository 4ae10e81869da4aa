package glue;

import java.util.List;
import java.util.Map;

/** Spaces, as the maps in protocol.md. */
public final class Spaces {
    private Spaces() {}

    public static Map<String, Object> discrete(long n) { return Fields.of("type", "discrete", "n", n); }

    public static Map<String, Object> multiDiscrete(Integer... nvec) {
        return Fields.of("type", "multi_discrete", "nvec", List.of(nvec));
    }

    public static Map<String, Object> multiBinary(Integer... shape) {
        return Fields.of("type", "multi_binary", "shape", List.of(shape));
    }

    public static Map<String, Object> box(String dtype, Number low, Number high, Integer... shape) {
        return Fields.of("type", "box", "shape", List.of(shape), "dtype", dtype, "low", low, "high", high);
    }

    public static Map<String, Object> text(int minLength, int maxLength, String charset) {
        return Fields.of("type", "text", "min_length", minLength, "max_length", maxLength, "charset", charset);
    }

    public static Map<String, Object> tuple(Object... spaces) { return Fields.of("type", "tuple", "spaces", List.of(spaces)); }

    public static Map<String, Object> dict(Object... keysAndSpaces) {
        return Fields.of("type", "dict", "spaces", Fields.of(keysAndSpaces));
    }
}
