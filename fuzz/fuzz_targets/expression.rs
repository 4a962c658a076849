#![no_main]

use poisson_solve::io::Expression;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(expression) = Expression::parse(text) {
        let (xs, mut line, mut cell) = ([-1.5, 0.25, 2.0], [0.0; 3], [0.0]);
        expression.fill_line(&xs, 0.5, -2.0, &mut line);
        expression.fill_line(&xs[2..], 0.5, -2.0, &mut cell);
        assert!(line[2] == cell[0] || line[2].is_nan() && cell[0].is_nan());
    }
});
