//! Multiplying amounts by their digits, since a double would make 3.68 × 1000 a little less than 3680.

use std::str::FromStr;

use crate::rules::text::excerpt;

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

impl Scale {
    /// The product, written so that an event's own rules can check it.
    pub fn apply(self, amount: &str) -> Result<String, String> {
        let shown = excerpt(amount);
        let factor = decimal(amount).ok_or_else(|| format!("must be a number, not {shown:?}"))?;
        let mut digits =
            factor.digits.checked_mul(self.digits).ok_or_else(|| format!("{shown:?} has too many digits"))?;
        let mut exponent = factor.exponent + self.exponent;
        while exponent < 0 && digits % 10 == 0 {
            (digits, exponent) = (digits / 10, exponent + 1);
        }
        if exponent < 0 {
            return Err(format!(
                "{shown:?} is not whole even after --scale; choose a larger one, or round the file's amounts"
            ));
        }
        Ok(format!("{digits}e{exponent}"))
    }
}

fn decimal(text: &str) -> Option<Scale> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat().parse().ok().filter(|_| !fraction.starts_with(['-', '+']))?;
    Some(Scale { digits, exponent: i32::from(exponent.parse::<i16>().ok()?) - fraction.len() as i32 })
}
