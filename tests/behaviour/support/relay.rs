//! A relay between the gateways and PostgreSQL, which makes the Index far, slow or unreliable.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

#[derive(Clone, Default)]
pub struct Relay(Arc<State>);

#[derive(Default)]
struct State {
    delay_millis: AtomicU64,
    /// While there is one, it picks the pieces that are stalled and the connections that are cut.
    faults: Mutex<Option<fastrand::Rng>>,
    /// Nothing passes on any connection until then.
    stalled_until: Mutex<Option<Instant>>,
    round_trips: AtomicU64,
    hides_replicas: AtomicBool,
}

impl Relay {
    /// Starts relaying to the server of a PostgreSQL URL. Returns the URL that leads through it.
    pub async fn before(url: &str) -> (Self, String) {
        let server = url.parse::<http::Uri>().unwrap();
        let server = format!("{}:{}", server.host().unwrap(), server.port().unwrap());
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = url.replace(&server, &listener.local_addr().unwrap().to_string());

        let relay = Self::default();
        let serving = relay.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(serving.clone().serve(client, server.clone()));
            }
        });
        (relay, url)
    }

    /// Delays everything by this much each way.
    pub fn delay(&self, millis: u64) {
        self.0.delay_millis.store(millis, Ordering::Relaxed);
    }

    /// With a seed, now and then stalls one connection or all, or cuts one. `None` ends that.
    pub fn break_at_random(&self, seed: Option<u64>) {
        *self.0.faults.lock().unwrap() = seed.map(fastrand::Rng::with_seed);
    }

    /// Changes each writer's look for other replicas so that it finds none, and so does not wait.
    pub fn hide_replicas_from_writers(&self) {
        self.0.hides_replicas.store(true, Ordering::Relaxed);
    }

    /// Returns how often a client has sent something after hearing from the server.
    pub fn round_trips(&self) -> u64 {
        self.0.round_trips.load(Ordering::Relaxed)
    }

    async fn serve(self, client: TcpStream, server: String) -> std::io::Result<()> {
        let server = TcpStream::connect(server).await?;
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        let (from_client, to_client) = client.into_split();
        let (from_server, to_server) = server.into_split();

        let server_spoke_last = AtomicBool::new(true);
        let note_request = || {
            let is_new = server_spoke_last.swap(false, Ordering::Relaxed);
            self.0
                .round_trips
                .fetch_add(is_new.into(), Ordering::Relaxed);
        };
        let note_answer = || server_spoke_last.store(true, Ordering::Relaxed);
        tokio::select! {
            () = self.pass(from_client, to_server, note_request) => {}
            () = self.pass(from_server, to_client, note_answer) => {}
        }
        Ok(())
    }

    /// Passes bytes on in one direction, until that ends or is cut.
    async fn pass(&self, mut from: OwnedReadHalf, mut to: OwnedWriteHalf, note: impl Fn()) {
        let (sender, mut pieces) = mpsc::unbounded_channel();
        let read = async move {
            let mut buffer = vec![0; 64 << 10];
            while let Ok(length @ 1..) = from.read(&mut buffer).await
                && let Some(due) = self.next_due()
            {
                note();
                let mut piece = buffer[..length].to_vec();
                if self.0.hides_replicas.load(Ordering::Relaxed) {
                    hide_replicas(&mut piece);
                }
                let _ = sender.send((due, piece));
            }
        };
        let write = async move {
            while let Some((due, piece)) = pieces.recv().await {
                sleep_until(due).await;
                if to.write_all(&piece).await.is_err() {
                    return;
                }
            }
        };
        tokio::join!(read, write);
    }

    /// Returns when a piece that has just come is passed on, or `None` if its connection is cut.
    fn next_due(&self) -> Option<Instant> {
        let delay = Duration::from_millis(self.0.delay_millis.load(Ordering::Relaxed));
        let mut due = Instant::now() + delay;
        let mut stalled_until = self.0.stalled_until.lock().unwrap();

        if let Some(random) = &mut *self.0.faults.lock().unwrap() {
            let stall = Duration::from_millis(random.u64(..800));
            match random.u32(..5000) {
                0..2 => return None,
                2..12 => due += stall,
                12 => *stalled_until = Some(due + stall),
                _ => {}
            }
        }
        Some(due.max(stalled_until.unwrap_or(due)))
    }
}

/// The new text is as long as the old, since each message begins with its length.
fn hide_replicas(piece: &mut [u8]) {
    let others = b"FROM replicas WHERE id <> ";
    let none = b"FROM replicas WHERE ''  = ";
    if let Some(start) = memchr::memmem::find(piece, others) {
        piece[start..start + none.len()].copy_from_slice(none);
    }
}
