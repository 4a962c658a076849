//! A preconditioner that has been set up for some equations, with what is known of it.

use std::sync::Arc;

use super::Precond;
use super::cost::LU_ENTRIES;
use super::equations::Equations;
use super::spectrum::{Least, condition_bound};
use crate::kernel::ensure_room;
use crate::krylov::{Preconditioner, System};
use crate::precond::{self, Finest, Ordering, Prepared};
use crate::sparse::analysis::Support;
use crate::{Result, Unsupported};

pub(super) struct Method {
    pub kind: Precond,
    pub prepared: Option<Arc<dyn Prepared>>,
    pub instance: Option<Box<dyn Preconditioner>>,
    pub least: Least,
    /// How much the rounding of plain products can grow in a solution; infinite if unknown.
    pub condition: f64,
    /// Whether the matrix has changed since the set-up.
    pub is_stale: bool,
}

impl Method {
    /// A factor is made in the given `ordering`, if there is one.
    pub fn new(equations: &Equations, kind: Precond, ordering: Option<&Ordering>) -> Result<Self> {
        let prepared = prepare(equations, kind, ordering)?;
        let instance = prepared.clone().map(Prepared::instance);
        Ok(Self {
            kind,
            instance,
            prepared,
            least: Least::bound(equations, kind),
            condition: condition_bound(equations),
            is_stale: false,
        })
    }

    pub fn is_exact(&self) -> bool {
        self.prepared.as_ref().is_some_and(|prepared| prepared.is_exact())
    }

    pub fn inverse(&mut self) -> Option<&mut dyn Preconditioner> {
        self.instance.as_mut().map(|instance| &mut **instance as _)
    }
}

impl Clone for Method {
    fn clone(&self) -> Self {
        let prepared = self.prepared.clone();
        Self { instance: prepared.clone().map(Prepared::instance), prepared, ..*self }
    }
}

fn prepare(
    equations: &Equations,
    kind: Precond,
    ordering: Option<&Ordering>,
) -> Result<Option<Arc<dyn Prepared>>> {
    let is_symmetric = equations.general.as_ref().is_none_or(|general| general.is_symmetric);
    let part = matches!(kind, Precond::Jacobi | Precond::Amg).then(|| equations.definite_part());
    let equations = part.as_ref().and_then(Option::as_ref).unwrap_or(equations);
    let (statistics, rows, comm) =
        (&equations.statistics, equations.len() as f64, equations.comm());
    let unsupported = |reason: &str| {
        Err(Unsupported::Precond { name: Precond::NAMES[kind as usize], reason: reason.into() }
            .into())
    };
    Ok(Some(match (kind, equations.stencil()) {
        (Precond::Auto | Precond::None, _) => return Ok(None),
        (Precond::Jacobi, _) => precond::jacobi(&equations.coefficients),
        (Precond::Mg, Some(stencil)) => {
            comm.agree(ensure_room(
                48.0 * rows.min(stencil.stored() as f64) + 4.0 * rows,
                "geometric multigrid",
            ))?;
            comm.agree(precond::geometric(
                Finest::Stencil(stencil),
                statistics,
                equations.is_deflated(),
            ))?
        }
        _ if !comm.is_alone() => return unsupported("does not run on several ranks"),
        (Precond::Fft, Some(stencil)) => precond::fft(stencil)?,
        (Precond::Mg, None) => {
            let matrix = equations.to_csr()?;
            let Some(lattice) =
                precond::lattice_of(&matrix).filter(|_| equations.general.is_none())
            else {
                return unsupported(
                    "needs a definite matrix of 5 to 27 points on a grid in natural order, and this is not one",
                );
            };
            ensure_room(16.0 * matrix.nnz() as f64 + 100.0 * rows, "geometric multigrid")?;
            precond::geometric(Finest::Csr(&matrix, lattice), statistics, equations.is_deflated())?
        }
        (Precond::Fft, None) => {
            return unsupported(
                "needs the 5- or 7-point diffusion matrix of a grid in natural order, and this is not one",
            );
        }
        (Precond::Amg, _) => {
            let entries =
                equations.matrix.as_ref().map_or(10.0 * rows, |matrix| matrix.nnz() as f64);
            ensure_room(36.0 * entries + 200.0 * rows, "algebraic multigrid")?;
            let input = precond::Input {
                matrix: &equations.to_csr()?,
                coefficients: &equations.coefficients,
                statistics,
                is_decoupled: equations.is_decoupled.as_deref(),
                structure: &equations.structure,
                has_smooth_constants: equations.has_smooth_constants(),
            };
            precond::algebraic(input, equations.is_deflated(), is_symmetric)
        }
        (Precond::Direct, _) if equations.general.is_some() => {
            let matrix = equations.to_csr()?;
            let entries = match ordering {
                Some(ordering) => ordering.entries,
                None => Ordering::new(&matrix)?.entries,
            };
            ensure_room(LU_ENTRIES * 24.0 * entries + 40.0 * matrix.nnz() as f64, "the LU factor")?;
            precond::lu(&matrix)?
        }
        (Precond::Direct, _) => {
            let components = &equations.components;
            let loose = components.first_rows.iter().zip(&components.supports);
            let grounded: Vec<_> =
                loose.filter(|row| *row.1 != Support::Firm).map(|row| *row.0).collect();
            match ordering {
                Some(ordering) => precond::direct(ordering, &grounded)?,
                None => precond::direct(&Ordering::new(&equations.to_csr()?)?, &grounded)?,
            }
        }
    }))
}
