//! Bar charts, drawn as SVG on the server.

use askama::Template;

use super::words::{count, noun, thousands};

const MAX_SIZE_BARS: i64 = 40;

#[derive(Template)]
#[template(path = "chart.html")]
pub struct Chart {
    description: &'static str,
    bars: Vec<Bar>,
    peak: String,
    first: String,
    last: String,
}

struct Bar {
    /// In hundredths of the tallest.
    height: f64,
    title: String,
    is_empty: bool,
}

impl Chart {
    /// One bar for each label and count.
    pub fn new(description: &'static str, unit: &str, counts: Vec<(String, i64)>) -> Self {
        let peak = counts.iter().map(|(_, count)| *count).max().unwrap_or_default();
        let label = |bar: Option<&(String, i64)>| bar.map(|(label, _)| label.clone()).unwrap_or_default();
        let bars = counts.iter().map(|(label, number)| Bar {
            height: (*number as f64 * 100.0 / peak.max(1) as f64).max(0.6),
            title: format!("{label}: {}", count(number, unit)),
            is_empty: *number == 0,
        });
        let (first, last) = (label(counts.first()), label(counts.last()));
        Self { description, bars: bars.collect(), peak: count(peak, unit), first, last }
    }

    /// A histogram of `(players, groups with that many)`, given smallest first.
    pub fn of_group_sizes(sizes: &[(i64, i64)]) -> Self {
        // Some margin keeps a lone size from filling the whole chart.
        let smallest = sizes.first().map_or(0, |(players, _)| (players - 4).max(0));
        let largest = sizes.last().map_or(1, |(players, _)| *players).max(smallest + 4) + 4;
        let width = (largest - smallest) / MAX_SIZE_BARS + 1;
        let counts = (smallest..=largest).step_by(width as usize).map(|low| {
            let in_bar = sizes.iter().filter(|(players, _)| (low..low + width).contains(players));
            let groups = in_bar.map(|(_, groups)| groups).sum();
            let range = if width == 1 {
                thousands(low)
            } else {
                format!("{}–{}", thousands(low), thousands(low + width - 1))
            };
            (format!("{range} {}", noun(&range, "player")), groups)
        });
        Self::new("Groups by number of players", "group", counts.collect())
    }
}
