//! Starts with a value of every space, and then shows each action as its observation.
//! It keeps its own main loop.

use glue::{map, About, Error, Order, Simulator, Space, Spec, Step, Value};

fn main() {
    let init = |params: &Value, _seed| {
        let parts = vec![
            Space::discrete(100),
            Space::multi_discrete(&[3, 4]),
            Space::multi_binary(&[2]),
            Space::bounded(&[2], -1f32, 2.0),
            Space::dict(vec![("word", Space::text(1, 3, "ab"))]),
        ];
        Ok((params["fail"].is_true(), Spec::new(Space::tuple(parts), Space::discrete(2))))
    };
    let about = About::new("mirror").parameter("fail", false, "");
    let mut simulator = Simulator::connect(&about, init, Some(|_| map! {"shine" => 0.5}));
    let mut seen = Ok(Value::Nil);
    loop {
        seen = match simulator.report(seen.map(|observation| Step { observation, ..Step::default() })) {
            Order::Reset(seed) => Ok(Value::List(vec![
                (seed.unwrap_or(0) % 100).into(),
                Value::array(&[2], &[2i64, 3]),
                vec![1, 0].into(),
                Value::array(&[2], &[-1f32, 1.5]),
                map! {"word" => "ab"},
            ])),
            Order::Act(_) if simulator.world == Some(true) => Err(Error::new("failed", "the mirror cracked")),
            Order::Act(action) => Ok(action),
            Order::Quit => return,
        };
    }
}
