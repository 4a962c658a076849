//! A quantity that varies over the box.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array, ArrayBase, ArrayD, ArrayView, Data, Dimension};

use crate::Result;
use crate::grid::{Point, Shape};

/// A number, a closure of a [`Point`], or an array indexed `[y, x]` or `[z, y, x]`.
///
/// These give one value a cell. An expression or a [`Field::level_set`] is resolved inside the cells.
///
/// Each converts with `into`, and so do `bool` closures and arrays, for regions. An array for a
/// wall may have the wall's shape, or the grid's, of which the cells along the wall are used.
#[derive(Clone)]
pub struct Field<'a>(pub(super) Kind<'a>);

type Lines<'a> = dyn Fn(&[f64], f64, f64, &mut [f64]) + Send + Sync + 'a;
type Loader<'a> = dyn Fn(Range<usize>) -> Result<ArrayD<f64>> + Send + Sync + 'a;

#[derive(Clone)]
pub(super) enum Kind<'a> {
    Constant(f64),
    /// With the surfaces on which it jumps, if they are known.
    Function(Arc<Lines<'a>>, Option<Arc<dyn Shape>>),
    /// A shape, and the values with the last index fastest.
    Array(Vec<usize>, Arc<Cow<'a, [f64]>>),
    Layered(Vec<usize>, Arc<Loader<'a>>),
}

impl<'a> Field<'a> {
    /// A function that is evaluated a line at a time: `fill(xs, y, z, out)`.
    pub fn from_lines(fill: impl Fn(&[f64], f64, f64, &mut [f64]) + Send + Sync + 'a) -> Self {
        Self(Kind::Function(Arc::new(fill), None))
    }

    /// A function that is resolved inside the cells. `fill` gives the same values as `shape`.
    pub(crate) fn from_shape(
        shape: Arc<dyn Shape>,
        fill: impl Fn(&[f64], f64, f64, &mut [f64]) + Send + Sync + 'a,
    ) -> Self {
        Self(Kind::Function(Arc::new(fill), Some(shape)))
    }

    /// An array on `grid` made from `arrays`, a line at a time: `fill(xs, [y, z], lines, out)`.
    #[cfg(feature = "io")]
    pub(crate) fn combined(
        grid: &crate::Grid,
        arrays: Vec<(String, Self)>,
        fill: impl Fn(&[f64], [f64; 2], &[&[f64]], &mut [f64]) + Send + Sync + 'a,
    ) -> Result<Self> {
        grid.check()?;
        let shape = grid.shape();
        if let Some((name, array)) = arrays.iter().find(|array| array.1.shape() != Some(&shape)) {
            let own = array.shape().unwrap_or_default();
            crate::error::refuse!(
                "{name} has the shape {own:?}, but the {grid} grid needs {shape:?}"
            );
        }
        let [xs, ys, zs] =
            [crate::Axis::X, crate::Axis::Y, crate::Axis::Z].map(|axis| grid.centres(axis));
        let (whole, layer) = (shape.clone(), shape[1..].iter().product::<usize>());
        Ok(Self::from_layers(whole, move |layers| {
            let span = layers.start * layer..layers.end * layer;
            let loaded = arrays.iter().map(|(_, array)| match &array.0 {
                Kind::Layered(_, load) => load(layers.clone()).map(|part| in_order(part).into()),
                Kind::Array(_, values) => Ok(Cow::Borrowed(&values[span.clone()])),
                Kind::Constant(_) | Kind::Function(..) => Ok(Cow::default()),
            });
            let loaded = loaded.collect::<Result<Vec<_>>>()?;
            let mut values = vec![0.0; span.len()];
            for (at, out) in values.chunks_mut(xs.len()).enumerate() {
                let line = span.start / xs.len() + at;
                let lines: Vec<_> = loaded.iter().map(|all| &all[at * xs.len()..]).collect();
                let z = zs.get(line / ys.len()).copied().unwrap_or(0.0);
                fill(&xs, [ys[line % ys.len()], z], &lines, out);
            }
            let shape = [&[layers.len()], &shape[1..]].concat();
            Ok(ArrayD::from_shape_vec(shape, values).expect("there is a value for each cell"))
        }))
    }

    /// An array of `shape` that is never held whole: `load` gives a range of its first axis.
    pub fn from_layers(
        shape: Vec<usize>,
        load: impl Fn(Range<usize>) -> Result<ArrayD<f64>> + Send + Sync + 'a,
    ) -> Self {
        Self(Kind::Layered(shape, Arc::new(load)))
    }

    /// The shape, if it is an array.
    pub fn shape(&self) -> Option<&[usize]> {
        match &self.0 {
            Kind::Array(shape, _) | Kind::Layered(shape, _) => Some(shape),
            Kind::Constant(_) | Kind::Function(..) => None,
        }
    }

    /// The value, if it is a number.
    pub fn constant(&self) -> Option<f64> {
        if let Kind::Constant(value) = self.0 { Some(value) } else { None }
    }
}

/// Whether an array of `shape` has `size` cells, given with x first. Axes of one cell may be left
/// out, as they are from a table of one row.
pub(super) fn fits(shape: &[usize], size: [usize; 3]) -> bool {
    let long = |extent: &usize| *extent != 1;
    shape.iter().copied().filter(long).eq(size.into_iter().rev().filter(long))
}

/// An array's values with the last index fastest, without a copy if they already lie so.
pub(super) fn in_order<D: Dimension>(array: Array<f64, D>) -> Vec<f64> {
    if !array.is_standard_layout() {
        return array.iter().copied().collect();
    }
    let (len, (mut values, start)) = (array.len(), array.into_raw_vec_and_offset());
    values.drain(..start.unwrap_or(0));
    values.truncate(len);
    values
}

impl From<f64> for Field<'_> {
    fn from(value: f64) -> Self {
        Self(Kind::Constant(value))
    }
}

impl<'a, F: Fn(Point) -> V + Send + Sync + 'a, V: Into<f64>> From<F> for Field<'a> {
    fn from(function: F) -> Self {
        Self::from_lines(move |xs, y, z, out| {
            out.iter_mut().zip(xs).for_each(|(out, &x)| *out = function(Point { x, y, z }).into())
        })
    }
}

impl<D: Dimension> From<Array<f64, D>> for Field<'_> {
    fn from(array: Array<f64, D>) -> Self {
        Self(Kind::Array(array.shape().to_vec(), Arc::new(in_order(array).into())))
    }
}

impl<'a, D: Dimension> From<ArrayView<'a, f64, D>> for Field<'a> {
    fn from(view: ArrayView<'a, f64, D>) -> Self {
        let values = view.to_slice().map_or_else(|| view.iter().copied().collect(), Cow::Borrowed);
        Self(Kind::Array(view.shape().to_vec(), Arc::new(values)))
    }
}

impl<D: Dimension> From<ArrayView<'_, bool, D>> for Field<'_> {
    fn from(mask: ArrayView<bool, D>) -> Self {
        mask.mapv(f64::from).into()
    }
}

impl<'a, S: Data, D: Dimension> From<&'a ArrayBase<S, D>> for Field<'a>
where
    Self: From<ArrayView<'a, S::Elem, D>>,
{
    fn from(array: &'a ArrayBase<S, D>) -> Self {
        array.view().into()
    }
}
