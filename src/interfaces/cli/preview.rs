//! What `weekboard rebuild --dry-run` prints.

use std::io::{Write, stdout};

use super::output::{count, table};
use crate::rules::preview::{Mover, PeriodPreview, Preview, heading};

pub fn print(preview: &Preview, moves_players: bool) -> anyhow::Result<()> {
    let Preview { preview_id, note, periods, carry_runs_on, misplaced_total, misplaced } = preview;
    periods.iter().try_for_each(print_period)?;
    if *misplaced_total > 0 {
        let remedy = if moves_players { "They would be moved" } else { "--move-players moves them" };
        let players = count(*misplaced_total, "player");
        writeln!(stdout(), "{players} would be in the wrong league in the running period. {remedy}.")?;
        writeln!(stdout(), "{}:", heading("In the wrong league", misplaced.len(), *misplaced_total))?;
        let rows = misplaced.iter().map(|user| [&user.user_id, &user.league, &user.due].map(String::clone));
        table(&["user_id", "league", "due"], &[], &Vec::from_iter(rows))?;
        writeln!(stdout())?;
    }
    if *carry_runs_on {
        writeln!(stdout(), "The changed carry runs on into later periods, which are not shown.")?;
    }
    if let Some(note) = note {
        writeln!(stdout(), "Note: {note}.")?;
    }
    let what = if periods.iter().all(|period| period.rescored > 0) { "Points" } else { "Results" };
    writeln!(stdout(), "{what} would change in {}. Nothing was stored.", count(periods.len(), "period"))?;
    Ok(writeln!(stdout(), "preview_id: {preview_id}")?)
}

fn print_period(preview: &PeriodPreview) -> anyhow::Result<()> {
    let PeriodPreview { period, players, rescored, rising, falling, .. } = preview;
    let players = count(*players, "player");
    writeln!(
        stdout(),
        "{period}: {rescored} of {players} would have other points; {rising} would rise, {falling} fall"
    )?;
    for (heading, movers) in preview.lists() {
        let row = |mover: &Mover| {
            let cells = [
                mover.user_id.clone(),
                mover.group_id.to_string(),
                format!("{:+}", mover.gain),
                mover.ranks(),
                mover.points(),
            ];
            Vec::from_iter(cells.into_iter().chain(mover.outcomes()))
        };
        let rows = Vec::from_iter(movers.iter().map(row));
        writeln!(stdout(), "{heading}:")?;
        table(&["user_id", "group", "move", "rank", "points", "outcome"][..rows[0].len()], &["group", "move"], &rows)?;
        writeln!(stdout())?;
    }
    Ok(())
}
