//! The grammar of `WALLS` and `KIND`.

use std::fmt;
use std::str::FromStr;

use super::text::looks_like_name;
use crate::error::refuse;
use crate::{Boundary, Error, Field, Problem, Result, Wall};

const KINDS: &str = "the kinds are F (a fixed value), neumann (insulated), neumann:INFLOW, \
                     robin:H:AMBIENT, periodic and open for a wall, and floating[:FLOW] for a region";

/// `all`, or a comma list of walls.
#[derive(Clone, Debug, PartialEq)]
pub enum Walls {
    /// All that the grid has.
    All,
    /// These.
    Listed(Vec<Wall>),
}

impl FromStr for Walls {
    type Err = Error;

    fn from_str(names: &str) -> Result<Self> {
        match names.trim() {
            "all" => Ok(Self::All),
            names => Wall::parse_list(names).map(Self::Listed),
        }
    }
}

impl Walls {
    /// Whether `wall` is one of them.
    pub fn contains(&self, wall: Wall) -> bool {
        match self {
            Self::All => true,
            Self::Listed(walls) => walls.contains(&wall),
        }
    }

    /// The `problem` with this `boundary` on these walls.
    pub fn set<'a>(&self, problem: Problem<'a>, boundary: Boundary<'a>) -> Problem<'a> {
        match self {
            Self::All => problem.all_walls(boundary),
            Self::Listed(walls) => problem.walls(walls.iter().copied(), boundary),
        }
    }
}

/// A boundary condition whose fields are still in the front end's own form, `F`.
#[derive(Clone, Debug, PartialEq)]
pub enum WallCondition<F> {
    /// `F`.
    Value(F),
    /// `neumann` or `neumann:INFLOW`.
    Inflow(F),
    /// `robin:H:AMBIENT`.
    Robin(F, F),
    /// `periodic`.
    Periodic,
    /// `open`.
    Open,
    /// `floating` or `floating:FLOW`.
    Floating(F),
}

impl<F> WallCondition<F> {
    /// Reads a `KIND`, and each field in it by `field`.
    pub fn parse(text: &str, field: impl Fn(&str) -> Result<F>) -> Result<Self> {
        let text = text.trim();
        let unknown = || Error::Invalid(format!("`{text}` is no condition for a wall; {KINDS}"));
        Ok(match text.split_once(':') {
            None if text == "periodic" => Self::Periodic,
            None if text == "neumann" => Self::Inflow(field("0")?),
            None if text == "open" => Self::Open,
            None if text == "floating" => Self::Floating(field("0")?),
            Some(("floating", flow)) => Self::Floating(field(flow)?),
            None if looks_like_name(text) => Self::Value(field(text).map_err(|_| unknown())?),
            Some(("neumann", inflow)) => Self::Inflow(field(inflow)?),
            Some(("robin", both)) => {
                let (transfer, ambient) = split_fields(both, &field).ok_or_else(unknown)?;
                Self::Robin(field(transfer)?, field(ambient)?)
            }
            // A single letter is a drive.
            Some((kind, _)) if kind.len() > 1 && looks_like_name(kind) => return Err(unknown()),
            _ => Self::Value(field(text)?),
        })
    }

