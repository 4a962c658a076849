//! PNG and TIFF.

use ndarray::Axis;

use super::*;

/// A picture of 2 x 2 pixels.
fn png(color: png::ColorType, depth: png::BitDepth, palette: &[u8], rows: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, 2, 2);
    encoder.set_color(color);
    encoder.set_depth(depth);
    if !palette.is_empty() {
        encoder.set_palette(palette);
    }
    encoder.write_header().unwrap().write_image_data(rows).unwrap();
    bytes
}

#[test]
fn a_png_gives_its_stored_levels_with_the_top_row_last() {
    use png::{BitDepth::*, ColorType::*};
    for (bytes, expected) in [
        (png(Grayscale, Eight, &[], &[1, 2, 3, 4]), [[3, 4], [1, 2]]),
        (png(Grayscale, Sixteen, &[], &[1, 0, 0, 2, 0, 3, 0, 4]), [[3, 4], [256, 2]]),
        (png(Grayscale, One, &[], &[0x80, 0x40]), [[0, 1], [1, 0]]),
        (png(Rgb, Eight, &[], &[1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4]), [[3, 4], [1, 2]]),
        (png(Indexed, Two, &[9, 9, 9, 5, 5, 5], &[0x10, 0x50]), [[5, 5], [9, 5]]),
        (png(Indexed, Eight, &[9, 0, 0, 5, 5, 5], &[0, 1, 1, 1]), [[1, 1], [0, 1]]),
    ] {
        assert_eq!(array("a.png", bytes).unwrap(), arr2(&expected).mapv(f64::from).into_dyn());
    }
    assert_refused(array("a.png", png(Rgb, Eight, &[], &Vec::from_iter(0..12))), "has a colour");
    assert_refused(array("a.png", png(GrayscaleAlpha, Eight, &[], &[7; 8])), "transparent");
}

#[test]
fn a_written_png_is_stretched_unless_it_holds_levels() {
    let (folder, field) = (Folder::new(), arr2(&[[-5.0, 20.2], [120.0, 310.0]]).into_dyn());
    let output = || folder.output("a.png", Content::Field { dimensions: 2 });
    for (output, expected) in [
        (output(), [[0.0, 5243.0], [26006.0, 65535.0]]),
        (output().with_grey_levels(200.0), [[0.0, 20.0], [120.0, 255.0]]),
    ] {
        output.write_field(field.view(), [0.0; 3], [1.0; 3]).unwrap();
        assert_eq!(read_array(output.path()).unwrap(), arr2(&expected).into_dyn());
    }
}

fn sample_plane() -> ArrayD<f64> {
    sample_stack().index_axis_move(Axis(0), 0)
}

/// Asserts that there are `count` samples whose names have this `start`, and that each holds
/// `values` and states no size.
#[track_caller]
fn assert_samples(start: &str, count: usize, values: ArrayD<f64>) {
    let names = fs::read_dir(sample(""))
        .unwrap()
        .map(|file| file.unwrap().file_name().into_string().unwrap());
    let names: Vec<_> = names.filter(|name| name.starts_with(start)).collect();
    assert_eq!(names.len(), count);
    for name in names {
        assert_eq!(read_field(&sample(&name)).unwrap(), values.clone().into(), "{name}");
    }
}

#[test]
fn a_stack_is_read_whole_however_it_is_stored() {
    assert_samples("stack-", 9, sample_stack());
}

#[test]
fn bit_order_palettes_and_print_settings_make_no_difference() {
    assert_samples("plane-", 5, sample_plane());
    assert_samples("mask-", 3, sample_plane().mapv(|level| (level % 3.0 == 0.0).into()));
}

#[test]
fn a_shape_on_a_transparent_background_is_a_mask() {
    let mask = sample_plane().mapv(|level| f64::from(level % 3.0 == 0.0));
    assert_samples("drawn-", 5, &mask * 255.0);
    assert_samples("clear-one-bit", 1, mask);
    let grey_with_alpha =
        |rows| png(png::ColorType::GrayscaleAlpha, png::BitDepth::Eight, &[], rows);
    let soft = array("a.png", grey_with_alpha(&[100, 255, 101, 51, 7, 0, 100, 255])).unwrap();
    assert_eq!(soft, arr2(&[[0.0, 100.0], [100.0, 20.0]]).into_dyn());
    assert_refused(array("a.png", grey_with_alpha(&[1, 255, 2, 255, 0, 0, 0, 0])), "second colour");
}

#[test]
fn a_stated_voxel_size_and_corner_are_passed_on() {
    for (name, values, spacing, origin) in [
        ("voxels-imagej.tif", sample_stack(), vec![0.5, 0.25, 3.0], None),
        ("voxels.ome.tif", sample_stack(), vec![0.5, 0.25, 3.0], None),
        ("pixels-cm.tif", sample_plane(), vec![0.5, 0.25], None),
        ("pixels.png", sample_plane(), vec![0.5, 0.25], None),
        ("map.tif", sample_plane(), vec![30.0, 10.0], Some(vec![1000.0, 4820.0])),
    ] {
        let expected = FieldFile { values, spacing: Some(spacing), origin };
        assert_eq!(read_field(&sample(name)).unwrap(), expected, "{name}");
    }
}

#[test]
fn a_picture_that_holds_no_one_field_is_refused() {
    for (name, words) in [
        ("channels.ome.tif", "2 channels"),
        ("channels-imagej.tif", "2 channels"),
        ("times.ome.tif", "2 time steps"),
        ("times-imagej.tif", "2 time steps"),
        ("times-tifffile.tif", "2 time steps"),
        ("four-axes.tif", "4 axes"),
        ("two-stacks.tif", "2 slices, but the file has 4 pages"),
        ("two-images.ome.tif", "2 images"),
        ("no-data.tif", "no-data value"),
        ("holes.png", "transparent"),
    ] {
        assert_refused(read_array(&sample(name)), words);
    }
}

#[test]
fn a_list_of_pages_that_loops_is_refused() {
    let directory = [&1u16.to_le_bytes()[..], &[0; 12], &8u32.to_le_bytes()].concat();
    assert_refused(array("a.tif", [b"II*\0\x08\0\0\0", &directory[..]].concat()), "a loop");
}

#[test]
fn a_stack_that_is_cut_short_is_never_a_smaller_one() {
    for name in ["stack-one-directory.tif", "stack-volume-tiles.tif", "voxels-imagej.tif"] {
        let bytes = fs::read(sample(name)).unwrap();
        for len in (0..bytes.len()).step_by(7) {
            let read = array("a.tif", &bytes[..len]);
            assert!(read.ok().is_none_or(|read| read == sample_stack()), "{name} cut at {len}");
        }
    }
}
