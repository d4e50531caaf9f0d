//! Finds the orders of a step's operations that explain what the product did.

use serde_json::Value;

use super::{operation::Operation, reference::Reference};

/// One client's operations, each with its answer. Clients run at the same time as each other and as background work.
pub type Client = Vec<(Operation, Value)>;

/// Where `served` first differs from `expected`. An object may have more fields than are expected.
pub fn difference(expected: &Value, served: &Value) -> Option<String> {
    let here = || Some(format!("\n  expected {expected}\n  served   {served}"));
    match (expected, served) {
        (Value::Object(fields), Value::Object(_)) => fields.iter().find_map(|(name, field)| {
            let found = difference(field, &served[name])?;
            if field.is_object() || field.is_array() { Some(format!(".{name}{found}")) } else { here() }
        }),
        (Value::Array(wanted), Value::Array(items)) => (0..wanted.len().max(items.len()))
            .find_map(|index| Some(format!("[{index}]{}", difference(&expected[index], &served[index])?))),
        (Value::Number(_), Value::Number(_)) if expected.as_f64() == served.as_f64() => None,
        _ if expected == served => None,
        _ => here(),
    }
}

/// Every state that the board can be in once all is done, or why there is none.
pub fn outcomes(before: Vec<Reference>, clients: &[Client], now: i64) -> Result<Vec<Reference>, String> {
    // A state, and how many operations of each client it has had.
    let mut states = Vec::from_iter(before.into_iter().map(|board| (board, vec![0; clients.len()])));
    let (mut outcomes, mut objection, mut visited) = (Vec::new(), String::new(), 0);
    while let Some((board, done)) = states.get(visited).cloned() {
        let mut next = Vec::new();
        // Segments and pruning have tasks of their own, which may come before or after any other.
        for task in [Reference::follow_attributes, Reference::prune] {
            let mut changed = board.clone();
            next.extend(task(&mut changed, now).then(|| (changed, done.clone())));
        }
        let mut worked = board.clone();
        let has_worked = worked.work(now);
        if has_worked {
            next.push((worked, done.clone()));
        } else if next.is_empty()
            && clients.iter().zip(&done).all(|(client, done)| client.len() == *done)
            && !outcomes.contains(&worked)
        {
            outcomes.push(worked);
        }
        for (index, client) in clients.iter().enumerate() {
            let Some((operation, served)) = client.get(done[index]) else { continue };
            let (mut board, mut done) = (board.clone(), done.clone());
            done[index] += 1;
            match difference(&board.apply(operation, served, now), served) {
                Some(found) => objection = format!("the answer to {operation:?}{found}"),
                None => next.push((board, done)),
            }
        }
        for state in next {
            if !states.contains(&state) {
                states.push(state);
            }
        }
        visited += 1;
    }
    if outcomes.is_empty() { Err(objection) } else { Ok(outcomes) }
}
