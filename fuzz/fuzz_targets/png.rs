#![no_main]

use poisson_solve::io;
use poisson_solve_fuzz::with_file;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    with_file(".png", bytes, |path| {
        let _ = io::read_array(path);
    });
});
