//! A grid problem from the flags.

use poisson_solve::frontend::WallCondition;
use poisson_solve::io::read_field;
use poisson_solve::poisson::Case;
use poisson_solve::{Axis, Error, Field, Grid, Problem, Result};

use super::fields::FieldReader;
use crate::args::{Along, FieldText, GridArguments, ProblemArguments, expression};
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
        let grid = arguments.grid.grid.as_ref().map(|cells| Grid::new(cells.0.clone()));
        let fields = FieldReader { is_shared: ranks.count() > 1, grid, ..Default::default() };
        let mut job = Self::with(&arguments.grid, fields, None)?;
        job.guess =
            arguments.guess.as_ref().map(|path| job.fields.file(path, false)).transpose()?;
        Ok(Self { problem: ranks.share(job.problem), ..job })
    }

    /// On the cells of its files, whatever `--grid` says, or with no files on `fallback`.
    pub fn on_own_cells(flags: &GridArguments, fallback: Grid) -> Result<Self> {
        Self::with(flags, FieldReader::default(), Some(fallback))
    }

    fn with(
        flags: &GridArguments,
        mut fields: FieldReader,
        fallback: Option<Grid>,
    ) -> Result<Self> {
        let (case, mut grey_levels, mut notes) = (flags.built_in(), None, Vec::new());
        let problem = match (case, fields.grid.clone().or(fallback.clone())) {
            (Some(case), Some(grid)) => case.problem(grid),
            _ => own_problem(flags, &mut fields, fallback, &mut grey_levels, &mut notes)?,
        };
        problem.grid().check()?;
        let description = describe(flags, problem.grid(), notes);
        let job = Self { problem, guess: None, case, description, grey_levels, fields };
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
    fallback: Option<Grid>,
    grey_levels: &mut Option<f64>,
    notes: &mut Lines,
) -> Result<Problem<'static>> {
    // An expression with files in it needs the whole grid, which the other files help to place.
    let early = |fields: &mut FieldReader, text: &FieldText, is_region: bool| match text {
        FieldText::File(path) => fields.file(path, is_region).map(Some),
        FieldText::Expression(..) => fields.inspect(text).map(|()| None),
    };
    let texts = [&flags.k, &flags.source, &flags.shift, &flags.kx, &flags.ky, &flags.kz];
    let mut files = Vec::new();
    for text in texts.into_iter().flatten() {
        files.push(early(fields, text, false)?);
    }
    fields.grey_levels = None;
    for region in &flags.regions.0 {
        files.push(early(fields, &region.cells, true)?);
        region.kind.try_map(|text| early(fields, text, false).map(|file| files.push(file)))?;
    }
    *grey_levels = fields.grey_levels;

    let grid = place_grid(flags, fields, fallback, notes)?;
    fields.grid = Some(grid.clone());
    let (mut problem, mut files) = (Problem::new(grid), files.into_iter());
    let mut read = |text: &FieldText| files.next().flatten().map_or_else(|| fields.field(text), Ok);
    for (number, text) in texts.into_iter().enumerate() {
        let Some(field) = text.as_ref().map(&mut read).transpose()? else { continue };
        problem = match number {
            0 => problem.conductivity(field),
            1 => problem.source(field),
            2 => problem.shift(field),
            _ => problem.conductivity_along([Axis::X, Axis::Y, Axis::Z][number - 3], field),
        };
    }
    for region in &flags.regions.0 {
        let cells = read(&region.cells)?;
        problem = match &region.kind {
            WallCondition::Value(value) if region.is_pin => problem.pin(cells, read(value)?),
            kind => kind.fix(problem, cells, &mut read)?,
        };
    }
    for [at, strength] in flags.point.as_chunks().0 {
        let [strength] = strength.0[..] else {
            return Err(Error::Invalid("write --point X,Y[,Z] Q, with one number for Q".into()));
        };
        problem = problem.point_source(at.0.clone(), strength);
    }
    for condition in &flags.bc {
        let boundary = condition.kind.boundary(|text| fields.field(text))?;
        problem = condition.walls.set(problem, boundary);
    }
    Ok(problem)
}

/// The grid over its box, with its faces where the flags put them.
fn place_grid(
    flags: &GridArguments,
    fields: &FieldReader,
    fallback: Option<Grid>,
    notes: &mut Lines,
) -> Result<Grid> {
    let has_faces = |axis| flags.faces.iter().any(|faces| faces.0 == axis);
    let dimensions = if has_faces(Axis::Z) { 3 } else { 2 };
    let implied =
        (has_faces(Axis::X) && has_faces(Axis::Y)).then(|| Grid::new(vec![1; dimensions]));
    let grid = fields.grid.clone().or(implied).or(fallback).ok_or_else(|| {
        Error::Invalid(
            "there is nothing to solve; give --grid N, a field's file, or --matrix FILE".into(),
        )
    })?;
    let mut grid = fields.extent.place(grid, flags.domain.as_ref()).map(|(grid, stated)| {
        *notes = stated;
        grid
    })?;
    for Along(axis, path) in &flags.faces {
        let (faces, in_file) =
            (read_field(path.as_ref())?.values, |error: Error| error.in_file(path.as_ref()));
        let cells = fields.grid.as_ref().and_then(|grid| grid.cells().get(*axis as usize));
        if let Some(cells) = cells.filter(|&&cells| cells + 1 != faces.len()) {
            let found = faces.len();
            let message =
                format!("it has {found} faces, but {cells} cells along {axis} need {}", cells + 1);
            return Err(in_file(Error::Invalid(message)));
        }
        grid = grid.with_faces(*axis, faces.into_iter().collect::<Vec<_>>()).map_err(in_file)?;
    }
    for Along(axis, text) in &flags.spacing {
        if has_faces(*axis) {
            return Err(Error::Invalid(format!("{axis} has both --faces and --spacing; give one")));
        }
        grid = grid.graded(*axis, expression(text)?.along(*axis)?)?;
    }
    Ok(if flags.axisymmetric { grid.axisymmetric() } else { grid })
}

/// The cells and the box.
pub fn describe_grid(grid: &Grid) -> String {
    let ranges = grid.axes().iter().zip(grid.domain());
    let ranges: Vec<_> = ranges
        .map(|(axis, range)| {
            let graded = if grid.is_graded(*axis) { " (graded)" } else { "" };
            format!("{axis} in {}:{}{graded}", number(range.start), number(range.end))
        })
        .collect();
    let revolved = if grid.is_axisymmetric() { ", revolved about the y axis" } else { "" };
    format!("{grid} cells, {}{revolved}", ranges.join(", "))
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
            match &region.kind {
                WallCondition::Value(value) => format!("u = {value} in {}", region.cells),
                kind => format!("{kind} on {}", region.cells),
            },
        ));
    }
    lines
}
