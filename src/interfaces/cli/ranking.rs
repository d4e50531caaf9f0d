//! `weekboard ranking` and `weekboard export`.

use std::{
    borrow::Cow,
    io::{Write, stdout},
    num::NonZeroU32,
    pin::pin,
};

use clap::{ArgGroup, Args, ValueEnum};
use futures_util::{StreamExt, TryStreamExt};

use super::{
    database::DatabaseSettings,
    output::{count, table},
    values::{outcome, positive, segment, user_id},
};
use crate::{
    engine::{self, RankingRequest, StandingsFilter, StandingsRequest, Subject},
    interfaces::export::{self, spreadsheet_text, write_csv},
    rules::{
        league::Outcome,
        ranking::{Entry, Paging},
    },
};

/// A long export is aligned, and has its header, one page at a time.
const TABLE_PAGE: usize = 10_000;

#[derive(Args)]
struct Which {
    /// The board
    #[arg(long, default_value = "weekly")]
    board: String,
    /// A label, current or previous
    #[arg(long, default_value = "current")]
    period: String,
    /// How to print it
    #[arg(long, default_value = "table")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Table,
    #[value(alias = "ndjson")]
    Json,
    Csv,
}

#[derive(Args)]
#[command(group = ArgGroup::new("whose").args(["user", "group", "segment"]).required(true))]
pub struct Ranking {
    /// Show this user's group
    #[arg(long, value_name = "ID", value_parser = user_id, allow_hyphen_values = true)]
    user: Option<String>,
    /// Show this group
    #[arg(long, value_name = "ID")]
    group: Option<u32>,
    /// Show this segment, where each is one ranking
    #[arg(long, value_name = "NAME", value_parser = segment, allow_hyphen_values = true)]
    segment: Option<String>,
    #[command(flatten)]
    which: Which,
    /// How many entries to show
    #[arg(long, default_value = "100", value_parser = positive)]
    limit: NonZeroU32,
    /// How many entries to skip
    #[arg(long, default_value_t = 0)]
    offset: u32,
    /// Centre the entries on the user
    #[arg(long, conflicts_with_all = ["group", "segment", "offset"])]
    around: bool,
}

impl Ranking {
    pub async fn run(self, database: &DatabaseSettings) -> anyhow::Result<()> {
        let connection = database.open_for_reading().await?;
        let named = self.user.map(Subject::User).or(self.segment.map(Subject::Segment));
        let request = RankingRequest {
            board: self.which.board,
            period: self.which.period,
            subject: named.unwrap_or(Subject::Group(self.group.unwrap_or_default())),
            paging: Paging { limit: self.limit.get() as usize, offset: self.offset as usize, around: self.around },
        };
        let result = connection.engine().ranking(&request).await?;
        let mut text = Vec::new();
        match self.which.format {
            Format::Table => print_table(&result.ranking())?,
            Format::Json => text = [result.to_json(), vec![b'\n']].concat(),
            Format::Csv => {
                write_csv(&mut text, [["rank", "user_id", "points"]]);
                write_csv(
                    &mut text,
                    result
                        .ranking()
                        .entries
                        .iter()
                        .map(|entry| [rank(&entry), spreadsheet_text(entry.user_id).into(), entry.points.to_string()]),
                );
            }
        }
        Ok(stdout().write_all(&text)?)
    }
}

fn print_table(
    engine::Ranking { board, period, group, league, me, entries }: &engine::Ranking<'_>,
) -> std::io::Result<()> {
    let mut title = format!("{board} {}{}", period.label, if period.is_final { " (final)" } else { "" });
    if let Some(segment) = group.as_ref().and_then(|group| group.segment) {
        title += &segment.map_or(", no segment".to_owned(), |name| format!(", segment {name}"));
    }
    if let Some(league) = league {
        title += &format!(", {}{}", league.name, if league.provisional { " (provisional)" } else { "" });
    }
    title += &match group {
        None if me.is_some_and(|me| me.opted_out) => String::new(),
        None => ", no group until the first event".to_owned(),
        Some(group) if group.first_group > 0 || league.is_some() || group.segment.is_some() => {
            format!(", group {}, {}", group.id, count(group.players, "player"))
        }
        Some(group) => format!(", group {} of {}, {}", group.id, group.total_groups, count(group.players, "player")),
    };
    let opted_out = if me.is_some_and(|me| me.opted_out) { ", opted out" } else { "" };
    writeln!(stdout(), "{title}{opted_out}\n")?;
    let off_page = me.filter(|me| entries.iter().all(|entry| entry.user_id != me.user_id));
    let rows = entries.iter().chain(off_page).map(|entry| {
        let is_me = me.is_some_and(|me| me.user_id == entry.user_id);
        let outcome = match entry.outcome {
            Some(Outcome::Promoted) => "up ",
            Some(Outcome::Demoted) => "down ",
            Some(Outcome::Stays) | None => "",
        };
        [
            rank(&entry),
            entry.user_id.to_owned(),
            entry.points.to_string(),
            outcome.to_owned() + if is_me { "<" } else { "" },
        ]
    });
    table(&["rank", "user_id", "points", ""], &["rank", "points"], &rows.collect::<Vec<_>>())
}

fn rank(entry: &Entry<'_>) -> String {
    entry.rank.map_or("-".to_owned(), |rank| rank.to_string())
}

#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    which: Which,
    /// Only ranks up to this one, ties included
    #[arg(long, value_parser = positive)]
    max_rank: Option<NonZeroU32>,
    /// Only users with at least these points
    #[arg(long, value_name = "POINTS", allow_negative_numbers = true)]
    min_points: Option<f64>,
    /// Only this league
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    league: Option<String>,
    /// Only users with this outcome: promoted, stays or demoted
    #[arg(long, value_parser = outcome)]
    outcome: Option<Outcome>,
    /// Only this segment
    #[arg(long, value_name = "NAME", value_parser = segment, allow_hyphen_values = true)]
    segment: Option<String>,
    /// Add each group's promote_points and stay_points
    #[arg(long)]
    lines: bool,
    /// Fail unless the period is final
    #[arg(long = "final")]
    must_be_final: bool,
}

impl Export {
    pub async fn run(self, database: &DatabaseSettings) -> anyhow::Result<()> {
        let Self { which: Which { board, period, format }, max_rank, min_points, league, outcome, segment, .. } = self;
        let connection = database.open_for_reading().await?;
        let filter = StandingsFilter { max_rank, min_points, league, outcome, segment };
        let request = StandingsRequest { filter, has_lines: self.lines, must_be_final: self.must_be_final };
        let standings = connection.engine().standings(board, &period, request).await?;
        let format = match format {
            Format::Json => export::Format::Ndjson,
            Format::Csv => export::Format::Csv,
            Format::Table => {
                let mut pages = pin!(
                    standings.rows.map_ok(|row| export::cells(&row, |text| Cow::Borrowed(text))).chunks(TABLE_PAGE)
                );
                while let Some(page) = pages.next().await {
                    let rows: Vec<_> = page.into_iter().collect::<Result<_, _>>()?;
                    let numeric = ["group_id", "rank", "points", "promote_points", "stay_points"];
                    table(&export::header(standings.columns), &numeric, &rows)?;
                }
                return Ok(());
            }
        };
        let mut chunks = pin!(export::encode(standings, format));
        while let Some(chunk) = chunks.try_next().await? {
            stdout().write_all(&chunk)?;
        }
        Ok(())
    }
}
