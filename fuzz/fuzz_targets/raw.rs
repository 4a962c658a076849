#![no_main]

use poisson_solve::io;
use poisson_solve_fuzz::with_file;

// Any bytes are a raw volume, so the input is the shape and type after the name.
libfuzzer_sys::fuzz_target!(|layout: &str| {
    with_file(".raw", &[7; 48], |path| {
        let _ = io::read_array(format!("{}:{layout}", path.display()).as_ref());
    });
});
