//! `bench spmv`: ways to multiply a sparse matrix by the vector 1, 2, 3, ...

use std::path::{Path, PathBuf};

use clap::Args;
use nalgebra::{DMatrixView, DMatrixViewMut};
use nalgebra_sparse::CsrMatrix;
use nalgebra_sparse::ops::Op;
use nalgebra_sparse::ops::serial::spmm_csr_dense;
use poisson_solve::io::read_matrix;
use poisson_solve::kernel::{Buffer, ensure_room};
use poisson_solve::plot::{Lines, Panels, Scale};
use poisson_solve::poisson::Case;
use poisson_solve::sparse::Packed;
use poisson_solve::{Csr, Error, Grid, Result};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;

use super::bandwidth;
use super::harness::{Harness, Settings};
use super::row::{self, groups, nanoseconds_each, timed_series};
use crate::args::{Cells, Common};
use crate::print::{columns, duration};

#[derive(Args)]
pub struct Arguments {
    /// The grids of the Neumann Laplacian, each as N, NXxNY or NXxNYxNZ
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    #[arg(default_value = "10,20,50,100,200,500,1000,2000,5000")]
    sizes: Vec<Cells>,
    /// Time this square matrix instead: .mtx, .mtx.gz or SciPy's .npz
    #[arg(long, value_name = "FILE", conflicts_with = "sizes")]
    matrix: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
}

type Row = row::Row<Details>;
type Product<'a> = &'a (dyn Fn(&[f64], &mut [f64]) + Sync);

#[derive(Serialize)]
struct Details {
    matrix: String,
    nonzeros: usize,
    /// The matrix as the method stores it, with `x` read and `y` written once.
    bytes: usize,
    gigabytes_per_second: f64,
    /// Over the serial loop.
    speedup: f64,
}

pub fn run(arguments: &Arguments, common: &Common) -> Result<()> {
    let mut harness = Harness::new(&arguments.settings, common)?;
    let mut rows = Vec::new();
    if let Some(path) = &arguments.matrix {
        rows = measure(&harness, &path.display().to_string(), &read_square(path)?)?;
    } else {
        for (step, Cells(cells)) in arguments.sizes.iter().enumerate() {
            let grid = Grid::new(cells.clone());
            harness.announce(step, arguments.sizes.len(), &grid);
            let measured =
                laplacian(&grid).and_then(|matrix| measure(&harness, &grid.to_string(), &matrix));
            rows.extend(harness.if_it_fits(&grid, measured)?.into_iter().flatten());
        }
    }
    let bandwidth = harness.if_it_fits("the memory's bandwidth", bandwidth::measure(&harness))?;
    let figure = figure(&rows, bandwidth).subtitle(harness.machine());
    let results = json!({"memory_gigabytes_per_second": bandwidth, "rows": rows});
    harness.finish(results, &table(&rows, bandwidth), &[("spmv", &figure)])
}

fn laplacian(grid: &Grid) -> Result<Csr> {
    Case::Neumann.problem(grid.clone()).assemble()?.matrix()
}

fn read_square(path: &Path) -> Result<Csr> {
    let matrix = read_matrix(path)?;
    let (rows, columns) = (matrix.nrows(), matrix.ncols());
    if rows != columns || rows == 0 {
        let message =
            format!("the matrix is {rows} by {columns}; give a square one with some rows");
        return Err(Error::Invalid(message).in_file(path));
    }
    Ok(matrix)
}

