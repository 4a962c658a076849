#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| poisson_solve_fuzz::read_both_ways(".ij", bytes));
