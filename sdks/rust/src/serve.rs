//! Answering glue's calls, as an environment or an agent.

use crate::link::Link;
use crate::{map, About, Error, Result, Spec, Value};
use std::os::unix::net::UnixStream;

#[derive(Default)]
pub struct Step {
    pub reward: f64,
    pub observation: Value,
    pub terminal: bool,
    pub truncated: bool,
}

pub trait Environment: Sized {
    /// Whether to ask for `metrics` after each episode.
    const METRICS: bool = false;

    fn init(params: &Value, seed: u64) -> Result<(Self, Spec)>;
    /// A `seed` sets the random stream for this episode.
    fn start(&mut self, seed: Option<u64>) -> Result<Value>;
    fn step(&mut self, action: &Value) -> Result<Step>;
    fn metrics(&self) -> Value {
        map! {}
    }
}

pub trait Agent: Sized {
    /// Whether to ask for `metrics` after each episode.
    const METRICS: bool = false;

    fn init(params: &Value, spec: &Value, seed: u64) -> Result<Self>;
    fn start(&mut self, observation: &Value) -> Result<Value>;
    fn step(&mut self, reward: f64, observation: &Value) -> Result<Value>;
    fn end(&mut self, reward: f64, observation: &Value, terminal: bool) -> Result<()>;
    fn metrics(&self) -> Value {
        map! {}
    }
}

/// Answers the calls that both roles have, and holds the rest to their legal order.
struct Server {
    link: Link,
    hello: Value,
    params: Value,
    id: Value,
    ready: bool,
    playing: bool,
}

impl Server {
    fn new(about: &About, role: &str, metrics: bool) -> Self {
        let mut capabilities = vec!["configure", "defaults", "stream", "bye"];
        capabilities.extend(metrics.then_some("metrics"));
        capabilities.extend((role == "environment").then_some("seed"));
        let hello = about.hello(role, capabilities);
        Self { link: Link::open(), hello, params: map! {}, id: Value::Nil, ready: false, playing: false }
    }

    /// The next of the role's own calls, without its prefix, and its arguments.
    fn next(&mut self, prefix: &str, verbs: &[&str]) -> Option<(String, Value)> {
        loop {
            let [id, call, arguments] = self.link.receive()?;
            self.id = id;
            let call = call.text().unwrap_or_default();
            let verb = call.strip_prefix(prefix).filter(|verb| verbs.contains(verb));
            let outcome = match (call, verb) {
                (_, Some("step" | "end")) if !self.playing => {
                    Err(Error::new("order", "no episode is under way"))
                }
                (_, Some(verb)) if self.ready || verb == "init" => return Some((verb.into(), arguments)),
                (_, Some(_)) => Err(Error::new("order", "init must come first")),
                ("hello", _) => Ok(self.hello.clone()),
                ("configure", _) => {
                    self.params = arguments["params"].clone();
                    Ok(map! {})
                }
                ("stream", _) => match UnixStream::connect(arguments["path"].text().unwrap_or_default()) {
                    Ok(stream) => {
                        self.reply(Ok(map! {}));
                        self.link.use_stream(stream);
                        continue;
                    }
                    Err(error) => Err(Error::new("unsupported", error.to_string())),
                },
                ("bye", _) => {
                    self.reply(Ok(map! {}));
                    return None;
                }
                ("", _) => Err(Error::new("protocol", "a request is [id, call, arguments]")),
                _ => Err(Error::new("unsupported", format!("there is no call {call:?}"))),
            };
            self.reply(outcome);
        }
    }

    fn reply(&self, outcome: Result<Value>) {
        let sent = outcome.and_then(|result| self.link.send(vec![self.id.clone(), Value::Nil, result]));
        if let Err(Error(error)) = sent {
            // If this fails too, glue has gone, and the next receive says so.
            self.link.send(vec![self.id.clone(), error, Value::Nil]).ok();
        }
    }

    fn initialised(&mut self, outcome: Result<Value>) {
        (self.ready, self.playing) = (outcome.is_ok(), false);
        self.reply(outcome);
    }
}

pub enum Order {
    /// Begin an episode, with this seed if there is one.
    Reset(Option<u64>),
    Act(Value),
    Quit,
}

