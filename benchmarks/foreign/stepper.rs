//! An experiment that takes every step itself, until it is stopped.

use glue::{map, About};

fn main() -> std::process::ExitCode {
    glue::run_experiment(About::new("stepper"), |session| {
        session.call("rl_init", map! {})?;
        loop {
            session.call("rl_start", map! {})?;
            while !session.call("rl_step", map! {})?["terminal"].is_true() {}
        }
    })
}
