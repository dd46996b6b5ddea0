//! Headless Chromium, through WebDriver.

use std::process::Command;

use revisor_harness::wait_for;
use serde_json::{Value, json};

use super::{Server, agent};

pub struct Browser {
    driver: Server,
    session: String,
}

impl Browser {
    pub fn open(url: &str) -> Self {
        let command = |port| {
            let mut command = Command::new("chromedriver");
            command.arg(format!("--port={port}"));
            command
        };
        let driver = Server::start(command, "/status");
        let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync --window-size=1280,1000";
        // Chromium does not start as root with its sandbox on.
        let flags: Vec<&str> = flags
            .split(' ')
            .chain(rustix::process::geteuid().is_root().then_some("--no-sandbox"))
            .collect();
        let wishes = json!({"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "SEVERE"}, "unhandledPromptBehavior": "accept"});
        let started = driver.post(
            "/session",
            "application/json",
            json!({"capabilities": {"alwaysMatch": wishes}}).to_string(),
        );
        let browser = Self {
            session: started["value"]["sessionId"]
                .as_str()
                .unwrap_or_else(|| panic!("{started}"))
                .to_owned(),
            driver,
        };
        browser.command("url", json!({ "url": url }));
        browser
    }

    fn command(&self, path: &str, body: Value) -> Value {
        self.driver.post(
            &format!("/session/{}/{path}", self.session),
            "application/json",
            body.to_string(),
        )["value"]
            .take()
    }

    /// The page is drawn anew whenever the kb changes, so an element may go stale and is sought again.
    #[track_caller]
    fn on(&self, xpath: &str, action: &str, body: Value) {
        wait_for(xpath, || {
            let found = self.command("element", json!({"using": "xpath", "value": xpath}));
            let id = found
                .as_object()
                .filter(|found| found.len() == 1)
                .and_then(|found| found.values().next()?.as_str());
            id.is_some_and(|id| {
                self.command(&format!("element/{id}/{action}"), body.clone()).is_null()
            })
        });
    }

    /// The first link or button, below `within`, whose text starts so.
    #[track_caller]
    pub fn click(&self, within: &str, text: &str) {
        self.on(
            &format!("{within}//*[self::a or self::button][starts-with(., '{text}')]"),
            "click",
            json!({}),
        );
    }

    /// `\u{e004}` is the tab key.
    #[track_caller]
    pub fn type_in(&self, label: &str, text: &str) {
        self.on(&format!("//input[@aria-label='{label}']"), "value", json!({ "text": text }));
    }

    pub fn evaluate(&self, expression: &str) -> Value {
        self.command("execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    #[track_caller]
    pub fn shows(&self, text: &str) {
        wait_for(text, || {
            self.evaluate("document.body.innerText")
                .as_str()
                .is_some_and(|shown| shown.contains(text))
        });
    }

    /// What the page's scripts have thrown, or its policy has blocked.
    pub fn errors(&self) -> Vec<Value> {
        let log = self.command("se/log", json!({"type": "browser"}));
        log.as_array()
            .unwrap()
            .iter()
            .filter(|entry| entry["source"] != "network")
            .cloned()
            .collect()
    }

    /// Leaves `target/tmp/console-NAME.png`, to be looked at.
    pub fn photograph(&self, name: &str) {
        let picture = self
            .command("goog/cdp/execute", json!({"cmd": "Page.captureScreenshot", "params": {}}));
        let bytes = base64::Engine::decode(
            &base64::prelude::BASE64_STANDARD,
            picture["data"].as_str().unwrap(),
        )
        .unwrap();
        std::fs::write(format!("{}/console-{name}.png", env!("CARGO_TARGET_TMPDIR")), bytes)
            .unwrap();
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        _ = agent().delete(format!("{}/session/{}", self.driver.url, self.session)).call();
    }
}
