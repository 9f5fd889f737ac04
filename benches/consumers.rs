//! Fills a queue, has concurrent consumers claim and report every item, and prints the rate as a line of JSON.
//!
//! nightdesk and Redis streams get the same items from the same code: one thread, one connection for each consumer,
//! and one round trip at a time on each. It fails unless every item came exactly once and every report was taken.

use std::fmt::Write as _;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use futures_util::future::try_join_all;
use memchr::memmem;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

const FILLED_AT_ONCE: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Server {
    Nightdesk,
    /// XACK, and once that is answered XREADGROUP
    Redis,
    /// XACK and XREADGROUP in one round trip
    RedisPipelined,
}

#[derive(Parser)]
struct Options {
    server: Server,
    /// HOST:PORT
    address: String,
    /// An empty pool, or a stream that does not exist yet
    #[arg(long, default_value = "bench")]
    queue: String,
    #[arg(long, default_value_t = 100_000)]
    items: usize,
    #[arg(long, default_value_t = 32)]
    consumers: usize,
    /// Items a request
    #[arg(long, default_value_t = 1)]
    batch: usize,
    #[arg(long, env = "NIGHTDESK_TOKEN", default_value = "", hide_env_values = true)]
    token: String,
}

/// About 100 bytes of values. `n` counts from 1.
fn values(n: usize) -> String {
    let (supplier, amount) = (n % 997, n % 9973);
    format!(
        r#"{{"n":{n},"invoice":"INV-{n:08}","supplier":"Supplier {supplier} Ltd","amount":"{amount}.50","due":"2027-03-01"}}"#
    )
}

fn number_at(bytes: &[u8]) -> usize {
    bytes
        .iter()
        .take_while(|byte| byte.is_ascii_digit())
        .fold(0, |number, digit| number * 10 + usize::from(digit - b'0'))
}

fn numbers_after<'b>(marker: &'b str, bytes: &'b [u8]) -> impl Iterator<Item = usize> + 'b {
    memmem::find_iter(bytes, marker).map(|at| number_at(&bytes[at + marker.len()..]))
}

fn redis_command<'w>(out: &mut String, words: impl IntoIterator<Item = &'w str, IntoIter: Clone>) {
    let words = words.into_iter();
    let _ = write!(out, "*{}\r\n", words.clone().count());
    for word in words {
        let _ = write!(out, "${}\r\n{word}\r\n", word.len());
    }
}

/// Whether `bytes` hold this many whole Redis replies.
fn has_replies(bytes: &[u8], mut left: usize) -> bool {
    let mut at = 0;
    while left > 0 {
        let Some(line) = bytes.get(at..).and_then(|rest| memchr::memchr(b'\n', rest)) else { return false };
        let (kind, size, is_null) = (bytes[at], number_at(&bytes[at + 1..]), bytes[at + 1] == b'-');
        (at, left) = (at + line + 1, left - 1);
        match kind {
            b'*' => left += size,
            b'$' if !is_null => at += size + 2,
            _ => {}
        }
    }
    at <= bytes.len()
}

fn has_response(bytes: &[u8]) -> bool {
    let Some(head) = memmem::find(bytes, b"\r\n\r\n") else { return false };
    bytes.len() >= head + 4 + numbers_after("content-length: ", &bytes[..head]).next().unwrap_or(0)
}

struct Connection<'o> {
    options: &'o Options,
    stream: TcpStream,
    answer: Vec<u8>,
}

impl<'o> Connection<'o> {
    async fn open(options: &'o Options) -> Result<Self> {
        let stream = TcpStream::connect(&options.address).await.context("cannot connect")?;
        stream.set_nodelay(true)?;
        Ok(Self { options, stream, answer: Vec::with_capacity(1 << 17) })
    }

    async fn round_trip(&mut self, request: &str, is_whole: impl Fn(&[u8]) -> bool) -> Result<()> {
        self.stream.write_all(request.as_bytes()).await?;
        self.answer.clear();
        while !is_whole(&self.answer) {
            ensure!(self.stream.read_buf(&mut self.answer).await? > 0, "the server hung up");
        }
        let is_fine = match self.options.server {
            Server::Nightdesk => self.answer.starts_with(b"HTTP/1.1 200"),
            Server::Redis | Server::RedisPipelined => !self.answer.starts_with(b"-"),
        };
        ensure!(is_fine, "refused: {}", String::from_utf8_lossy(&self.answer));
        Ok(())
    }

