package glue;

import java.util.LinkedHashMap;
import java.util.Map;

/** A map that came from glue: parameters, a spec, or a result. */
public record Fields(Map<?, ?> map) {
    /** A map to send, from keys and values in turn. It keeps their order, and allows null. */
    public static Map<String, Object> of(Object... keysAndValues) {
        var map = new LinkedHashMap<String, Object>();
        for (int i = 0; i < keysAndValues.length; i += 2) map.put((String) keysAndValues[i], keysAndValues[i + 1]);
        return map;
    }

    public Object get(String key) { return map.get(key); }

    public long integer(String key) { return ((Number) get(key)).longValue(); }

    public double number(String key) { return ((Number) get(key)).doubleValue(); }

    public boolean flag(String key) { return Boolean.TRUE.equals(get(key)); }

    public String text(String key) { return (String) get(key); }

    public Fields fields(String key) { return new Fields((Map<?, ?>) get(key)); }
}
