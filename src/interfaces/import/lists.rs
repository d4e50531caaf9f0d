//! Files that say one thing for each of many users, as JSON or as a table.

use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use csv::StringRecord;
use indicatif::ProgressBar;
use serde_json::{
    Map, Value,
    value::{RawValue, to_raw_value},
};
use tokio::{sync::mpsc, task::spawn_blocking};

use super::{
    cells, json,
    source::{Form, Layout, Source},
    table::{Table, first_line},
};
use crate::{
    error::Error,
    rules::{Fault, event::Field, event_json::MAX_EVENTS, text::plain_name},
};

/// What the items have beside their `user_id`.
#[derive(Clone, Copy)]
pub enum Members {
    /// A text, from the column of this name.
    Text(&'static str),
    /// Objects, from columns named `OBJECT.KEY`.
    Objects(&'static [&'static str]),
}

/// A file whose items are all valid.
pub struct List {
    source: Source,
    layout: Layout,
    members: Members,
    pub unused_columns: Vec<String>,
}

impl List {
    pub async fn check(
        (path, layout): (PathBuf, Layout),
        members: Members,
        check: impl Fn(&RawValue) -> Result<(), Vec<Fault>> + Send + 'static,
    ) -> anyhow::Result<Self> {
        let checking = move || {
            let list = Self { source: Source::open(&path, &layout)?, layout, members, unused_columns: Vec::new() };
            let checked = |item: &RawValue| check(item).map_err(|faults| anyhow::anyhow!(without_index(faults)));
            let unused = list.read(checked, |()| Ok(()));
            let unused_columns = unused.with_context(|| format!("nothing was stored: {}", list.source.name))?;
            Ok(Self { unused_columns, ..list })
        };
        spawn_blocking(checking).await?
    }

    /// Passes the items to `store`, as many at a time as one request may have, and adds up what it returns.
    pub async fn store(self, store: impl AsyncFn(&[&RawValue]) -> Result<usize, Error>) -> anyhow::Result<usize> {
        let (sender, mut receiver) = mpsc::channel(MAX_EVENTS);
        let reader =
            spawn_blocking(move || self.read(|item| Ok(item.to_owned()), |item| Ok(sender.blocking_send(item)?)));
        let (mut part, mut stored) = (Vec::new(), 0);
        loop {
            let item: Option<Box<RawValue>> = receiver.recv().await;
            let is_over = item.is_none();
            part.extend(item);
            if is_over || part.len() == MAX_EVENTS {
                let storing = store(&Vec::from_iter(part.iter().map(AsRef::as_ref))).await;
                stored +=
                    storing.with_context(|| format!("it stopped after {stored} users; run it again to finish it"))?;
                part.clear();
            }
            if is_over {
                return reader.await?.map(|_| stored);
            }
        }
    }

    /// Returns the columns that it passed over.
    fn read<T>(
        &self,
        parse: impl Fn(&RawValue) -> anyhow::Result<T>,
        sink: impl FnMut(T) -> anyhow::Result<()>,
    ) -> anyhow::Result<Vec<String>> {
        match self.source.read(&self.layout, &ProgressBar::hidden())? {
            (Form::Objects, text) => json::read_objects(&self.source, text, parse, sink).map(|()| Vec::new()),
            (Form::Document, text) => json::read_document(text, "", |item, _| parse(item), sink).map(|()| Vec::new()),
            (Form::Table(start), text) => {
                let columns = Columns::find(&start, &self.layout, self.members)?;
                columns.table.read(&self.source, text, None, |row| parse(&columns.item(row)?), sink)?;
                Ok(columns.table.unused(|place| columns.uses(place)))
            }
        }
    }
}

/// Items are checked one by one, so each is the first of its list.
fn without_index(mut faults: Vec<Fault>) -> String {
    for fault in &mut faults {
        fault.field = fault.field.trim_start_matches("[0]").trim_start_matches('.').to_owned();
    }
    Fault::join(&faults)
}

struct Columns {
    table: Table,
    /// Each with its member, and its key if that is an object.
    places: Vec<(usize, &'static str, Option<String>)>,
}

impl Columns {
    fn find(start: &[u8], layout: &Layout, members: Members) -> anyhow::Result<Self> {
        let user = Field::UserId.name();
        let has_user = |row: &StringRecord| row.iter().any(|name| plain_name(name) == plain_name(user));
        let table = Table::find(start, layout, has_user).with_context(|| {
            format!(
                "it is no JSON array, NDJSON or table with a column \"user_id\" (the first line is {:?}); \
                 --columns names the columns of a file without a header",
                first_line(start)
            )
        })?;
        let header = Vec::from_iter(&table.header);
        let only = |name: &str| {
            let place = table.place_of(name, |_, _| "delete one".to_owned())?;
            place.with_context(|| format!("the header has no column {name:?}, only {header:?}"))
        };
        let mut places = vec![(only(user)?, user, None)];
        match members {
            Members::Text(member) => places.push((only(member)?, member, None)),
            Members::Objects(members) => {
                for name in &header {
                    let Some((outer, key)) = name.split_once('.') else { continue };
                    if let Some(member) = members.iter().find(|member| **member == plain_name(outer)) {
                        // A tool that has changed the case of one half has changed that of the other.
                        ensure!(
                            outer.trim() == *member || !key.contains(char::is_uppercase),
                            "keys keep their case, so the column {name:?} is ambiguous; write it as \"{member}.{}\" or \"{member}.{key}\"",
                            key.to_lowercase()
                        );
                        places.push((only(name)?, member, Some(key.trim().to_owned())));
                    }
                }
                let wanted = members.join(".KEY or ");
                ensure!(places.len() > 1, "the header has no column named like {wanted}.KEY, only {header:?}");
            }
        }
        Ok(Self { table, places })
    }

    fn uses(&self, place: usize) -> bool {
        self.places.iter().any(|(used, ..)| *used == place)
    }

    fn item(&self, row: &StringRecord) -> anyhow::Result<Box<RawValue>> {
        let mut item = Map::new();
        for (place, member, key) in &self.places {
            let cell = row.get(*place).ok_or_else(|| Fault::new(*member, "is missing, because the row ends early"))?;
            match (key, cells::value(cell)) {
                (Some(key), text) => {
                    let object = item.entry(*member).or_insert_with(|| Map::new().into());
                    text.into_iter().for_each(|text| object[key] = text.into());
                }
                (None, None) => bail!(Fault::new(*member, format!("is required, and the cell has {:?}", cell.trim()))),
                (None, Some(text)) => {
                    cells::check_name(&text).map_err(|cause| Fault::new(*member, cause))?;
                    item.insert((*member).to_owned(), text.into());
                }
            }
        }
        Ok(to_raw_value(&Value::Object(item))?)
    }
}
