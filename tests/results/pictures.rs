//! The pictures that the program draws, read back from their SVG files.

use crate::folder::Folder;

const COAX: &str = "--grid 24 --domain -1:1,-1:1 --fix hypot(x,y)<0.3 1 --fix hypot(x,y)>0.9 0";

struct Picture(String);

impl Picture {
    fn of(flags: &str, name: &str) -> Self {
        let folder = Folder::new();
        let output = folder.run(&format!("{flags} --plots ."));
        assert_ne!(output.status.code(), Some(2), "{output:?}");
        Self(folder.text(&format!("{name}.svg")))
    }

    fn each<T>(&self, tag: &str, read: impl Fn(roxmltree::Node) -> Option<T>) -> Vec<T> {
        let document = roxmltree::Document::parse(&self.0).unwrap();
        document.descendants().filter(|node| node.has_tag_name(tag)).filter_map(read).collect()
    }

    fn count(&self, text: &str) -> usize {
        self.each("text", |node| (node.text()?.trim() == text).then_some(())).len()
    }

    /// The lines of this colour: each one's width, and its points in the unit square of the first map.
    fn strokes(&self, colour: &str) -> Vec<(f64, Vec<[f64; 2]>)> {
        let number = |node: roxmltree::Node, name| node.attribute(name)?.parse::<f64>().ok();
        let maps = self.each("image", |node| {
            Some([number(node, "x")?, number(node, "y")?, number(node, "width")?])
        });
        let [left, top, side] = maps.first().copied().unwrap_or([0.0, 0.0, 1.0]);
        let point = |pair: &str| {
            let (x, y) = pair.split_once(',').unwrap();
            [
                (x.parse::<f64>().unwrap() - left) / side,
                1.0 - (y.parse::<f64>().unwrap() - top) / side,
            ]
        };
        self.each("polyline", |node| {
            let points =
                node.attribute("points").filter(|_| node.attribute("stroke") == Some(colour))?;
            Some((number(node, "stroke-width")?, points.split_whitespace().map(point).collect()))
        })
    }
}

fn radius([x, y]: [f64; 2]) -> f64 {
    2.0 * (x - 0.5).hypot(y - 0.5)
}

#[test]
fn shapes_are_outlined_where_they_truly_lie() {
    let flags = format!("{COAX} --k where(hypot(x,y)<0.6,4,hypot(x,y)<0.8)");
    let outlines = Picture::of(&flags, "solution").strokes("#1A1A1A");
    for expected in [0.3, 0.6, 0.8, 0.9] {
        let is_circle =
            |line: &[[f64; 2]]| line.iter().all(|&at| (radius(at) - expected).abs() < 1e-3);
        assert!(outlines.iter().any(|line| is_circle(&line.1)), "nothing at {expected}");
    }
    assert!(
        Picture::of("--grid 24 --k 1+x*y --source 1", "solution").strokes("#1A1A1A").is_empty()
    );
}

#[test]
fn contours_carry_their_values_and_users_text_stays_text() {
    let picture =
        Picture::of(&format!("{COAX} --title <b>&amp;\"x\" --label -V</text>"), "solution");
    assert_eq!([picture.count("<b>&amp;\"x\""), picture.count("-V</text>")], [1, 1]);
    assert!(picture.count("0.3") >= 2, "on the bar and on the contour");
}

#[test]
fn field_lines_are_radial_in_a_coaxial_line() {
    let picture = Picture::of(&format!("{COAX} --show flux --log"), "solution");
    let lines = picture.strokes("#FFFFFF");
    assert!(lines.len() > 15 && picture.count("|k grad u|") == 1);
    for (_, line) in lines {
        let [a, b] = [line[0], line[line.len() - 1]];
        let sine = 4.0 * ((a[0] - 0.5) * (b[1] - 0.5) - (a[1] - 0.5) * (b[0] - 0.5))
            / (radius(a) * radius(b));
        assert!(sine.abs() < 0.06 && 0.29 < radius(a) && radius(a) < radius(b) && radius(b) < 0.91);
    }
}

#[test]
fn a_log_scale_has_decades_and_slices_lie_where_they_are_put() {
    let decay = "--grid 32x8x8 --shift 200 --bc all=neumann --bc left=1";
    let picture = Picture::of(&format!("{decay} --log --slice z=0.1 --slice x=1/4"), "solution");
    assert!(["10⁻⁴", "z = 0.1", "x = 0.25"].iter().all(|text| picture.count(text) > 0));
    let folder = Folder::new();
    folder.assert_refuses(&format!("{decay} --plots . --slice z=2"), &["outside the box"]);
    folder.assert_refuses("--grid 8 --plots . --slice x=0.5", &["2D"]);
    folder.assert_refuses("--grid 8 --title T", &["--plots"]);
}

#[test]
fn the_colours_reach_the_walls_values_on_a_coarse_grid() {
    let picture = Picture::of("--grid 2 --bc left=10 --bc y=neumann", "solution");
    let is_at = |line: &[[f64; 2]], x: f64| line.iter().all(|point| (point[0] - x).abs() < 0.005);
    assert!(picture.strokes("#FFFFFF").iter().any(|line| is_at(&line.1, 0.9)), "where u is 1");
}

#[test]
fn a_study_draws_its_errors_and_error_bars() {
    let flags = "study --grid 32 --source 1";
    assert_eq!(Picture::of(flags, "errors").count("relative error"), 2);
    assert!(Picture::of(flags, "values").0.contains("integral = 0.0351"));
}

#[test]
fn a_comparison_keeps_its_colours_and_shows_every_method() {
    let (plain, jacobi, fft, csr) = ("#0072B2", "#D55E00", "#E69F00", "#56B4E9");
    let all = Picture::of(
        "compare --grid 16 --bc all=periodic --source sin(99*x*y) --balance",
        "convergence",
    );
    assert!(all.strokes(jacobi)[0].0 > all.strokes(plain)[0].0 + 30.0, "it lies under plain CG");
    assert_eq!(all.strokes(fft).len(), 3, "a line in each panel, and in the legend");
    let fewer = Picture::of("compare --grid 16 --k 1+x*y --source 1", "convergence");
    assert!(fewer.strokes(fft).is_empty() && !fewer.strokes(csr).is_empty());
    let stopped = Picture::of("compare --grid 16 --limit 0", "convergence");
    assert_eq!(stopped.count("jacobi, stopped by the time limit"), 1);
}
