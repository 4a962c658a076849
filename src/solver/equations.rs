//! A matrix as CG sees it: analysed, packed, and with its steps fused.

use std::ops::Range;
use std::sync::Arc;

use crate::Result;
use crate::cg::{Operator, System, descend, descend_tile, turned};
use crate::grid::Team;
use crate::kernel::vector::{TILE, Tile, update, update_tile};
use crate::kernel::{Buffer, dot};
use crate::sparse::analysis::{Cleaned, Profile, Regions, Survey, clean};
use crate::sparse::{Csr, Packed, Stencil};

/// Past this contrast, between two cells or between all of them and their anchors, the rounding of
/// a CSR diagonal starts to show in a field. The stencil never forms one, and is the truer matrix.
const CSR_CONTRAST: f64 = 1e8;

/// With less [`Equations::slack`] than this, the tests of convergence see a wrong level.
const BARELY_ANCHORED: f64 = 1e5;

pub(crate) struct Equations {
    /// The matrix with a positive diagonal and its fixed rows cut loose, unless it is matrix-free.
    pub matrix: Option<Csr>,
    /// The matrix as given, if entries were dropped from it.
    pub original: Option<Csr>,
    /// -1 if the rows that are solved for were negated.
    pub sign: f64,
    pub profile: Profile,
    pub survey: Survey,
    /// The regions that nothing anchors.
    pub regions: Arc<Regions>,
    /// All the regions, if so little anchors them that their levels need a check of their own.
    pub loose: Regions,
    /// The diagonal entry of each row that is solved directly, and NaN for the others.
    pub lone: Option<Buffer<f64>>,
    /// Whether it was assembled from a grid problem.
    pub is_field: bool,
    pub packed: Packed,
    /// What fresh residuals are computed with.
    pub checker: Packed,
    team: Team,
}

impl Equations {
    pub fn of_grid(stencil: Arc<Stencil>, matrix: Option<Csr>) -> Self {
        let survey = Survey::of_stencil(&stencil);
        let mut equations = Self::new(matrix, Profile::Stencil(stencil), survey);
        if survey.contrast().max(equations.slack()) > CSR_CONTRAST {
            equations.checker = equations.packed.clone();
        }
        Self { is_field: true, ..equations }
    }

    pub fn of_matrix(given: &Csr) -> Result<Self> {
        if given.nrows() != given.ncols() {
            let (rows, columns) = (given.nrows(), given.ncols());
            return Err(crate::MatrixFault::NotSquare { rows, columns }.into());
        }
        let (profile, survey, is_symmetric) = examine(given);
        if is_symmetric && survey.diagonal.min > 0.0 && !survey.has_penalty_rows() {
            return Ok(Self::new(Some(given.clone()), profile, survey));
        }
        let Cleaned { matrix, sign, dropped } = clean(given)?;
        let (profile, survey, _) =
            if sign < 0.0 || dropped { examine(&matrix) } else { (profile, survey, true) };
        let mut equations = Self::new(Some(matrix), profile, survey);
        if let Some(lone) = &mut equations.lone {
            let fixed = lone.iter_mut().enumerate().filter(|(_, entry)| !entry.is_nan());
            fixed.for_each(|(row, entry)| *entry = given.get(row, row));
        }
        Ok(Self { original: dropped.then(|| given.clone()), sign, ..equations })
    }

    fn new(matrix: Option<Csr>, profile: Profile, survey: Survey) -> Self {
        let (packed, team) = match &profile {
            Profile::Stencil(stencil) => {
                (Packed::stencil(stencil.clone()), stencil.slab.team.clone())
            }
            Profile::Stored { matrix, .. } => (Packed::unpacked(matrix), Team::ALONE),
        };
        let mut equations = Self {
            loose: Regions::default(),
            checker: matrix.as_ref().map_or_else(|| packed.clone(), Packed::unpacked),
            regions: Arc::new(Regions::unanchored(&profile, &survey)),
            lone: (survey.lone_rows > 0).then(|| profile.lone_diagonal()),
            matrix,
            original: None,
            sign: 1.0,
            profile,
            survey,
            is_field: false,
            packed,
            team,
        };
        if equations.slack() > BARELY_ANCHORED && survey.is_diffusive() {
            equations.loose = Regions::all(&equations.profile, &survey);
        }
        equations
    }

