//! One timed case, and the lines that such cases make in a chart.

use poisson_solve::plot::Series;
use serde::Serialize;

use super::stopwatch::Time;
use crate::print::count;

#[derive(Clone, Serialize)]
pub struct Row<Details> {
    pub method: &'static str,
    pub threads: usize,
    /// The number of unknowns, or of values.
    pub size: usize,
    pub seconds: Time,
    #[serde(flatten)]
    pub details: Details,
}

impl<Details> Row<Details> {
    /// The method, and its threads if it has several.
    pub fn label(&self) -> String {
        match self.threads {
            1 => self.method.into(),
            threads => format!("{}, {}", self.method, count(threads, "thread")),
        }
    }
}

/// Gathers the rows that have one `label`, in the order of their first appearance.
pub fn groups<'a, Details>(
    rows: impl IntoIterator<Item = &'a Row<Details>>,
    label: impl Fn(&Row<Details>) -> String,
) -> Vec<(String, Vec<&'a Row<Details>>)> {
    let mut groups: Vec<(String, Vec<_>)> = Vec::new();
    for row in rows {
        let label = label(row);
        match groups.iter_mut().find(|group| group.0 == label) {
            Some(group) => group.1.push(row),
            None => groups.push((label, vec![row])),
        }
    }
    groups
}

/// The median of `value(row, seconds)` against size, with bars between the quartiles.
pub fn timed_series<Details>(
    name: &str,
    rows: &[&Row<Details>],
    value: impl Fn(&Row<Details>, f64) -> f64,
) -> Series {
    let bars = rows.iter().map(|row| {
        let (first, third) = row.seconds.quartiles;
        let (first, third) = (value(row, first), value(row, third));
        (first.min(third), first.max(third))
    });
    Series::new(name, rows.iter().map(|row| (row.size as f64, value(row, row.seconds.median))))
        .spread(bars)
}

/// Nanoseconds for each unknown or value, for [`timed_series`].
pub fn nanoseconds_each<Details>(row: &Row<Details>, seconds: f64) -> f64 {
    1e9 * seconds / row.size as f64
}
