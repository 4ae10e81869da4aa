import glue.About;
import glue.Session;

/** An experiment that takes every step itself, until it is stopped. */
final class Main {
    public static void main(String[] arguments) {
        Session.run(new About("stepper"), session -> {
            session.call("rl_init");
            while (true) {
                session.call("rl_start");
                while (!session.call("rl_step").flag("terminal")) {}
            }
        });
    }
}
