//! Glue's SDK for Rust: environments, agents and experiments.

mod link;
mod serve;
mod session;
mod space;
mod value;

pub use serve::{serve_agent, serve_environment, Agent, Environment, Order, Simulator, Step};
pub use session::{run_experiment, Session};
pub use space::{Space, Spec};
pub use value::{Array, Element, Value};

const VERSION: i64 = 1;

pub type Result<T> = std::result::Result<T, Error>;

/// Reaches the user with its message. `?` makes one from any other error.
#[derive(Debug)]
pub struct Error(Value);

impl Error {
    /// `kind` is one of those in protocol.md, such as "parameter" or "incompatible".
    pub fn new(kind: &str, message: impl ToString) -> Self {
        Self(map! {"kind" => kind, "message" => message.to_string()})
    }
}

impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        Self::new("failed", error)
    }
}

/// A component's name and parameters.
pub struct About {
    name: String,
    parameters: Vec<Value>,
}

impl About {
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), parameters: Vec::new() }
    }

    /// The default gives the parameter its type.
    pub fn parameter(mut self, name: &str, default: impl Into<Value>, doc: &str) -> Self {
        let default = default.into();
        let kind = match default {
            Value::Bool(_) => "bool",
            Value::Int(_) => "int",
            Value::Float(_) => "float",
            Value::Text(_) => "str",
            _ => "any",
        };
        self.parameters.push(map! {"name" => name, "type" => kind, "default" => default, "doc" => doc});
        self
    }

    fn hello(&self, role: &str, capabilities: Vec<&str>) -> Value {
        map! {
            "version" => VERSION,
            "role" => role,
            "name" => self.name.as_str(),
            "capabilities" => capabilities,
            "parameters" => self.parameters.clone(),
        }
    }
}

/// A `Value::Map`, from keys and anything that converts to a `Value`.
#[macro_export]
macro_rules! map {
    ($($key:expr => $value:expr),* $(,)?) => {
        $crate::Value::Map(vec![$(($key.to_string(), $crate::Value::from($value))),*])
    };
}
