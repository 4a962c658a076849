//! Splits a line into cells.

use std::borrow::Cow;
use std::cell::RefCell;

use csv_core::{Reader, ReaderBuilder};
use memchr::{memchr, memchr2};

/// In the order in which they are tried. The space stands for any run of spaces and tabs.
pub(super) const SEPARATORS: [u8; 4] = [b';', b'\t', b',', b' '];

thread_local! {
    /// One for each separator, because building a reader costs more than reading a line.
    static READERS: RefCell<[Reader; 4]> =
        RefCell::new(SEPARATORS.map(|separator| ReaderBuilder::new().delimiter(separator).build()));
}

pub(super) struct Cells<'a> {
    /// The cells, with no separator inside any.
    text: Cow<'a, [u8]>,
    separator: u8,
}

impl<'a> Cells<'a> {
    /// The cells of `line`, up to the last that is not empty.
    pub fn of(line: &'a [u8], separator: u8) -> Self {
        if memchr(b'"', line).is_none() {
            return Self::plain(line, separator);
        }
        let mut text = unquoted(line, separator);
        text.truncate(trim_end(&text, b'\n').len());
        Self { text: text.into(), separator: b'\n' }
    }

    /// The same, if no quotes enclose a separator. Rows of numbers try this first, because `csv`
    /// took 34 ns to split and parse a cell of 17 digits, against 26 ns.
    pub fn plain(line: &'a [u8], separator: u8) -> Self {
        Self { text: trim_end(line, separator).into(), separator }
    }

    /// Each cell without its padding and quotes.
    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        let (mut rest, separator) = (&*self.text, self.separator);
        std::iter::from_fn(move || {
            let end = if separator == b' ' {
                rest = rest.trim_ascii_start();
                memchr2(b' ', b'\t', rest)
            } else {
                memchr(separator, rest)
            };
            let cell = rest.get(..end.unwrap_or(rest.len())).filter(|_| !rest.is_empty())?;
            rest = rest.get(cell.len() + 1..).unwrap_or_default();
            // `csv` too leaves the quotes, where they follow padding.
            Some(match cell.trim_ascii() {
                [b'"', inner @ .., b'"'] => inner.trim_ascii(),
                cell => cell,
            })
        })
    }

    pub fn len(&self) -> usize {
        self.iter().count()
    }

    pub fn first(&self) -> &[u8] {
        self.iter().next().unwrap_or_default()
    }
}

fn trim_end(line: &[u8], separator: u8) -> &[u8] {
    let is_filler = |&byte: &u8| byte == separator || byte.is_ascii_whitespace();
    &line[..line.iter().rposition(|byte| !is_filler(byte)).map_or(0, |last| last + 1)]
}

/// The cells of `line`, each ending in a line feed, which none can hold.
fn unquoted(line: &[u8], separator: u8) -> Vec<u8> {
    let is_spaced = separator == b' ';
    let spaced = |&byte: &u8| if byte == b'\t' { b' ' } else { byte };
    let line: Cow<[u8]> = if is_spaced { line.iter().map(spaced).collect() } else { line.into() };
    let (mut rest, mut text, mut len) = (line.trim_ascii_end(), vec![0; line.len() + 1], 0);
    READERS.with_borrow_mut(|readers| {
        let reader = &mut readers[memchr(separator, &SEPARATORS).unwrap_or_default()];
        reader.reset();
        while !rest.is_empty() {
            let (_, read, written) = reader.read_field(rest, &mut text[len..]);
            (rest, len) = (&rest[read..], len + written);
            if written > 0 || !is_spaced {
                text[len] = b'\n';
                len += 1;
            }
        }
    });
    text.truncate(len);
    text
}
