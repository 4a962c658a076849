//! The flags that describe a problem.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Args, FromArgMatches, value_parser};
use poisson_solve::frontend::WallCondition;
use poisson_solve::poisson::Case;

use super::values::{Along, Cells, Condition, Domain, FieldText, List, defined};

/// The flags that make a grid problem the user's own.
const OWN_PROBLEM: [&str; 16] = [
    "domain",
    "source",
    "k",
    "kx",
    "ky",
    "kz",
    "shift",
    "bc",
    "fix",
    "pin",
    "point",
    "spacing",
    "faces",
    "axisymmetric",
    "conductances",
    "constants",
];

#[derive(Args)]
pub struct ProblemArguments {
    #[command(flatten)]
    pub grid: GridArguments,
    /// Solve this system instead: .mtx, .mtx.gz, SciPy's .npz, a dense .npy, PETSc's binary
    /// format, hypre's IJ text, or `i j value` triplets in a text table
    #[arg(long, value_name = "FILE", help_heading = "Given system")]
    #[arg(conflicts_with_all = OWN_PROBLEM, conflicts_with_all = ["grid", "case"])]
    pub matrix: Option<PathBuf>,
    /// Its right-hand sides, one a column: .mtx, .npy, .npz, text, PETSc or hypre
    /// [default: A x for x[i] = 1 + (i mod 7) / 7]
    #[arg(long, value_name = "FILE", requires = "matrix", help_heading = "Given system")]
    #[arg(conflicts_with_all = OWN_PROBLEM, conflicts_with_all = ["grid", "case"])]
    pub rhs: Option<PathBuf>,
    /// The unknowns of a node, which are adjacent [default: found from the matrix]
    #[arg(long, value_name = "N", requires = "matrix", help_heading = "Given system")]
    pub block_size: Option<usize>,
    /// One row of coordinates a node, for an elastic body's rigid motions
    #[arg(long, value_name = "FILE", requires = "matrix", help_heading = "Given system")]
    pub points: Option<PathBuf>,
    /// The smooth errors, one a column
    #[arg(
        long,
        value_name = "FILE",
        requires = "matrix",
        conflicts_with = "points",
        help_heading = "Given system"
    )]
    pub near_null: Option<PathBuf>,
    /// Start from this solution [default: zero]
    #[arg(long, value_name = "FILE", help_heading = "Solver")]
    pub guess: Option<PathBuf>,
    /// Subtract each floating component's net source instead of refusing it
    #[arg(long, help_heading = "Solver")]
    pub balance: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Grid problem")]
pub struct GridArguments {
    /// Cells along each axis; N is NxN [default: the shape of a field's file]
    #[arg(long, value_name = "N|NXxNY[xNZ]", allow_hyphen_values = true)]
    pub grid: Option<Cells>,
    /// The built-in problem that --grid alone solves [default: dirichlet]
    #[arg(long, value_name = "CASE", conflicts_with_all = OWN_PROBLEM)]
    #[arg(value_parser = PossibleValuesParser::new(["dirichlet", "neumann"]).map(|name| if name == "neumann" { Case::Neumann } else { Case::Dirichlet }))]
    pub case: Option<Case>,
    /// The box [default: from the voxel size that a file states, or else x in 0:1, square cells]
    #[arg(long, value_name = "X0:X1,Y0:Y1[,Z0:Z1]", allow_hyphen_values = true)]
    pub domain: Option<Domain>,
    /// Cell widths along an axis in proportion to F, an expression in its coordinate; repeatable
    #[arg(long, value_name = "AXIS=F")]
    pub spacing: Vec<Along>,
    /// The coordinates of the faces along an axis; repeatable
    #[arg(long, value_name = "AXIS=FILE")]
    pub faces: Vec<Along>,
    /// In 2D, x is the radius and y the axis; flows and integrals are over the whole revolution
    #[arg(long)]
    pub axisymmetric: bool,
    /// A named constant for expressions; repeatable
    #[arg(long = "let", value_name = "NAME=VALUE", value_parser = defined)]
    pub constants: Vec<String>,
    /// A point source of strength Q: a charge or a well; repeatable
    #[arg(long, value_names = ["X,Y[,Z]", "Q"], num_args = 2, allow_hyphen_values = true)]
    pub point: Vec<List>,
    /// Report the flows from each --fix region for a unit value on each: the capacitance matrix
    #[arg(long)]
    pub conductances: bool,
    /// The source f [default: 0]
    #[arg(long, value_name = "F", allow_hyphen_values = true)]
    pub source: Option<FieldText>,
    /// The conductivity k; 0 is an insulating solid [default: 1]
    #[arg(long, value_name = "F", allow_hyphen_values = true)]
    pub k: Option<FieldText>,
    /// k along x only
    #[arg(long, value_name = "F", allow_hyphen_values = true)]
    pub kx: Option<FieldText>,
    /// k along y only
    #[arg(long, value_name = "F", allow_hyphen_values = true)]
    pub ky: Option<FieldText>,
    /// k along z only
    #[arg(long, value_name = "F", allow_hyphen_values = true)]
    pub kz: Option<FieldText>,
    /// The coefficient c [default: 0]
    #[arg(long, value_name = "F", allow_hyphen_values = true)]
    pub shift: Option<FieldText>,
    /// The condition on some walls; repeatable, and a later one overrides. bottom and top are ymin
    /// and ymax, in 3D too [default: all=0]
    #[arg(long, value_name = "WALLS=KIND")]
    pub bc: Vec<Condition>,
    #[command(flatten)]
    pub regions: Regions,
}

