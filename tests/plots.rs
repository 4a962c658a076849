//! The figures, read back from their PNG and SVG files.

#![cfg(feature = "plot")]

use std::io::Cursor;

use ndarray::{Array, Array2, Array3, ArrayD, Dimension};
use poisson_solve::plot::{FieldMap, Figure, Lines, Panels, Scale, Series, Timing};

type Colour = [u8; 3];

const BLUE: Colour = [0x00, 0x72, 0xb2];
const VERMILION: Colour = [0xd5, 0x5e, 0x00];
const VIRIDIS_LOW: Colour = [0x44, 0x01, 0x54];
const VIRIDIS_HIGH: Colour = [0xfd, 0xe7, 0x25];

/// A decoded PNG.
struct Image {
    width: usize,
    pixels: Vec<Colour>,
}

impl Image {
    fn of(figure: &impl Figure) -> Self {
        let mut reader = png::Decoder::new(Cursor::new(figure.png().unwrap())).read_info().unwrap();
        let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
        let width = reader.next_frame(&mut bytes).unwrap().width as usize;
        Self { width, pixels: bytes.as_chunks().0.to_vec() }
    }

    /// The column and row of each pixel of this colour.
    fn find(&self, colour: Colour) -> Vec<(usize, usize)> {
        let found = (0..self.pixels.len()).filter(|&index| self.pixels[index] == colour);
        found.map(|index| (index % self.width, index / self.width)).collect()
    }

    fn count(&self, colour: Colour) -> f64 {
        self.find(colour).len() as f64
    }

    fn centre_of(&self, colour: Colour) -> (f64, f64) {
        let (x, y) = self.find(colour).iter().fold((0, 0), |sum, p| (sum.0 + p.0, sum.1 + p.1));
        (x as f64 / self.count(colour), y as f64 / self.count(colour))
    }

    fn has_a_clear_border(&self) -> bool {
        let rows: Vec<_> = self.pixels.chunks(self.width).collect();
        let sides = rows.iter().flat_map(|row| [&row[0], &row[self.width - 1]]);
        sides.chain(rows[0]).chain(rows[rows.len() - 1]).all(|&pixel| pixel == [255; 3])
    }
}

/// Reads something from each SVG element with this tag.
fn elements<T>(figure: &impl Figure, tag: &str, read: impl Fn(roxmltree::Node) -> T) -> Vec<T> {
    let svg = figure.svg().unwrap();
    let document = roxmltree::Document::parse(&svg).unwrap();
    document.descendants().filter(|node| node.has_tag_name(tag)).map(read).collect()
}

fn texts(figure: &impl Figure) -> Vec<String> {
    elements(figure, "text", |node| node.text().unwrap_or_default().trim().to_owned())
}

#[track_caller]
fn assert_shows(figure: &impl Figure, expected: &[&str]) {
    let texts = texts(figure);
    for text in expected {
        assert!(texts.iter().any(|shown| shown == text), "{text:?} is not among {texts:?}");
    }
}

/// The corners of each line of this colour in the SVG.
fn strokes(figure: &impl Figure, [r, g, b]: Colour) -> Vec<Vec<(f64, f64)>> {
    let corner = |pair: &str| {
        let (x, y) = pair.split_once(',').unwrap();
        (x.parse().unwrap(), y.parse().unwrap())
    };
    let lines = elements(figure, "polyline", |node| {
        (node.attribute("stroke") == Some(&format!("#{r:02X}{g:02X}{b:02X}")))
            .then(|| node.attribute("points").unwrap().split_whitespace().map(corner).collect())
    });
    lines.into_iter().flatten().collect()
}

fn history(name: &str, residuals: &[f64]) -> Series {
    Series::new(name, residuals.iter().enumerate().map(|(step, &value)| (step as f64, value)))
}

fn convergence(residuals: &[f64]) -> Lines {
    Lines::new("Convergence")
        .x_axis("iteration", Scale::Integer)
        .y_axis("residual", Scale::Log)
        .series(history("CG", residuals))
}

