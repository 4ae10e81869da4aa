//! Spaces and the task spec.

use crate::{map, Element, Value};

#[derive(Clone, Debug)]
pub struct Space(Value);

impl Space {
    pub fn discrete(n: usize) -> Self {
        Self(map! {"type" => "discrete", "n" => n})
    }

    pub fn multi_discrete(nvec: &[usize]) -> Self {
        Self(map! {"type" => "multi_discrete", "nvec" => nvec.to_vec()})
    }

    pub fn multi_binary(shape: &[u32]) -> Self {
        Self(map! {"type" => "multi_binary", "shape" => shape.to_vec()})
    }

    /// Gymnasium's Box, whose dtype is that of its bounds.
    pub fn bounded<T: Element + Into<Value>>(shape: &[u32], low: T, high: T) -> Self {
        let (low, high): (Value, Value) = (low.into(), high.into());
        Self(
            map! {"type" => "box", "shape" => shape.to_vec(), "dtype" => T::NAME, "low" => low, "high" => high},
        )
    }

    pub fn text(min_length: usize, max_length: usize, charset: &str) -> Self {
        Self(
            map! {"type" => "text", "min_length" => min_length, "max_length" => max_length, "charset" => charset},
        )
    }

    pub fn tuple(spaces: Vec<Space>) -> Self {
        Self(map! {"type" => "tuple", "spaces" => spaces})
    }

    pub fn dict(spaces: Vec<(&str, Space)>) -> Self {
        let pairs = spaces.into_iter().map(|(key, space)| (key.into(), space.0));
        Self(map! {"type" => "dict", "spaces" => Value::Map(pairs.collect())})
    }
}

impl From<Space> for Value {
    fn from(space: Space) -> Self {
        space.0
    }
}

pub struct Spec(pub(crate) Vec<(String, Value)>);

impl Spec {
    pub fn new(observations: Space, actions: Space) -> Self {
        Self(Vec::new()).with("observations", observations).with("actions", actions)
    }

    /// Sets another of the keys in protocol.md, such as "discount" or "events".
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.0.push((key.into(), value.into()));
        self
    }
}
