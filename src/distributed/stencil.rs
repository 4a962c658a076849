//! A given 5- or 7-point matrix, of which each process holds one slab.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use super::World;
use super::rows::{Elimination, Normalised, StencilRows};
use crate::error::refuse;
use crate::kernel::Buffer;
use crate::kernel::blocks::{Wide, in_pool};
use crate::kernel::simd::vectorised;
use crate::kernel::vector::{tiles, update_tile};
use crate::solver::{Discretisation, Equations};
use crate::sparse::Stencil;
use crate::{
    Krylov, Options, Progress, Report, Result, Solver, Storage, Summary, Tolerance, Unsupported,
};

/// A [`Solver`] whose matrix and vectors are shared among processes. No CSR matrix is formed.
pub struct StencilSolver {
    solver: Solver,
    system: System,
}

struct System {
    stencil: Arc<Stencil>,
    signs: Buffer<i8>,
    eliminations: Vec<Elimination>,
    b: Buffer<f64>,
}

impl World {
    /// Sets up a solver for a diffusion matrix of either sign, which may have fixed rows.
    ///
    /// # Errors
    /// If the matrix is of another kind, or an option does not run on several ranks.
    pub fn stencil_solver(&self, rows: StencilRows, options: Options) -> Result<StencilSolver> {
        let reason = "does not run on several ranks";
        if !matches!(options.method, Krylov::Auto | Krylov::Cg) {
            let name = Krylov::NAMES[options.method as usize];
            return Err(Unsupported::Method { name, reason }.into());
        }
        if options.storage == Storage::Csr {
            return Err(Unsupported::Storage { name: "csr", reason }.into());
        }
        in_pool(4 * rows.centre.len(), || {
            let system = System::new(rows.normalise(&self.comm)?);
            Ok(StencilSolver {
                solver: Solver::for_equations(system.equations(), options)?,
                system,
            })
        })
    }
}

impl StencilSolver {
    /// Takes new entries on the same cells, as [`Solver::update`] does.
    pub fn update(&mut self, rows: StencilRows) -> Result<()> {
        in_pool(4 * rows.centre.len(), || {
            let slab = &self.system.stencil.slab;
            let system = System::new(rows.normalise(&slab.comm)?);
            if system.stencil.lattice().size != slab.lattice.size {
                refuse!(
                    "the new stencil is not on {} cells; make a new solver for it",
                    slab.lattice
                );
            }
            self.solver.update_equations(system.equations())?;
            self.system = system;
            Ok(())
        })
    }

    /// [`Solver::solve_watched`] for this process's slab of `b` and `x`. `watch` must stop the run
    /// on all the processes or none.
    pub fn solve_watched(
        &mut self,
        b: &[f64],
        x: &mut [f64],
        mut watch: impl FnMut(&Progress) -> ControlFlow<()> + Send,
    ) -> Result<Report> {
        let System { stencil, signs, eliminations, b: own } = &mut self.system;
        let fits = || match [b.len(), x.len()] {
            lengths if lengths == [own.len(); 2] => Ok(()),
            lengths => {
                refuse!("the vectors have {lengths:?} values, but the slab has {}", own.len())
            }
        };
        stencil.slab.comm.agree(fits())?;
        tiles(b.len()).each(&mut **own, |rows, own| {
            update_tile(own, &b[rows.clone()], |_, b| b);
            update_tile(own, &signs[rows], |b, sign| b * f64::from(sign));
        });
        let (b, nx) = (stencil.slab.layers(b, 1), stencil.lattice().line_len());
        for &Elimination { row, from: [x, y, z], factor } in &*eliminations {
            own[row] += factor * b.get(z)[y * nx + x];
        }
        self.solver.run((&self.system.b, Some(&self.system)), x, false, &mut watch)
    }

    /// What was found in the matrix, and what was chosen for it.
    pub fn summary(&self) -> Summary {
        self.solver.summary()
    }

    /// The tolerance, to change for later solves.
    pub fn tolerance_mut(&mut self) -> &mut Tolerance {
        self.solver.tolerance_mut()
    }
}

impl System {
    fn new(Normalised { stencil, signs, eliminations }: Normalised) -> Self {
        Self { stencil: Arc::new(stencil), b: Buffer::zeros(signs.len()), signs, eliminations }
    }

    fn equations(&self) -> Equations {
        Equations::of_grid(self.stencil.clone(), None)
    }
}

impl Discretisation for System {
    fn add_residual(&self, x: &[f64], r: &mut [f64], scratch: &mut [f64]) {
        let (stencil, nx) = (&*self.stencil, self.stencil.lattice().line_len());
        let u = stencil.slab.layers(x, 1);
        stencil.slab.blocks().each((Wide(r, nx), Wide(scratch, nx)), |lines, (r, sums)| {
            for (line, (errors, sums)) in lines.zip(r.0.chunks_mut(nx).zip(sums.0.chunks_mut(nx))) {
                let place = stencil.slab.place(line);
                sums.copy_from_slice(&self.b[line * nx..][..nx]);
                vectorised(
                    #[inline(always)]
                    || stencil.add_inflows(&u, place, stencil.line(place).row_sum, sums, errors),
                );
                update_tile(errors, sums, |error, sum| error + sum);
            }
        });
    }

    /// A coupled row takes in `b - s x` from outside, where `s` is its sum.
    fn throughput(&self, x: &[f64], _: Option<&[f64]>) -> f64 {
        let (stencil, nx) = (&*self.stencil, self.stencil.lattice().line_len());
        let of_lines = |lines: Range<usize>, ()| {
            let (mut total, mut coupling) = (0.0, vec![0.0; nx]);
            for number in lines {
                let (line, first) = (stencil.line(stencil.slab.place(number)), number * nx);
                line.coupling(0, &mut coupling);
                for at in (0..nx).filter(|&at| coupling[at] > 0.0) {
                    let out = line.row_sum[at] * x[first + at];
                    total += (self.b[first + at] - out).abs() + f64::EPSILON * out.abs();
                }
            }
            total
        };
        stencil.slab.comm.sum(stencil.slab.blocks().sum((), of_lines)) / 2.0
    }

    fn write_sampling_error(&self, out: &mut [f64]) {
        out.fill(0.0);
    }

    fn feeds_any(&self, _: &[u8]) -> bool {
        false
    }
}
