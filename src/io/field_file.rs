//! A field together with what its file says about the box.

use ndarray::ArrayD;

/// What [`read_field`](super::read_field) finds in a file.
#[derive(Clone, Debug, PartialEq)]
pub struct FieldFile {
    /// The cells, indexed `[y, x]` or `[z, y, x]`, in standard layout.
    pub values: ArrayD<f64>,
    /// A cell's size along x, y and, in 3D, z, in the file's own unit of length. It is `None` if
    /// the file states no size, or only a default such as 72 dots per inch.
    pub spacing: Option<Vec<f64>>,
    /// The box's lowest corner, in the same order and unit, if the file states it.
    pub origin: Option<Vec<f64>>,
}

impl From<ArrayD<f64>> for FieldFile {
    fn from(values: ArrayD<f64>) -> Self {
        Self { values, spacing: None, origin: None }
    }
}
