import glue.About;
import glue.Session;
import java.util.Map;

/** Plays some episodes, and records their mean return. */
final class Main {
    public static void main(String[] arguments) {
        Session.run(new About("mean-return").parameter("episodes", 100, "Episodes to play."), session -> {
            long episodes = session.params().integer("episodes");
            double total = 0;
            session.call("rl_init");
            for (long episode = 0; episode < episodes; episode++) {
                session.call("rl_episode", "max_steps", 1000);
                total += session.call("rl_return").number("return");
            }
            System.out.println("mean return " + total / episodes);
            session.call("rl_metrics", "metrics", Map.of("mean_return", total / episodes));
            session.call("rl_cleanup");
        });
    }
}
