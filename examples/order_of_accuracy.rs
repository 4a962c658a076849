//! Refines the grid under a known solution: halving the cells' width quarters the error.

mod common;

use poisson_solve::plot::{Lines, Scale, Series};
use poisson_solve::poisson::Case;
use poisson_solve::{Grid, Result};

/// The largest error on each grid, against the cells along its side.
fn errors(case: Case, grid: fn(usize) -> Grid, finest: usize) -> Result<Vec<(f64, f64)>> {
    let sides = (3..=finest.ilog2()).map(|power| 1 << power);
    let error = |side: usize| {
        let solution = case.problem(grid(side)).solve()?;
        Ok((side as f64, solution.error(case.exact(solution.grid()))?.max))
    };
    sides.map(error).collect()
}

fn main() -> Result<()> {
    let studies = [
        ("2D, fixed walls", errors(Case::Dirichlet, Grid::square, 512)?),
        ("3D, fixed walls", errors(Case::Dirichlet, Grid::cube, 128)?),
        ("2D, sealed walls", errors(Case::Neumann, Grid::square, 512)?),
        ("3D, sealed walls", errors(Case::Neumann, Grid::cube, 128)?),
    ];
    let mut chart = Lines::new("The discretisation is of second order")
        .x_axis("cells along a side", Scale::Log)
        .y_axis("largest error", Scale::Log);
    for (name, errors) in studies {
        let order = (errors[errors.len() - 2].1 / errors[errors.len() - 1].1).log2();
        let label = format!("{name}: order {order:.2}");
        println!("{label}");
        let series = Series::new(label, errors);
        let has_guide = name == "2D, sealed walls";
        chart =
            chart.series(if has_guide { series.slope_guide("slope −2", -2.0) } else { series });
    }
    common::save("order-of-accuracy", &chart)
}
