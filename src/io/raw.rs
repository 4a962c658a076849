//! A volume with no header, whose shape and type follow its name: `rock.raw:256x256x128:u8`.

use std::path::Path;

use ndarray::ArrayD;

use super::dtype::Dtype;
use super::npy::Header;
use super::open;
use crate::Result;
use crate::error::refuse;

/// Whether `part` starts with a shape, such as `64x64`.
pub(super) fn is_layout(part: &str) -> bool {
    lengths(part.split(':').next().unwrap_or(part)).is_some_and(|lengths| lengths.len() > 1)
}

pub(super) fn read(path: &Path, layout: Option<&str>) -> Result<ArrayD<f64>> {
    let file_len = open(path)?.metadata()?.len();
    let parse = |(shape, name)| Some((lengths(shape)?, dtype(name)?));
    let Some((mut shape, dtype)) = layout.and_then(|text| text.split_once(':')).and_then(parse)
    else {
        refuse!(
            "a raw file needs its shape and type after its name, as in rock.raw:256x256x128:u8. The \
             shape is x by y by z. The type is u8 to u64, i8 to i64 or f16 to f64, with `be` after \
             it if big-endian"
        );
    };
    let needed = shape.iter().map(|&len| len as f64).product::<f64>() * dtype.size() as f64;
    if needed != file_len as f64 {
        refuse!(
            "that shape and type take {needed} bytes, but the file has {file_len}; correct them, or remove the file's header"
        );
    }
    shape.reverse();
    Header { dtype, shape, is_fortran: false, start: 0 }.read_values(path, None)
}

fn lengths(text: &str) -> Option<Vec<usize>> {
    text.split(['x', 'X']).map(|len| len.parse().ok()).collect()
}

/// The type with Rust's name, such as `u16`, or NumPy's, such as `uint16`.
fn dtype(name: &str) -> Option<Dtype> {
    let name = name.to_ascii_lowercase();
    let (name, is_big_endian) = match name.strip_suffix("be") {
        Some(name) => (name, true),
        None => (name.strip_suffix("le").unwrap_or(&name), false),
    };
    let (kind, bits) = name.split_at(name.find(|letter: char| letter.is_ascii_digit())?);
    let kind = match kind {
        "u" | "uint" => 'u',
        "i" | "int" => 'i',
        "f" | "float" => 'f',
        _ => return None,
    };
    let bits = bits.parse::<usize>().ok().filter(|bits| [8, 16, 32, 64].contains(bits))?;
    Dtype::new(kind, bits / 8, is_big_endian).ok()
}
