//! The console: one page, with its style and scripts inside it.

const STYLE: &str = include_str!("style.css");
const SCRIPTS: [&str; 9] = [
    include_str!("dom.js"),
    include_str!("api.js"),
    include_str!("chart.js"),
    include_str!("overview.js"),
    include_str!("rules.js"),
    include_str!("history.js"),
    include_str!("attention.js"),
    include_str!("try.js"),
    include_str!("app.js"),
];

/// Only the style and the script that carry `nonce` may run.
pub fn page(nonce: &str) -> String {
    let style = format!("<style nonce=\"{nonce}\">{STYLE}</style>");
    let script =
        format!("<script type=\"module\" nonce=\"{nonce}\">{}</script>", SCRIPTS.join("\n"));
    include_str!("index.html").replace("<!-- style -->", &style).replace("<!-- script -->", &script)
}
