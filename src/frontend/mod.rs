//! What the program and the Python binding share. It is no part of the library's interface.

mod advice;
mod outcome;
mod text;
mod walls;

pub use advice::{Setting, explain};
pub use outcome::{Fields, Outcome, Value, report_fields, summary_fields};
pub use text::looks_like_file;
pub use walls::{WallCondition, Walls};
