//! Accepts connections and serves them, each within its limits, until the runner has ended.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use futures_util::TryFutureExt;
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio::sync::{Semaphore, watch};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use super::App;
use super::pace::Paced;

const LARGEST_HEAD: usize = 64 << 10;
/// How long requests in flight get to finish when the server stops.
const FAREWELL: Duration = Duration::from_secs(5);
/// How long a refused body is still read, so that closing does not reset the connection before the answer is seen.
const LINGER: Duration = Duration::from_secs(2);

pub struct Endpoint {
    pub listener: std::net::TcpListener,
    pub tls: Option<Arc<rustls::ServerConfig>>,
    pub transport: Transport,
}

/// How a request travelled. An encrypted one carries this as an extension.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Transport {
    Plain,
    /// Over TLS, to this server or to a proxy in front of it.
    Encrypted,
}

#[derive(Clone, Copy)]
pub struct Limits {
    /// For each endpoint. Further clients wait to be accepted.
    pub connections: usize,
    /// How long a client may stay silent.
    pub patience: Duration,
}

pub struct Server {
    app: App,
    runtime: Runtime,
}

impl Server {
    pub fn start(app: App, endpoints: Vec<Endpoint>, limits: Limits) -> io::Result<Self> {
        // The store's writer and the bots need cores too.
        let workers = std::thread::available_parallelism().map_or(1, |cores| (cores.get() / 2).clamp(1, 4));
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(workers).enable_all().build()?;
        let router = super::router(app.clone());
        for Endpoint { listener, tls, transport } in endpoints {
            let _context = runtime.enter();
            listener.set_nonblocking(true)?;
            let (tls, stopped) = (tls.map(TlsAcceptor::from), app.stopped.subscribe());
            runtime.spawn(
                Host { router: router.clone(), tls, transport, limits, stopped }
                    .accept(TcpListener::from_std(listener)?),
            );
        }
        Ok(Self { app, runtime })
    }

    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    /// Answers what is in flight, and ends. The caller's own handle on the store must outlive this, because a
    /// PostgreSQL connection cannot be closed on one of the runtime's workers.
    pub fn stop(self) {
        self.app.stopped.send_replace(true);
        self.app.store.changes().signal();
        let _ = self.runtime.block_on(async { timeout(FAREWELL, self.app.stopped.closed()).await });
        self.runtime.shutdown_timeout(Duration::from_secs(1));
    }
}

/// Each connection has a copy, so the server has finished when no copy is left.
#[derive(Clone)]
struct Host {
    router: Router,
    tls: Option<TlsAcceptor>,
    transport: Transport,
    limits: Limits,
    stopped: watch::Receiver<bool>,
}

impl Host {
    async fn accept(mut self, listener: TcpListener) {
        let seats = Arc::new(Semaphore::new(self.limits.connections));
        loop {
            let next = async { (seats.clone().acquire_owned().await, listener.accept().await) };
            match self.unless_stopped(next).await {
                None => return,
                Some((seat, Ok((stream, _)))) => {
                    let host = self.clone();
                    tokio::spawn(async move { (host.greet(stream).await, seat) });
                }
                Some((_, Err(error))) => {
                    tracing::warn!("cannot accept a connection: {error}");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
        }
    }

    async fn greet(mut self, stream: TcpStream) {
        let _ = stream.set_nodelay(true);
        let Some(tls) = &self.tls else { return self.converse(stream).await };
        let handshake = timeout(self.limits.patience, tls.accept(stream));
        if let Some(Ok(Ok(stream))) = self.unless_stopped(handshake).await {
            self.converse(stream).await;
        }
    }

    async fn converse(mut self, stream: impl AsyncRead + AsyncWrite + Unpin) {
        let (patience, router) = (self.limits.patience, TowerToHyperService::new(self.router.clone()));
        let transport = self.transport;
        let service = service_fn(move |mut request: Request<Incoming>| {
            // Extensions are allocated on first use, which a worker's request is spared.
            if transport == Transport::Encrypted {
                request.extensions_mut().insert(transport);
            }
            router.call(request.map(|body| Paced::new(body, patience))).map_ok(|mut response| {
                super::protect(&mut response);
                response
            })
        });
        let mut stream = Paced::new(stream, patience);
        {
            // A client that hangs up has its handler dropped, which is what ends its long poll.
            let mut connection = pin!(
                http1::Builder::new()
                    .timer(TokioTimer::new())
                    .header_read_timeout(patience)
                    .max_header_size(LARGEST_HEAD)
                    .half_close(false)
                    .serve_connection(TokioIo::new(&mut stream), service)
            );
            match self.unless_stopped(&mut connection).await {
                Some(Ok(())) => {}
                Some(Err(_)) => return,
                None => {
                    connection.as_mut().graceful_shutdown();
                    return drop(connection.await);
                }
            }
        }
        self.unless_stopped(timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink()))).await;
    }

    async fn unless_stopped<T>(&mut self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            value = work => Some(value),
            _ = self.stopped.wait_for(|stopped| *stopped) => None,
        }
    }
}
