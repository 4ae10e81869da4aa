//! The connection to glue: ZeroMQ, and the stream once one is agreed.

use crate::{Error, Result, Value};
use std::io::{BufReader, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

/// Waking from sleep takes longer than a quick step, so watch for about that long first.
const WATCH: Duration = Duration::from_micros(100);
const LENGTH_BYTES: usize = 4;

pub struct Link {
    socket: zmq::Socket,
    monitor: zmq::Socket,
    stream: Option<BufReader<UnixStream>>,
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
        Ok(Self { socket, monitor, stream: None, rest: 0 })
    }

    pub fn use_stream(&mut self, stream: UnixStream) {
        self.stream = Some(BufReader::new(stream));
    }

    pub fn send(&self, message: Vec<Value>) -> Result<()> {
        let mut bytes = vec![0; LENGTH_BYTES];
        Value::List(message).write(&mut bytes)?;
        let (length, body) = bytes.split_at_mut(LENGTH_BYTES);
        let Some(stream) = &self.stream else {
            return Ok(self.socket.send(&*body, zmq::DONTWAIT)?);
        };
        length.copy_from_slice(&u32::try_from(body.len())?.to_le_bytes());
        Ok(stream.get_ref().write_all(&bytes)?)
    }

    /// The three parts of the next message, or None once glue has gone.
    pub fn receive(&mut self) -> Option<[Value; 3]> {
        self.watch();
        let bytes = match &mut self.stream {
            Some(stream) => read_message(stream).ok()?,
            None => self.receive_frame()?,
        };
        match Value::read(&mut &bytes[..]) {
            Ok(Value::List(parts)) if parts.len() == 3 => parts.try_into().ok(),
            _ => Some([0.into(), Value::Nil, Value::Nil]),
        }
    }

    fn watch(&mut self) {
        let mut item = [match &self.stream {
            Some(stream) => zmq::PollItem::from_fd(stream.get_ref().as_raw_fd(), zmq::POLLIN),
            None => self.socket.as_poll_item(zmq::POLLIN),
        }];
        let start = Instant::now();
        while self.rest == 0 && start.elapsed() < WATCH {
            if zmq::poll(&mut item, 0) != Ok(0) {
                return;
            }
            std::thread::yield_now();
        }
        // One wait's rest for every 20 microseconds lost, so that busy cores see little of this.
        self.rest = self.rest.checked_sub(1).unwrap_or(start.elapsed().as_micros().min(20_000) as u32 / 20);
    }

    fn receive_frame(&self) -> Option<Vec<u8>> {
        let mut items = [&self.socket, &self.monitor].map(|socket| socket.as_poll_item(zmq::POLLIN));
        while zmq::poll(&mut items, -1) == Err(zmq::Error::EINTR) {}
        self.socket.recv_bytes(zmq::DONTWAIT).ok()
    }
}

fn read_message(stream: &mut impl Read) -> std::io::Result<Vec<u8>> {
    let mut length = [0; LENGTH_BYTES];
    stream.read_exact(&mut length)?;
    let mut bytes = vec![0; u32::from_le_bytes(length) as usize];
    stream.read_exact(&mut bytes)?;
    Ok(bytes)
}
