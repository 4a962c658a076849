//! Round numbers along an axis, and how they are written.

use crate::plot::render::superscript;

pub struct Tick {
    pub value: f64,
    pub label: String,
}

/// At most `most` multiples of a round step in `low..=high`. The step is at least `finest`.
pub fn linear(low: f64, high: f64, most: usize, finest: f64) -> Vec<Tick> {
    let step = round_step((high / most as f64 - low / most as f64).max(finest));
    let magnitude = exponent(low.abs().max(high.abs()));
    let power = if (-3..6).contains(&magnitude) { 0 } else { magnitude };
    let decimals = (power - exponent(step)).max(0) as usize;
    let label = |value: f64| match power {
        0 => format!("{value:.decimals$}"),
        _ if value == 0.0 => "0".to_owned(),
        _ => format!("{:.decimals$}×{}", value / ten_to(power), power_label(power)),
    };
    multiples(low, high, step)
        .map(|value| Tick { value, label: label(value).replace('-', "−") })
        .collect()
}

/// Ticks from `10^low` to `10^high`: powers of ten, or finer ones where those are too few.
pub fn logarithmic(low: f64, high: f64, most: usize) -> Vec<Tick> {
    let stride = round_step(((high - low) / most as f64).max(1.0));
    let powers: Vec<Tick> = multiples(low, high, stride)
        .map(|power| Tick { value: ten_to(power as i32), label: power_label(power as i32) })
        .collect();
    if powers.len() >= if most > 4 { 3 } else { 2 } || high - low > 2.3 {
        return powers;
    }
    let finer: Vec<Tick> = within_decades(low, high, &[1.0, 2.0, 5.0])
        .map(|value| Tick { value, label: number(value) })
        .collect();
    if finer.len() >= 3 { finer } else { linear(10f64.powf(low), 10f64.powf(high), most / 2, 0.0) }
}

/// Each of `digits` times each power of ten, from `10^low` to `10^high`.
pub fn within_decades(low: f64, high: f64, digits: &[f64]) -> impl Iterator<Item = f64> {
    (low.floor() as i32..=high.floor() as i32)
        .flat_map(move |power| digits.iter().map(move |digit| digit * ten_to(power)))
        .filter(move |value| (low..=high).contains(&value.log10()))
}

/// Writes a number to at most four significant digits.
pub fn number(value: f64) -> String {
    let magnitude = if value == 0.0 { 0 } else { exponent(value.abs()) };
    let rounded = |value: f64| format!("{value:.3e}").parse().unwrap_or(value).to_string();
    let text = match magnitude {
        -3..6 => rounded(value),
        _ => format!("{}×{}", rounded(value / ten_to(magnitude)), power_label(magnitude)),
    };
    text.replace('-', "−")
}

fn multiples(low: f64, high: f64, step: f64) -> impl Iterator<Item = f64> {
    // A tick at an end of the range must survive rounding.
    let (first, last) = ((low / step - 1e-9).ceil(), (high / step + 1e-9).floor());
    (first as i64..=last as i64).map(move |index| index as f64 * step)
}

/// The first of 1, 2, 5, 10, 20 and so on, at any power of ten, that reaches `least`.
fn round_step(least: f64) -> f64 {
    let unit = ten_to(exponent(least));
    unit * [1.0, 2.0, 5.0].into_iter().find(|digit| digit * unit >= least * 0.999).unwrap_or(10.0)
}

fn exponent(value: f64) -> i32 {
    (value.log10() + 1e-9).floor() as i32
}

fn ten_to(power: i32) -> f64 {
    10f64.powf(power.into())
}

fn power_label(power: i32) -> String {
    format!("10{}", superscript(power))
}
