//! The cost over time as an SVG, with a panel for each policy and the best schedule behind it.

use std::fmt::{self, Write};

use quick_xml::escape::escape;
use revisor_policies::simulate::Costs;
use revisor_rules::quote::plain;

use super::Run;
use crate::cli::print::counted;

const PANEL: (f64, f64) = (380.0, 130.0);
const MARGIN: (f64, f64) = (64.0, 52.0);

pub fn draw(run: &Run) -> Result<String, fmt::Error> {
    let rows = run.policies.len().div_ceil(2) as f64;
    let width = 2.0 * (PANEL.0 + MARGIN.0) + 24.0;
    let height = rows * (PANEL.1 + MARGIN.1) + 60.0;
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {width} {height}' width='{width}' font-family='sans-serif' font-size='12'>\n\
         <rect width='100%' height='100%' fill='#fff'/>\n\
         <text x='{}' y='22' font-size='14'>Unifications for a query over time, at a query rate of {} a second. Grey is the best schedule, with {}.</text>\n",
        MARGIN.0,
        run.rate,
        counted(run.best.strong_updates, "strong update"),
    );
    for (place, policy) in run.policies.iter().enumerate() {
        let (x, y) = (
            MARGIN.0 + (place % 2) as f64 * (PANEL.0 + MARGIN.0),
            62.0 + (place / 2) as f64 * (PANEL.1 + MARGIN.1),
        );
        writeln!(svg, "<g transform='translate({x} {y})'>")?;
        let title = format!(
            "{}: {}",
            plain(&policy.name),
            counted(policy.outcome.strong_updates, "strong update")
        );
        writeln!(svg, "<text y='-7' font-weight='bold'>{}</text>", escape(title))?;
        panel(&mut svg, &policy.outcome, &run.best)?;
        writeln!(svg, "</g>")?;
    }
    Ok(svg + "</svg>\n")
}

fn panel(svg: &mut String, outcome: &Costs, best: &Costs) -> fmt::Result {
    let (width, height) = PANEL;
    let top = outcome.peak_cost.max(best.peak_cost).max(1.0);
    let length = outcome.curve.last().map_or(1.0, |(time, _)| time.max(1e-9));
    writeln!(svg, "<path d='M0 0V{height}H{width}' fill='none' stroke='#888'/>")?;
    writeln!(
        svg,
        "<g fill='#555' text-anchor='end'><text x='-5' y='9'>{top:.0}</text><text x='-5' y='{height}'>0</text>"
    )?;
    let span = if length < 7200.0 {
        format!("{length:.0} s")
    } else {
        format!("{:.1} h", length / 3600.0)
    };
    writeln!(svg, "<text x='{width}' y='{}'>{span}</text></g>", height + 15.0)?;
    for (curve, style) in [
        (&best.curve, "stroke='#bbb' stroke-width='3'"),
        (&outcome.curve, "stroke='#1a5fb4' stroke-width='1.3'"),
    ] {
        let steps: String = curve
            .iter()
            .map(|(time, cost)| {
                format!("H{:.1}V{:.1}", time / length * width, height * (1.0 - cost / top))
            })
            .collect();
        writeln!(svg, "<path d='M0 {height}{steps}' fill='none' {style}/>")?;
    }
    Ok(())
}
