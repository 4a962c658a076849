//! Guesses what text that is no expression was meant to be, so that its error can say so.

/// Whether `text` is more like `part.stl` than like a mistyped formula such as `x-0.5y`.
pub fn looks_like_file(text: &str) -> bool {
    let Some((stem, extension)) = text.trim().rsplit_once('.') else { return false };
    let is_decimal_point = stem.ends_with(|c: char| c.is_ascii_digit())
        && extension.starts_with(|c: char| c.is_ascii_digit());
    !is_decimal_point
        && !stem.contains(['(', '<', '>', '^', '*'])
        && stem.contains(char::is_alphabetic)
        && extension.contains(char::is_alphabetic)
        && extension.chars().all(char::is_alphanumeric)
}

/// Whether `text` is words alone, as `insulated` and `no-flux` are.
pub(super) fn looks_like_name(text: &str) -> bool {
    let is_letter = |c: char| c.is_alphabetic() || matches!(c, '-' | '_' | ' ');
    text.starts_with(char::is_alphabetic) && text.chars().all(is_letter)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn file_names_are_told_from_mistyped_formulas() {
        for name in ["part.stl", "scans/run-2.h5", "part.3mf", "k 2.MAT"] {
            assert!(looks_like_file(name), "{name}");
        }
        for formula in ["x-0.5y", "2.pi", "np.sin(x)", "x*np.pi", "x.", "insulated"] {
            assert!(!looks_like_file(formula), "{formula}");
        }
    }
}
