//! The processes that share one problem. Usually there is one, and nothing here does anything.

use std::sync::Arc;

use bytemuck::Pod;

use crate::error::refuse;
use crate::kernel::vector::Extremes;
use crate::{Error, Result};

/// The two kinds of message that a communicator is built on. Every process makes the same calls.
pub(crate) trait Transport: Send + Sync {
    fn rank(&self) -> usize;
    fn ranks(&self) -> usize;
    /// The first layer of each rank and the end of the last, if the caller chose them.
    fn bounds(&self) -> Option<&[usize]>;
    /// Every process's bytes, by rank.
    fn gather(&self, own: &[u8]) -> Vec<Vec<u8>>;
    /// Sends and receives all at once. Messages between two ranks arrive in order.
    fn exchange(&self, outgoing: &[(usize, &[u8])], incoming: &mut [(usize, &mut [u8])]);
}

#[derive(Clone, Default)]
pub(crate) struct Communicator(pub Option<Arc<dyn Transport>>);

impl Communicator {
    pub const ALONE: Self = Self(None);

    pub fn is_alone(&self) -> bool {
        self.0.is_none()
    }

    pub fn rank(&self) -> usize {
        self.0.as_ref().map_or(0, |transport| transport.rank())
    }

    pub fn ranks(&self) -> usize {
        self.0.as_ref().map_or(1, |transport| transport.ranks())
    }

    pub fn bounds(&self) -> Option<&[usize]> {
        self.0.as_ref()?.bounds()
    }

    /// Refuses a box of that many `layers`, if the caller's slabs add up to another number.
    pub fn check_layers(&self, layers: usize) -> Result<()> {
        match self.bounds().and_then(<[_]>::last) {
            Some(&all) if all != layers => {
                refuse!("the ranks hold {all} layers in all, but the grid has {layers}")
            }
            _ => Ok(()),
        }
    }

    /// Every process's values, by rank.
    pub fn gather<T: Pod>(&self, own: &[T]) -> Vec<Vec<T>> {
        let Some(transport) = &self.0 else { return vec![own.to_vec()] };
        let values = |bytes: &Vec<u8>| {
            bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()
        };
        transport.gather(bytemuck::cast_slice(own)).iter().map(values).collect()
    }

    /// Folds `values` over the processes in rank order, so that all get the same bits.
    pub fn combine(&self, values: &mut [f64], combine: fn(f64, f64) -> f64) {
        if self.is_alone() {
            return;
        }
        let all = self.gather(values);
        for (at, value) in values.iter_mut().enumerate() {
            *value = all[1..].iter().fold(all[0][at], |total, part| combine(total, part[at]));
        }
    }

    pub fn sums<const N: usize>(&self, mut own: [f64; N]) -> [f64; N] {
        self.combine(&mut own, |a, b| a + b);
        own
    }

    pub fn sum(&self, own: f64) -> f64 {
        self.sums([own])[0]
    }

    pub fn any(&self, own: bool) -> bool {
        self.sum(own.into()) > 0.0
    }

    /// The norm of a vector, from the norm of each process's part.
    pub fn norm(&self, own: f64) -> f64 {
        let mut norm = [own];
        self.combine(&mut norm, f64::hypot);
        norm[0]
    }

    pub fn extremes(&self, own: Extremes) -> Extremes {
        let mut both = [-own.min, own.max];
        self.combine(&mut both, f64::max);
        Extremes { min: -both[0], max: both[1] }
    }

    /// Makes all fail if any did, so that none waits for ever. Those that did not take the message
    /// of the first that did.
    pub fn agree<T>(&self, own: Result<T>) -> Result<T> {
        if self.is_alone() {
            return own;
        }
        let message = own.as_ref().err().map(Error::to_string).unwrap_or_default();
        match self.gather(message.as_bytes()).iter().find(|message| !message.is_empty()) {
            Some(message) if own.is_ok() => {
                Err(Error::Invalid(String::from_utf8_lossy(message).into_owned()))
            }
            _ => own,
        }
    }
}
