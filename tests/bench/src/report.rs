//! Figures as Markdown tables.

pub fn time(seconds: f64) -> String {
    let (amount, unit) = match seconds {
        ..1e-3 => (seconds * 1e6, "µs"),
        ..1.0 => (seconds * 1e3, "ms"),
        _ => (seconds, "s"),
    };
    format!("{amount:.*} {unit}", if amount < 10.0 { 1 } else { 0 })
}

pub fn megabytes(bytes: f64) -> String {
    format!("{:.0} MB", bytes / 1e6)
}

pub fn head(titles: &[&str]) {
    println!("\n| {} |\n|{}", titles.join(" | "), "---|".repeat(titles.len()));
}

pub enum Target {
    AtMost(f64),
    AtLeast(f64),
    None,
}

pub fn head_of_targets() {
    head(&["What", "revisor", "Beside", "Ratio", "Target"]);
}

pub fn target(what: &str, own: String, beside: String, ratio: f64, target: Target) {
    let verdict = |sign, bound: f64, is_met| {
        format!("{sign} {bound}{}", if is_met { "" } else { ", **missed**" })
    };
    let target = match target {
        Target::AtMost(bound) => verdict("≤", bound, ratio <= bound),
        Target::AtLeast(bound) => verdict("≥", bound, ratio >= bound),
        Target::None => String::new(),
    };
    println!(
        "| {what} | {own} | {beside} | {ratio:.*} | {target} |",
        if ratio < 20.0 { 2 } else { 0 }
    );
}

/// A time that should be at most so many times a baseline's.
pub fn beside(what: &str, own: f64, baseline: (&str, f64), most: f64) {
    let (name, seconds) = baseline;
    target(
        what,
        time(own),
        format!("{name}, {}", time(seconds)),
        own / seconds,
        Target::AtMost(most),
    );
}

/// A time that has nothing beside it.
pub fn alone(what: &str, seconds: f64) {
    println!("| {what} | {} | | | |", time(seconds));
}
