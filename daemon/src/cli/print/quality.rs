//! Scores, findings and proposals.

use std::fmt::{self, Write};

use revisor_rules::quality::{Comparison, Matches, Rates, Scores, WrongCase};

use super::{Show, columns, counted, joined, pairs, plain};
use crate::api::{Evaluation, Lint, Review};

impl Show for Evaluation {
    fn show(&self, out: &mut String) -> fmt::Result {
        let Self { score, report, .. } = self;
        writeln!(out, "{} wrong of {}\n", score.wrong(), counted(score.cases(), "case"))?;
        let matrix =
            [("should be legal", score.tp, score.r#fn), ("should be illegal", score.fp, score.tn)];
        columns(
            out,
            ["", ">is legal", ">is illegal"],
            matrix.map(|(name, a, b)| [name.to_owned(), a.to_string(), b.to_string()]),
        )?;
        let rate = |(name, rate): (&str, Option<f64>)| {
            Some(format!("{} {:.4}", name.replace('_', "."), rate?))
        };
        writeln!(out, "\n{}", joined(score.rates().into_iter().filter_map(rate)))?;
        write!(out, "{}", super::unknown(&report.unknown))?;
        if let Some(most) = report.blame.values().max() {
            writeln!(out)?;
            let row = |(table, count): (&String, &usize)| {
                [table.clone(), count.to_string(), "#".repeat((count * 40).div_ceil(*most))]
            };
            columns(out, ["table", ">legal cases ruled out", ""], report.blame.iter().map(row))?;
        }
        if !report.wrong.is_empty() {
            writeln!(out)?;
            let row = |case: &WrongCase| {
                let choices = pairs(case.choices.iter().take(8))
                    + if case.choices.len() > 8 { " …" } else { "" };
                [
                    case.row.to_string(),
                    case.expected.clone(),
                    joined(&case.tables),
                    case.name.clone().unwrap_or(choices),
                ]
            };
            columns(out, [">row", "should be", "tables", "case"], report.wrong.iter().map(row))?;
        }
        match score.wrong() - report.wrong.len() {
            0 => Ok(()),
            more => writeln!(out, "and {more} more; `revisor evaluate --limit` lists them"),
        }
    }

    fn is_yes(&self) -> bool {
        self.score.wrong() == 0
    }
}

impl Show for Comparison {
    fn show(&self, out: &mut String) -> fmt::Result {
        let row = |name: &str, matches: Option<Matches>, scores: Scores| {
            let count = |count: fn(Matches) -> usize| {
                matches.map(|matches| count(matches).to_string()).unwrap_or_default()
            };
            let rates =
                |Rates { recall, precision, f1 }| format!("{recall:.4} {precision:.4} {f1:.4}");
            let [strict, lenient, average] =
                [scores.strict, scores.lenient, scores.average].map(rates);
            [
                name.to_owned(),
                count(|m| m.correct),
                count(|m| m.partial),
                count(|m| m.missing),
                count(|m| m.spurious),
                strict,
                lenient,
                average,
            ]
        };
        let tables =
            self.tables.iter().map(|table| row(&table.name, Some(table.matches), table.scores));
        let totals =
            [row("(micro)", Some(self.total), self.micro), row("(macro)", None, self.r#macro)];
        columns(
            out,
            [
                "table",
                ">correct",
                ">partial",
                ">missing",
                ">spurious",
                "strict",
                "lenient",
                "average",
            ],
            tables.chain(totals),
        )?;
        writeln!(out, "Each score is recall, precision and F1.")
    }

    fn is_yes(&self) -> bool {
        self.total.partial + self.total.missing + self.total.spurious == 0
    }
}

impl Show for Lint {
    fn show(&self, out: &mut String) -> fmt::Result {
        const MOST_OF_A_CODE: usize = 200;
        let by_code = self.findings.chunk_by(|a, b| a.code == b.code);
        let shown = Vec::from_iter(by_code.flat_map(|alike| alike.iter().take(MOST_OF_A_CODE)));
        columns(
            out,
            ["", ""],
            shown.iter().map(|finding| [finding.code.to_string(), finding.explanation.clone()]),
        )?;
        let rest = if shown.len() < self.findings.len() { "; --json lists them all" } else { "" };
        writeln!(out, "{}{rest}", counted(self.findings.len(), "finding"))
    }

    fn is_yes(&self) -> bool {
        self.findings.is_empty()
    }
}

impl Show for Review {
    fn show(&self, out: &mut String) -> fmt::Result {
        for table in
            self.tables.iter().filter(|table| table.suspects.len() + table.omissions.len() > 0)
        {
            writeln!(out, "{} ({})", table.name, joined(&table.columns))?;
            for suspect in &table.suspects {
                let values = table.columns.iter().zip(suspect.row.iter().zip(&suspect.correction));
                let meant = pairs(
                    values
                        .filter(|(_, (is, meant))| is != meant)
                        .map(|(name, (_, meant))| (name, meant)),
                );
                writeln!(
                    out,
                    "  suspect  {:5.1}  {}  (perhaps {})",
                    suspect.score,
                    joined(&suspect.row),
                    plain(&meant)
                )?;
            }
            table.omissions.iter().try_for_each(|omission| {
                writeln!(out, "  omission {:5.1}  {}", omission.score, joined(&omission.row))
            })?;
        }
        for table in &self.tables {
            if let Some(cause) = &table.skipped {
                writeln!(out, "{} is not reviewed: {cause}", table.name)?;
            }
        }
        let total = |count: fn(&revisor_rules::quality::TableReview) -> usize| {
            self.tables.iter().map(count).sum::<usize>()
        };
        writeln!(
            out,
            "{}, {}",
            counted(total(|t| t.suspects.len()), "suspect row"),
            counted(total(|t| t.omissions.len()), "likely omission")
        )
    }
}
