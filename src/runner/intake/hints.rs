//! File-system events, which only bring a round forward. Where there are none, as on network mounts, polling does all.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::SystemTime;

use notify::event::{AccessKind, AccessMode, ModifyKind};
use notify::{Config, Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;

use super::Watch;
use crate::store::Store;
use crate::workflow::Parser;

/// Tells a folder from one that was made in its place.
type Identity = (u64, Option<SystemTime>);

pub(super) struct Hints(Mutex<(RecommendedWatcher, HashMap<PathBuf, Identity>)>);

impl Hints {
    pub fn new<'p>(store: &Store, parsers: impl Iterator<Item = (&'p Parser, Arc<Watch>)>) -> Option<Arc<Self>> {
        let mut folders: HashMap<PathBuf, Vec<_>> = HashMap::new();
        for (parser, watch) in parsers {
            folders
                .entry(parser.input_directory.clone())
                .or_default()
                .push((watch, parser.spec.delta_publishing.is_some()));
        }
        let store = store.clone();
        let hint = move |event: notify::Result<Event>| {
            let Ok(Event { kind, paths, .. }) = event else { return };
            let is_write = matches!(kind, EventKind::Modify(ModifyKind::Data(_)));
            if matches!(kind, EventKind::Access(access) if access != AccessKind::Close(AccessMode::Write)) {
                return;
            }
            for (watch, follows) in paths.iter().filter_map(|path| folders.get(path.parent()?)).flatten() {
                if (*follows || !is_write) && !watch.is_hinted.swap(true, Ordering::SeqCst) {
                    store.changes().signal();
                }
            }
        };
        let config = Config::default().with_event_kinds(EventKindMask::CORE | EventKindMask::ACCESS_CLOSE);
        let watcher = RecommendedWatcher::new(hint, config)
            .inspect_err(|error| tracing::warn!("folders are only polled: {error}"));
        Some(Arc::new(Self(Mutex::new((watcher.ok()?, HashMap::new())))))
    }

    /// Listens to `folder`, which may have been missing or replaced since the last time.
    pub fn listen(&self, folder: &Path) {
        let Ok(metadata) = folder.metadata() else { return };
        let (identity, (watcher, known)) = ((metadata.ino(), metadata.created().ok()), &mut *self.0.lock());
        if known.insert(folder.to_owned(), identity) != Some(identity) {
            let _ = watcher.unwatch(folder);
            if let Err(error) = watcher.watch(folder, RecursiveMode::NonRecursive) {
                tracing::warn!("`{}` is only polled: {error}", folder.display());
            }
        }
    }
}
