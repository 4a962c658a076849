//! Chooses the coarse unknowns: a maximal independent set in the graph of strong neighbours.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use super::sweep::{Sweep, select, shared_zeros};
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
    pub coarse: Buffer<u32>,
}

/// Takes each unknown in turn as coarse unless it depends on a coarse one, directly or, if
/// `aggressive`, through a neighbour. A sweep gives the regular patterns that random choices lack.
pub(super) fn split(strong: Rows, sweep: Sweep, aggressive: bool) -> Splitting {
    const VISITED: u8 = 4;
    const COARSE: u8 = 2;
    const NEAR: u8 = 1;
    let states: &[AtomicU8] = &shared_zeros(strong.len());
    let state = |row: usize| states[row].load(Relaxed);
    let neighbours = |row| strong.columns[strong.span(row)].iter().map(|&column| column as usize);
    let around = |row| neighbours(row).fold(0, |seen, neighbour| seen | state(neighbour));
    let passes =
        |row: usize, visited: u8| state(row) & VISITED == visited && neighbours(row).len() <= HUB;
    sweep.run(|rows| {
        for row in rows {
            let seen = around(row);
            let leads_to_coarse =
                |neighbour| passes(neighbour, 0) && around(neighbour) & COARSE != 0;
            let is_covered = seen & COARSE != 0
                || aggressive && (seen & NEAR != 0 || neighbours(row).any(leads_to_coarse));
            if is_covered || neighbours(row).len() == 0 {
                states[row].store(VISITED | ((seen & COARSE) / COARSE), Relaxed);
                continue;
            }
            states[row].store(VISITED | COARSE, Relaxed);
            for earlier in
                neighbours(row).filter(|&neighbour| aggressive && passes(neighbour, VISITED))
            {
                let is_near = neighbours(earlier).any(|back| back == row);
                states[earlier].store(state(earlier) | u8::from(is_near), Relaxed);
            }
        }
    });
    let [coarse, numbers] = select(strong.len(), |row| state(row) & COARSE != 0);
    Splitting { numbers, coarse }
}
