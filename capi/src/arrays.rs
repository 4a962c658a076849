//! The caller's pointers and sizes, checked as far as they can be.

use poisson_solve::Result;

use crate::refuse;

pub fn size(name: &str, count: impl Into<i64>) -> Result<usize> {
    let count = count.into();
    let Ok(size) = usize::try_from(count) else {
        refuse!("{name} is {count}; it cannot be negative")
    };
    Ok(size)
}

fn check<T>(name: &str, start: *const T, len: usize) -> Result<()> {
    if start.is_null() {
        refuse!("{name} is NULL");
    }
    if !start.is_aligned() || len > isize::MAX as usize / size_of::<T>() {
        refuse!("{name} is not aligned, or cannot have {len} values");
    }
    Ok(())
}

/// # Safety
/// Unless it is NULL, `start` must lead to `len` values that nothing changes during `'a`.
pub unsafe fn input<'a, T>(name: &str, start: *const T, len: usize) -> Result<&'a [T]> {
    if len == 0 {
        return Ok(&[]);
    }
    check(name, start, len).map(|()| unsafe { std::slice::from_raw_parts(start, len) })
}

/// [`input`], or `None` for NULL.
pub unsafe fn optional<'a, T>(name: &str, start: *const T, len: usize) -> Result<Option<&'a [T]>> {
    (!start.is_null()).then(|| unsafe { input(name, start, len) }).transpose()
}

/// # Safety
/// Unless it is NULL, `start` must lead to `len` values that nothing else uses during `'a`.
pub unsafe fn output<'a, T>(name: &str, start: *mut T, len: usize) -> Result<&'a mut [T]> {
    if len == 0 {
        return Ok(&mut []);
    }
    check(name, start, len).map(|()| unsafe { std::slice::from_raw_parts_mut(start, len) })
}

/// An [`input`] and an [`output`] of one length, which are refused if they overlap.
pub unsafe fn pair<'a>(
    [from, to]: [&str; 2],
    read: *const f64,
    written: *mut f64,
    len: usize,
) -> Result<(&'a [f64], &'a mut [f64])> {
    if !read.is_null() && read.addr().abs_diff(written.addr()) / size_of::<f64>() < len {
        refuse!("{from} and {to} overlap");
    }
    unsafe { Ok((input(from, read, len)?, output(to, written, len)?)) }
}

/// The cells along each axis of a box, or of this rank's slab of it.
pub unsafe fn cells(dimensions: i32, cells: *const i32) -> Result<Vec<usize>> {
    if !(2..=3).contains(&dimensions) {
        refuse!("dimensions must be 2 or 3, but is {dimensions}");
    }
    let cells = unsafe { input("cells", cells, dimensions as usize) }?;
    cells.iter().map(|&count| size("a number of cells", count)).collect()
}
