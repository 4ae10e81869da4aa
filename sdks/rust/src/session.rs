//! An experiment's calls to glue.

use crate::link::Link;
use crate::{map, About, Error, Result, Value};
use std::process::ExitCode;

pub struct Session {
    link: Link,
    id: i32,
    pub params: Value,
    pub seed: u64,
}

impl Session {
    /// Makes one of the calls in protocol.md, and returns its result.
    pub fn call(&mut self, call: &str, arguments: Value) -> Result<Value> {
        self.id = self.id % i32::MAX + 1;
        self.link.send(vec![self.id.into(), call.into(), arguments])?;
        match self.link.receive() {
            Some([_, Value::Nil, result]) => Ok(result),
            Some([_, error, _]) => Err(Error(error)),
            None => Err(Error::new("lost", "glue has gone")),
        }
    }
}

/// Runs `body`, and reports its error to the user if it has one.
pub fn run_experiment(about: About, body: impl FnOnce(&mut Session) -> Result<()>) -> ExitCode {
    let mut session = Session { link: Link::open(), id: 0, params: Value::Nil, seed: 0 };
    let outcome = session.call("hello", about.hello("experiment", vec!["defaults"])).and_then(|welcome| {
        (session.params, session.seed) = (welcome["params"].clone(), welcome["seed"].int()?);
        body(&mut session)
    });
    let status = ExitCode::from(u8::from(outcome.is_err()));
    session.call("bye", map! {"error" => outcome.err().map_or(Value::Nil, |error| error.0)}).ok();
    status
}
