//! Turns one drawing into either format.

mod bitmap;
mod canvas;
mod geometry;
mod smooth;
mod text;

use base64::prelude::{BASE64_STANDARD, Engine};
use plotters::prelude::{DrawingBackend, SVGBackend};

pub use bitmap::Bitmap;
pub use canvas::{Canvas, Pen, failure};
pub use geometry::{Point, Rect, between, pieces, subpixel, subpixels};
pub use text::{Align, Font, printable, superscript};

use crate::Result;
use smooth::SmoothBackend;

/// A figure, described once for every back end.
pub trait Drawing {
    /// Width and height, in pixels.
    fn size(&self) -> (usize, usize);

    /// Bitmaps that lie under everything else, each with its top left corner.
    fn underlay(&self) -> Vec<(Point, Bitmap)> {
        Vec::new()
    }

    /// Draws the lines and text.
    fn draw(&self, canvas: &Canvas<impl DrawingBackend>) -> Result<()>;
}

pub fn png(drawing: &impl Drawing) -> Result<Vec<u8>> {
    let mut page = Bitmap::white(drawing.size());
    for ((left, top), bitmap) in drawing.underlay() {
        page.paste(&bitmap, left as usize, top as usize);
    }
    drawing.draw(&Canvas::new(SmoothBackend::new(&mut page)))?;
    page.to_png()
}

pub fn svg(drawing: &impl Drawing) -> Result<String> {
    let (width, height) = drawing.size();
    let (across, down) = subpixel((width as f64, height as f64));
    let mut strokes = String::new();
    let backend = SVGBackend::with_string(&mut strokes, (across as u32, down as u32));
    drawing.draw(&Canvas::new(backend))?;
    let images: String = drawing.underlay().iter().map(svg_image).collect::<Result<_>>()?;
    Ok(format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"
 width="{width}" height="{height}" viewBox="0 0 {across} {down}"
 stroke-linecap="round" stroke-linejoin="round">
<rect width="100%" height="100%" fill="white"/>
{images}{strokes}</svg>
"#
    ))
}

fn svg_image((corner, bitmap): &(Point, Bitmap)) -> Result<String> {
    let (x, y) = subpixel(*corner);
    let (width, height) = subpixel((bitmap.width as f64, bitmap.height as f64));
    let data = BASE64_STANDARD.encode(bitmap.to_png()?);
    Ok(format!(
        r#"<image x="{x}" y="{y}" width="{width}" height="{height}"
 xlink:href="data:image/png;base64,{data}"/>
"#
    ))
}