    pub fn stencil(&self) -> Option<&Stencil> {
        match &self.profile {
            Profile::Stencil(stencil) => Some(stencil),
            Profile::Stored { .. } => None,
        }
    }

    /// The rows of this process.
    pub fn len(&self) -> usize {
        self.profile.len()
    }

    /// The rows of all the processes.
    pub fn unknowns(&self) -> usize {
        self.stencil().map_or(self.len(), |stencil| stencil.lattice().len())
    }

    /// How many times the rows together outweigh what anchors them; 0 if nothing does.
    fn slack(&self) -> f64 {
        let Survey { diagonal, leak, .. } = self.survey;
        if leak > 0.0 { diagonal.max / leak * self.unknowns() as f64 } else { 0.0 }
    }

    /// Names a row by its global number, in the terms that the caller knows it by.
    pub fn describe(&self, row: usize) -> String {
        match self.stencil().filter(|_| self.is_field) {
            Some(stencil) => stencil.lattice().describe(row),
            None => format!("row {row} (from 0)"),
        }
    }

    /// The global number of this process's first row.
    pub fn first_row(&self) -> usize {
        self.stencil().map_or(0, |stencil| stencil.slab.first_cell())
    }

    /// Whether multiplying twice moves fewer bytes than writing `A p` and reading it back.
    fn recomputes(&self) -> bool {
        self.packed.form() == "stencil" && self.stencil().is_some_and(Stencil::is_compact)
    }
}

/// The third result is whether the matrix is known to be symmetric.
fn examine(matrix: &Csr) -> (Profile, Survey, bool) {
    let Some(stencil) = Stencil::recognise(matrix) else { return Profile::of_csr(matrix) };
    let survey = Survey::of_stencil(&stencil);
    (Profile::Stencil(Arc::new(stencil)), survey, true)
}

impl Operator for Equations {
    fn apply(&self, x: &[f64], y: &mut [f64]) {
        self.packed.multiply(x, y);
    }
}

impl System for Equations {
    fn team(&self) -> &Team {
        &self.team
    }

    fn turn(&self, z: &[f64], beta: f64, p: &mut [f64], q: &mut [f64]) -> f64 {
        if let Some(stencil) = self.stencil().filter(|_| self.recomputes()) {
            return stencil.energy_after(p, |rows, p| update_tile(p, &z[rows], turned(beta)));
        }
        update(p, z, turned(beta));
        self.packed.fused(p, q, |rows, q, product| {
            product(q);
            dot(&p[rows], q)
        })
    }

    fn descend(&self, steps: [f64; 2], p: &[f64], q: &[f64], x: &mut [f64], r: &mut [f64]) -> f64 {
        if !self.recomputes() {
            return descend(steps, p, q, x, r);
        }
        self.packed.fused(p, (x, r), |rows, (x, r), product| {
            let q = &mut Tile([0.0; TILE]).0[..rows.len()];
            product(q);
            descend_tile(steps, &p[rows], q, x, r)
        })
    }

    fn residual(&self, b: &[f64], x: &[f64], scale: f64, r: &mut [f64]) -> f64 {
        self.checker.fused(x, r, |rows, r, product| {
            product(r);
            update_tile(r, &b[rows], move |product, b| scale * (b - product));
            dot(r, r)
        })
    }

    fn write_diagonal(&self, rows: Range<usize>, out: &mut [f64]) {
        self.profile.write_diagonal(rows, out);
    }

    fn write_leak(&self, rows: Range<usize>, out: &mut [f64]) {
        self.profile.write_leak(rows, out);
    }

    fn is_singular(&self) -> bool {
        self.regions.count() > 0
    }

    fn deflate(&self, x: &mut [f64], sums: &mut Vec<f64>) {
        sums.resize(self.regions.count(), 0.0);
        self.regions.remove_means(x, sums);
    }

    fn lone_diagonal(&self) -> Option<&[f64]> {
        self.lone.as_deref()
    }
}
