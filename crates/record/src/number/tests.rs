//! Tests of numbers and their sort keys.

use bigdecimal::BigDecimal;

use super::*;
use crate::{Span, Text};

fn number(text: &str) -> Decimal {
    Decimal::parse(text.as_bytes()).unwrap()
}

#[test]
fn numbers_print_plainly() {
    for (text, printed) in [
        ("+0317", "317"),
        ("08", "8"),
        (" -1.50 ", "-1.5"),
        ("-0.0", "0"),
        (".5", "0.5"),
        ("5.", "5"),
        ("1e3", "1000"),
        ("-12.5E-4", "-0.00125"),
        ("1e-40", "0.0000000000000000000000000000000000000001"),
        ("1e40", "10000000000000000000000000000000000000000"),
        ("0e50", "0"),
        ("0e-50", "0"),
    ] {
        assert_eq!(number(text).to_string(), printed);
    }
}

#[test]
fn other_texts_are_refused() {
    for text in
        ["1,5", "1,000", "NaN", "inf", "12ms", ".", "+", "1e", "e1", "1 2", "0x1", "1_0", "--1"]
    {
        assert_eq!(Decimal::parse(text.as_bytes()), Err(NotNumber::Malformed), "{text}");
    }
    for text in ["1e401", "1e-401", "1e99999999999999999999999", &"1".repeat(401)] {
        assert_eq!(Decimal::parse(text.as_bytes()), Err(NotNumber::PastLimit), "{text}");
    }
    assert_eq!(number(&"1".repeat(400)).to_string(), "1".repeat(400));
}

#[test]
fn the_quick_reader_agrees_with_the_full_one() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut quick = 0;
    for _ in 0..200_000 {
        let mut text = Text::default();
        for _ in 0..40 {
            let others = b"..-+ e/:\x00\xb0\xba\xff";
            text.push(if rng.u8(..8) == 0 { others[rng.usize(..12)] } else { rng.u8(b'0'..=b'9') });
        }
        let span = Span::new(1, 1 + rng.usize(..23));
        if let Some(short) = ShortDecimal::parse(&text, span) {
            assert!(short.scale <= ShortDecimal::MAX_SCALE);
            assert_eq!(Decimal::parse(&text[span]), Ok(short.into()));
            quick += 1;
        }
    }
    assert!(quick > 50_000);
}

#[test]
fn arithmetic_agrees_with_big_decimals() {
    let mut rng = fastrand::Rng::with_seed(2);
    let mut random = || {
        let digits: String = (0..rng.usize(1..45)).map(|_| rng.digit(10)).collect();
        let text = format!("{}{digits}e{}", ["", "-"][rng.usize(..2)], rng.i32(-42..3));
        (number(&text), text.parse::<BigDecimal>().unwrap())
    };
    let same = |ours: Decimal, big: BigDecimal| {
        assert_eq!(ours.to_string().parse::<BigDecimal>().unwrap(), big);
    };
    for _ in 0..5000 {
        let (a, big_a) = random();
        let (b, big_b) = random();
        same(&a + &b, &big_a + &big_b);
        same(&a - &b, &big_a - &big_b);
        same(&a * &b, &big_a * &big_b);
        assert_eq!(a.cmp(&b), big_a.cmp(&big_b));
    }
}

#[test]
fn quotients_round_half_to_even_and_keep_whole_digits() {
    for (dividend, divisor, quotient) in [
        ("1", "3", "0.333333333333333"),
        ("-2", "3", "-0.666666666666667"),
        ("1", "-300", "-0.00333333333333333"),
        ("0", "7", "0"),
        ("10", "10", "1"),
        ("1.000000000000005", "1", "1"),
        ("1.000000000000015", "1", "1.00000000000002"),
        ("0.9999999999999999", "1", "1"),
        ("18014398509481987", "2", "9007199254740994"),
        ("1e40", "3", "3333333333333333333333333333333333333333"),
        ("2e-40", "3", "0.0000000000000000000000000000000000000000666666666666667"),
    ] {
        assert_eq!(number(dividend).divided_by(&number(divisor)).unwrap().to_string(), quotient);
    }
    assert_eq!(number("1").divided_by(&number("0.0")), None);
}

#[test]
fn ordered_bytes_sort_as_the_numbers_do() {
    let rising = [
        "-1e70", "-1e59", "-9e58", "-100", "-99.9", "-1.01", "-1", "-0.05", "-1e-60", "-9e-61",
        "-1e-70", "0", "1e-70", "9e-61", "1e-60", "0.05", "0.5", "1", "1.01", "9", "10", "9e58",
        "1e59", "1e60", "1e70",
    ];
    let ordered = |text: &str| {
        let mut out = Text::default();
        number(text).write_ordered(&mut out);
        // What follows a number in a sort key must not affect its order.
        [
            [&out[Span::new(0, out.len())], b"\x00"].concat(),
            [&out[Span::new(0, out.len())], b"\xff"].concat(),
        ]
    };
    assert!(rising.into_iter().flat_map(ordered).is_sorted_by(|a, b| a < b));
    assert_eq!(ordered("1.50"), ordered("15e-1"));
}

#[test]
fn roots_and_roundings_go_half_to_even() {
    for (square, root) in [
        ("2", "1.4142135623731"),
        ("0", "0"),
        ("0.04", "0.2"),
        ("0.4", "0.632455532033676"),
        ("99", "9.9498743710662"),
        ("1.000000000000010000000000000025", "1"),
        ("1.000000000000010000000000000026", "1.00000000000001"),
        ("2e40", "141421356237309504880"),
    ] {
        assert_eq!(number(square).root_of_quotient(&1.into()).unwrap().to_string(), root);
    }
    for (text, decimals, rounded) in [
        ("2.5", 0, "2"),
        ("-3.5", 0, "-4"),
        ("-0.004", 2, "0"),
        ("1250", -2, "1200"),
        ("1e-50", 2, "0"),
    ] {
        assert_eq!(number(text).rounded(decimals).to_string(), rounded);
    }
    assert_eq!(number("0.012350").round_significant(3).to_string(), "0.0124");
    assert_eq!(number("9996e60").round_significant(3), number("1e64"));
}
