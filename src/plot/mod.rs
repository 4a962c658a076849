//! Figures of plain data, as PNG or SVG.
//!
//! | Figure | Shows |
//! | --- | --- |
//! | [`Lines`] | series on linear or logarithmic axes: convergence, scaling, accuracy |
//! | [`Panels`] | a few of those side by side, with one legend |
//! | [`Timing`] | the time that each phase took |
//! | [`FieldMap`] | a field or a solution, whole in 2D and sliced in 3D |
//!
//! ```
//! use poisson_solve::plot::{Figure, Lines, Scale, Series};
//!
//! let residuals = [(0.0, 1.0), (1.0, 2e-3), (2.0, 5e-6), (3.0, 7e-9)];
//! let figure = Lines::new("Convergence")
//!     .x_axis("iteration", Scale::Integer)
//!     .y_axis("relative residual", Scale::Log)
//!     .series(Series::new("multigrid", residuals))
//!     .reference("tolerance", 1e-8);
//! assert!(figure.svg()?.contains("tolerance"));
//! # Ok::<(), poisson_solve::Error>(())
//! ```

mod chart;
mod field_map;
mod lines;
mod panels;
mod render;
mod solution_map;
mod timing;
mod view;

pub use chart::axis::Scale;
pub use chart::series::Series;
pub use field_map::FieldMap;
pub use lines::Lines;
pub use panels::Panels;
pub use timing::Timing;
pub use view::View;

use crate::Result;

/// A picture that can be encoded in either format, from any thread.
pub trait Figure: Sync {
    /// The contents of a PNG file.
    fn png(&self) -> Result<Vec<u8>>;

    /// The contents of a self-contained SVG file, in which text stays text.
    fn svg(&self) -> Result<String>;
}

macro_rules! figures {
    ($($drawing:ty),*) => {$(
        impl Figure for $drawing {
            fn png(&self) -> Result<Vec<u8>> {
                render::png(self)
            }

            fn svg(&self) -> Result<String> {
                render::svg(self)
            }
        }
    )*};
}
figures!(FieldMap, Lines, Panels, Timing);
