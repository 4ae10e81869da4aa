package glue;

import java.util.Map;

/** A discrete observation is a Long. */
public interface Agent {
    void init(Fields spec, long seed) throws Exception;

    Object start(Object observation) throws Exception;

    Object step(double reward, Object observation) throws Exception;

    void end(double reward, Object observation, boolean terminal) throws Exception;

    default Map<String, ? extends Number> metrics() { return Map.of(); }
}
