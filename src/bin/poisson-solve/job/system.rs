//! A given matrix and its right-hand sides.

use std::path::{Path, PathBuf};

use ndarray::{ArrayView2, ArrayViewD, Axis, IxDyn, ShapeBuilder};
use poisson_solve::io::{read_array, read_matrix};
use poisson_solve::kernel::Buffer;
use poisson_solve::{Csr, Error, NearNull, Options, Result, Solver};

use crate::args::ProblemArguments;
use crate::print::Lines;

pub struct SystemJob {
    pub path: PathBuf,
    pub matrix: Csr,
    /// The right-hand sides, one after another, and a guess for each.
    pub rhs: Buffer<f64>,
    pub guess: Option<Buffer<f64>>,
    near_null: Option<NearNull>,
    block_size: Option<usize>,
    /// The shape of `--rhs`.
    shape: Vec<usize>,
    /// How the input was understood, as labelled lines.
    pub description: Lines,
}

impl SystemJob {
    pub fn read(path: &Path, arguments: &ProblemArguments) -> Result<Self> {
        let matrix = read_matrix(path)?;
        let rows = matrix.nrows();
        let (rhs, shape, origin) = match &arguments.rhs {
            Some(path) => read_columns(path, rows)
                .map(|(rhs, shape)| (rhs, shape, path.display().to_string()))?,
            None => (
                default_rhs(&matrix)?,
                vec![rows],
                "none given, so A x for x[i] = 1 + (i mod 7) / 7".into(),
            ),
        };
        let read_guess = |path: &PathBuf| match read_columns(path, rows)? {
            (guess, _) if guess.len() == rhs.len() => Ok(guess),
            (_, own) => Err(Error::Invalid(format!(
                "the guess has the shape {own:?}, but the right-hand side has {shape:?}"
            ))
            .in_file(path)),
        };
        let guess = arguments.guess.as_ref().map(read_guess).transpose()?;
        let near_null = match (&arguments.points, &arguments.near_null) {
            (Some(path), _) => Some(read_near_null(path, NearNull::from_points)?),
            (_, Some(path)) => Some(read_near_null(path, NearNull::from_vectors)?),
            _ => None,
        };
        let description = vec![("matrix", path.display().to_string()), ("right-hand side", origin)];
        Ok(Self {
            path: path.to_owned(),
            matrix,
            rhs,
            guess,
            near_null,
            block_size: arguments.block_size,
            shape,
            description,
        })
    }

    pub fn solver(&self, options: Options) -> Result<Solver> {
        let options = Options { block_size: self.block_size, ..options };
        let solver = match self.near_null.clone() {
            Some(near_null) => Solver::with_near_null(&self.matrix, options, near_null),
            None => Solver::with_options(&self.matrix, options),
        };
        solver.map_err(|error| error.in_file(&self.path))
    }

    pub fn columns(&self) -> usize {
        self.shape.get(1).copied().unwrap_or(1)
    }

    /// Vectors that lie one after another, as an array with the shape of `--rhs`.
    pub fn shaped<'a>(&self, columns: &'a [f64]) -> ArrayViewD<'a, f64> {
        ArrayViewD::from_shape(IxDyn(&self.shape).f(), columns)
            .expect("there is a vector for each column")
    }
}

fn read_near_null(path: &Path, make: fn(ArrayView2<f64>) -> Result<NearNull>) -> Result<NearNull> {
    let array = read_array(path)?;
    let table = if array.ndim() == 1 { array.view().insert_axis(Axis(1)) } else { array.view() };
    let misfit =
        |_| Error::Invalid(format!("its shape is {:?}; give a table of rows", array.shape()));
    table.into_dimensionality().map_err(misfit).and_then(make).map_err(|error| error.in_file(path))
}

fn default_rhs(matrix: &Csr) -> Result<Buffer<f64>> {
    poisson_solve::kernel::ensure_room(
        8.0 * (matrix.nrows() + matrix.ncols()) as f64,
        "the right-hand side",
    )?;
    let mut rhs = Buffer::zeros(matrix.nrows());
    matrix.multiply(&Buffer::from_fn(matrix.ncols(), |row| 1.0 + (row % 7) as f64 / 7.0), &mut rhs);
    Ok(rhs)
}

fn read_columns(path: &Path, rows: usize) -> Result<(Buffer<f64>, Vec<usize>)> {
    let array = read_array(path)?;
    let shape = array.shape().to_vec();
    if !matches!(shape[..], [len] | [len, (1..)] if len == rows) {
        let message = format!(
            "its shape is {shape:?}, but the matrix has {rows} rows; give one value a row, and one vector a column"
        );
        return Err(Error::Invalid(message).in_file(path));
    }
    let by_column = array.t();
    Ok((
        by_column
            .as_slice()
            .map_or_else(|| by_column.iter().copied().collect::<Vec<_>>().into(), Buffer::from),
        shape,
    ))
}
