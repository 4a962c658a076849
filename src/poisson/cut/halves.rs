//! The halves of the links from a cut cell's centre to its faces, and where they meet electrodes.

use crate::poisson::medium::SOLID;

/// The flux along a link that grazes a conductor is taken to change by this factor at most.
const MOST_SPREAD: f64 = 4.0;

/// Where the line from a cell's centre to a face meets an electrode.
#[derive(Clone, Copy)]
pub(in crate::poisson) struct Contact {
    pub label: u16,
    /// Of the angle between the line and the surface's normal.
    pub cosine: f32,
    /// Known on a smooth conductor.
    pub curvature: Option<Curvature>,
    /// The coordinate along the line.
    pub position: f64,
    /// From there to the centre, the face or the contact before.
    pub resistance: f64,
}

/// The second derivative of `u` along a link, where it meets a conductor.
#[derive(Clone, Copy)]
pub(in crate::poisson) struct Curvature {
    /// The flux along the link is the cosine times that through the surface. This is the derivative
    /// of that factor, for each width of the cell.
    pub spreading: f32,
    /// The share of the source that changes the flux along the link: the square of the cosine, if
    /// `k` is isotropic.
    pub bending: f32,
}

impl Contact {
    /// A link's drop gives the flux halfway from its `node` to the contact, but the cell's balance
    /// needs that on its `face`. This is the second over the first, and over the flux through the
    /// surface. The places are measured from the contact, in widths of its cell.
    pub fn flux_on_face(&self, [node, face]: [f64; 2]) -> (f64, f32) {
        let Some(Curvature { spreading, .. }) = self.curvature else { return (1.0, self.cosine) };
        let share = |at: f64| f64::from(self.cosine) + f64::from(spreading) * at;
        let factor = share(face) / share(node / 2.0).max(f64::EPSILON);
        (factor.clamp(1.0 / MOST_SPREAD, MOST_SPREAD), share(face) as f32)
    }
}

/// From a cell's centre to one of its faces.
#[derive(Clone, Copy)]
pub(in crate::poisson) struct Half {
    /// The area of the face that conducts.
    pub open: f64,
    /// The label of what covers most of the rest.
    pub cover: u16,
    /// From the centre to the face, or infinite if an electrode is in the way.
    pub resistance: f64,
    /// The first electrode on the way out, and on the way in.
    pub outward: Option<Contact>,
    pub inward: Option<Contact>,
}

impl Half {
    pub const CLOSED: Self =
        Self { open: 0.0, cover: SOLID, resistance: f64::INFINITY, outward: None, inward: None };
}

/// The halves of one cell that differ from an uncut cell's. They are read many times over, so the
/// contacts, which are large and few, are kept apart.
#[derive(Default)]
pub(in crate::poisson) struct Halves {
    /// A bit for each of `faces`, by axis and then by side.
    present: u8,
    /// The open area, the resistance and the cover.
    faces: Vec<(f64, f64, u16)>,
    /// With its half's bit, and whether it is the inward one.
    contacts: Vec<((u8, bool), Contact)>,
}

/// Cells that a plane cuts in the same way differ by the rounding of their coordinates.
pub(in crate::poisson) fn is_alike(a: f64, b: f64) -> bool {
    a == b || (a - b).abs() <= 1e-12 * a.abs().min(b.abs())
}

fn bit(axis: usize, is_upper: bool) -> u8 {
    1 << (2 * axis + usize::from(is_upper))
}

impl Halves {
    /// They must come by axis and then by side.
    pub fn push(&mut self, axis: usize, is_upper: bool, half: Half) {
        let own = bit(axis, is_upper);
        self.present |= own;
        self.faces.push((half.open, half.resistance, half.cover));
        self.contacts.extend(half.outward.map(|contact| ((own, false), contact)));
        self.contacts.extend(half.inward.map(|contact| ((own, true), contact)));
    }

    pub fn has(&self, axis: usize, is_upper: bool) -> bool {
        self.present & bit(axis, is_upper) != 0
    }

    #[inline]
    pub fn get(&self, axis: usize, is_upper: bool) -> Option<Half> {
        let own = self.has(axis, is_upper).then(|| bit(axis, is_upper))?;
        let (open, resistance, cover) =
            self.faces[(self.present & (own - 1)).count_ones() as usize];
        let find =
            |is_inward| self.contacts.iter().find(|one| one.0 == (own, is_inward)).map(|one| one.1);
        Some(Half { open, cover, resistance, outward: find(false), inward: find(true) })
    }

    /// Whether they would give the same links.
    pub fn is_like(&self, other: &Self) -> bool {
        let is_same =
            |(a, b): (&(f64, f64, u16), &(f64, f64, u16))| is_alike(a.0, b.0) && is_alike(a.1, b.1);
        self.present == other.present && self.faces.iter().zip(&other.faces).all(is_same)
    }

    pub fn contacts(&self) -> impl Iterator<Item = Contact> {
        self.contacts.iter().map(|one| one.1)
    }
}
