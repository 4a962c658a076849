//! Hands the fuzzer's bytes to readers that take a path.

use std::io::Write;
use std::path::Path;

use poisson_solve::io;

/// Runs `read` on a temporary file that has this `extension` and holds these `bytes`.
pub fn with_file(extension: &str, bytes: &[u8], read: impl FnOnce(&Path)) {
    let mut file = tempfile::NamedTempFile::with_suffix(extension).expect("a temporary file");
    file.write_all(bytes).expect("room for the input");
    read(file.path());
}

/// Reads the `bytes` as a field and as a matrix.
pub fn read_both_ways(extension: &str, bytes: &[u8]) {
    with_file(extension, bytes, |path| {
        let _ = io::read_field(path);
        let _ = io::read_matrix(path);
    });
}
