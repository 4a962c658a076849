//! The parts that figures are made of.

pub mod axis;
pub mod colour_bar;
pub mod contour;
pub mod field_lines;
pub mod frame;
pub mod guide;
pub mod heading;
pub mod isolines;
pub mod legend;
pub mod outline;
pub mod series;
pub mod slice;
pub mod style;
pub mod ticks;
