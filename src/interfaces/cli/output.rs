//! Tables and progress bars for a terminal.

use std::io::{self, Write};

use indicatif::{ProgressBar, ProgressStyle};
use unicode_width::UnicodeWidthStr;

use crate::engine::Span;

pub const NOTHING_STORED: &str = "Nothing was stored.\n";

/// Prints rows under a header. Columns named in `numeric` are aligned to the right.
pub fn table(header: &[&str], numeric: &[&str], rows: &[impl AsRef<[String]>]) -> io::Result<()> {
    let titles: Vec<String> = header.iter().map(ToString::to_string).collect();
    let lines = || [&titles[..]].into_iter().chain(rows.iter().map(AsRef::as_ref));
    let widths: Vec<usize> =
        (0..header.len()).map(|column| lines().map(|row| row[column].width()).max().unwrap_or_default()).collect();
    let mut out = io::stdout().lock();
    for row in lines() {
        let cells = row.iter().enumerate().map(|(column, cell)| {
            let padding = " ".repeat(widths[column] - cell.width());
            if numeric.contains(&header[column]) { padding + cell } else { format!("{cell}{padding}") }
        });
        writeln!(out, "{}", cells.collect::<Vec<_>>().join("  ").trim_end())?;
    }
    Ok(())
}

/// Drawn on standard error if that is a terminal, and erased when dropped.
pub fn progress(doing: &'static str, length: u64) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{msg} {wide_bar} {percent}% ({eta} left)").expect("the template is valid");
    ProgressBar::new(length).with_style(style).with_message(doing).with_finish(indicatif::ProgressFinish::AndClear)
}

/// `2026-W50 to 2026-W52 (3 periods, 90 scores)`.
pub fn span(Span { first, last, periods, scores }: &Span) -> String {
    let labels = if first == last { first.clone() } else { format!("{first} to {last}") };
    let at_least = if *scores == Span::MOST_SCORES { "at least " } else { "" };
    format!("{labels} ({}, {at_least}{})", count(*periods, "period"), count(*scores, "score"))
}

/// `1 event`, `2 events`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or_default();
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
