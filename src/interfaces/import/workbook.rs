//! One sheet of an `.xlsx` workbook, written out as the CSV that it stands for.

use std::{
    fs::File,
    io::{BufReader, Seek},
};

use anyhow::{Context, bail, ensure};
use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx, XlsxCellFormula};
use chrono::NaiveTime;

/// Sheets pack to about a tenth. The library holds a workbook's texts in memory, however long they are.
const MAX_EXPANSION: u128 = 100;
const MAX_COLUMNS: usize = 1_000;
/// A spreadsheet keeps 15 digits of a number.
const LEAST_ROUNDED: f64 = 1e15;

type Workbook = Xlsx<BufReader<File>>;

/// Has a record for every row, blank or not. Fractions get `decimal_mark`, so that none is taken for thousands.
pub fn sheet_as_csv(mut file: File, name: Option<&str>, decimal_mark: char) -> anyhow::Result<File> {
    let unpacked = unpacked_bytes(&mut file).context("it is a damaged workbook or archive")?;
    ensure!(
        unpacked <= MAX_EXPANSION * u128::from(file.metadata()?.len()),
        "it unpacks to over {MAX_EXPANSION} times its size; save the sheet as CSV"
    );
    let mut workbook = Workbook::new(BufReader::new(file))
        .context("it is an archive, but no .xlsx workbook; unpack it, or save it as .xlsx or CSV")?;
    let name = choose_sheet(&mut workbook, name)?;
    let mut width = 0;
    each_cell(&mut workbook, &name, decimal_mark, |_, column, _| {
        width = width.max(column + 1);
        Ok(true)
    })?;
    ensure!(width > 0, "the sheet {name:?} is empty");
    ensure!(
        width <= MAX_COLUMNS,
        "the sheet {name:?} has over {MAX_COLUMNS} columns; delete those that are not needed"
    );

    let mut csv = csv::Writer::from_writer(tempfile::tempfile()?);
    let (mut current, mut cells) = (0, vec![String::new(); width]);
    each_cell(&mut workbook, &name, decimal_mark, |row, column, text| {
        ensure!(row >= current, "the rows of the sheet {name:?} are out of order; open it and save it again");
        for _ in std::mem::replace(&mut current, row)..row {
            csv.write_record(cells.iter_mut().map(std::mem::take))?;
        }
        cells[column] = text;
        Ok(true)
    })?;
    csv.write_record(cells)?;
    let mut file = csv.into_inner()?;
    file.rewind()?;
    Ok(file)
}

/// The library's own total is unknown for an archive that was written as a stream, as many workbooks are.
fn unpacked_bytes(file: &mut File) -> zip::result::ZipResult<u128> {
    let mut archive = zip::ZipArchive::new(file)?;
    (0..archive.len()).map(|index| Ok(u128::from(archive.by_index_raw(index)?.size()))).sum()
}

fn choose_sheet(workbook: &mut Workbook, wanted: Option<&str>) -> anyhow::Result<String> {
    // Add-ins keep their own data in sheets that no menu shows.
    let sheets = workbook.sheets_metadata().iter();
    let sheets = sheets.filter(|sheet| sheet.typ == SheetType::WorkSheet && sheet.visible != SheetVisible::VeryHidden);
    let names = Vec::from_iter(sheets.map(|sheet| sheet.name.clone()));
    if let Some(wanted) = wanted {
        // No two sheets' names differ by case alone.
        let found = names.iter().find(|name| name.trim().to_lowercase() == wanted.trim().to_lowercase());
        return found.cloned().with_context(|| format!("--sheet: it has no sheet {wanted:?}, only {names:?}"));
    }
    let mut filled = Vec::new();
    for name in names {
        each_cell(workbook, &name, '.', |_, _, _| {
            filled.push(name.clone());
            Ok(false)
        })?;
    }
    match filled.len() {
        0 => bail!("it is empty"),
        1 => Ok(filled.remove(0)),
        _ => bail!("the sheets {filled:?} all have rows; choose one with --sheet NAME"),
    }
}

/// Passes the row, column and text of each cell that is not blank, for as long as `each` returns true.
fn each_cell(
    workbook: &mut Workbook,
    sheet: &str,
    decimal_mark: char,
    mut each: impl FnMut(u32, usize, String) -> anyhow::Result<bool>,
) -> anyhow::Result<()> {
    let mut cells = workbook.worksheet_cells_reader(sheet)?;
    while let Some(XlsxCellFormula { pos: (row, column), value, formula }) = cells.next_cell_with_formula()? {
        // A script that writes a formula leaves it to the spreadsheet to work out.
        ensure!(
            formula.is_none() || value != DataRef::Empty,
            "row {} of the sheet {sheet:?} has a formula without a value; open the workbook and save it",
            row + 1
        );
        let text = text_of(&value, decimal_mark);
        if !text.trim().is_empty() && !each(row, column as usize, text)? {
            break;
        }
    }
    Ok(())
}

fn text_of(value: &DataRef<'_>, decimal_mark: char) -> String {
    match value {
        DataRef::Empty => String::new(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::Bool(truth) => truth.to_string().to_uppercase(),
        DataRef::Error(error) => error.to_string(),
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => number_text(*number).replace('.', &decimal_mark.to_string()),
        DataRef::DateTime(time) => time_text(time),
    }
}

/// As the spreadsheet shows it: without the noise of binary fractions, and with an exponent if digits were lost.
fn number_text(number: f64) -> String {
    if number.abs() >= LEAST_ROUNDED {
        return format!("{number:E}").replace('E', "E+");
    }
    format!("{number:.14e}").parse().unwrap_or(number).to_string()
}

fn time_text(cell: &ExcelDateTime) -> String {
    match (cell.as_datetime(), cell.as_duration().map(|span| span.num_seconds())) {
        (_, Some(seconds)) if cell.is_duration() => {
            format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
        }
        (Some(time), _) if time.time() == NaiveTime::MIN => time.date().to_string(),
        (Some(time), _) => time.to_string(),
        (None, _) => "#NUM!".to_owned(),
    }
}
