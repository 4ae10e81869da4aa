import glue.About;
import glue.Agent;
import glue.Fields;
import glue.GlueException;
import glue.Server;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Greedy tabular Q-learning, which explores because every action starts out looking good. */
final class Main implements Agent {
    private final double alpha, gamma;
    private final Map<Object, List<Double>> values = new HashMap<>();
    private Fields actions;
    private List<Double> lastRow;
    private int lastAction;

    Main(Fields params) {
        alpha = params.number("alpha");
        gamma = params.number("gamma");
    }

    public void init(Fields spec, long seed) {
        actions = spec.fields("actions");
        if (!spec.fields("observations").text("type").equals("discrete") || !actions.text("type").equals("discrete"))
            throw new GlueException("incompatible", "it needs Discrete observations and actions");
        values.clear();
    }

    private List<Double> row(Object state) {
        return values.computeIfAbsent(state, s -> new ArrayList<>(Collections.nCopies((int) actions.integer("n"), 1.0)));
    }

    public Object start(Object observation) {
        lastRow = row(observation);
        lastAction = lastRow.indexOf(Collections.max(lastRow));
        return actions.integer("start") + lastAction;
    }

    public Object step(double reward, Object observation) {
        end(reward, observation, false);
        return start(observation);
    }

    public void end(double reward, Object observation, boolean terminal) {
        double future = terminal ? 0 : gamma * Collections.max(row(observation)), value = lastRow.get(lastAction);
        lastRow.set(lastAction, value + alpha * (reward + future - value));
    }

    public static void main(String[] arguments) {
        var about = new About("q-table").parameter("alpha", 0.5, "The step size.").parameter("gamma", 0.99, "The discount.");
        Server.agent(about, Main::new);
    }
}
