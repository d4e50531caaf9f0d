//! Events from a table: which column holds which field.

use std::io::Read;

use anyhow::{Context, bail};
use csv::StringRecord;

use super::{
    cells,
    rows::{Reading, Row, Sink, refuse_lookalikes},
    source::{Layout, Source},
    table::{Table, first_line},
};
use crate::rules::{
    event::{Draft, Field},
    mapping::Mapping,
    text::plain_name,
};

struct Columns<'a> {
    table: Table,
    /// By field.
    places: [Option<usize>; 6],
    /// For keys of the metadata.
    keys: Vec<(&'a str, usize)>,
}

/// The place that `#3` stands for.
fn numbered(name: &str) -> Option<usize> {
    name.strip_prefix('#')?.parse::<usize>().ok()?.checked_sub(1)
}

impl<'a> Columns<'a> {
    fn find(start: &[u8], layout: &Layout, mapping: &'a Mapping) -> anyhow::Result<Self> {
        let table = find_header(start, layout, mapping)?;
        let place = |target: &str, name: &str, is_mapped: bool| {
            let cure =
                |first, second| format!("choose one with --map '{target}=#{first}' or --map '{target}=#{second}'");
            match table.place_of(name, cure)?.or(numbered(name).filter(|place| *place < table.header.len())) {
                None if is_mapped => {
                    bail!("the header has no column {name:?}, only {:?}", Vec::from_iter(&table.header))
                }
                place => Ok(place),
            }
        };
        let (mut places, mut keys) = ([None; 6], Vec::new());
        for field in Field::ALL.into_iter().filter(|field| !mapping.name_of(*field).is_empty()) {
            places[field as usize] = place(field.name(), mapping.name_of(field), mapping.source(field).is_some())?;
        }
        for (key, name) in mapping.keys() {
            keys.extend(place(&format!("metadata.{key}"), name, true)?.map(|place| (key, place)));
        }
        Ok(Self { table, places, keys })
    }

    fn place(&self, field: Field) -> Option<usize> {
        self.places[field as usize]
    }

    fn unused(&self) -> Vec<String> {
        self.table.unused(|place| self.places.contains(&Some(place)) || self.keys.iter().any(|key| key.1 == place))
    }
}

/// The user's column marks the header. Where that has no name, any field's does, or else a row of names.
fn find_header(start: &[u8], layout: &Layout, mapping: &Mapping) -> anyhow::Result<Table> {
    let user = mapping.name_of(Field::UserId);
    let fields = if user.is_empty() || numbered(user).is_some() { &Field::ALL[..] } else { &[Field::UserId] };
    let marks = Vec::from_iter(fields.iter().map(|field| mapping.name_of(*field)).filter(|name| !name.is_empty()));
    let has_mark =
        |row: &StringRecord| row.iter().any(|name| marks.iter().any(|mark| plain_name(mark) == plain_name(name)));
    let has_only_names = |row: &StringRecord| {
        let cells = Vec::from_iter(row.iter().map(str::trim).filter(|cell| !cell.is_empty()));
        cells.len() > 1 && !cells.iter().any(|cell| cell.starts_with(|c: char| c.is_ascii_digit() || c == '-'))
    };
    let has_numbers = marks.iter().any(|mark| numbered(mark).is_some());
    let found = Table::find(start, layout, has_mark);
    found.or_else(|| Table::find(start, layout, has_only_names).filter(|_| has_numbers)).with_context(|| {
        format!(
            "no header with a column {} was found (the first line is {:?}); name the column with --map user_id=COLUMN, \
             give all rows one user with --set user_id=ID, or name the columns of a file without a header with \
             --columns user_id,amount",
            marks.iter().map(|mark| format!("{mark:?}")).collect::<Vec<_>>().join(" or "),
            first_line(start)
        )
    })
}

impl Reading {
    /// Returns the columns that it passed over.
    pub(super) fn read_table(
        &self,
        source: &Source,
        start: &[u8],
        text: impl Read,
        sink: Sink<'_>,
    ) -> anyhow::Result<Vec<String>> {
        let columns = Columns::find(start, &self.layout, &self.mapping)?;
        let unused = columns.unused();
        refuse_lookalikes(&unused, &self.mapping, |field| columns.place(field).is_some())?;
        columns.table.read(source, text, columns.place(Field::Amount), |row| self.table_row(row, &columns), sink)?;
        Ok(unused)
    }

    fn table_row(&self, record: &StringRecord, columns: &Columns<'_>) -> anyhow::Result<Row> {
        let mut draft = Draft::default();
        for (field, place) in Field::ALL.into_iter().filter_map(|field| Some((field, columns.place(field)?))) {
            let cell = record.get(place).or((field == Field::Metadata).then_some(""));
            let cell = cell.ok_or_else(|| field.fault("is missing, because the row ends early"))?.trim();
            let text = match field {
                Field::Metadata => cell.into(),
                _ => cells::text(cell),
            };
            match field {
                // Where no header says what is data, the row may be a title.
                Field::Amount if text.is_empty() && self.layout.columns.is_some() => {
                    bail!(field.fault("is required with --columns"))
                }
                _ if text.is_empty() => {}
                Field::Amount => {
                    let amount = self.amounts.in_cell(&text, columns.table.delimiter);
                    draft.set(field, amount.map_err(|cause| field.fault(cause))?);
                }
                _ => draft.set(field, text),
            }
        }
        let keys = columns.keys.iter().filter_map(|(key, place)| Some((*key, cells::value(record.get(*place)?)?)));
        let keys = Vec::from_iter(keys.map(|(key, text)| (key, serde_json::Value::from(text).to_string())));
        self.finish(draft, keys, |field| columns.place(field).is_some())
    }
}
