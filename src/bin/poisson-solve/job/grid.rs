//! A grid problem from the flags.

use poisson_solve::poisson::Case;
use poisson_solve::{Axis, Error, Field, Grid, Problem, Result};

use super::fields::FieldReader;
use crate::args::{FieldText, GridArguments, ProblemArguments};
use crate::print::{Lines, number};
use crate::ranks::Ranks;

pub struct GridJob {
    pub problem: Problem<'static>,
    pub guess: Option<Field<'static>>,
    pub case: Option<Case>,
    /// How the input was understood, as labelled lines.
    pub description: Lines,
    /// The brightest level of the picture that the solution continues, if it does.
    pub grey_levels: Option<f64>,
    fields: FieldReader,
}

impl GridJob {
    pub fn read(arguments: &ProblemArguments, ranks: &Ranks) -> Result<Self> {
        let flags = &arguments.grid;
        let grid = flags.grid.as_ref().map(|cells| Grid::new(cells.0.clone()));
        let mut fields = FieldReader { is_shared: ranks.count() > 1, grid, ..Default::default() };
        let (case, mut grey_levels, mut notes) = (flags.built_in(), None, Vec::new());
        let problem = match (case, fields.grid.clone()) {
            (Some(case), Some(grid)) => case.problem(grid),
            _ => own_problem(flags, &mut fields, &mut grey_levels, &mut notes)?,
        };
        problem.grid().check()?;
        let guess = arguments.guess.as_ref().map(|path| fields.file(path, false)).transpose()?;
        let description = describe(flags, problem.grid(), notes);
        let job =
            Self { problem: ranks.share(problem), guess, case, description, grey_levels, fields };
        job.refuse_z_in_2d().map(|()| job)
    }

    /// Reads a further field on the same grid.
    pub fn field(&mut self, text: &FieldText) -> Result<Field<'static>> {
        let field = self.fields.field(text)?;
        self.refuse_z_in_2d().map(|()| field)
    }

    fn refuse_z_in_2d(&self) -> Result<()> {
        match (&self.fields.in_z, self.problem.grid()) {
            (Some(text), grid) if grid.cells().len() == 2 => Err(Error::Invalid(format!(
                "`{text}` uses z, but the {grid} grid is 2D; write --grid NXxNYxNZ"
            ))),
            _ => Ok(()),
        }
    }
}

fn own_problem(
    flags: &GridArguments,
    fields: &mut FieldReader,
    grey_levels: &mut Option<f64>,
    notes: &mut Lines,
) -> Result<Problem<'static>> {
    let mut read =
        |text: &Option<FieldText>| text.as_ref().map(|text| fields.field(text)).transpose();
    let (k, source, shift) = (read(&flags.k)?, read(&flags.source)?, read(&flags.shift)?);
    let along =
        [(Axis::X, read(&flags.kx)?), (Axis::Y, read(&flags.ky)?), (Axis::Z, read(&flags.kz)?)];
    fields.grey_levels = None;
    let regions = flags.regions.0.iter().map(|region| {
        Ok((region.is_pin, fields.region(&region.cells)?, fields.field(&region.value)?))
    });
    let regions = regions.collect::<Result<Vec<_>>>()?;
    *grey_levels = fields.grey_levels;

    let unsized_problem = || {
        Error::Invalid(
            "there is nothing to solve; give --grid N, a field's file, or --matrix FILE".into(),
        )
    };
    let grid = fields.grid.clone().ok_or_else(unsized_problem)?;
    let (grid, stated) = fields.extent.place(grid, flags.domain.as_ref())?;
    *notes = stated;
    let or = |field: Option<Field<'static>>, default: f64| field.unwrap_or(default.into());
    let mut problem =
        Problem::new(grid).source(or(source, 0.0)).conductivity(or(k, 1.0)).shift(or(shift, 0.0));
    for (axis, k) in along.into_iter().filter_map(|(axis, k)| Some((axis, k?))) {
        problem = problem.conductivity_along(axis, k);
    }
    for (is_pin, cells, value) in regions {
        problem = if is_pin { problem.pin(cells, value) } else { problem.fix(cells, value) };
    }
    for condition in &flags.bc {
        let boundary = condition.kind.boundary(|text| fields.field(text))?;
        problem = condition.walls.set(problem, boundary);
    }
    Ok(problem)
}

/// The cells and the box.
pub fn describe_grid(grid: &Grid) -> String {
    let ranges = grid.axes().iter().zip(grid.domain());
    let ranges: Vec<_> = ranges
        .map(|(axis, range)| format!("{axis} in {}:{}", number(range.start), number(range.end)))
        .collect();
    format!("{grid} cells, {}", ranges.join(", "))
}

fn describe(flags: &GridArguments, grid: &Grid, notes: Lines) -> Lines {
    let mut lines = vec![("grid", describe_grid(grid))];
    lines.extend(notes);
    if let Some(case) = flags.built_in() {
        let walls = if case == Case::Dirichlet { "u = 0 on the walls" } else { "sealed walls" };
        lines.push(("problem", format!("built in, with {walls} and a known solution")));
        return lines;
    }
    let given = [
        ("f", &flags.source),
        ("k", &flags.k),
        ("kx", &flags.kx),
        ("ky", &flags.ky),
        ("kz", &flags.kz),
        ("c", &flags.shift),
    ];
    let given: Vec<_> = given
        .iter()
        .filter_map(|(name, text)| Some(format!("{name} = {}", text.as_ref()?)))
        .collect();
    if !given.is_empty() {
        lines.push(("fields", given.join(", ")));
    }
    let condition = |&wall| {
        let last = flags.bc.iter().rfind(|condition| condition.walls.contains(wall));
        format!("{wall}={}", last.map_or("0".into(), |condition| condition.kind.to_string()))
    };
    lines.push(("walls", grid.walls().iter().map(condition).collect::<Vec<_>>().join(" ")));
    for region in &flags.regions.0 {
        lines.push((
            if region.is_pin { "pinned" } else { "fixed" },
            format!("u = {} in {}", region.value, region.cells),
        ));
    }
    lines
}
