//! Expressions, checked against the same formulas in Rust.

#![cfg(feature = "io")]

use std::f64::consts::{E, PI};

use poisson_solve::io::Expression;

fn refusal(text: &str) -> String {
    Expression::parse(text).unwrap_err().to_string()
}

#[test]
fn operators_bind_as_in_mathematics() {
    for (text, value) in [
        ("-3^2", -9.0),
        ("2^3**2", 512.0),
        ("2^-1*4", 2.0),
        ("8/4/2 - 1 - 1", -1.0),
        ("+1e-3 * .5E+3", 0.5),
        ("2*e", 2.0 * E),
        ("-7 % 3", 2.0),
        ("1 + 1 < 3 and 2 >= 3 or 1 != 1", 0.0),
        ("1 or 1 and 0", 1.0),
        ("not 1 > 2 & 3 == 3", 1.0),
        ("min(3, 2, 5, 4) + max(1, 7)", 9.0),
    ] {
        assert_eq!(Expression::parse(text).unwrap().constant(), Some(value), "{text}");
    }
}

#[test]
fn lines_match_the_formula_cell_by_cell() {
    type Formula = fn(f64, f64, f64) -> f64;
    let cases: [(&str, Formula); 6] = [
        ("2*pi^2*sin(pi*x)*sin(pi*y)", |x, y, _| 2.0 * PI * PI * (PI * x).sin() * (PI * y).sin()),
        ("exp(-x^2 - y^3) / (2 + cos(x*z))", |x, y, z| {
            (-x * x - y * y * y).exp() / (2.0 + (x * z).cos())
        }),
        ("where(x < y, z, sqrt(abs(x)))", |x, y, z| if x < y { z } else { x.abs().sqrt() }),
        ("atan2(y, x) - x", |x, y, _| y.atan2(x) - x),
        ("1 - x", |x, _, _| 1.0 - x),
        ("y", |_, y, _| y),
    ];
    let mut random = fastrand::Rng::with_seed(3);
    let mut coordinate = || 2.0 * random.f64() - 1.0;
    for (text, formula) in cases {
        let expression = Expression::parse(text).unwrap();
        assert_eq!((expression.uses_z(), expression.constant()), (text.contains('z'), None));
        for len in [0, 1, 7, 7, 2049, 5000] {
            let (xs, mut out): (Vec<_>, Vec<_>) = (0..len).map(|_| (coordinate(), 0.0)).unzip();
            for (y, z) in [(coordinate(), coordinate()), (coordinate(), coordinate())] {
                expression.fill_line(&xs, y, z, &mut out);
                let is_right = |(&x, value): (_, &f64)| (value - formula(x, y, z)).abs() < 1e-13;
                assert!(xs.iter().zip(&out).all(is_right), "{text} on {len} cells");
            }
        }
    }
}

#[test]
fn an_undefined_value_is_not_hidden() {
    for text in ["min(sqrt(-1), 1)", "max(1, log(-1))", "0/0 < 1", "where(0/0, 1, 2)"] {
        assert!(Expression::parse(text).unwrap().constant().unwrap().is_nan(), "{text}");
    }
}

#[test]
fn refusals_give_the_position_and_the_way_out() {
    for (text, words) in [
        ("2x", "character 2: expected an operator, but found \"x\"; `*` multiplies"),
        ("0 < x < 1", "character 7: comparisons do not chain"),
        ("π*t", "character 3: \"t\" is unknown"),
        ("sin(x", "character 6: expected an operator or `)`, but found the end"),
        ("sin(x, y)", "sin takes 1 argument, not 2"),
        ("x = 1", "`==` compares"),
        ("", "character 1"),
    ] {
        assert!(refusal(text).contains(words), "{}", refusal(text));
    }
}

#[test]
fn long_sums_work_but_depth_and_length_are_limited() {
    let mut out = [0.0];
    Expression::parse(&["x*y"; 20_000].join("+")).unwrap().fill_line(&[2.0], 0.5, 0.0, &mut out);
    assert_eq!(out, [20_000.0]);
    for opening in ["(", "-", "x^", "sin(", "not "] {
        assert!(refusal(&opening.repeat(10_000)).contains("nests more than"));
    }
    assert!(refusal(&"1+".repeat(Expression::MAX_LENGTH)).contains("past the limit"));
}
