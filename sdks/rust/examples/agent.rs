//! Greedy tabular Q-learning, which explores because every action starts out looking good.

use glue::{About, Agent, Error, Result, Value};
use std::collections::HashMap;

#[derive(Default)]
struct QTable {
    alpha: f64,
    gamma: f64,
    actions: Vec<i64>,
    values: HashMap<(i64, i64), f64>,
    last: (i64, i64),
}

impl QTable {
    /// The best action in a state, and its value.
    fn best(&self, state: i64) -> (i64, f64) {
        let valued =
            self.actions.iter().map(|&action| (action, *self.values.get(&(state, action)).unwrap_or(&1.0)));
        valued.fold((0, f64::NEG_INFINITY), |best, next| if next.1 > best.1 { next } else { best })
    }
}

impl Agent for QTable {
    fn init(params: &Value, spec: &Value, _seed: u64) -> Result<Self> {
        if ["observations", "actions"].iter().any(|space| spec[space]["type"] != "discrete".into()) {
            return Err(Error::new("incompatible", "it needs Discrete observations and actions"));
        }
        let actions = (spec["actions"]["start"].int()?..).take(spec["actions"]["n"].int()?).collect();
        Ok(Self {
            alpha: params["alpha"].float()?,
            gamma: params["gamma"].float()?,
            actions,
            ..Self::default()
        })
    }

    fn start(&mut self, observation: &Value) -> Result<Value> {
        let state = observation.int()?;
        self.last = (state, self.best(state).0);
        Ok(self.last.1.into())
    }

    fn step(&mut self, reward: f64, observation: &Value) -> Result<Value> {
        self.end(reward, observation, false)?;
        self.start(observation)
    }

    fn end(&mut self, reward: f64, observation: &Value, terminal: bool) -> Result<()> {
        let future = if terminal { 0.0 } else { self.gamma * self.best(observation.int()?).1 };
        let value = self.values.entry(self.last).or_insert(1.0);
        *value += self.alpha * (reward + future - *value);
        Ok(())
    }
}

fn main() {
    let about = About::new("q-table").parameter("alpha", 0.5, "The step size.").parameter(
        "gamma",
        0.99,
        "The discount.",
    );
    glue::serve_agent::<QTable>(about);
}
