//! Fields given as formulas in `x`, `y` and `z`.

mod bounds;
mod erf;
mod names;
mod operations;
mod parse;
mod program;
mod surfaces;

use std::sync::{Arc, Mutex, PoisonError};

use bytemuck::cast_slice;

use self::names::Names;
use self::program::{Axis, Inputs, Program};
use self::surfaces::Surfaces;
use crate::error::refuse;
use crate::{Field, Grid, Result};

/// Cells are evaluated this many at a time, so that the operands stay in cache.
const BLOCK: usize = 2048;

/// The most values of profiles that are kept from one line to the next.
const MOST_KEPT: usize = 1 << 21;

/// A formula in `x`, `y` and `z`, such as `2*pi^2*sin(pi*x)` or `x^2 + y^2 < 0.25`.
///
/// ```
/// let expression = poisson_solve::io::Expression::parse("-x^2 + (y > 0)")?;
/// let mut values = [0.0; 3];
/// expression.fill_line(&[1.0, 2.0, 3.0], 0.5, 0.0, &mut values);
/// assert_eq!(values, [0.0, -3.0, -8.0]);
/// # Ok::<(), poisson_solve::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Expression {
    program: Program,
    /// The parts that depend on x alone, and so are the same on every line of a grid.
    profiles: Vec<Program>,
    arrays: Vec<String>,
    last_table: Arc<Mutex<Arc<Table>>>,
}

/// The values of each profile at some `xs`.
#[derive(Debug, Default)]
struct Table {
    xs: Vec<f64>,
    profiles: Vec<Vec<f64>>,
}

impl Expression {
    /// The most bytes that an expression may have.
    pub const MAX_LENGTH: usize = 100_000;

    /// How deeply brackets, calls and operators may nest.
    pub const MAX_DEPTH: usize = 200;

    /// Parses `text`. A refusal gives the position of the fault.
    pub fn parse(text: &str) -> Result<Self> {
        Self::parse_with(text, &[], &[])
    }

    /// Parses `text`, in which the names of `constants` and of `arrays` may occur.
    ///
    /// ```
    /// let area = poisson_solve::io::Expression::parse_with("4*r^2", &[("r".into(), 0.5)], &[])?;
    /// assert_eq!(area.constant(), Some(1.0));
    /// # Ok::<(), poisson_solve::Error>(())
    /// ```
    pub fn parse_with(text: &str, constants: &[(String, f64)], arrays: &[String]) -> Result<Self> {
        let names = &Names::new(constants, arrays)?;
        let (program, profiles, arrays) = parse::parse(text, names)?;
        Ok(Self { program, profiles, arrays, last_table: Arc::default() })
    }

    /// The files and named arrays in it, which [`Expression::with_arrays`] needs. Anywhere else
    /// their values are NaN.
    pub fn arrays(&self) -> &[String] {
        &self.arrays
    }

    /// Its value at the centre of each cell of `grid`, given a field for each of
    /// [`Expression::arrays`].
    pub fn with_arrays<'a>(self, grid: &Grid, arrays: Vec<Field<'a>>) -> Result<Field<'a>> {
        if arrays.len() != self.arrays.len() {
            refuse!("the expression uses {} arrays, but has {}", self.arrays.len(), arrays.len());
        }
        if arrays.is_empty() {
            return Ok(self.into());
        }
        let named = self.arrays.iter().cloned().zip(arrays).collect();
        Field::combined(grid, named, move |xs, [y, z], lines, out| {
            self.fill(xs, [y, z], lines, out)
        })
    }

    /// The expression as a function of one coordinate.
    ///
    /// # Errors
    /// If it uses another, or an array.
    pub fn along(&self, axis: crate::Axis) -> Result<impl Fn(f64) -> f64 + use<>> {
        let is_foreign = |other: Axis| other.index() != axis as usize && self.program.uses(other);
        if [Axis::X, Axis::Y, Axis::Z].into_iter().any(is_foreign) || !self.arrays.is_empty() {
            refuse!("an expression for the axis {axis} may depend on {axis} alone");
        }
        let surfaces = self.surfaces();
        Ok(move |at| crate::grid::Shape::value(&surfaces, [at; 3]))
    }

    fn surfaces(&self) -> Surfaces {
        Surfaces::new(self.program.inlined(&self.profiles))
    }

    /// The value, if it depends on no coordinate.
    pub fn constant(&self) -> Option<f64> {
        self.program.constant()
    }

    /// Whether `z` occurs in it.
    pub fn uses_z(&self) -> bool {
        self.program.uses(Axis::Z)
    }

    /// Sets `out[i]` to the value at `(xs[i], y, z)`. It is quickest when successive calls have the
    /// same `xs`, because the parts that depend on x alone are kept.
    ///
    /// # Panics
    ///
    /// If `xs` and `out` differ in length.
    pub fn fill_line(&self, xs: &[f64], y: f64, z: f64, out: &mut [f64]) {
        assert_eq!(xs.len(), out.len(), "each x needs one place for its value");
        self.fill(xs, [y, z], &[], out);
    }

    fn fill(&self, xs: &[f64], [y, z]: [f64; 2], arrays: &[&[f64]], out: &mut [f64]) {
        let span = MOST_KEPT / self.profiles.len().max(1);
        for (first, (xs, out)) in (0..).step_by(span).zip(xs.chunks(span).zip(out.chunks_mut(span)))
        {
            let table = self.table(xs);
            let arrays: Vec<_> = arrays.iter().map(|line| &line[first..]).collect();
            let (profiles, arrays) = (&table.profiles[..], &arrays[..]);
            for (start, out) in (0..).step_by(BLOCK).zip(out.chunks_mut(BLOCK)) {
                let cells = start..start + out.len();
                match &*self.program.run(&Inputs { xs, y, z, profiles, arrays, cells }) {
                    [value] => out.fill(*value),
                    values => out.copy_from_slice(values),
                }
            }
        }
    }

    fn table(&self, xs: &[f64]) -> Arc<Table> {
        let kept = || self.last_table.lock().unwrap_or_else(PoisonError::into_inner);
        let last = kept().clone();
        if cast_slice::<_, u8>(&last.xs) == cast_slice::<_, u8>(xs) {
            return last;
        }
        let tabulate = |profile: &Program| {
            let mut values = Vec::with_capacity(xs.len());
            xs.chunks(BLOCK)
                .for_each(|xs| values.extend_from_slice(&profile.run(&Inputs::along(xs))));
            values
        };
        let profiles = self.profiles.iter().map(tabulate).collect();
        let table = Arc::new(Table { xs: xs.to_vec(), profiles });
        *kept() = table.clone();
        table
    }
}

impl From<Expression> for Field<'_> {
    fn from(expression: Expression) -> Self {
        match expression.constant() {
            Some(value) => value.into(),
            None => {
                let surfaces = Arc::new(expression.surfaces());
                Self::from_shape(surfaces, move |xs, y, z, out| expression.fill_line(xs, y, z, out))
            }
        }
    }
}
