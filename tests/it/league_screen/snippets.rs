//! Polling and streaming, as the docs give them.

use std::{
    convert::Infallible,
    future::pending,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
};

use axum::{Router, body::Body, extract::State, http::header::CONTENT_TYPE, response::Html, routing::get};
use futures_util::{StreamExt, stream};
use tokio_util::task::AbortOnDropHandle;

use super::{serve, through_to};
use crate::support::*;

const DOCS: &str = include_str!("../../../docs/streams.md");

fn snippets() -> impl Iterator<Item = &'static str> {
    DOCS.split("```js\n").skip(1).map(|rest| rest.split_once("```").unwrap().0)
}

/// Runs `script` with each snippet as a module of its own, beside these routes.
async fn run_beside(routes: Router, script: &str) -> (Browser, AbortOnDropHandle<()>) {
    let page = format!(
        r#"<script type="module">
        import {{ poll }} from "/0.js";
        import {{ stream }} from "/1.js";
        const show = (text) => document.body.append(text, " ");
        const options = {{ url: "/ranking", getToken: async () => "", show, signal: new AbortController().signal }};
        {script}
        </script><body>"#
    );
    let with_module = |routes: Router, (index, code)| {
        routes.route(&format!("/{index}.js"), get(([(CONTENT_TYPE, "text/javascript")], code)))
    };
    let (address, serving) = serve(snippets().enumerate().fold(routes.route("/", get(Html(page))), with_module)).await;
    let browser = Browser::start().await;
    browser.open(&address).await;
    (browser, serving)
}

#[tokio::test]
async fn polling_and_streaming_recover_from_a_silent_stall() {
    let next = |calls: &AtomicU32| calls.fetch_add(1, Ordering::Relaxed) + 1;
    let hangs_at_first = get(async move |State(calls): State<Arc<AtomicU32>>| match next(&calls) {
        1 => pending().await,
        _ => r#""polled""#,
    });
    let falls_silent = get(async move |State(calls): State<Arc<AtomicU32>>| {
        let halves = ["event: ranking\nda".to_owned(), format!("ta: \"stream {}\"\n\n", next(&calls))];
        Body::from_stream(stream::iter(halves).chain(stream::pending()).map(Ok::<_, Infallible>))
    });
    let routes = Router::new()
        .route("/ranking", hangs_at_first.with_state(Arc::default()))
        .route("/ranking/stream", falls_silent.with_state(Arc::default()));
    let (browser, _serving) = run_beside(routes, "poll(options, 1000); stream(options, 1000);").await;
    browser.sees("body", "polled").await;
    browser.until("/stream \\d+ .*stream \\d+ /.test(document.body.textContent)").await;
}

#[tokio::test]
async fn an_address_may_have_a_query_and_a_refusal_is_reported() {
    let (_world, app) = World::start().await;
    app.send([xp("a", 5)]).await;
    let script = format!(
        r#"const real = {{ ...options, getToken: async () => "{}", show: ({{ me }}) => show(`rank ${{me.rank}}`) }};
        stream({{ ...real, url: "/v1/boards/weekly/ranking?around=true" }});
        for (const keep of [poll, stream]) {{
          keep({{ ...real, url: "/v1/boards/weekly/ranking?arond=true" }}).catch((error) => show(`${{keep.name}} ${{error}}`));
          keep({{ ...options, url: "/v1/boards/weekly/ranking", lost: (error) => show(`${{keep.name}} lost ${{error}}`) }});
        }}"#,
        token("a", "2100-01-01T00:00:00Z")
    );
    let (browser, _serving) = run_beside(through_to(&app), &script).await;
    for text in
        ["rank 1", "poll Error: 400", "stream Error: 400", "arond", "poll lost Error: 401", "stream lost Error: 401"]
    {
        browser.sees("body", text).await;
    }
}

#[test]
fn the_docs_snippets_are_the_examples_code() {
    let live = include_str!("../../../examples/league/live.js");
    let code = String::from_iter(live.split_inclusive('\n').filter(|line| !line.starts_with('/')));
    assert_eq!(Vec::from_iter(snippets()).join("\n").trim(), code.trim());
}
