//! Importing `.xlsx` workbooks.

use std::io::{Cursor, Write, read_to_string};

use rust_xlsxwriter::{ExcelDateTime, Format, Workbook, Worksheet};
use zip::{ZipArchive, ZipWriter, write::SimpleFileOptions};

use super::{flags, import};
use crate::support::*;

const LONG_ID: &str = "76561198012345678";

/// Each sheet has a title, a header and a first row, and then what `fill` adds.
fn workbook(sheets: &[&str], fill: impl Fn(&mut Worksheet)) -> Vec<u8> {
    let mut workbook = Workbook::new();
    workbook.add_worksheet().set_name("Blank").unwrap();
    for name in sheets {
        let sheet = workbook.add_worksheet().set_name(*name).unwrap();
        sheet.write(0, 1, "Steps").unwrap().write_row(2, 1, ["User ID", "Amount", "Occurred at", "Note"]).unwrap();
        sheet.write(3, 1, LONG_ID).unwrap().write(3, 2, 8_412).unwrap().write(3, 4, "two\nlines").unwrap();
        write_time(sheet, 3, "2025-03-03 09:30:00");
        fill(sheet);
    }
    workbook.save_to_buffer().unwrap()
}

fn write_time(sheet: &mut Worksheet, row: u32, time: &str) {
    let (time, format) = (ExcelDateTime::parse_from_str(time).unwrap(), Format::new().set_num_format("d/m/yy"));
    sheet.write_datetime_with_format(row, 3, time, &format).unwrap();
}

/// As scripts write formulas.
fn without_results(workbook: Vec<u8>) -> Vec<u8> {
    let (mut old, mut new) = (ZipArchive::new(Cursor::new(workbook)).unwrap(), ZipWriter::new(Cursor::new(Vec::new())));
    for index in 0..old.len() {
        let part = old.by_index(index).unwrap();
        new.start_file(part.name().unwrap(), SimpleFileOptions::default()).unwrap();
        new.write_all(read_to_string(part).unwrap().replace("</f><v>0</v>", "</f><v/>").as_bytes()).unwrap();
    }
    new.finish().unwrap().into_inner()
}

#[tokio::test]
async fn a_workbook_is_read_as_its_csv() {
    let (world, reading) = (World::new().await, flags("--timezone Asia/Seoul --scale 10 --thousands ."));
    let csv = format!("user_id;amount;occurred_at\n{LONG_ID};8.412;2025-03-03 09:30\n42;0,3;2025-03-04");
    assert!(import(&world, &reading, csv).await.ok().contains("2 accepted"));
    let saved = workbook(&["Data"], |sheet| {
        write_time(sheet.write(5, 1, 42).unwrap().write(5, 2, 0.1 + 0.2).unwrap(), 5, "2025-03-04");
    });
    assert!(import(&world, &reading, saved).await.ok().contains("0 accepted, 2 duplicates"));
}

#[tokio::test]
async fn one_of_several_sheets_must_be_chosen() {
    let (world, saved) = (World::new().await, workbook(&["March", "April"], |_| {}));
    let with = async |more: &str| import(&world, &flags(&format!("--timezone UTC {more}")), saved.clone()).await;
    with("").await.fails_with(r#"["March", "April"] all have rows; choose one with --sheet"#);
    with("--sheet May").await.fails_with(r#"only ["Blank", "March", "April"]"#);
    with("--sheet Blank").await.fails_with("is empty");
    assert!(with("--sheet april").await.ok().contains("1 accepted"));
}

#[tokio::test]
async fn what_a_workbook_has_lost_stops_it_at_its_row() {
    let (world, reading) = (World::new().await, flags("--timezone UTC"));
    let rounded = workbook(&["Data"], |sheet| write_time(sheet.write(6, 1, 7.6561198e16).unwrap(), 6, "2025-03-04"));
    import(&world, &reading, rounded.clone())
        .await
        .fails_with("row 7: user_id: \"7.6561198E+16\" looks like a long id");
    import(&world, &reading, &rounded[..rounded.len() / 2]).await.fails_with("a damaged workbook");
    import(&world, &reading, *b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1").await.fails_with("save it as .xlsx or CSV");

    let unsolved = workbook(&["Data"], |sheet| {
        sheet.write_formula(4, 2, "=10*5").unwrap();
    });
    import(&world, &reading, without_results(unsolved))
        .await
        .fails_with("row 5 of the sheet \"Data\" has a formula without a value");

    let bloated = workbook(&["Data"], |sheet| {
        for row in 4..300 {
            sheet.write(row, 4, format!("{row}{}", "x".repeat(30_000))).unwrap();
        }
    });
    import(&world, &reading, bloated).await.fails_with("unpacks to over 100 times its size");
}
