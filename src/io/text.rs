//! What the text formats share: lines in pieces that threads can take, and numbers both ways.

use std::io::{Read, Write};
use std::ops::Range;

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use memchr::{memchr_iter, memrchr};

use super::damaged;
use crate::Result;
use crate::error::refuse;
use crate::kernel::blocks::{self, Blocks, WORTH_SHARING};
use crate::kernel::ensure_room;

/// Bytes in a piece: enough to repay a thread, and few enough to stay in its cache.
const PIECE: usize = 1 << 18;

/// Whole lines, each ending in a line feed.
pub(super) struct Piece {
    pub bytes: Vec<u8>,
    /// The number in the file of the first line, from 1.
    pub first_line: usize,
    pub line_count: usize,
}

impl Piece {
    /// Each line's number, and its bytes without the line feed.
    pub fn lines(&self) -> impl Iterator<Item = (usize, &[u8])> {
        let mut start = 0;
        let lines = memchr_iter(b'\n', &self.bytes)
            .map(move |end| &self.bytes[std::mem::replace(&mut start, end + 1)..end]);
        (self.first_line..).zip(lines)
    }
}

/// Cuts a stream of text into [`Piece`]s.
pub(super) struct Pieces<R> {
    source: DecodeReaderBytes<R, Vec<u8>>,
    unfinished_line: Vec<u8>,
    next_line: usize,
    longest_line: usize,
}

impl<R: Read> Pieces<R> {
    pub fn new(source: R, longest_line: usize) -> Self {
        let source =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
        Self { source, unfinished_line: Vec::new(), next_line: 1, longest_line }
    }

    fn read(&mut self) -> Result<Option<Piece>> {
        let mut bytes = std::mem::take(&mut self.unfinished_line);
        let end = loop {
            if bytes.len() > self.longest_line {
                let (line, limit) = (self.next_line, self.longest_line);
                refuse!("line {line} is past the limit of {limit} bytes; is this a text file?");
            }
            let wanted = PIECE.max(bytes.len());
            ensure_room(2.0 * wanted as f64, format_args!("line {}", self.next_line))?;
            bytes.reserve_exact(wanted);
            let mut source = (&mut self.source).take(wanted as u64);
            let is_last = source.read_to_end(&mut bytes).map_err(damaged)? < wanted;
            if bytes.is_empty() {
                return Ok(None);
            }
            if is_last {
                bytes.push(b'\n');
            }
            end_lines_at_lone_returns(&mut bytes);
            if let Some(last) = memrchr(b'\n', &bytes) {
                break last + 1;
            }
        };
        self.unfinished_line = bytes.split_off(end);
        let (first_line, line_count) = (self.next_line, memchr_iter(b'\n', &bytes).count());
        self.next_line += line_count;
        Ok(Some(Piece { bytes, first_line, line_count }))
    }
}

impl<R: Read> Iterator for Pieces<R> {
    type Item = Result<Piece>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}

fn end_lines_at_lone_returns(bytes: &mut [u8]) {
    let is_lone = |at: &usize| bytes.get(at + 1).is_some_and(|&next| next != b'\n');
    for at in memchr_iter(b'\r', bytes).filter(is_lone).collect::<Vec<_>>() {
        bytes[at] = b'\n';
    }
}

/// The words between spaces and tabs.
pub(super) fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

/// The start of some text from a file, made safe to print.
pub(super) fn quoted(text: &[u8]) -> String {
    let shown = String::from_utf8_lossy(&text[..text.len().min(40)]);
    format!("{shown:?}{}", if text.len() > 40 { "..." } else { "" })
}

/// The first few of some names from a file, made safe to print.
pub(super) fn listed(names: &[String]) -> String {
    let shown: Vec<_> = names.iter().take(10).map(|name| quoted(name.as_bytes())).collect();
    shown.join(", ") + if names.len() > shown.len() { ", ..." } else { "" }
}

/// The number that is all of `word`, which may have Fortran's `D` before its exponent.
#[inline(always)]
pub(super) fn number(word: &[u8]) -> Option<f64> {
    let (value, len) = fast_float2::parse_partial(word).ok()?;
    match word.get(len) {
        None => Some(value),
        Some(b'd' | b'D') => fast_float2::parse(replaced(word, len, b'e')).ok(),
        Some(_) => None,
    }
}

/// A copy of `word` with another byte `at` one place.
pub(super) fn replaced(word: &[u8], at: usize, byte: u8) -> Vec<u8> {
    let mut word = word.to_vec();
    word[at] = byte;
    word
}

/// Appends the shortest digits that read back as `value`, and then `separator`.
pub(super) fn push_number(text: &mut Vec<u8>, value: f64, separator: u8) {
    text.extend_from_slice(zmij::Buffer::new().format(value).as_bytes());
    text.push(separator);
}

/// Writes `count` items, which `format` turns into text in parallel, a range at a time.
pub(super) fn write_items(
    sink: &mut (impl Write + Send),
    count: usize,
    format: impl Fn(Range<usize>, &mut Vec<u8>) + Sync,
) -> Result<()> {
    const BLOCK: usize = 4096;
    const ROUND: usize = 32 * BLOCK;
    let format_round = |start: usize| {
        Blocks::new(ROUND.min(count - start), BLOCK, 4).map((), |block, ()| {
            let mut text = Vec::with_capacity(32 * block.len());
            format(start + block.start..start + block.end, &mut text);
            text
        })
    };
    let mut write = |texts: &[Vec<u8>]| texts.iter().try_for_each(|text| sink.write_all(text));
    let mut ready = Vec::new();
    for start in (0..count).step_by(ROUND) {
        let (written, next) =
            blocks::join(count > WORTH_SHARING, || write(&ready), || format_round(start));
        written?;
        ready = next;
    }
    Ok(write(&ready)?)
}