/// A map of a field in a box of square cells.
fn map<D: Dimension>(field: &Array<f64, D>) -> FieldMap {
    let domain: Vec<_> = field.shape().iter().rev().map(|&cells| 0.0..cells as f64).collect();
    FieldMap::new("Solution", "u", field.view().into_dyn(), &domain).unwrap()
}

#[test]
fn a_chart_names_its_axes_series_and_references() {
    let chart = convergence(&[1.0, 1e-4, 1e-9]).subtitle("64×64").reference("tolerance", 1e-8);
    assert_shows(&chart, &["Convergence", "64×64", "iteration", "residual", "CG", "tolerance"]);
    assert_shows(&chart, &["0", "1", "2", "10⁰", "10⁻⁸"]);
    assert!(!texts(&chart).iter().any(|text| text.contains('.')), "iterations are whole");
}

#[test]
fn a_geometric_decay_is_straight_on_a_log_axis() {
    let line = &strokes(&convergence(&[1.0, 1e-3, 1e-6]), BLUE)[0];
    assert!(line[0].1 < line[2].1);
    assert!((line[1].1 - line[0].1.midpoint(line[2].1)).abs() <= 1.0);
}

#[test]
fn a_log_axis_has_ticks_over_the_whole_range_of_floats() {
    assert_shows(&convergence(&[1e300, 1e-300]), &["10³⁰⁰", "10⁰", "10⁻³⁰⁰"]);
    assert_shows(&convergence(&[1e-20, 1e-24]), &["10⁻²⁰", "10⁻²⁴"]);
}

#[test]
fn a_residual_of_zero_is_drawn_under_all_others() {
    let line = &strokes(&convergence(&[1.0, 1e-16, 0.0]), BLUE)[0];
    assert!(line[2].1 > line[1].1);
}

#[test]
fn nan_leaves_a_gap() {
    let stretches = strokes(&convergence(&[1.0, 0.5, f64::NAN, 0.1, 0.05, 0.01]), BLUE);
    assert_eq!([stretches[0].len(), stretches[1].len()], [2, 3]);
}

#[test]
fn a_lone_point_is_marked_even_without_markers() {
    let ink = |values| {
        let chart = Lines::new("").series(history("CG", values).without_markers());
        Image::of(&chart).count(BLUE)
    };
    assert!(ink(&[1.0]) > ink(&[]) + 50.0);
}

#[test]
fn a_long_series_is_thinned_but_keeps_its_peak() {
    let mut residuals = vec![1e-6; 100_000];
    residuals[54_321] = 1.0;
    let line = &strokes(&convergence(&residuals), BLUE)[0];
    assert!(line.len() < 2500);
    assert_eq!(line.iter().filter(|corner| corner.1 < line[0].1).count(), 1);
}

#[test]
fn any_pair_of_values_is_drawn_on_any_scale() {
    let (tiny, huge) = (5e-324, f64::MAX);
    let odd = [0.0, tiny, 1e-300, 1.0, 1.0 + 1e-12, 1e300, huge, -huge, f64::INFINITY, f64::NAN];
    for (a, b) in odd.into_iter().flat_map(|a| odd.map(|b| (a, b))) {
        for scale in [Scale::Linear, Scale::Integer, Scale::Log] {
            let series = Series::new("s", [(a, a), (b, b)]).spread([(a, b)]).slope_guide("g", b);
            let chart = Lines::new("t").x_axis("x", scale).y_axis("y", scale).series(series);
            let chart = chart.reference("r", a);
            assert!(chart.png().is_ok());
            let is_junk = |text: &String| text.contains("NaN") || text.contains("inf");
            assert!(!texts(&chart).iter().any(is_junk), "{a:e} and {b:e} on {scale:?}");
        }
        assert_shows(&map(&ndarray::array![[a, b], [b, a]]), &["u"]);
        assert_shows(&Timing::new("t", &[("a", a), ("b", b)]), &["a", "b"]);
    }
}

