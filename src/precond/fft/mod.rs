//! An exact inverse for constant coefficients on a box.
//!
//! Transforms along x and y turn the matrix into one tridiagonal system along z for each pair of
//! modes. In 2D that leaves a single transform each way.

mod batch;
mod chain;
mod transform;
mod tridiagonal;

use std::sync::Arc;

use self::chain::Chain;
use self::transform::{Direction, Scratch, Transform};
use self::tridiagonal::Tridiagonal;
use super::Prepared;
use crate::Result;
use crate::kernel::blocks::{Blocks, Ragged, WORTH_SHARING};
use crate::kernel::ensure_room;
use crate::krylov::Preconditioner;
use crate::sparse::Stencil;

/// The nanoseconds for each unknown that set-up and one application take on two cores, or `None`
/// if the solver does not apply.
#[allow(dead_code)]
pub(super) fn work(stencil: &Stencil) -> Option<f64> {
    let (chains, _) = Chain::separate(stencil).ok()?;
    let transformed = chains[..2].iter().filter(|chain| chain.len > 1);
    Some(4.0 + transformed.map(|chain| 0.6 * (chain.period() as f64).log2()).sum::<f64>())
}

pub(super) struct Inverse {
    size: [usize; 3],
    /// Along x, and along y unless the layers are single lines.
    transforms: Vec<Transform>,
    along_z: Tridiagonal,
}

impl Inverse {
    pub fn new(stencil: &Stencil) -> Result<Self> {
        let (chains, shift) = Chain::separate(stencil)?;
        ensure_room(16.0 * stencil.slab.len() as f64, "the FFT solver")?;
        let size = stencil.lattice().size;
        let modes = |y: usize| {
            let (along_x, rest) = (&chains[0], shift + chains[1].eigenvalue(y));
            (0..size[0]).map(move |x| along_x.eigenvalue(x) + rest)
        };
        let along_z =
            Tridiagonal::new(&chains[2], &(0..size[1]).flat_map(modes).collect::<Vec<_>>());
        Ok(Self {
            size,
            transforms: chains[..1 + usize::from(size[1] > 1)].iter().map(Transform::new).collect(),
            along_z,
        })
    }
}

impl Prepared for Inverse {
    fn instance(self: Arc<Self>) -> Box<dyn Preconditioner> {
        // Lines go through a transform in pairs, so shares start at even layers to keep the bits.
        let pairs = self.size[2].div_ceil(2);
        let shares = rayon::current_num_threads()
            .min(pairs)
            .min(self.size.iter().product::<usize>() / WORTH_SHARING)
            .max(1);
        let start = |share: usize| {
            (self.size[2].min(pairs * share / shares * 2) * self.size[0] * self.size[1]) as u32
        };
        let scratch = (0..shares).map(|_| Scratch::new(&self.transforms)).collect();
        Box::new(Instance { starts: (0..=shares).map(start).collect(), scratch, inverse: self })
    }
}

struct Instance {
    inverse: Arc<Inverse>,
    /// The first cell of each thread's share, and its room.
    starts: Vec<u32>,
    scratch: Vec<Scratch>,
}

impl Instance {
    /// Transforms each layer of `values`, after loading it from `source` if there is one.
    fn transform(&mut self, direction: Direction, source: Option<&[f64]>, values: &mut [f64]) {
        let (Inverse { size: [nx, ny, _], transforms, .. }, shares) =
            (&*self.inverse, self.scratch.len());
        let batch = nx * if *ny > 1 { *ny } else { batch::LINES };
        let output = (&mut self.scratch[..], Ragged(values, &self.starts));
        Blocks::new(shares, 1, 2 * WORTH_SHARING).each(
            output,
            |_, (scratch, Ragged(values, starts))| {
                for (first, values) in
                    (starts[0] as usize..).step_by(batch).zip(values.chunks_mut(batch))
                {
                    source.into_iter().for_each(|source| {
                        values.copy_from_slice(&source[first..first + values.len()])
                    });
                    transforms[0].rows(direction, values, &mut scratch[0]);
                    transforms[1..]
                        .iter()
                        .for_each(|along_y| along_y.columns(direction, values, &mut scratch[0]));
                }
            },
        );
    }
}

impl Preconditioner for Instance {
    fn apply(&mut self, r: &[f64], z: &mut [f64]) {
        self.transform(Direction::Forward, Some(r), z);
        self.inverse.along_z.solve(z);
        self.transform(Direction::Backward, None, z);
    }
}