type Init<'a, T> = Box<dyn FnMut(&Value, u64) -> Result<(T, Spec)> + 'a>;

/// For a simulator that owns its main loop: it reports each step, and gets back what to do next.
pub struct Simulator<'a, T> {
    server: Server,
    init: Init<'a, T>,
    metrics: Option<fn(&T) -> Value>,
    /// What `init` last made.
    pub world: Option<T>,
    /// Whether the order being carried out is a reset, if there is one.
    resetting: Option<bool>,
}

impl<'a, T> Simulator<'a, T> {
    pub fn connect(
        about: &About,
        init: impl FnMut(&Value, u64) -> Result<(T, Spec)> + 'a,
        metrics: Option<fn(&T) -> Value>,
    ) -> Self {
        let server = Server::new(about, "environment", metrics.is_some());
        Self { server, init: Box::new(init), metrics, world: None, resetting: None }
    }

    /// The first report is of nothing. After a reset, only the observation counts.
    pub fn report(&mut self, step: Result<Step>) -> Order {
        if let Some(resetting) = self.resetting.take() {
            self.server.playing =
                step.as_ref().is_ok_and(|step| resetting || !(step.terminal || step.truncated));
            self.server.reply(step.map(|Step { reward, observation, terminal, truncated }| {
                map! {"observation" => observation, "reward" => reward, "terminal" => terminal, "truncated" => truncated}
            }));
        }
        while let Some((verb, arguments)) = self.server.next("env_", &["init", "start", "step", "metrics"]) {
            match verb.as_str() {
                "init" => {
                    let made =
                        arguments["seed"].int().and_then(|seed| (self.init)(&self.server.params, seed));
                    let outcome = made.map(|(world, spec)| {
                        self.world = Some(world);
                        map! {"spec" => Value::Map(spec.0)}
                    });
                    self.server.initialised(outcome);
                }
                "metrics" => {
                    let found = self.metrics.zip(self.world.as_ref()).map(|(read, world)| read(world));
                    self.server.reply(Ok(map! {"metrics" => found.unwrap_or(map! {})}));
                }
                "start" => {
                    self.resetting = Some(true);
                    return Order::Reset(arguments["seed"].int().ok());
                }
                _ => {
                    self.resetting = Some(false);
                    return Order::Act(arguments["action"].clone());
                }
            }
        }
        Order::Quit
    }
}

/// Serves until glue has finished or gone.
pub fn serve_environment<E: Environment>(about: About) {
    let mut simulator =
        Simulator::connect(&about, E::init, E::METRICS.then_some(E::metrics as fn(&E) -> Value));
    let mut step = Ok(Step::default());
    loop {
        step = match (simulator.report(step), &mut simulator.world) {
            (Order::Reset(seed), Some(task)) => {
                task.start(seed).map(|observation| Step { observation, ..Step::default() })
            }
            (Order::Act(action), Some(task)) => task.step(&action),
            _ => return,
        };
    }
}

/// Serves until glue has finished or gone.
pub fn serve_agent<A: Agent>(about: About) {
    let mut server = Server::new(&about, "agent", A::METRICS);
    let mut made = None;
    while let Some((verb, arguments)) = server.next("agent_", &["init", "start", "step", "end", "metrics"]) {
        let (reward, seen) = (arguments["reward"].float().unwrap_or_default(), &arguments["observation"]);
        let Some(agent): Option<&mut A> = made.as_mut().filter(|_| verb != "init") else {
            let agent =
                arguments["seed"].int().and_then(|seed| A::init(&server.params, &arguments["spec"], seed));
            server.initialised(agent.map(|agent| made = Some(agent)).map(|()| map! {}));
            continue;
        };
        let outcome = match verb.as_str() {
            "start" => agent.start(seen).map(|action| map! {"action" => action}),
            "step" => agent.step(reward, seen).map(|action| map! {"action" => action}),
            "end" => agent.end(reward, seen, arguments["terminal"].is_true()).map(|()| map! {}),
            _ => Ok(map! {"metrics" => agent.metrics()}),
        };
        server.playing = verb == "start" || (server.playing && verb != "end");
        server.reply(outcome);
    }
}
