//! Chooses the coarse unknowns: a maximal independent set in the graph of strong neighbours.

use crate::kernel::Buffer;
use crate::sparse::Rows;

/// The number of a fine unknown on the coarse level.
pub(super) const FINE: u32 = u32::MAX;
/// Paths do not lead through rows longer than this, or a dense row would be read once for each
/// other.
const HUB: usize = 128;

pub(super) struct Splitting {
    /// Each unknown's number on the coarse level, or [`FINE`].
    pub numbers: Buffer<u32>,
    /// The unknown that each coarse one is.
    pub coarse: Vec<u32>,
}

/// Takes each unknown in turn as coarse unless it depends on a coarse one, directly or, if
/// `aggressive`, through a neighbour. One serial sweep gives the regular patterns that random
/// parallel choices lack, in a small part of the set-up's time.
pub(super) fn split(strong: Rows, aggressive: bool) -> Splitting {
    const COARSE: u8 = 2;
    const NEAR: u8 = 1;
    let (mut numbers, mut states) =
        (Buffer::zeros(strong.len()), Buffer::<u8>::zeros(strong.len()));
    let (states, mut coarse) = (&mut *states, Vec::new());
    let neighbours = |row| strong.columns[strong.span(row)].iter().map(|&column| column as usize);
    for (row, number) in numbers.iter_mut().enumerate() {
        let around = |row| neighbours(row).fold(0, |seen, neighbour| seen | states[neighbour]);
        let seen = around(row);
        let leads_to_coarse = |neighbour| {
            neighbour > row && neighbours(neighbour).len() <= HUB && around(neighbour) & COARSE != 0
        };
        let is_covered = seen & COARSE != 0
            || aggressive && (seen & NEAR != 0 || neighbours(row).any(leads_to_coarse));
        if is_covered || neighbours(row).len() == 0 {
            (*number, states[row]) = (FINE, states[row] | (seen / COARSE));
        } else {
            (*number, states[row]) = (coarse.len() as u32, COARSE);
            coarse.push(row as u32);
            for earlier in neighbours(row)
                .filter(|&neighbour| neighbour < row && neighbours(neighbour).len() <= HUB)
            {
                states[earlier] |= u8::from(neighbours(earlier).any(|back| back == row));
            }
        }
    }
    Splitting { numbers, coarse }
}