impl GridArguments {
    /// The built-in problem, if no flag describes another.
    pub fn built_in(&self) -> Option<Case> {
        let fields = [&self.source, &self.k, &self.kx, &self.ky, &self.kz, &self.shift];
        let is_bare = fields.iter().all(|field| field.is_none()) && self.domain.is_none();
        let is_plain = self.spacing.is_empty() && self.faces.is_empty() && !self.axisymmetric;
        (is_bare
            && is_plain
            && self.point.is_empty()
            && self.bc.is_empty()
            && self.regions.0.is_empty())
        .then(|| self.case.unwrap_or_default())
    }
}

pub struct Region {
    pub is_pin: bool,
    pub cells: FieldText,
    pub kind: WallCondition<FieldText>,
}

/// `--fix` and `--pin` together, in the order given, which derived parsing would lose.
pub struct Regions(pub Vec<Region>);

impl Args for Regions {
    fn augment_args(command: clap::Command) -> clap::Command {
        let flag = |name: &'static str, help: &'static str| {
            let names = ["REGION", if name == "fix" { "KIND" } else { "F" }];
            let pair = Arg::new(name).long(name).help(help).value_names(names).num_args(2);
            pair.action(ArgAction::Append)
                .allow_hyphen_values(true)
                .value_parser(value_parser!(String))
        };
        command
            .arg(flag(
                "fix",
                "On the region's surface: F, neumann[:F], robin:H:AMBIENT or floating[:FLOW]; repeatable",
            ))
            .arg(flag(
                "pin",
                "The value holds at the region's cell centres, as in image editing; repeatable",
            ))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Regions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut placed = Vec::new();
        for name in ["fix", "pin"] {
            let values: Vec<String> =
                matches.get_many(name).into_iter().flatten().cloned().collect();
            for ([cells, value], place) in values
                .as_chunks()
                .0
                .iter()
                .cloned()
                .zip(matches.indices_of(name).into_iter().flatten().step_by(2))
            {
                let invalid = |text: &str, error| {
                    let message = format!("invalid value '{text}' for '--{name}': {error}\n");
                    clap::Error::raw(clap::error::ErrorKind::ValueValidation, message)
                };
                let kind = match name {
                    "fix" => WallCondition::parse(&value, str::parse),
                    _ => value.parse().map(WallCondition::Value),
                };
                let cells = cells.parse().map_err(|error| invalid(&cells, error))?;
                let kind = kind.map_err(|error| invalid(&value, error))?;
                placed.push((place, Region { is_pin: name == "pin", cells, kind }));
            }
        }
        placed.sort_by_key(|(place, _)| *place);
        Ok(Self(placed.into_iter().map(|(_, region)| region).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
