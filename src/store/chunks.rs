//! Byte streams that are kept with a load, in chunks, so that neither writer nor reader holds one whole.

use std::io::{self, Write};

use super::sql::{Column, args};
use super::{Error, Pending, Result, Store, Ticket, Tx};

const CHUNK: usize = 1 << 20;

/// Names a load's own output among its streams. The others are named after the datasources whose input they are.
pub const OWN_OUTPUT: &str = "";

/// Saves a stream for the holder of `ticket`. One chunk is filled while the last is committed.
pub struct ChunkWriter<'s> {
    store: &'s Store,
    ticket: Ticket,
    stream: String,
    buffer: Vec<u8>,
    sent: i64,
    in_flight: Option<Pending<()>>,
}

impl Store {
    /// The new stream replaces whatever an earlier try left under its name. It is whole once it is flushed.
    pub fn save_stream(&self, ticket: Ticket, stream: &str) -> ChunkWriter<'_> {
        ChunkWriter { store: self, ticket, stream: stream.into(), buffer: Vec::new(), sent: 0, in_flight: None }
    }

    /// Gives each chunk to `take`. Says whether there is such a stream.
    pub fn read_stream<E: From<Error>>(
        &self,
        load: i64,
        stream: &str,
        mut take: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<bool, E> {
        let (sql, mut number) =
            ("SELECT bytes FROM load_chunks WHERE load = ?1 AND stream = ?2 AND number = ?3", 0_i64);
        while let Some(bytes) = self.read(|db| db.one::<Vec<u8>>(sql, args![load, stream, number]))? {
            take(&bytes)?;
            number += 1;
        }
        Ok(number > 0)
    }
}

impl ChunkWriter<'_> {
    fn settle(&mut self) -> io::Result<()> {
        self.in_flight.take().map_or(Ok(()), Pending::wait).map_err(io::Error::other)
    }

    fn send(&mut self) -> io::Result<()> {
        self.settle()?;
        let (ticket, stream, number) = (self.ticket, self.stream.clone(), self.sent);
        let bytes = std::mem::take(&mut self.buffer);
        self.sent += 1;
        let written = self.store.write(move |tx| {
            tx.held_load(ticket)?;
            if number == 0 {
                tx.remove_stream(ticket.load, &stream)?;
            }
            let columns = [
                Column::same("load", &ticket.load),
                Column::same("stream", &stream),
                Column::same("number", &number),
                Column::same("bytes", &bytes),
            ];
            tx.insert("load_chunks", 1, &columns)?;
            crate::crash::point("load.chunk-written");
            Ok(())
        });
        self.in_flight = Some(written.in_background());
        Ok(())
    }
}

/// Its errors hold the store's own.
impl Write for ChunkWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.buffer.len() == CHUNK {
            self.send()?;
        }
        let taken = bytes.len().min(CHUNK - self.buffer.len());
        self.buffer.extend_from_slice(&bytes[..taken]);
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        if !self.buffer.is_empty() || self.sent == 0 {
            self.send()?;
        }
        self.settle()
    }
}

impl Tx<'_> {
    pub(super) fn remove_stream(&self, load: i64, stream: &str) -> Result<()> {
        self.execute("DELETE FROM load_chunks WHERE load = ?1 AND stream = ?2", args![load, stream]).map(drop)
    }
}
