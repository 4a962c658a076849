//! The caller's arrays as fields on a grid.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use ndarray::{ArrayD, ArrayViewD};
use poisson_solve::kernel::{Buffer, ensure_room};
use poisson_solve::{Axis, Field, Grid, Result};

use crate::arrays::{input, size};
use crate::ranks::{Ranks, Slab};
use crate::refuse;

/// A copy of this process's part of a field on the cells or on a wall.
#[derive(PartialEq)]
pub enum Values {
    Constant(f64),
    /// The whole array's shape, the part of its first axis that is here, and the values of that.
    Array(Vec<usize>, Range<usize>, Buffer<f64>),
}

/// The shape of an array on the cells, or on a wall `across` an axis, and this process's part.
fn extent(slab: &Slab, across: Option<usize>) -> (Vec<usize>, Range<usize>) {
    let along = |(axis, &count)| if Some(axis) == across { 1 } else { count };
    let is_end = across == Some(slab.cells.len() - 1);
    let layers = if is_end { 0..1 } else { slab.layers.clone() };
    (slab.cells.iter().enumerate().rev().map(along).collect(), layers)
}

impl Values {
    /// From one value, or from one for each cell.
    pub unsafe fn read(
        (ranks, slab): (&Ranks, &Slab),
        name: &str,
        across: Option<usize>,
        (values, count): (*const f64, i64),
    ) -> Result<Self> {
        let (shape, layers) = extent(slab, across);
        let len = layers.len() * shape[1..].iter().product::<usize>();
        let read = || {
            if ![1, len].contains(&size("the count", count)?) {
                refuse!("{name} has {count} values, but needs 1 or {len}");
            }
            ensure_room(8.0 * len as f64 * f64::from(count > 1 || !ranks.is_alone()), name)?;
            unsafe { input(name, values, count as usize) }
        };
        let values = ranks.agree(read())?;
        // It is a number on all the ranks or on none.
        let mut starts = ranks.gather(bytemuck::cast_slice(&values[..values.len().min(2)]));
        starts.retain(|start| !start.is_empty());
        Ok(match values {
            _ if starts.iter().all(|start| start.len() == 8 && *start == starts[0]) => {
                Self::Constant(bytemuck::pod_read_unaligned(&starts[0]))
            }
            &[value] => Self::Array(shape, layers, vec![value; len].into()),
            _ => Self::Array(shape, layers, values.into()),
        })
    }

    pub unsafe fn of_mask((ranks, slab): (&Ranks, &Slab), mask: *const i32) -> Result<Self> {
        let (shape, layers) = extent(slab, None);
        let fits = ensure_room(8.0 * slab.len() as f64, "the mask");
        let mask = ranks.agree(fits.and_then(|()| unsafe { input("mask", mask, slab.len()) }))?;
        Ok(Self::Array(shape, layers, Buffer::from_fn(mask.len(), |cell| mask[cell].into())))
    }

    pub fn field(&self) -> Field<'_> {
        let fits = "there is a value for each cell";
        match self {
            Self::Constant(value) => (*value).into(),
            Self::Array(shape, own, values) if own.len() == shape[0] => {
                ArrayViewD::from_shape(&shape[..], values).expect(fits).into()
            }
            Self::Array(shape, own, values) => Field::from_layers(shape.clone(), move |layers| {
                let part = [&[layers.len()], &shape[1..]].concat();
                // A rank with no layers is asked for one, and reads none of it.
                Ok(match layers == *own {
                    true => ArrayD::from_shape_vec(part, values.to_vec()).expect(fits),
                    false => ArrayD::zeros(part),
                })
            }),
        }
    }
}

/// A field on the cells that reads whichever array is lent to it, so that a new source for each
/// solve needs no copy and no allocation.
pub struct Lent {
    start: Arc<AtomicPtr<f64>>,
    field: Field<'static>,
}

impl Lent {
    pub fn new(grid: &Grid, slab: &Slab) -> Self {
        let [xs, ys, zs] = [Axis::X, Axis::Y, Axis::Z].map(|axis| grid.centres(axis));
        let (start, len) = (Arc::new(AtomicPtr::<f64>::default()), slab.len());
        let (own, first_line) =
            (start.clone(), slab.layers.start * if zs.is_empty() { 1 } else { ys.len() });
        let field = Field::from_lines(move |along, y, z, out| {
            // Beyond an open wall there are more cells, in which a source does not count.
            let nearest = |centres: &[f64], at: f64| {
                centres.partition_point(|&centre| centre < at).min(centres.len().saturating_sub(1))
            };
            let line = nearest(&zs, z) * ys.len() + nearest(&ys, y) - first_line;
            // SAFETY: it is read only during `lend`, which has stored a slice of this length.
            let values = unsafe { std::slice::from_raw_parts(own.load(Relaxed), len) };
            let (before, inner) = out.split_at_mut(nearest(along, xs[0]));
            let (inner, after) = inner.split_at_mut(xs.len());
            inner.copy_from_slice(&values[line * xs.len()..][..xs.len()]);
            before.fill(0.0);
            after.fill(0.0);
        });
        Self { start, field }
    }

    /// # Safety
    /// `values` must be the slab's, and `read` must not keep the field.
    pub unsafe fn lend<R>(&mut self, values: &[f64], read: impl FnOnce(Field) -> R) -> R {
        self.start.store(values.as_ptr().cast_mut(), Relaxed);
        read(self.field.clone())
    }
}
