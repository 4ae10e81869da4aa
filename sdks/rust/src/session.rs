//! An experiment's calls to glue.

use crate::link::Link;
use crate::{map, About, Error, Result, Value};
use std::os::unix::net::UnixStream;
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

    fn greet(&mut self, about: &About) -> Result<()> {
        let welcome = self.call("hello", about.hello("experiment", vec!["defaults", "stream"]))?;
        (self.params, self.seed) = (welcome["params"].clone(), welcome["seed"].int()?);
        if let Ok(Ok(stream)) = welcome["stream"].text().map(UnixStream::connect) {
            self.call("stream", map! {})?;
            self.link.use_stream(stream);
        }
        Ok(())
    }
}

/// Runs `body`, and reports its error to the user if it has one.
pub fn run_experiment(about: About, body: impl FnOnce(&mut Session) -> Result<()>) -> ExitCode {
    let mut session = Session { link: Link::open(), id: 0, params: Value::Nil, seed: 0 };
    let outcome = session.greet(&about).and_then(|()| body(&mut session));
    let status = ExitCode::from(u8::from(outcome.is_err()));
    session.call("bye", map! {"error" => outcome.err().map_or(Value::Nil, |error| error.0)}).ok();
    status
}
