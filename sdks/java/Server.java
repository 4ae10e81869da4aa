package glue;

import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** Answers glue's calls until it has finished or gone. {@code make} takes the parameters. */
public final class Server<T> {
    private enum State { NEW, READY, PLAYING }

    private interface Role<T> {
        /** The result, or null for a call that the role does not have. */
        Object answer(Server<T> server, String call, Fields arguments) throws Exception;
    }

    private T component;
    private State state = State.NEW;

    private Server() {}

    public static void environment(About about, Function<Fields, Environment> make) {
        about.capabilities.add("seed");
        new Server<Environment>().run(about, "environment", make, Server::answerAsEnvironment);
    }

    public static void agent(About about, Function<Fields, Agent> make) {
        new Server<Agent>().run(about, "agent", make, Server::answerAsAgent);
    }

    private static Object answerAsEnvironment(Server<Environment> s, String call, Fields given) throws Exception {
        return switch (call) {
            case "env_init" -> s.enter(State.READY, "spec", s.in(State.NEW).init(given.integer("seed")));
            case "env_start" -> s.enter(State.PLAYING, "observation", s.in(State.READY).start((Long) given.get("seed")));
            case "env_step" -> {
                var step = s.in(State.PLAYING).step(given.get("action"));
                yield s.enter(step.terminal() || step.truncated() ? State.READY : State.PLAYING, "reward", step.reward(),
                        "observation", step.observation(), "terminal", step.terminal(), "truncated", step.truncated());
            }
            case "env_metrics" -> Fields.of("metrics", s.in(State.READY).metrics());
            default -> null;
        };
    }

    private static Object answerAsAgent(Server<Agent> s, String call, Fields given) throws Exception {
        Object seen = given.get("observation");
        return switch (call) {
            case "agent_init" -> {
                s.in(State.NEW).init(given.fields("spec"), given.integer("seed"));
                yield s.enter(State.READY);
            }
            case "agent_start" -> s.enter(State.PLAYING, "action", s.in(State.READY).start(seen));
            case "agent_step" -> Fields.of("action", s.in(State.PLAYING).step(given.number("reward"), seen));
            case "agent_end" -> {
                s.in(State.PLAYING).end(given.number("reward"), seen, given.flag("terminal"));
                yield s.enter(State.READY);
            }
            case "agent_metrics" -> Fields.of("metrics", s.in(State.READY).metrics());
            default -> null;
        };
    }

    private T in(State least) {
        if (component == null || state.compareTo(least) < 0) throw new GlueException("order", "this call came too early");
        return component;
    }

    private Object enter(State next, Object... result) {
        state = next;
        return Fields.of(result);
    }

    private void run(About about, String roleName, Function<Fields, T> make, Role<T> role) {
        about.capabilities.addAll(List.of("configure", "bye"));
        try (var link = new Link()) {
            for (List<?> request; (request = link.receive()) != null;) {
                String call = (String) request.get(1);
                try {
                    var arguments = new Fields((Map<?, ?>) request.get(2));
                    if (call.equals("configure")) component = make.apply(arguments.fields("params"));
                    Object result = switch (call) {
                        case "hello" -> about.hello(roleName);
                        case "configure", "bye" -> Map.of();
                        case "stream" -> link.connectStream(arguments.text("path")) ? Map.of() : null;
                        default -> role.answer(this, call, arguments);
                    };
                    if (result == null) throw new GlueException("unsupported", "there is no call '" + call + "'");
                    link.send(request.get(0), null, result);
                } catch (Exception thrown) {
                    link.send(request.get(0), GlueException.describe(thrown), null);
                }
                link.useStream();
                if (call.equals("bye")) return;
            }
        }
    }
}
