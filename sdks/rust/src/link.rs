//! The connection to glue.

use crate::{Error, Result, Value};
use std::time::{Duration, Instant};

/// Waking from sleep takes longer than a quick step, so watch for about that long first.
const WATCH: Duration = Duration::from_micros(100);

pub struct Link {
    socket: zmq::Socket,
    monitor: zmq::Socket,
    /// Waits to sleep through, after watching has failed to pay.
    rest: u32,
}

impl Link {
    /// Exits if this program was not started for glue.
    pub fn open() -> Self {
        Self::connect().unwrap_or_else(|Error(error)| {
            let reason = error["message"].text().unwrap_or_default();
            eprintln!("This program is a glue component: name it as exec:PROGRAM to `glue run` ({reason}).");
            std::process::exit(2)
        })
    }

    fn connect() -> Result<Self> {
        let context = zmq::Context::new();
        let (socket, monitor) = (context.socket(zmq::DEALER)?, context.socket(zmq::PAIR)?);
        socket.set_identity(std::env::var("GLUE_SECRET")?.as_bytes())?;
        socket.set_reconnect_ivl(-1)?;
        socket.set_linger(1000)?;
        let endings = zmq::SocketEvent::DISCONNECTED as i32 | zmq::SocketEvent::CLOSED as i32;
        socket.monitor("inproc://monitor", endings)?;
        monitor.connect("inproc://monitor")?;
        socket.connect(&std::env::var("GLUE_ADDRESS")?)?;
        Ok(Self { socket, monitor, rest: 0 })
    }

    pub fn send(&self, message: Vec<Value>) -> Result<()> {
        let mut bytes = Vec::new();
        Value::List(message).write(&mut bytes)?;
        Ok(self.socket.send(bytes, zmq::DONTWAIT)?)
    }

    /// The three parts of the next message, or None once glue has gone.
    pub fn receive(&mut self) -> Option<[Value; 3]> {
        let bytes = self.watch().or_else(|| self.sleep())?;
        match Value::read(&mut &bytes[..]) {
            Ok(Value::List(parts)) if parts.len() == 3 => parts.try_into().ok(),
            _ => Some([0.into(), Value::Nil, Value::Nil]),
        }
    }

    fn watch(&mut self) -> Option<Vec<u8>> {
        let start = Instant::now();
        while self.rest == 0 && start.elapsed() < WATCH {
            if let Ok(bytes) = self.socket.recv_bytes(zmq::DONTWAIT) {
                return Some(bytes);
            }
            std::thread::yield_now();
        }
        // One wait's rest for every 20 microseconds lost, so that busy cores see little of this.
        self.rest = self.rest.checked_sub(1).unwrap_or(start.elapsed().as_micros().min(20_000) as u32 / 20);
        None
    }

    fn sleep(&self) -> Option<Vec<u8>> {
        let mut items = [&self.socket, &self.monitor].map(|socket| socket.as_poll_item(zmq::POLLIN));
        while zmq::poll(&mut items, -1) == Err(zmq::Error::EINTR) {}
        self.socket.recv_bytes(zmq::DONTWAIT).ok()
    }
}
