//! Amounts as files write them, made whole. They are multiplied by their digits, since a double would make
//! 3.68 × 1000 a little less than 3680.

use std::{borrow::Cow, str::FromStr};

use super::cells::is_scientific;
use crate::rules::text::excerpt;

/// What the flags say about amounts.
#[derive(Clone, Copy)]
pub struct Amounts {
    pub scale: Option<Scale>,
    pub round: bool,
    /// The mark that groups digits.
    pub thousands: Option<char>,
}

/// `digits` × 10 ^ `exponent`.
#[derive(Clone, Copy)]
pub struct Scale {
    digits: i128,
    exponent: i32,
}

impl FromStr for Scale {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        decimal(text).filter(|scale| scale.digits > 0).ok_or("must be a number above 0, like 1000")
    }
}

impl Amounts {
    pub fn takes_fractions(self) -> bool {
        self.scale.is_some() || self.round
    }

    /// The number in a cell, without separators and with a point for its decimal mark.
    pub fn in_cell(self, text: &str, delimiter: u8) -> Result<String, String> {
        match self.thousands {
            Some(mark) if text.contains(['.', ',']) && !is_scientific(text) => ungrouped(text, mark),
            // Where cells end in semicolons, the decimal mark is usually a comma.
            _ if self.takes_fractions() && delimiter == b';' && is_thousands(text) => {
                Err(format!("{text:?} could be thousands or a fraction; say which mark groups digits with --thousands"))
            }
            _ if self.takes_fractions() => fraction(text).map(Cow::into_owned),
            _ => amount(text).map(Cow::into_owned),
        }
    }

    /// Scaled and rounded, and written so that an event's own rules can check it.
    pub fn whole(self, amount: &str) -> Result<String, String> {
        let (shown, scale) = (excerpt(amount), self.scale.unwrap_or(Scale { digits: 1, exponent: 0 }));
        let factor = decimal(amount).ok_or_else(|| format!("must be a number, not {shown:?}"))?;
        let digits = factor.digits.checked_mul(scale.digits).ok_or_else(|| format!("{shown:?} has too many digits"))?;
        let exponent = factor.exponent + scale.exponent;
        if exponent >= 0 {
            return Ok(format!("{digits}e{exponent}"));
        }
        // A unit that does not fit is over twice any digits that do.
        let unit = 10_u128.checked_pow(exponent.unsigned_abs()).unwrap_or(u128::MAX);
        let (whole, rest) = (digits.unsigned_abs() / unit, digits.unsigned_abs() % unit);
        if rest > 0 && !self.round {
            return Err(format!("{shown:?} is not whole even after --scale; choose a larger one, or say --round"));
        }
        Ok(format!("{}{}", if digits < 0 { "-" } else { "" }, whole + u128::from(rest >= unit - rest)))
    }
}

/// Takes `mark` out from between groups of three digits, or of two before the last, as in India.
fn ungrouped(text: &str, mark: char) -> Result<String, String> {
    let (whole, decimals) = text.split_once(if mark == ',' { '.' } else { ',' }).unwrap_or((text, "0"));
    let groups = Vec::from_iter(whole.split(mark));
    let is_grouped = match groups[..] {
        [first, ref middle @ .., last] => {
            let first = first.trim_start_matches(['-', '−', '+']);
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && middle.iter().all(|group| (2..=3).contains(&group.len()))
                && last.len() == 3
        }
        _ => true,
    };
    if !is_grouped || decimals.contains(['.', ',']) {
        return Err(format!("{:?} does not have its digits grouped by {mark:?}, as --thousands says", excerpt(text)));
    }
    Ok(format!("{}.{decimals}", amount(&groups.concat())?))
}

/// As [`amount`], where fractions are expected. A lone point is then a decimal mark.
fn fraction(text: &str) -> Result<Cow<'_, str>, String> {
    match text.rsplit_once(['.', ',']) {
        Some((whole, decimals)) if !is_scientific(text) => {
            let mark = &text[whole.len()..][..1];
            let is_decimal_mark =
                !whole.contains(mark) && (mark == "." || decimals.len() != 3 || whole == "0" || whole.contains('.'));
            if is_decimal_mark {
                let whole = amount(&format!("{whole}{mark}0"))?.into_owned();
                return Ok(if whole.contains(mark) { text.into() } else { format!("{whole}.{decimals}").into() });
            }
            amount(text)
        }
        _ => amount(text),
    }
}

/// Whether it has the form of `1.200`.
fn is_thousands(text: &str) -> bool {
    text.trim_start_matches('-').split_once('.').is_some_and(|(whole, rest)| {
        whole.parse::<u16>().is_ok_and(|whole| (1..1000).contains(&whole)) && rest.len() == 3
    })
}

fn amount(text: &str) -> Result<Cow<'_, str>, String> {
    if is_scientific(text) {
        return Err(format!("{text:?} may have been rounded by a spreadsheet; write out its digits"));
    }
    let is_separator = |c: char| ",.' \u{a0}\u{202f}\u{2019}".contains(c);
    if !text.contains(is_separator) && !text.starts_with('−') {
        return Ok(text.into());
    }
    let text = text.replace('−', "-");
    // A decimal mark before one or two zeros cannot be a thousands separator.
    let whole = [".00", ",00", ".0", ",0"].into_iter().find_map(|zeros| text.strip_suffix(zeros));
    let number = whole.unwrap_or(&text);
    let separators: Vec<&str> = number.matches(is_separator).collect();
    let in_thousands = number.split(is_separator).skip(1).all(|group| group.len() == 3)
        && separators.windows(2).all(|pair| pair[0] == pair[1]);
    match separators[..] {
        ["," | "."] if in_thousands && whole.is_none() => Err(format!(
            "{text:?} could be thousands or a fraction; say --thousands {} if it is thousands, or keep fractions written with a point by --scale or --round",
            separators[0]
        )),
        _ if in_thousands => Ok(number.replace(is_separator, "").into()),
        _ => Ok(text.into()),
    }
}

fn decimal(text: &str) -> Option<Scale> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat().parse().ok().filter(|_| !fraction.starts_with(['-', '+']))?;
    Some(Scale { digits, exponent: i32::from(exponent.parse::<i16>().ok()?) - fraction.len() as i32 })
}
