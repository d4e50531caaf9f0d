//! Finding a table's header, and which column holds which field.

use anyhow::{Context, bail};
use csv::{ReaderBuilder, StringRecord, Trim};

use crate::rules::{
    event::Field,
    event_json::Mapping,
    text::{excerpt, plain_name},
};

const DELIMITERS: [u8; 4] = *b",;\t|";
const MAX_TITLE_ROWS: usize = 30;

pub struct Columns {
    pub delimiter: u8,
    /// How many records come before the first row of data.
    pub skip: usize,
    header: StringRecord,
    places: [Option<usize>; 6],
}

pub fn reader(delimiter: u8) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true).trim(Trim::None);
    builder
}

impl Columns {
    /// The header is the first row, under any delimiter, that has the user's column. What is above it is a title.
    pub fn find(start: &[u8], mapping: &Mapping) -> anyhow::Result<Self> {
        let name_of = |field: Field| mapping.source(field).unwrap_or(field.name());
        // With --set user_id, any field's column marks the header.
        let marks = if name_of(Field::UserId).is_empty() { &Field::ALL[..] } else { &[Field::UserId] };
        let marks: Vec<&str> = marks.iter().map(|field| name_of(*field)).filter(|name| !name.is_empty()).collect();
        let candidates = DELIMITERS.into_iter().filter_map(|delimiter| {
            let rows =
                reader(delimiter).from_reader(start).into_byte_records().take(MAX_TITLE_ROWS).map_while(Result::ok);
            let mut rows = rows.map(StringRecord::from_byte_record_lossy).enumerate();
            rows.find(|(_, row)| row.iter().any(|name| marks.iter().any(|mark| plain_name(mark) == plain_name(name))))
                .map(|(index, header)| (delimiter, index + 1, header))
        });
        let (delimiter, skip, header) = candidates.min_by_key(|(_, skip, header)| (*skip, usize::MAX - header.len())).with_context(|| {
            let first_line = String::from_utf8_lossy(start.split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default());
            format!(
                "no header with a column {} was found (the first line is {:?}); name the column with --map user_id=COLUMN, \
                 or give all rows one user with --set user_id=ID",
                marks.iter().map(|mark| format!("{mark:?}")).collect::<Vec<_>>().join(" or "),
                excerpt(&first_line)
            )
        })?;

        let mut places = [None; 6];
        for field in Field::ALL.into_iter().filter(|field| !name_of(*field).is_empty()) {
            let name = name_of(field);
            let mut matches = header.iter().enumerate().filter(|(_, column)| plain_name(column) == plain_name(name));
            places[field as usize] = matches.next().map(|(place, _)| place);
            if matches.next().is_some() {
                bail!("the header has two columns named {name:?}");
            }
            if places[field as usize].is_none() && mapping.source(field).is_some() {
                bail!("the header has no column {name:?}, only {:?}", header.iter().collect::<Vec<_>>());
            }
        }
        let columns = Self { delimiter, skip, header, places };
        refuse_lookalikes(&Vec::from_iter(columns.unused()), mapping, |field| columns.place(field).is_some())?;
        Ok(columns)
    }

    pub fn place(&self, field: Field) -> Option<usize> {
        self.places[field as usize]
    }

    pub fn width(&self) -> usize {
        self.header.len()
    }

    /// Whether a row repeats the header, as where files were joined.
    pub fn is_header(&self, row: &StringRecord) -> bool {
        row.iter().map(|cell| cell.trim_start_matches('\u{feff}')).eq(&self.header)
    }

    pub fn unused(&self) -> impl Iterator<Item = &str> {
        let columns = self.header.iter().enumerate();
        columns
            .filter(|(place, name)| !self.places.contains(&Some(*place)) && !name.trim().is_empty())
            .map(|(_, name)| name)
    }
}

/// Extra columns and members are passed over, but not one that seems to hold a field which would otherwise
/// get its default: a misspelt `amount` must never count as 1.
pub fn refuse_lookalikes(unused: &[&str], mapping: &Mapping, has: impl Fn(Field) -> bool) -> anyhow::Result<()> {
    for field in [Field::Amount, Field::Kind, Field::EventId, Field::OccurredAt] {
        // Nested objects are full of types and ids that are not the event's.
        let looks_inside = matches!(field, Field::Amount | Field::OccurredAt);
        let resembles = |path: &&&str| {
            field.resembles(path)
                || looks_inside && path.rsplit_once('.').is_some_and(|(_, name)| field.resembles(name))
        };
        if !has(field)
            && mapping.source(field).is_none()
            && let Some(column) = unused.iter().find(resembles)
        {
            let field = field.name();
            bail!(
                "there is no {field:?}, but there is {column:?}; say --map '{field}={column}' to use it, or --map {field}= not to"
            );
        }
    }
    Ok(())
}
