//! Parses and formats numbers as Java does.

/// Parses an integer like `Long.parseLong`.
pub fn parse_long(text: &str) -> Result<i64, String> {
    text.parse().map_err(|_| not_a(text, "64-bit whole number"))
}

/// Parses a number like `Double.parseDouble`, except that hexadecimal is not supported.
pub fn parse_double(text: &str) -> Result<f64, String> {
    let trimmed = text.trim_matches(|c| c <= ' ');
    let number = match trimmed.trim_start_matches(['+', '-']) {
        "NaN" | "Infinity" => Some(trimmed),
        unsigned if unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.') => {
            trimmed.strip_suffix(['d', 'D', 'f', 'F']).or(Some(trimmed))
        }
        _ => None,
    };
    number.and_then(|number| number.parse().ok()).ok_or_else(|| not_a(text, "number"))
}

fn not_a(text: &str, kind: &str) -> String {
    format!("{} is no {kind}", mrtools_record::show::excerpt(text.as_bytes()))
}

/// Formats a number like `Double.toString`.
pub fn double(number: f64) -> String {
    let with_point =
        |digits: &str| if digits.contains('.') { digits.to_owned() } else { format!("{digits}.0") };
    match format!("{number:e}").split_once('e') {
        None => number.to_string().replace("inf", "Infinity"),
        Some(_) if number == 0.0 || (1e-3..1e7).contains(&number.abs()) => {
            with_point(&number.to_string())
        }
        Some((digits, exponent)) => format!("{}E{exponent}", with_point(digits)),
    }
}

#[test]
fn doubles_change_their_form_where_javas_do() {
    let numbers = [3.0, 9_999_999.0, 1e7, 0.001, 0.000_125, -0.0, f64::NEG_INFINITY, f64::NAN];
    assert_eq!(
        numbers.map(double),
        ["3.0", "9999999.0", "1.0E7", "0.001", "1.25E-4", "-0.0", "-Infinity", "NaN"]
    );
    assert_eq!(
        [" 1.5f", "-Infinity", "inf", "1,5"].map(|text| parse_double(text).ok()),
        [Some(1.5), Some(f64::NEG_INFINITY), None, None]
    );
}
