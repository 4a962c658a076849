//! The fields of a wall's or a region's condition.

use crate::Result;
use crate::poisson::Boundary;
use crate::poisson::mesh::Mesh;
use crate::poisson::reader::Reader;

/// A wall's or a region's condition, ready to be read.
pub(in crate::poisson) struct Condition<'a> {
    /// The value, the inflow or the ambient value.
    pub given: Reader<'a>,
    pub transfer: Option<Reader<'a>>,
    pub is_inflow: bool,
}

impl<'a> Condition<'a> {
    /// `None` for a surface that nothing crosses. `name` names each of its fields.
    pub fn new(
        mesh: &'a Mesh,
        boundary: &'a Boundary,
        wall: Option<usize>,
        name: impl Fn(&str) -> String,
    ) -> Result<Option<Self>> {
        let read = |what, field| mesh.reader(name(what), field, wall);
        let (given, transfer) = match boundary {
            Boundary::Periodic | Boundary::Open => return Ok(None),
            Boundary::Inflow(inflow) if inflow.constant() == Some(0.0) => return Ok(None),
            Boundary::Inflow(inflow) => (read("inflow", inflow)?, None),
            Boundary::Value(value) => (read("value", value)?, None),
            Boundary::Robin { transfer, ambient } => {
                (read("ambient value", ambient)?, Some(read("coefficient of transfer", transfer)?))
            }
        };
        Ok(Some(Self { given, transfer, is_inflow: matches!(boundary, Boundary::Inflow(_)) }))
    }
}
