//! The header and rows of CSV and TSV.

use std::{cmp::Reverse, io::Read};

use anyhow::{Context, anyhow, bail, ensure};
use csv::{ReaderBuilder, StringRecord, Trim};

use super::source::{Layout, MAX_ROW_BYTES, Source};
use crate::rules::text::{excerpt, plain_name};

/// From the least likely to be inside a value.
const DELIMITERS: [u8; 4] = *b"\t;,|";
const MAX_TITLE_ROWS: usize = 30;

pub struct Table {
    pub header: StringRecord,
    pub delimiter: u8,
    /// How many records come before the first row of data.
    skip: usize,
}

fn reader(delimiter: u8) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true).trim(Trim::None);
    builder
}

fn first_rows(start: &[u8], delimiter: u8) -> impl Iterator<Item = StringRecord> {
    let rows = reader(delimiter).from_reader(start).into_byte_records().take(MAX_TITLE_ROWS).map_while(Result::ok);
    rows.map(StringRecord::from_byte_record_lossy)
}

fn is_blank(row: &StringRecord) -> bool {
    row.iter().all(|cell| cell.trim().is_empty())
}

/// For a refusal, which shows what was there in place of a header.
pub fn first_line(start: &[u8]) -> String {
    excerpt(&String::from_utf8_lossy(start.split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default()))
}

impl Table {
    /// Unless the layout names the columns, the header is the first row, under any delimiter, that `is_header`.
    /// What is above it is a title.
    pub fn find(start: &[u8], layout: &Layout, is_header: impl Fn(&StringRecord) -> bool) -> Option<Self> {
        if let Some(names) = &layout.columns {
            let misfit = |delimiter: &u8| {
                let widths = first_rows(start, *delimiter).filter(|row| !is_blank(row)).map(|row| row.len());
                widths.fold((0, 0), |(short, off), width| {
                    (short + usize::from(width < names.len()), off + width.abs_diff(names.len()))
                })
            };
            return Some(Self {
                header: names[..].into(),
                delimiter: DELIMITERS.into_iter().min_by_key(misfit)?,
                skip: 0,
            });
        }
        let candidates = DELIMITERS.into_iter().filter_map(|delimiter| {
            let (index, header) = first_rows(start, delimiter).enumerate().find(|(_, row)| is_header(row))?;
            Some(Self { header, delimiter, skip: index + 1 })
        });
        // A lone column has no delimiter, and its cells are quoted as for commas.
        candidates.min_by_key(|table| (table.skip, Reverse(table.header.len()), table.delimiter != b','))
    }

    /// The place of the column with this name, in any case or spelling. `cure` is told the numbers of two such.
    pub fn place_of(&self, name: &str, cure: impl Fn(usize, usize) -> String) -> anyhow::Result<Option<usize>> {
        let mut places = (0..self.header.len()).filter(|place| plain_name(&self.header[*place]) == plain_name(name));
        match (places.next(), places.next()) {
            (Some(first), Some(second)) => {
                bail!("the header has two columns named {name:?}; {}", cure(first + 1, second + 1))
            }
            (place, _) => Ok(place),
        }
    }

    /// The names of the columns that are not `used`.
    pub fn unused(&self, used: impl Fn(usize) -> bool) -> Vec<String> {
        let names = self.header.iter().enumerate().filter(|(place, name)| !used(*place) && !name.trim().is_empty());
        names.map(|(_, name)| name.to_owned()).collect()
    }

    /// Passes on what `parse` makes of each row. `number_at` is the place of a cell that a thousands separator may split.
    pub fn read<T>(
        &self,
        source: &Source,
        text: impl Read,
        number_at: Option<usize>,
        parse: impl Fn(&StringRecord) -> anyhow::Result<T>,
        mut sink: impl FnMut(T) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let mut reader = reader(self.delimiter).from_reader(text.take(MAX_ROW_BYTES));
        for _ in 0..self.skip {
            reader.read_byte_record(&mut csv::ByteRecord::new())?;
        }
        let (mut record, mut first_width) = (StringRecord::new(), None);
        let unreadable = |error: csv::Error| match error.kind() {
            csv::ErrorKind::Utf8 { .. } => anyhow!("the text is not UTF-8; save the file as CSV UTF-8"),
            _ => error.into(),
        };
        loop {
            let offset = reader.position().byte();
            let line = || source.line_at(offset);
            reader.get_mut().set_limit(MAX_ROW_BYTES);
            let found = reader.read_record(&mut record);
            ensure!(
                reader.get_ref().limit() > 0 && (source.is_sheet || !self.swallows_a_row(&record, &parse)),
                "{}: a quote opens a cell that takes in the rows after it; close the quote, or double it",
                line()
            );
            if !found.map_err(unreadable).with_context(line)? {
                return Ok(());
            }
            if !is_blank(&record) && !self.repeats_header(&record) {
                self.check_width(&record, *first_width.get_or_insert(record.len()), number_at).with_context(line)?;
                sink(parse(&record).with_context(line)?)?;
            }
        }
    }

    /// As where files were joined.
    fn repeats_header(&self, row: &StringRecord) -> bool {
        row.iter().map(|cell| cell.trim_start_matches('\u{feff}')).eq(&self.header)
    }

    /// A cell may have several lines, but one that is a valid row has been swallowed by a stray quote.
    fn swallows_a_row<T>(&self, record: &StringRecord, parse: impl Fn(&StringRecord) -> anyhow::Result<T>) -> bool {
        record.iter().flat_map(|cell| cell.split(['\r', '\n']).skip(1)).any(|line| {
            let row: StringRecord = line.split(char::from(self.delimiter)).take(self.header.len()).collect();
            row.len() > 1 && parse(&row).is_ok()
        })
    }

    /// Some tools end every row with a delimiter, so an empty cell too many is in order if the first row has it too.
    /// Otherwise a delimiter inside a value has moved the later cells on.
    fn check_width(&self, record: &StringRecord, first_width: usize, number_at: Option<usize>) -> anyhow::Result<()> {
        let (width, after) = (self.header.len(), number_at.and_then(|place| record.get(place + 1)));
        let is_split = after.is_some_and(|cell| !cell.is_empty() && cell.bytes().all(|byte| byte.is_ascii_digit()));
        let is_padding =
            record.len() == first_width && !is_split && record.iter().skip(width).all(|cell| cell.trim().is_empty());
        ensure!(
            record.len() <= width || is_padding,
            "it has {} cells, and {}",
            record.len(),
            match self.skip {
                0 => format!("--columns names {width}"),
                _ => format!("the header has {width}; is a quote missing?"),
            }
        );
        Ok(())
    }
}