#[test]
fn a_slope_guide_runs_parallel_to_data_of_that_order() {
    let errors = Series::new("error", [0.1, 0.01, 0.001].map(|h| (h, h * h)));
    let chart = Lines::new("Order")
        .x_axis("h", Scale::Log)
        .y_axis("error", Scale::Log)
        .series(errors.slope_guide("slope 2", 2.0));
    let slope = |line: &[(f64, f64)]| {
        let (first, last) = (line[0], line[line.len() - 1]);
        (last.1 - first.1) / (last.0 - first.0)
    };
    let (data, guide) = (&strokes(&chart, BLUE)[0], strokes(&chart, [0x55; 3]).concat());
    assert!((slope(data) - slope(&guide)).abs() < 0.01);
    assert_shows(&chart, &["slope 2"]);
}

#[test]
fn a_dashed_series_borrows_a_colour() {
    let chart = convergence(&[1.0, 0.1]).series(history("bound", &[2.0, 1.0]).dashed_like("CG"));
    assert!(strokes(&chart, BLUE).len() > 20);
    assert!(strokes(&chart, VERMILION).is_empty());
}

#[test]
fn panels_share_one_legend_and_its_colours() {
    let jacobi = || history("Jacobi", &[1.0, 0.5]);
    let charts = [convergence(&[1.0, 0.1]).series(jacobi()), Lines::new("Alone").series(jacobi())];
    let panels = Panels::new("Both", charts);
    assert_eq!(texts(&panels).iter().filter(|text| *text == "Jacobi").count(), 1);
    assert_eq!(strokes(&panels, VERMILION).len(), 3, "one line a panel, and one in the legend");
}

#[test]
fn markup_and_control_characters_stay_text() {
    let (name, shown) = ("<b>&\"a\"'\u{1}\n.mtx", "<b>&\"a\"'\u{fffd} .mtx");
    let chart = Lines::new(name).x_axis(name, Scale::Linear).series(history(name, &[1.0]));
    assert_eq!(texts(&chart).iter().filter(|text| *text == shown).count(), 3);
    assert_shows(&Timing::new("Time", &[(name, 1.0)]), &[shown]);
}

#[test]
fn long_text_loses_its_middle_and_stays_on_the_page() {
    let path = format!("start/{}/end.mtx", "folder/".repeat(100));
    let chart = Lines::new(&path).y_axis(&path, Scale::Log).series(history(&path, &[1.0]));
    let title = &texts(&chart)[0];
    assert!(title.starts_with("start/") && title.contains('…') && title.ends_with("end.mtx"));
    assert!(Image::of(&chart).has_a_clear_border());
}

#[test]
fn bars_are_labelled_in_units_that_suit_each() {
    let timing = Timing::new("Time", &[("read", 0.0), ("setup", 25e-6), ("solve", 0.0312)]);
    assert_shows(&timing, &["read", "0 s", "25.0 µs (<1%)", "31.2 ms (100%)"]);
}

#[test]
fn bars_are_in_proportion() {
    let ink = |other| Image::of(&Timing::new("", &[("a", 1.0), ("b", other)])).count(BLUE);
    assert!((ink(0.5) / ink(0.0) - 1.5).abs() < 0.02);
}

#[test]
fn index_zero_is_at_the_bottom_left() {
    let image = Image::of(&map(&ndarray::array![[0.0, 0.5], [0.5, 1.0]]));
    let (low, high) = (image.centre_of(VIRIDIS_LOW), image.centre_of(VIRIDIS_HIGH));
    assert!(low.0 + 200.0 < high.0 && low.1 > high.1 + 200.0);
}

#[test]
fn a_map_keeps_its_proportions_or_says_that_it_does_not() {
    let wide = map(&Array2::zeros((10, 20)));
    let length =
        |node: roxmltree::Node, name| node.attribute(name).unwrap().parse::<f64>().unwrap();
    let ratios = elements(&wide, "image", |node| length(node, "width") / length(node, "height"));
    assert_eq!(ratios[0], 2.0);
    assert!(!texts(&wide).contains(&"not to scale".to_owned()));
    assert_shows(&map(&Array2::zeros((7, 300))), &["not to scale"]);
}

