//! Arrays and pins: Laplace's equation fills a picture's scratches from the pixels around them.

mod common;

use ndarray::{Array2, s};
use poisson_solve::plot::FieldMap;
use poisson_solve::{Boundary, Grid, Problem, Result};

const SIDE: usize = 320;
const MARGIN: usize = 20;

/// The brightness of a sun over two ranges of hills.
fn landscape(x: f64, y: f64) -> f64 {
    if y < 0.25 + 0.08 * (7.0 * x).sin() {
        0.6 * y
    } else if y < 0.45 + 0.1 * (5.0 * x + 2.0).sin() {
        0.15 + 0.5 * y
    } else if (x - 0.68).hypot(y - 0.75) < 0.11 {
        1.0
    } else {
        0.95 - 0.45 * y
    }
}

fn is_intact(x: f64, y: f64) -> bool {
    (25.0 * (x + 0.6 * y) + 2.0 * (9.0 * y).sin()).sin() < 0.9
        && (19.0 * (y - 0.4 * x)).sin() < 0.97
}

fn pixels<T>(value: impl Fn(f64, f64) -> T) -> Array2<T> {
    let at = |index: usize| index as f64 / SIDE as f64;
    Array2::from_shape_fn((SIDE, SIDE), |(y, x)| value(at(x), at(y)))
}

fn main() -> Result<()> {
    let (picture, intact) = (pixels(landscape), pixels(is_intact));
    let restored = Problem::new(Grid::square(SIDE))
        .all_walls(Boundary::sealed())
        .pin(&intact, &picture)
        .solve()?;
    println!("root mean square error: {:.3}", restored.error(&picture)?.rms);

    let mut pair = Array2::from_elem((SIDE, 2 * SIDE + MARGIN), f64::NAN);
    let scratched = pixels(|x, y| if is_intact(x, y) { landscape(x, y) } else { f64::NAN });
    pair.slice_mut(s![.., ..SIDE]).assign(&scratched);
    pair.slice_mut(s![.., SIDE + MARGIN..]).assign(&restored.values());
    let (title, domain) =
        ("A picture, scratched and restored", [0.0..pair.ncols() as f64, 0.0..SIDE as f64]);
    let map = FieldMap::new(title, "brightness", pair.view().into_dyn(), &domain)?;
    common::save("inpainting", &map.grey().without_contours())
}
