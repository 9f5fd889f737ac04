//! The stylesheet, the script and the icon. Their addresses change with their content, so browsers keep them for good.

use std::sync::LazyLock;

use axum::Router;
use axum::http::header;
use axum::routing::get;

use crate::http::App;

const FILES: [(&str, &str, &str); 3] = [
    ("console.css", "text/css; charset=utf-8", include_str!("assets/console.css")),
    ("console.js", "text/javascript; charset=utf-8", include_str!("assets/console.js")),
    ("icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
];

static VERSION: LazyLock<u32> =
    LazyLock::new(|| xxhash_rust::xxh3::xxh3_64(FILES.map(|(.., content)| content).concat().as_bytes()) as u32);

pub fn path(name: &str) -> String {
    format!("/assets/{name}?v={:x}", *VERSION)
}

pub fn routes() -> Router<App> {
    FILES.into_iter().fold(Router::new(), |router, (name, media_type, content)| {
        let headers = [(header::CONTENT_TYPE, media_type), (header::CACHE_CONTROL, "max-age=31536000, immutable")];
        router.route(&format!("/assets/{name}"), get((headers, content)))
    })
}