    async fn post(&mut self, route: &str, body: &str) -> Result<()> {
        let Options { address, queue, token, .. } = self.options;
        let request = format!(
            "POST /api/v1/datapools/{queue}/{route} HTTP/1.1\r\nHost: {address}\r\nAuthorization: Bearer {token}\r\n\
             Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        self.round_trip(&request, has_response).await
    }

    async fn fill(&mut self) -> Result<()> {
        let Options { server, queue, items, .. } = self.options;
        let all: Vec<_> = (1..=*items).collect();
        for numbers in all.chunks(FILLED_AT_ONCE) {
            if *server == Server::Nightdesk {
                let items: Vec<_> = numbers.iter().map(|n| format!(r#"{{"values":{}}}"#, values(*n))).collect();
                self.post("items", &format!("[{}]", items.join(","))).await?;
            } else {
                let mut request = String::new();
                for n in numbers {
                    redis_command(&mut request, ["XADD", queue, &format!("{n}-0"), "values", &values(*n)]);
                }
                self.round_trip(&request, |answer| has_replies(answer, numbers.len())).await?;
            }
        }
        if *server != Server::Nightdesk {
            let mut request = String::new();
            redis_command(&mut request, ["XGROUP", "CREATE", queue, "bots", "0"]);
            self.round_trip(&request, |answer| has_replies(answer, 1)).await?;
        }
        Ok(())
    }

    /// Reports `held` and claims more. Returns how many reports were taken, and the ids of the new items.
    async fn ask_nightdesk(&mut self, held: &[usize]) -> Result<(usize, Vec<usize>)> {
        let mut body = format!(r#"{{"max":{},"reports":["#, self.options.batch);
        for (position, id) in held.iter().enumerate() {
            write!(body, r#"{}{{"id":{id},"state":"DONE"}}"#, if position > 0 { "," } else { "" })?;
        }
        self.post("claim", &(body + "]}")).await?;
        let (items, reports) =
            self.answer.split_at(memmem::find(&self.answer, br#""reports":["#).context("no reports")?);
        Ok((memmem::find_iter(reports, "RECORDED").count(), numbers_after(r#"{"id":"#, items).collect()))
    }

    async fn ask_redis(&mut self, consumer: &str, held: &[usize]) -> Result<(usize, Vec<usize>)> {
        let Options { server, queue, batch, .. } = self.options;
        let (mut request, mut replies, mut taken) = (String::new(), 1, None);
        if !held.is_empty() {
            let ids: Vec<_> = held.iter().map(ToString::to_string).collect();
            redis_command(&mut request, ["XACK", queue, "bots"].into_iter().chain(ids.iter().map(String::as_str)));
            if *server == Server::RedisPipelined {
                replies += 1;
            } else {
                self.round_trip(&std::mem::take(&mut request), |answer| has_replies(answer, 1)).await?;
                taken = Some(number_at(&self.answer[1..]));
            }
        }
        let count = batch.to_string();
        redis_command(&mut request, ["XREADGROUP", "GROUP", "bots", consumer, "COUNT", &count, "STREAMS", queue, ">"]);
        self.round_trip(&request, |answer| has_replies(answer, replies)).await?;
        let taken = taken.unwrap_or_else(|| if replies == 2 { number_at(&self.answer[1..]) } else { 0 });
        Ok((taken, numbers_after(r#"{"n":"#, &self.answer).collect()))
    }

    /// Returns the `n` of each item that it got.
    async fn consume(mut self, name: String) -> Result<Vec<usize>> {
        let (mut seen, mut held) = (Vec::new(), Vec::new());
        loop {
            let (taken, ids) = match self.options.server {
                Server::Nightdesk => self.ask_nightdesk(&held).await?,
                Server::Redis | Server::RedisPipelined => self.ask_redis(&name, &held).await?,
            };
            ensure!(taken == held.len(), "only {taken} of {} reports were taken", held.len());
            if ids.is_empty() {
                return Ok(seen);
            }
            seen.extend(numbers_after(r#"{"n":"#, &self.answer));
            held = ids;
        }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let options = Options::parse();
    let Options { server, items, consumers, batch, .. } = options;
    Connection::open(&options).await?.fill().await?;
    let connections = try_join_all((0..consumers).map(|_| Connection::open(&options))).await?;
    let start = Instant::now();
    let consuming =
        connections.into_iter().zip(1..).map(|(connection, number)| connection.consume(format!("bot{number}")));
    let seen = try_join_all(consuming).await?;
    let seconds = start.elapsed().as_secs_f64();
    let mut seen = seen.concat();
    seen.sort_unstable();
    ensure!(seen.iter().copied().eq(1..=items), "{} items came, and not each of the {items} once", seen.len());
    let (server, rate) = (format!("{server:?}"), (items as f64 / seconds).round());
    let result = serde_json::json!({
        "server": server, "consumers": consumers, "batch": batch, "items": items, "seconds": seconds, "itemsPerSecond": rate,
    });
    println!("{result}");
    Ok(())
}
