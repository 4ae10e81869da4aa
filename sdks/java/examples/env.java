import glue.About;
import glue.Environment;
import glue.Fields;
import glue.GlueException;
import glue.Server;
import glue.Spaces;
import java.util.Map;

/** A chain: the right action at each link leads on, a wrong one ends the episode, and the end pays 1. */
final class Main implements Environment {
    private final String layout;
    private int position;

    Main(Fields params) {
        layout = params.text("layout");
        if (!layout.matches("[01]+")) throw new GlueException("parameter", "layout must be a string of 0 and 1");
    }

    public Map<String, Object> init(long seed) {
        return Fields.of("observations", Spaces.discrete(layout.length() + 1), "actions", Spaces.discrete(2), "success", 1);
    }

    public Object start(Long seed) {
        // Nothing here is random. If a seed is given, seed your random stream with it here.
        return position = 0;
    }

    public Step step(Object action) {
        boolean right = (Long) action == layout.charAt(position) - '0';
        if (right) position++;
        boolean arrived = position == layout.length();
        return new Step(arrived ? 1 : 0, position, arrived || !right, false);
    }

    public static void main(String[] arguments) {
        Server.environment(new About("chain").parameter("layout", "0110100110", "The right action at each link."), Main::new);
    }
}