#[test]
fn solid_cells_are_blank() {
    let ink = |cell| Image::of(&map(&ndarray::array![[0.0, cell], [1.0, 1.0]])).count(VIRIDIS_LOW);
    assert!((ink(f64::NAN) / ink(0.0) - 0.5).abs() < 0.01);
}

#[test]
fn fields_of_any_shape_fit_their_page() {
    let shapes: [&[usize]; 6] = [&[1, 1], &[1, 50], &[5000, 2], &[7, 300], &[1, 1, 1], &[90, 2, 3]];
    for shape in shapes {
        for value in [0.0, -1e-30, f64::NAN] {
            let figure = map(&ArrayD::from_elem(shape, value));
            assert!(Image::of(&figure).has_a_clear_border(), "{shape:?} of {value}");
        }
    }
}

#[test]
fn a_3d_field_is_cut_through_the_middle_of_each_axis() {
    let figure = map(&Array3::from_shape_fn((3, 5, 7), |(z, _, _)| z as f64));
    assert_shows(&figure, &["z = 1.5", "y = 2.5", "x = 3.5"]);
    let image = Image::of(&figure);
    let leftmost = image.find(VIRIDIS_HIGH).iter().map(|pixel| pixel.0).min().unwrap();
    assert!(leftmost > image.width / 3, "on a shared scale the z slice has no extreme colour");
}

#[test]
fn a_large_field_makes_a_small_svg() {
    let row = ndarray::Array1::linspace(0.0, 1.0, 5000);
    let field = row.broadcast((5000, 5000)).unwrap().into_dyn();
    let figure = FieldMap::new("", "u", field, &[0.0..1.0, 0.0..1.0]).unwrap();
    assert!(figure.svg().unwrap().len() < 300_000);
    assert_eq!(elements(&figure, "image", |_| ()).len(), 2, "the map and its colour bar");
}

#[test]
fn contours_are_drawn_unless_declined_or_the_field_is_noise() {
    let contours = |figure: FieldMap| strokes(&figure, [255; 3]).len();
    let ramp = map(&Array2::from_shape_fn((50, 50), |(y, x)| (x + y) as f64));
    let mut random = fastrand::Rng::with_seed(1);
    assert!(contours(ramp.clone()) >= 3);
    assert_eq!(contours(ramp.without_contours()), 0);
    assert_eq!(contours(map(&Array2::from_shape_fn((200, 200), |_| random.f64()))), 0);
}

#[test]
fn a_grey_map_has_no_colour() {
    let photograph = Array2::from_shape_fn((20, 20), |(y, x)| (x * y) as f64);
    let image = Image::of(&map(&photograph).grey().without_contours());
    assert!(image.pixels.iter().all(|[r, g, b]| r == g && g == b));
    assert!(image.count([0; 3]) > 10_000.0);
}

#[test]
fn a_field_that_does_not_match_its_box_is_refused() {
    let refusal = |shape: &[usize], domain: &[_]| {
        FieldMap::new("", "u", ArrayD::zeros(shape).view(), domain).unwrap_err().to_string()
    };
    assert!(refusal(&[4], &[]).contains("2 or 3 axes"));
    assert!(refusal(&[0, 4], &[0.0..1.0, 0.0..1.0]).contains("empty"));
    assert!(refusal(&[2, 2, 2], &[0.0..1.0, 0.0..1.0]).contains("3D field"));
    assert!(refusal(&[2, 2], &[0.0..1.0, 0.0..f64::NAN]).contains("finite"));
}

#[test]
fn a_solve_of_no_iterations_has_no_negative_ticks() {
    let chart = convergence(&[0.0]).reference("tolerance", 1e-8);
    assert_shows(&chart, &["0", "1", "10⁻⁸"]);
    assert!(!texts(&chart).iter().any(|text| text.starts_with('−')));
}
