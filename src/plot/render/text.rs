//! The embedded typeface: measuring, fitting and styling text.

use std::sync::LazyLock;

use ab_glyph::{Font as _, FontRef, Glyph, ScaleFont, point};
use plotters::style::text_anchor::{HPos, Pos, VPos};
use plotters::style::{FontDesc, FontFamily, FontStyle, FontTransform, RGBColor, TextStyle};

use super::geometry::SUBPIXELS;

pub static TYPEFACE: LazyLock<FontRef<'static>> = LazyLock::new(|| {
    FontRef::try_from_slice(notosans::REGULAR_TTF).expect("the embedded font is valid")
});

/// What an SVG viewer should use: our typeface, or else one that is no wider.
const FAMILIES: &str = "Noto Sans, Open Sans, Helvetica, Arial, Liberation Sans, sans-serif";

/// plotters gives a font's size in these units to the em.
pub const PLOTTERS_EM: f64 = 1.24 * SUBPIXELS;

#[rustfmt::skip]
const SUPERSCRIPTS: [(char, char); 11] = [
    ('0', '⁰'), ('1', '¹'), ('2', '²'), ('3', '³'), ('4', '⁴'), ('5', '⁵'),
    ('6', '⁶'), ('7', '⁷'), ('8', '⁸'), ('9', '⁹'), ('−', '⁻'),
];

/// Which part of a line of text lies at its position. Vertically, that is always the middle.
#[derive(Clone, Copy)]
pub enum Align {
    Left,
    Centre,
    /// Centred, and read from bottom to top, unless it is a lone letter.
    Upward,
}

#[derive(Clone, Copy)]
pub struct Font {
    /// Pixels to the em.
    size: f64,
    grey: u8,
}

impl Font {
    pub const TITLE: Self = Self { size: 28.0, grey: 0x11 };
    pub const LABEL: Self = Self { size: 21.0, grey: 0x22 };
    pub const NOTE: Self = Self { size: 19.0, grey: 0x55 };
    pub const TICK: Self = Self { size: 19.0, grey: 0x33 };
    pub const CONTOUR: Self = Self { size: 16.0, grey: 0x22 };

    pub fn in_grey(self, grey: u8) -> Self {
        Self { grey, ..self }
    }

    pub fn width(self, text: &str) -> f64 {
        typeset(&printable(text), self.size).1
    }

    pub fn widest<'a>(self, texts: impl IntoIterator<Item = &'a String>) -> f64 {
        texts.into_iter().map(|text| self.width(text)).fold(0.0, f64::max)
    }

    /// Drops the middle of a text that is too wide, since a path says most at its ends.
    pub fn shorten(self, text: &str, room: f64) -> String {
        if self.width(text) <= room {
            return text.to_owned();
        }
        let letters: Vec<char> = text.chars().collect();
        let keeping = |each_end: usize| -> String {
            let (head, tail) = (&letters[..each_end], &letters[letters.len() - each_end..]);
            head.iter().chain(&['…']).chain(tail).collect()
        };
        let counts: Vec<usize> = (1..letters.len() / 2).collect();
        keeping(counts.partition_point(|&count| self.width(&keeping(count)) <= room))
    }

    pub fn style(self, align: Align) -> TextStyle<'static> {
        let (anchor, turn) = match align {
            Align::Left => (HPos::Left, FontTransform::None),
            Align::Centre => (HPos::Center, FontTransform::None),
            Align::Upward => (HPos::Center, FontTransform::Rotate270),
        };
        FontDesc::new(FontFamily::Name(FAMILIES), self.size * PLOTTERS_EM, FontStyle::Normal)
            .transform(turn)
            .color(&RGBColor(self.grey, self.grey, self.grey))
            .pos(Pos::new(anchor, VPos::Center))
    }
}

/// Replaces what XML forbids or one line cannot show. plotters escapes the rest.
pub fn printable(text: &str) -> String {
    text.replace(char::is_whitespace, " ")
        .replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), "\u{fffd}")
}

/// Writes a number as an exponent.
pub fn superscript(number: i32) -> String {
    let raise = |plain| SUPERSCRIPTS.iter().find(|pair| pair.0 == plain).map(|pair| pair.1);
    number.to_string().replace('-', "−").chars().filter_map(raise).collect()
}

/// Sets glyphs along a baseline from the origin, and returns them with their total width.
pub fn typeset(text: &str, em: f64) -> (Vec<Glyph>, f64) {
    let ems_a_line = TYPEFACE.height_unscaled() / TYPEFACE.units_per_em().unwrap_or(1000.0);
    let mut width = 0.0;
    let place = |letter| {
        // The typeface lacks a raised minus, and its raised digits are tiny.
        let (letter, size, lift) = match SUPERSCRIPTS.iter().find(|pair| pair.1 == letter) {
            Some(&(plain, _)) => (plain, 0.76, 0.38),
            None => (letter, 1.0, 0.0),
        };
        let font = TYPEFACE.as_scaled(size * em as f32 * ems_a_line);
        let position = point(width, -(lift * em as f32).round());
        let glyph = Glyph { position, ..font.scaled_glyph(letter) };
        width += font.h_advance(glyph.id);
        glyph
    };
    (text.chars().map(place).collect(), width.into())
}
