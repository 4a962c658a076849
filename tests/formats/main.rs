//! Files, checked against bytes built here and against files that other programs wrote.

#![cfg(feature = "io")]

mod matrix_market;
mod numpy;
mod outputs;
mod pictures;
mod solvers;
mod stored;
mod tables;

use std::fs;
use std::path::{Path, PathBuf};

use ndarray::{Array3, ArrayD, arr2};
use poisson_solve::Result;
use poisson_solve::io::{Content, FieldFile, Output, read_array, read_field, read_matrix};
use poisson_solve::sparse::Csr;
use tempfile::TempDir;

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn file(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path(name), bytes).unwrap();
        self.path(name)
    }

    fn output(&self, name: &str, content: Content) -> Output {
        Output::create(&self.path(name), content).unwrap()
    }

    fn count(&self) -> usize {
        fs::read_dir(self.0.path()).unwrap().count()
    }
}

fn array(name: &str, bytes: impl AsRef<[u8]>) -> Result<ArrayD<f64>> {
    read_array(&Folder::new().file(name, bytes))
}

fn matrix(name: &str, bytes: impl AsRef<[u8]>) -> Result<Csr> {
    read_matrix(&Folder::new().file(name, bytes))
}

fn dense(matrix: Csr) -> ArrayD<f64> {
    ArrayD::from_shape_fn(vec![matrix.nrows(), matrix.ncols()], |at| matrix.get(at[0], at[1]))
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, words: &str) {
    let Err(error) = result else { panic!("accepted, where {words:?} was expected") };
    assert!(error.to_string().contains(words), "{error} lacks {words:?}");
}

fn field(name: &str, bytes: impl AsRef<[u8]>) -> Result<FieldFile> {
    read_field(&Folder::new().file(name, bytes))
}

/// A file that `samples/make.py` wrote.
fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats/samples").join(name)
}

/// The matrix that the samples hold.
fn sample_matrix() -> ArrayD<f64> {
    arr2(&[
        [4.0, -1.0, 0.0, 0.0],
        [-2.0, 5.0, -3.0, 0.0],
        [0.0, 0.0, 6.0, -1.5],
        [0.5, 0.0, 0.0, 7.0],
    ])
    .into_dyn()
}

/// The field that the samples hold.
fn sample_stack() -> ArrayD<f64> {
    Array3::from_shape_fn([3, 18, 20], |(z, y, x)| (50 * z + 3 * y + x * x % 23 + 1) as f64)
        .into_dyn()
}
