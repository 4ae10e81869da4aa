//! A chain: the right action at each link leads on, a wrong one ends the episode, and the end pays 1.

use glue::{About, Environment, Error, Result, Space, Spec, Step, Value};

struct Chain {
    layout: Vec<u32>,
    position: usize,
}

impl Environment for Chain {
    fn init(params: &Value, _seed: u64) -> Result<(Self, Spec)> {
        let layout: Option<Vec<_>> =
            params["layout"].text()?.chars().map(|digit| digit.to_digit(2)).collect();
        let layout = layout
            .filter(|layout| !layout.is_empty())
            .ok_or(Error::new("parameter", "layout must be a string of 0 and 1"))?;
        let spec = Spec::new(Space::discrete(layout.len() + 1), Space::discrete(2)).with("success", 1);
        Ok((Self { layout, position: 0 }, spec))
    }

    fn start(&mut self, _seed: Option<u64>) -> Result<Value> {
        // Nothing here is random. If a seed is given, seed your random stream with it here.
        self.position = 0;
        Ok(self.position.into())
    }

    fn step(&mut self, action: &Value) -> Result<Step> {
        let right = action.int::<u32>()? == self.layout[self.position];
        self.position += usize::from(right);
        let arrived = self.position == self.layout.len();
        let reward = if arrived { 1.0 } else { 0.0 };
        Ok(Step { reward, observation: self.position.into(), terminal: arrived || !right, truncated: false })
    }
}

fn main() {
    glue::serve_environment::<Chain>(About::new("chain").parameter(
        "layout",
        "0110100110",
        "The right action at each link.",
    ));
}
