//! A pair of axes at a place on the page.

use plotters::prelude::{ChartBuilder, DrawingBackend, WHITE};

use super::axis::Axis;
use super::style::{AXIS, GRID, MINOR_GRID};
use crate::Result;
use crate::plot::render::{Align, Canvas, Font, Pen, Point, Rect, failure, printable, subpixels};

pub const TICK_LENGTH: f64 = 6.0;
/// The room under a frame for its ticks and the name of its axis.
pub const FOOT: f64 = 80.0;

/// The room beside a frame for its ticks and the name of its axis.
pub fn side(axis: &Axis) -> f64 {
    (axis.label_width() + 62.0).ceil()
}

#[derive(Clone, Debug)]
pub struct Frame {
    pub rect: Rect,
    pub x: Axis,
    pub y: Axis,
}

impl Frame {
    /// Where a data point lies on the page, if it can be shown.
    pub fn locate(&self, (x, y): (f64, f64)) -> Option<Point> {
        Some(self.rect.at(self.x.fraction(x)?, self.y.fraction(y)?))
    }

    /// Draws the box, its ticks and the names of the axes, with or without a grid.
    pub fn draw(
        &self,
        canvas: &Canvas<impl DrawingBackend>,
        [x_name, y_name]: [&str; 2],
        grid: bool,
    ) -> Result<()> {
        let Rect { left, top, width, height } = self.rect;
        let side = side(&self.y);
        let with_labels =
            Rect { left: left - side, top, width: width + side, height: height + FOOT };
        let area = canvas.area(with_labels);
        let mut chart = ChartBuilder::on(&area)
            .x_label_area_size(subpixels(FOOT))
            .y_label_area_size(subpixels(side))
            .build_cartesian_2d(&self.x, &self.y)
            .map_err(failure)?;
        let mut mesh = chart.configure_mesh();
        if !grid {
            mesh.disable_mesh();
        }
        mesh.axis_style(AXIS.style())
            .bold_line_style(GRID.style())
            .light_line_style(MINOR_GRID.style())
            .set_all_tick_mark_size(subpixels(TICK_LENGTH))
            .label_style(Font::TICK.style(Align::Centre))
            .x_label_formatter(&|&fraction| printable(self.x.label_at(fraction)))
            .y_label_formatter(&|&fraction| printable(self.y.label_at(fraction)))
            .draw()
            .map_err(failure)?;
        canvas.outline(self.rect, AXIS)?;
        self.draw_breaks(canvas)?;

        let under = (left + width / 2.0, top + height + 56.0);
        let beside = (left - side + 22.0, top + height / 2.0);
        canvas.text_within(width + 40.0, x_name, under, Font::LABEL, Align::Centre)?;
        canvas.text_within(height + 40.0, y_name, beside, Font::LABEL, Align::Upward)
    }

    fn draw_breaks(&self, canvas: &Canvas<impl DrawingBackend>) -> Result<()> {
        let on_x = self.x.break_fraction().map(|across| self.rect.at(across, 0.0));
        let on_y = self.y.break_fraction().map(|up| self.rect.at(0.0, up));
        for (x, y) in on_x.into_iter().chain(on_y) {
            let slash = |shift: f64| [(x - 7.0, y + 4.0 + shift), (x + 7.0, y - 4.0 + shift)];
            canvas.line(&slash(0.0), Pen::solid(WHITE, 5.0))?;
            canvas.line(&slash(-3.0), AXIS)?;
            canvas.line(&slash(3.0), AXIS)?;
        }
        Ok(())
    }
}
