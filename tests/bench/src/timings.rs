//! A table of times, by step and size. Several daemons take turns at each step, so that a machine
//! whose speed drifts treats them alike.

use std::time::Duration;

use indexmap::IndexMap;
use revisor_harness::Daemon;

use crate::measure::{is_running, median, timed};
use crate::report::{head, time};

/// A command is not repeated once it has taken so many seconds.
const ENOUGH: f64 = 1.0;

#[derive(Default)]
pub struct Timings {
    titles: Vec<String>,
    /// By label, a cell for each title.
    lines: IndexMap<String, Vec<Cell>>,
}

#[derive(Default)]
struct Cell {
    text: Option<String>,
    /// For each turn, the seconds of each daemon.
    turns: Vec<Vec<f64>>,
}

impl Timings {
    /// Starts a column.
    pub fn begin(&mut self, title: &str) {
        self.titles.push(title.to_owned());
    }

    pub fn note(&mut self, label: &str, text: String) {
        self.cell(label).text = Some(text);
    }

    pub fn command(&mut self, daemons: &mut [Daemon], label: &str, runs: usize, words: &[&str]) {
        let mut spent = 0.0;
        for _ in 0..runs {
            spent += self.step(daemons, label, |daemon| {
                let ran = daemon.cli(words);
                assert!(ran.code < 2, "{words:?}: {}", ran.err);
            });
            if spent > ENOUGH {
                break;
            }
        }
    }

    /// Each daemon starts once all have finished what they do in the background.
    pub fn step<T>(
        &mut self,
        daemons: &mut [Daemon],
        label: &str,
        mut work: impl FnMut(&mut Daemon) -> T,
    ) -> f64 {
        self.turn(daemons, label, |daemons, place| {
            while daemons.iter().any(is_running) {
                std::thread::sleep(Duration::from_micros(500));
            }
            timed(|| work(&mut daemons[place])).1
        })
    }

    /// For a step that is so short that a wait before it would show in its time.
    pub fn quick<T>(&mut self, daemons: &mut [Daemon], label: &str, work: impl Fn(&Daemon) -> T) {
        self.turn(daemons, label, |daemons, place| timed(|| work(&daemons[place])).1);
    }

    /// Returns the seconds of the first daemon.
    fn turn(
        &mut self,
        daemons: &mut [Daemon],
        label: &str,
        mut measure: impl FnMut(&mut [Daemon], usize) -> f64,
    ) -> f64 {
        let turns = &mut self.cell(label).turns;
        let mut seconds = vec![0.0; daemons.len()];
        for step in 0..daemons.len() {
            let place = (step + turns.len()) % daemons.len();
            seconds[place] = measure(daemons, place);
        }
        let own = seconds[0];
        turns.push(seconds);
        own
    }

    fn cell(&mut self, label: &str) -> &mut Cell {
        let cells = self.lines.entry(label.to_owned()).or_default();
        cells.resize_with(self.titles.len(), Cell::default);
        cells.last_mut().expect("a column has begun")
    }

    pub fn print(&self, title: &str) {
        if self.titles.is_empty() {
            return;
        }
        head(&Vec::from_iter([title].into_iter().chain(self.titles.iter().map(String::as_str))));
        for (label, cells) in &self.lines {
            let cells: Vec<String> = cells.iter().map(Cell::printed).collect();
            println!("| {label} | {} |", cells.join(" | "));
        }
    }
}

impl Cell {
    /// The median time and, if there was a second daemon, the median ratio to its time.
    fn printed(&self) -> String {
        if let Some(text) = &self.text {
            return text.clone();
        }
        let own = time(median(self.turns.iter().map(|turn| turn[0])));
        if self.turns[0].len() == 1 {
            return own;
        }
        // Of two middle ratios, each median takes the one that is worse for its own side.
        let ratio = |a: usize, b: usize| median(self.turns.iter().map(|turn| turn[a] / turn[b]));
        format!("{own} ({:.2})", (ratio(0, 1) / ratio(1, 0)).sqrt())
    }
}
