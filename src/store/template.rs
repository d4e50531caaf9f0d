//! Splices SQL into the `{{slots}}` of a statement file.

pub const TALLY: &str = include_str!("../../sql/service/tally.sql");

/// Fills every slot in one pass, so that braces within a policy's kinds stay text.
pub fn fill(template: &str, slots: &[(&str, &str)]) -> String {
    let mut pieces = template.split("{{");
    let mut sql = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_once("}}").expect("a slot is closed");
        let (_, filling) = slots.iter().find(|(slot, _)| *slot == name).expect("a slot has a filling");
        sql.push_str(filling);
        sql.push_str(rest);
    }
    sql
}
