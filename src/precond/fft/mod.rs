//! An exact inverse for a separable stencil on a box.
//!
//! Transforms along all axes but one turn the matrix into a tridiagonal system along that one for
//! each mode (Hockney 1965). In 2D that leaves a single transform each way.
//!
//! | Step | Files |
//! | --- | --- |
//! | Find the factors, and the quickest axis to solve along | `separate`, `verify`, `cost` |
//! | Put lines side by side in vector lanes | `batch`, `copy`, `lanes` |
//! | Transform a uniform axis | `transform`, `chain`, `sine`, `cosine` |
//! | Its FFT | `fourier`, `radix`, `rader` |
//! | Transform a graded axis | `dense` |
//! | Solve along the last | `tridiagonal` |

mod batch;
mod chain;
mod copy;
mod cosine;
mod cost;
mod dense;
mod fourier;
mod lanes;
mod rader;
mod radix;
mod separate;
mod sine;
mod transform;
mod tridiagonal;
mod verify;

use std::sync::Arc;

use self::batch::Batches;
use self::dense::Dense;
use self::lanes::{LANES, Row};
use self::separate::{Basis, Separation, others};
use self::transform::{Direction, Transform};
use self::tridiagonal::{IN_STEP, Tridiagonal};
use self::verify::Misfit;
use super::Prepared;
use crate::kernel::blocks::{Blocks, WORTH_SHARING, Wide};
use crate::kernel::{Buffer, ensure_room};
use crate::krylov::Preconditioner;
use crate::sparse::Stencil;
use crate::{Result, Unsupported};

/// With this many cells along every axis, and the transforms along x and y, each layer takes both
/// while it is in cache. Smaller layers would waste lanes, and fewer would idle threads.
const SIDE_FOR_LAYERS: usize = 64;

/// The nanoseconds for each unknown that set-up and one application take on two cores, or `None`
/// if the solver does not apply or the grid is a single line.
pub(super) fn work(stencil: &Stencil) -> Option<f64> {
    // A single line leaves most lanes empty, and is as dear to examine as to solve another way.
    if stencil.lattice().size.contains(&stencil.lattice().len()) {
        return None;
    }
    Separation::find(stencil).ok().map(|separation| separation.cost)
}

pub(super) struct Inverse {
    unknowns: usize,
    /// The parts that are transformed in turn: the layers, or else the whole grid as one.
    parts: usize,
    transforms: Vec<(Batches, Transform)>,
    direct: (Batches, Tridiagonal),
}

impl Inverse {
    pub fn new(stencil: &Stencil) -> Result<Self> {
        let lattice = stencil.lattice();
        let refusal = |Misfit { cell, cause }| {
            let reason = format!(
                "needs a box whose coefficients are constant, vary along one axis or are separable, but at {} {cause}",
                lattice.describe(cell)
            );
            Unsupported::Precond { name: "fft", reason }
        };
        let Separation { direct, bases, mut factors, .. } =
            Separation::find(stencil).map_err(refusal)?;
        let [nx, ny, nz] = lattice.size;
        let parts = if direct == 2 && nx.min(ny).min(nz) >= SIDE_FOR_LAYERS { nz } else { 1 };
        let (mut transforms, mut eigenvalues) = (Vec::new(), [vec![0.0], vec![0.0]]);
        for ((axis, basis), own) in others(direct).into_iter().zip(bases).zip(&mut eigenvalues) {
            let transform;
            (transform, *own) = match basis {
                Basis::Uniform(chain) if chain.len == 1 => continue,
                Basis::Uniform(chain) => {
                    let eigenvalues = (0..chain.len).map(|mode| chain.eigenvalue(mode));
                    (Transform::of_chain(&chain), eigenvalues.collect())
                }
                Basis::Graded(nodes) => {
                    let (dense, eigenvalues) = Dense::new(&nodes);
                    (Transform::Dense(dense), eigenvalues)
                }
            };
            transforms.push((Batches::new([nx, ny, nz / parts], axis, 1), transform));
        }
        let (cells, is_ring) = (std::mem::take(&mut factors[direct]), lattice.periodic[direct]);
        let systems = Tridiagonal { axis: direct, is_ring, cells, eigenvalues };
        let direct = (Batches::new(lattice.size, direct, IN_STEP), systems);
        let inverse = Self { unknowns: lattice.len(), parts, transforms, direct };
        let rows: usize = inverse.scratch_rows().sum();
        ensure_room((rows * size_of::<Row>()) as f64, "the FFT solver")?;
        Ok(inverse)
    }

    /// The rows that each thread needs for the passes that it takes part in.
    fn scratch_rows(&self) -> impl Iterator<Item = usize> {
        let shares = rayon::current_num_threads().min(self.unknowns / WORTH_SHARING).max(1);
        (0..shares).map(|share| {
            let (batches, systems) = &self.direct;
            let transforms = self.transforms.iter().map(|(batches, own)| (batches, own.spare()));
            let passes = transforms.chain([(batches, systems.spare(batches.rows()))]);
            let own = passes.filter(|(batches, _)| share < batches.most_shares().max(self.parts));
            own.map(|(batches, spare)| batches.rows() + spare).max().unwrap_or(0)
        })
    }
}

impl Prepared for Inverse {
    fn is_exact(&self) -> bool {
        true
    }

    fn instance(self: Arc<Self>) -> Box<dyn Preconditioner> {
        let scratch = self.scratch_rows().map(|rows| Buffer::zeros(LANES * rows)).collect();
        Box::new(Instance { scratch, inverse: self })
    }
}

struct Instance {
    inverse: Arc<Inverse>,
    /// One for each thread.
    scratch: Vec<Buffer<f64>>,
}

impl Instance {
    /// Writes to `values` the transform of `source`, or of `values` if there is none.
    fn transform(&mut self, direction: Direction, source: Option<&[f64]>, values: &mut [f64]) {
        let Inverse { parts, ref transforms, .. } = *self.inverse;
        let len = values.len() / parts;
        let of_part = |part: usize, values: &mut [f64], scratch: &mut [Buffer<f64>]| {
            let mut source = source.map(|source| &source[part * len..][..len]);
            // The transforms along different axes commute, so one order serves both ways.
            for (batches, transform) in transforms {
                batches.each(source.take(), values, scratch, |_, batch, spare| {
                    transform.run(direction, batch, spare)
                });
            }
        };
        if parts == 1 {
            return of_part(0, values, &mut self.scratch);
        }
        let per_share = parts.div_ceil(self.scratch.len());
        let shares = parts.div_ceil(per_share);
        let output = (&mut self.scratch[..shares], Wide(values, per_share * len));
        Blocks::new(shares, 1, 2 * WORTH_SHARING).each(
            output,
            |share, (scratch, Wide(values, _))| {
                for (part, values) in (share.start * per_share..).zip(values.chunks_mut(len)) {
                    of_part(part, values, scratch);
                }
            },
        );
    }
}

impl Preconditioner for Instance {
    fn apply(&mut self, r: &[f64], z: &mut [f64]) {
        self.transform(Direction::Forward, Some(r), z);
        let Inverse { transforms, direct: (batches, systems), .. } = &*self.inverse;
        let source = transforms.is_empty().then_some(r);
        batches.each(source, z, &mut self.scratch, |first, batch, spare| {
            systems.solve(first, batch, spare)
        });
        self.transform(Direction::Backward, None, z);
    }
}