fn measure(harness: &Harness, name: &str, matrix: &Csr) -> Result<Vec<Row>> {
    let (size, nonzeros) = (matrix.nrows(), matrix.nnz());
    ensure_room(28.0 * nonzeros as f64 + 32.0 * size as f64, "a copy in each form")?;
    let (theirs, packed) = (CsrMatrix::from(matrix), Packed::new(matrix));
    let (x, mut y) = (Buffer::from_fn(size, |at| (at + 1) as f64), Buffer::zeros(size));

    let (offsets, columns, values) = (matrix.offsets(), matrix.columns(), matrix.values());
    let row_sum = |row: usize, x: &[f64]| -> f64 {
        let span = offsets[row] as usize..offsets[row + 1] as usize;
        columns[span.clone()]
            .iter()
            .zip(&values[span])
            .map(|(&column, value)| value * x[column as usize])
            .sum()
    };
    let serial = |x: &[f64], y: &mut [f64]| {
        y.iter_mut().enumerate().for_each(|(row, y)| *y = row_sum(row, x));
    };
    let par_iter = |x: &[f64], y: &mut [f64]| {
        y.par_iter_mut().enumerate().for_each(|(row, y)| *y = row_sum(row, x));
    };
    let nalgebra = |x: &[f64], y: &mut [f64]| {
        let (x, y) = (DMatrixView::from_slice(x, size, 1), DMatrixViewMut::from_slice(y, size, 1));
        spmm_csr_dense(0.0, y, 1.0, Op::NoOp(&theirs), Op::NoOp(x));
    };
    let (csr_bytes, all) = (12 * nonzeros + 4 * size, harness.threads);
    let methods: [(_, Vec<usize>, usize, Product); 5] = [
        ("serial loop", vec![1], csr_bytes, &serial),
        ("rayon par_iter", vec![all], csr_bytes, &par_iter),
        ("nalgebra-sparse", vec![1], 16 * nonzeros + 8 * size, &nalgebra),
        ("our CSR", harness.one_and_all(), csr_bytes, &|x, y| matrix.multiply(x, y)),
        ("our packed", harness.one_and_all(), packed.bytes(), &|x, y| packed.multiply(x, y)),
    ];

    let mut rows: Vec<Row> = Vec::new();
    for (method, pools, matrix_bytes, product) in methods {
        for threads in pools {
            // A row that the method skipped must not pass on the last method's value.
            y.fill(f64::MAX);
            let (x, y) = (&*x, &mut *y);
            let seconds = harness.time(threads, || product(x, y))?;
            if let Some(row) = first_wrong_row(matrix, x, y) {
                let message = format!("`{method}` gives another product in row {row} of {name}");
                return Err(Error::NotSolved(message));
            }
            let bytes = matrix_bytes + 16 * size;
            let details = Details {
                matrix: name.into(),
                nonzeros,
                bytes,
                gigabytes_per_second: bytes as f64 / seconds.median / 1e9,
                speedup: rows.first().map_or(1.0, |serial| serial.seconds.median / seconds.median),
            };
            rows.push(Row { method, threads, size, seconds, details });
        }
    }
    Ok(rows)
}

/// The terms of one row of `A x`.
fn terms(matrix: &Csr, row: usize, x: &[f64]) -> impl Iterator<Item = f64> {
    let span = matrix.offsets()[row] as usize..matrix.offsets()[row + 1] as usize;
    let entries = matrix.values()[span.clone()].iter().zip(&matrix.columns()[span]);
    entries.map(|(value, &column)| value * x[column as usize])
}

/// A row in which `y` differs from `A x` by more than another order of addition could explain.
fn first_wrong_row(matrix: &Csr, x: &[f64], y: &[f64]) -> Option<usize> {
    (0..y.len()).into_par_iter().find_first(|&row| {
        let terms = || terms(matrix, row, x);
        let rounding = terms().count() as f64 * f64::EPSILON * terms().map(f64::abs).sum::<f64>();
        y[row].is_nan() || (y[row] - terms().sum::<f64>()).abs() > 2.0 * rounding
    })
}

fn table(rows: &[Row], bandwidth: Option<f64>) -> String {
    let line = |row: &Row| {
        [
            row.details.matrix.clone(),
            row.label(),
            duration(row.seconds.median),
            row.seconds.spread(),
            format!("{:.1}", row.details.gigabytes_per_second),
            format!("{:.2}", row.details.speedup),
        ]
    };
    let headings = ["matrix", "method", "time", "spread", "GB/s", "speed-up"];
    let memory = bandwidth.map(|rate| format!("memory bandwidth: {rate:.1} GB/s\n"));
    columns(headings, 2, rows.iter().map(line))
        + "\nall methods give the same product\n"
        + &memory.unwrap_or_default()
}

fn figure(rows: &[Row], bandwidth: Option<f64>) -> Panels {
    let chart = |title, y_name, value: fn(&Row, f64) -> f64| {
        let axes = Lines::new(title).x_axis("rows", Scale::Log).y_axis(y_name, Scale::Log);
        groups(rows, Row::label)
            .iter()
            .fold(axes, |chart, (label, rows)| chart.series(timed_series(label, rows, value)))
    };
    let time = chart("Time", "nanoseconds per row", nanoseconds_each);
    let traffic = chart("Traffic", "GB/s", |row, seconds| row.details.bytes as f64 / seconds / 1e9);
    let traffic =
        bandwidth.into_iter().fold(traffic, |chart, rate| chart.reference("memory", rate));
    Panels::new("Sparse matrix times vector", [time, traffic])
}
