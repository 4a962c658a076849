//! What the program makes of a solution: studies, fields, effective conductivities and pictures.
#![cfg(feature = "cli")]

mod coverage;
mod effective;
mod fields;
mod folder;
mod manual;
mod pictures;
mod study;
