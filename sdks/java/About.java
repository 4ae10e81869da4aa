package glue;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A component's name and parameters. */
public final class About {
    private static final Map<Class<?>, String> TYPES = Map.of(
            Boolean.class, "bool", Integer.class, "int", Long.class, "int", Double.class, "float", String.class, "str");
    private final String name;
    private final List<Object> parameters = new ArrayList<>();
    final List<String> capabilities = new ArrayList<>(List.of("defaults", "stream"));

    public About(String name) { this.name = name; }

    /** The default gives the parameter its type. */
    public About parameter(String name, Object defaultValue, String doc) {
        String type = TYPES.getOrDefault(defaultValue.getClass(), "any");
        parameters.add(Fields.of("name", name, "type", type, "default", defaultValue, "doc", doc));
        return this;
    }

    /** Asks glue to call {@code metrics} after each episode. */
    public About withMetrics() {
        capabilities.add("metrics");
        return this;
    }

    Map<String, Object> hello(String role) {
        return Fields.of("version", 1, "role", role, "name", name, "capabilities", capabilities, "parameters", parameters);
    }
}
