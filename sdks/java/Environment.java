package glue;

import java.util.Map;

public interface Environment {
    record Step(double reward, Object observation, boolean terminal, boolean truncated) {}

    /** Returns the task spec, with the keys in protocol.md. */
    Map<String, Object> init(long seed) throws Exception;

    /** A seed, if it is not null, sets the random stream for this episode. */
    Object start(Long seed) throws Exception;

    /** A discrete action is a Long. */
    Step step(Object action) throws Exception;

    default Map<String, ? extends Number> metrics() { return Map.of(); }
}
