//! The caller's own names in expressions.

use super::operations::{function, operator};
use crate::Result;
use crate::error::refuse;

/// Words of expressions and of conditions, beside the functions and operators.
const RESERVED: [&str; 12] =
    ["x", "y", "z", "e", "pi", "π", "not", "neumann", "robin", "periodic", "open", "floating"];

pub(super) struct Names<'a> {
    constants: &'a [(String, f64)],
    pub arrays: &'a [String],
}

impl<'a> Names<'a> {
    pub fn new(constants: &'a [(String, f64)], arrays: &'a [String]) -> Result<Self> {
        let all: Vec<&str> =
            constants.iter().map(|one| &one.0).chain(arrays).map(String::as_str).collect();
        for (at, name) in all.iter().enumerate() {
            let is_word = name.chars().all(|next| next.is_alphanumeric() || next == '_');
            if !name.starts_with(char::is_alphabetic) || !is_word {
                refuse!("`{name}` is no name; use a letter, and then letters, digits and _");
            }
            let is_operation = function(name).is_some() || operator(name).is_some();
            if is_operation || RESERVED.contains(name) || all[..at].contains(name) {
                refuse!("`{name}` already has a meaning; choose another name");
            }
        }
        Ok(Self { constants, arrays })
    }

    pub fn constant(&self, name: &str) -> Option<f64> {
        self.constants.iter().find(|known| known.0 == name).map(|known| known.1)
    }
}