    /// The library's form of it, with each field made by `field`.
    pub fn boundary<'a>(
        &self,
        mut field: impl FnMut(&F) -> Result<Field<'a>>,
    ) -> Result<Boundary<'a>> {
        Ok(match self {
            Self::Value(value) => Boundary::value(field(value)?),
            Self::Inflow(inflow) => Boundary::inflow(field(inflow)?),
            Self::Robin(transfer, ambient) => Boundary::robin(field(transfer)?, field(ambient)?),
            Self::Periodic => Boundary::Periodic,
            Self::Open => Boundary::Open,
            Self::Floating(_) => refuse!("only a region can be floating; fix one along that wall"),
        })
    }

    /// The `problem` with this condition on `region`.
    pub fn fix<'a>(
        &self,
        problem: Problem<'a>,
        region: Field<'a>,
        mut field: impl FnMut(&F) -> Result<Field<'a>>,
    ) -> Result<Problem<'a>> {
        let Self::Floating(flow) = self else {
            return Ok(problem.region(region, self.boundary(field)?));
        };
        let Some(flow) = field(flow)?.constant() else {
            refuse!("a floating region's flow is one number")
        };
        Ok(problem.floating(region, flow))
    }

    /// The same, with each field in another form.
    pub fn try_map<G>(&self, mut field: impl FnMut(&F) -> Result<G>) -> Result<WallCondition<G>> {
        Ok(match self {
            Self::Value(value) => WallCondition::Value(field(value)?),
            Self::Inflow(inflow) => WallCondition::Inflow(field(inflow)?),
            Self::Robin(transfer, ambient) => {
                WallCondition::Robin(field(transfer)?, field(ambient)?)
            }
            Self::Periodic => WallCondition::Periodic,
            Self::Open => WallCondition::Open,
            Self::Floating(flow) => WallCondition::Floating(field(flow)?),
        })
    }
}

/// Splits `FIRST:SECOND`. A file's name may have colons too, as `walls.npz:h` does, so this takes the
/// first colon that a field follows, or else the very first.
fn split_fields<F>(both: &str, field: impl Fn(&str) -> Result<F>) -> Option<(&str, &str)> {
    let is_field = |text: &str| {
        let start = text.split(':').next().unwrap_or(text);
        field(start).is_ok() && field(text).is_ok()
    };
    let mut splits = both.match_indices(':').map(|(at, _)| (&both[..at], &both[at + 1..]));
    splits.find(|(_, second)| is_field(second)).or_else(|| both.split_once(':'))
}

impl<F: fmt::Display> fmt::Display for WallCondition<F> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Value(value) => value.fmt(formatter),
            Self::Inflow(inflow) => write!(formatter, "neumann:{inflow}"),
            Self::Robin(transfer, ambient) => write!(formatter, "robin:{transfer}:{ambient}"),
            Self::Periodic => formatter.write_str("periodic"),
            Self::Open => formatter.write_str("open"),
            Self::Floating(flow) => write!(formatter, "floating:{flow}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<WallCondition<f64>> {
        WallCondition::parse(text, |field| {
            field.parse().map_err(|_| Error::Invalid("no number".into()))
        })
    }

    #[test]
    fn each_kind_reads_back_as_it_is_written() {
        for text in ["1.5", "neumann:2", "robin:3:4", "periodic", "open", "floating:2"] {
            assert_eq!(parse(text).unwrap().to_string(), text);
        }
        assert_eq!(parse(" neumann ").unwrap(), WallCondition::Inflow(0.0));
    }

    #[test]
    fn a_field_may_name_a_part_of_a_file() {
        let field = |text: &str| match text.contains(".npz") || text.parse::<f64>().is_ok() {
            true => Ok(text.to_owned()),
            false => Err(Error::Invalid("no field".into())),
        };
        for [transfer, ambient] in [["a.npz:h", "20"], ["5", "a.npz:t"], ["a.npz:h", "a.npz:t"]] {
            let found = WallCondition::parse(&format!("robin:{transfer}:{ambient}"), field);
            assert_eq!(found.unwrap(), WallCondition::Robin(transfer.into(), ambient.into()));
        }
        let found = WallCondition::parse("neumann:a.npz:q", field);
        assert_eq!(found.unwrap(), WallCondition::Inflow("a.npz:q".into()));
        assert!(WallCondition::parse("dirichlet:a.npz", field).is_err());
    }

    #[test]
    fn a_wrong_kind_lists_the_kinds_and_a_wrong_field_keeps_its_own_error() {
        for text in ["insulated", "no-flux", "Neumann", "dirichlet:1", "robin:1", "periodic:1"] {
            assert!(parse(text).unwrap_err().to_string().ends_with(KINDS), "{text}");
        }
        for text in ["1+", "neumann:heat", "robin:1:air"] {
            assert_eq!(parse(text).unwrap_err().to_string(), "no number");
        }
    }
}
