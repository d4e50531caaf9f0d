//! Headless Chromium, driven over WebDriver.

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Api, Helper, eventually, free_port};

pub struct Browser {
    session: Api,
    _driver: Helper,
    _profile: TempDir,
}

impl Browser {
    pub async fn start() -> Self {
        let (profile, port) = (tempfile::tempdir().unwrap(), free_port());
        let driver =
            Helper::start("chromedriver", &[&format!("--port={port}")], profile.path()).listening_on(port).await;
        // On a pipe, the browser exits when its driver does.
        let flags = "--headless --remote-debugging-pipe --disable-gpu --disable-quic --no-first-run --disable-sync \
                     --disable-background-networking --disable-component-update --window-size=1100,800";
        let mut flags: Vec<String> = flags.split_whitespace().map(str::to_owned).collect();
        flags.push(format!("--user-data-dir={}", profile.path().display()));
        flags.extend(rustix::process::geteuid().is_root().then(|| "--no-sandbox".to_owned()));
        let wanted = json!({"goog:chromeOptions": {"args": flags}, "timeouts": {"implicit": 30_000}});

        let address = format!("http://127.0.0.1:{port}/session");
        let opened = Api::new(&address).call("POST", "", json!({"capabilities": {"alwaysMatch": wanted}})).await.ok();
        let session = Api::new(&format!("{address}/{}", opened["value"]["sessionId"].as_str().unwrap()));
        Self { session, _driver: driver, _profile: profile }
    }

    pub async fn open(&self, url: &str) {
        self.command("/url", json!({"url": url})).await;
    }

    pub async fn click(&self, selector: &str) {
        self.act_on(selector, "click", json!({})).await;
    }

    /// Presses twice in one place, whatever is there by the second time.
    pub async fn double_click(&self, selector: &str) {
        self.point_at(selector).await;
        self.press(2).await;
    }

    pub async fn point_at(&self, selector: &str) {
        let corner = format!(
            "(button => (button.scrollIntoView({{block: 'center'}}), button.getBoundingClientRect()))(document.querySelector({}))",
            json!(selector)
        );
        let place = self.evaluate(&corner).await;
        let [x, y] = ["x", "y"].map(|axis| place[axis].as_f64().unwrap() as i64 + 10);
        self.use_mouse(vec![json!({"type": "pointerMove", "x": x, "y": y})]).await;
    }

    /// Wherever the pointer is.
    pub async fn press(&self, times: usize) {
        let click = ["pointerDown", "pointerUp"].map(|kind| json!({"type": kind, "button": 0}));
        self.use_mouse(click.into_iter().cycle().take(2 * times).collect()).await;
    }

    async fn use_mouse(&self, actions: Vec<Value>) {
        self.command("/actions", json!({"actions": [{"type": "pointer", "id": "mouse", "actions": actions}]})).await;
    }

    /// Answers the page's question with `accept` or `dismiss`, and returns it.
    pub async fn answer(&self, answer: &str) -> String {
        let question = self.session.get("/alert/text").await.ok()["value"].as_str().unwrap().to_owned();
        self.command(&format!("/alert/{answer}"), json!({})).await;
        question
    }

    pub async fn go_back(&self) {
        self.command("/back", json!({})).await;
    }

    /// With text at so many percent of its usual size, as the browser's own setting makes it.
    pub async fn act_as_a_phone(&self, width: u32, text_size: u32) {
        let screen = json!({"width": width, "height": width * 2, "deviceScaleFactor": 1, "mobile": false});
        let fonts = json!({"fontSizes": {"standard": 16 * text_size / 100}});
        for (name, parameters) in [("Emulation.setDeviceMetricsOverride", screen), ("Page.setFontSizes", fonts)] {
            self.command("/goog/cdp/execute", json!({"cmd": name, "params": parameters})).await;
        }
    }

    /// Fails if anything has to be scrolled sideways.
    pub async fn assert_fits_the_screen(&self) {
        let scrolls = "box => box == document.documentElement || getComputedStyle(box).overflowX == 'auto'";
        let widest = format!(
            "Math.max(...[...document.querySelectorAll('*')].filter({scrolls}).map(box => box.scrollWidth - box.clientWidth))"
        );
        assert_eq!(self.evaluate(&widest).await, 0, "{}", self.evaluate("location.href").await);
    }

    pub async fn text(&self, selector: &str) -> String {
        let shown = format!("document.querySelector({}).innerText.replace(/\\s+/g, ' ')", json!(selector));
        self.evaluate(&shown).await.as_str().unwrap_or_default().to_owned()
    }

    pub async fn count(&self, selector: &str) -> Value {
        self.evaluate(&format!("document.querySelectorAll({}).length", json!(selector))).await
    }

    pub async fn fill(&self, selector: &str, text: &str) {
        self.act_on(selector, "value", json!({"text": text})).await;
    }

    /// The value of a JavaScript expression in the page; null while the page is being replaced.
    pub async fn evaluate(&self, expression: &str) -> Value {
        let script = json!({"script": format!("return {expression}"), "args": []});
        let reply = self.session.call("POST", "/execute/sync", script).await;
        if reply.status == 200 { reply.ok()["value"].take() } else { Value::Null }
    }

    /// Waits until the element shows this text.
    pub async fn sees(&self, selector: &str, text: &str) {
        eventually(&format!("{selector} shows {text:?}"), async || self.text(selector).await.contains(text)).await;
    }

    /// Waits until a JavaScript expression is true.
    pub async fn until(&self, condition: &str) {
        eventually(condition, async || self.evaluate(condition).await == true).await;
    }

    /// If the page is replaced between finding the element and using it, nothing was done, and it is found again.
    async fn act_on(&self, selector: &str, action: &str, body: Value) {
        let acts = async || {
            let found = self.command("/element", json!({"using": "css selector", "value": selector})).await;
            let id = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
            let reply = self.session.call("POST", &format!("/element/{id}/{action}"), body.clone()).await;
            let is_stale = reply.text.contains("stale element reference");
            assert!(reply.status == 200 || is_stale, "{reply:#?}");
            !is_stale
        };
        eventually(&format!("{selector} stays on the page"), acts).await;
    }

    async fn command(&self, path: &str, body: Value) -> Value {
        self.session.call("POST", path, body).await.ok()["value"].take()
    }
}
