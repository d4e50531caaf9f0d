//! Tables and progress bars for a terminal.

use std::io::{self, Write};

use indicatif::{ProgressBar, ProgressStyle};
use unicode_width::UnicodeWidthStr;

/// Prints rows under a header. Columns named in `numeric` are aligned to the right.
pub fn table<const N: usize>(header: [&str; N], numeric: &[&str], rows: &[[String; N]]) -> io::Result<()> {
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).fold(header[column].len(), usize::max));
    let mut out = io::stdout().lock();
    for row in [header.map(str::to_owned)].iter().chain(rows) {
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

/// `1 event`, `2 events`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or_default();
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
