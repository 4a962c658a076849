//! The solver, checked against closed forms and against solves that share no code with it.

mod elimination;
mod network;
mod support;

mod allocation;
#[cfg(feature = "cli")]
mod command_line;
mod contrast;
mod convergence;
mod differential;
mod fft;
mod general;
mod grid_inputs;
mod known_answers;
mod matrix_inputs;
mod multigrid;
mod precision;
mod random;
mod reuse;
mod sparse;
mod systems;
mod threads;
