import glue.*;
import java.util.List;
import java.util.Map;

/** Starts with a value of every space, and then shows each action as its observation. */
record Main(Fields params) implements Environment {
    public Map<String, Object> init(long seed) {
        var seen = Spaces.tuple(Spaces.discrete(100), Spaces.multiDiscrete(3, 4), Spaces.multiBinary(2),
                Spaces.box("float32", -1, 2, 2), Spaces.dict("word", Spaces.text(1, 3, "ab")));
        return Fields.of("observations", seen, "actions", Spaces.discrete(2));
    }

    public Object start(Long seed) {
        return List.of(seed == null ? 0 : seed % 100, List.of(2, 3), NDArray.of(new byte[] {1, 0}, 2),
                NDArray.of(new float[] {-1, 1.5f}, 2), Map.of("word", "ab"));
    }

    public Step step(Object action) {
        if (params.flag("fail")) throw new IllegalStateException("the mirror cracked");
        return new Step(0, action, false, false);
    }

    public Map<String, Double> metrics() { return Map.of("shine", 0.5); }

    public static void main(String[] arguments) {
        Server.environment(new About("mirror").parameter("fail", false, "").withMetrics(), Main::new);
    }
}
