//! Plays some episodes, and records their mean return.

use glue::{map, About};

fn main() -> std::process::ExitCode {
    let about = About::new("mean-return").parameter("episodes", 100, "Episodes to play.");
    glue::run_experiment(about, |session| {
        let episodes: u32 = session.params["episodes"].int()?;
        let mut total = 0.0;
        session.call("rl_init", map! {})?;
        for _ in 0..episodes {
            session.call("rl_episode", map! {"max_steps" => 1000})?;
            total += session.call("rl_return", map! {})?["return"].float()?;
        }
        let mean = total / f64::from(episodes);
        println!("mean return {mean}");
        session.call("rl_metrics", map! {"metrics" => map! {"mean_return" => mean}})?;
        session.call("rl_cleanup", map! {})?;
        Ok(())
    })
}
