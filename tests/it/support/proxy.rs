//! A loopback proxy in front of PostgreSQL, which a test can cut, stall, listen to or lead elsewhere.

use std::sync::{Arc, Mutex};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream, UnixStream},
    sync::watch,
    task::JoinSet,
};
use tokio_util::task::AbortOnDropHandle;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Link {
    Up,
    /// Statements pass, and are kept for [`Proxy::heard`].
    Listening,
    /// Every connection is closed.
    Down,
    /// Connections stay open, and nothing passes.
    Hung,
    /// The next statement that holds this text is cut off before it reaches PostgreSQL.
    CutBefore(&'static str),
    /// The next statement that holds this text commits, and its answer is cut off.
    CutAfter(&'static str),
}

pub struct Proxy {
    port: u16,
    link: watch::Sender<Link>,
    target: watch::Sender<String>,
    heard: Heard,
    _task: AbortOnDropHandle<()>,
}

type Heard = Arc<Mutex<Vec<String>>>;

impl Proxy {
    pub async fn start(socket: String) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (port, link) = (listener.local_addr().unwrap().port(), watch::Sender::new(Link::Up));
        let (shared, (target, socket)) = (link.clone(), watch::channel(socket));
        let heard = Heard::default();
        let kept = heard.clone();
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                connections.spawn(relay(client, socket.borrow().clone(), shared.clone(), kept.clone()));
            }
        });
        Self { port, link, target, heard, _task: AbortOnDropHandle::new(task) }
    }

    pub fn url(&self, database: &str, user: &str) -> String {
        format!("postgres://{user}@127.0.0.1:{}/{database}?sslmode=disable", self.port)
    }

    pub fn set(&self, link: Link) {
        self.link.send_replace(link);
    }

    /// Leads new connections to another server. Open ones stay where they are, as when a DNS name changes.
    pub fn lead_to(&self, socket: String) {
        self.target.send_replace(socket);
    }

    /// The last statement from this file of `sql/service`. A connection sends each text only once.
    pub fn heard(&self, file: &str) -> Option<String> {
        self.heard.lock().unwrap().iter().rfind(|text| text.starts_with(&format!("-- {file}("))).cloned()
    }

    /// Waits until a cut has happened.
    pub async fn is_up_again(&self) {
        super::eventually("the cut has happened", async || *self.link.borrow() == Link::Up).await;
    }
}

async fn relay(mut client: TcpStream, socket: String, link: watch::Sender<Link>, heard: Heard) -> std::io::Result<()> {
    client.set_nodelay(true)?;
    let (mut server, mut changes) = (UnixStream::connect(socket).await?, link.subscribe());
    let (mut request, mut answer) = (vec![0; 65_536], vec![0; 65_536]);
    let mut unfinished = Vec::new();
    loop {
        let state = *changes.borrow_and_update();
        tokio::select! {
            biased;
            () = async {}, if state == Link::Down => return Ok(()),
            _ = changes.changed() => {}
            read = server.read(&mut answer), if state != Link::Hung => match read? {
                0 => return Ok(()),
                length => client.write_all(&answer[..length]).await?,
            },
            read = client.read(&mut request), if state != Link::Hung => {
                let request = &request[..read?];
                let holds = |text: &str| request.windows(text.len()).any(|window| window == text.as_bytes());
                if state == Link::Listening {
                    // In the protocol, a statement's text stands between two zeros.
                    for byte in request {
                        if *byte == 0 {
                            heard.lock().unwrap().extend(String::from_utf8(std::mem::take(&mut unfinished)));
                        } else {
                            unfinished.push(*byte);
                        }
                    }
                }
                match state {
                    _ if request.is_empty() => return Ok(()),
                    Link::CutBefore(text) if holds(text) => break,
                    Link::CutAfter(text) if holds(text) => {
                        server.write_all(request).await?;
                        server.read_u8().await?;
                        break;
                    }
                    _ => server.write_all(request).await?,
                }
            }
        }
    }
    link.send_replace(Link::Up);
    Ok(())
}
