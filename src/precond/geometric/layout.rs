//! Where a layer's cells lie in memory. All the index arithmetic of the multigrid is here.
//!
//! A layer is split by the parity of x and y into *classes*, each a padded array of its own. A
//! neighbour is then at a fixed distance in another class, so that relaxing one colour,
//! interpolating and restricting are all plain loops over whole arrays.

use super::terms::CHUNK;
use crate::grid::Lattice;
use crate::kernel::simd::vectorised;

/// A step from one cell to another.
pub(super) type Offset = [isize; 3];

/// Every cell of a layer, as opposed to those of a coarser lattice.
pub(super) const ALL_CELLS: [bool; 3] = [false; 3];

pub(super) struct Layout {
    pub lattice: Lattice,
    pub classes: usize,
    /// From one row of a class to the next. Only a periodic row needs a place beyond its end;
    /// elsewhere what lies there is multiplied by zero.
    pitch: usize,
    /// The part of an array that loops run over: the cells, and padding with no coefficients.
    pub span: usize,
    /// The room before and after the span, which shifted reads reach into.
    margin: usize,
    pub images: Vec<Image>,
}

/// A place in a class's array.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub class: usize,
    pub at: isize,
}

/// A place just outside a periodic wall, and the cell that it stands for.
pub(super) struct Image {
    pub slot: Slot,
    pub source: Slot,
    /// Which way it lies along each axis whose seam joins two even cells, and otherwise zero.
    pub odd_seam: Offset,
}

impl Layout {
    /// Rows that are aligned to whole vectors make a uniform layer repeat within a few chunks, but
    /// only add traffic where the coefficients vary.
    pub fn new(lattice: Lattice, is_aligned: bool) -> Self {
        let [nx, ny, _] = lattice.size;
        let pitch = (nx.div_ceil(2) + usize::from(lattice.periodic[0]))
            .next_multiple_of(if is_aligned && nx > 32 { 16 } else { 1 });
        let (classes, reach) = if ny > 1 { (4, pitch + 1) } else { (2, 1) };
        let span = (pitch * ny.div_ceil(2)).next_multiple_of(CHUNK);
        let mut layout = Self {
            lattice,
            classes,
            pitch,
            span,
            margin: reach.next_multiple_of(16),
            images: Vec::new(),
        };
        let (nx, ny) = (nx as isize, ny as isize);
        let sides = (0..ny).flat_map(|y| [[-1, y], [nx, y]]);
        let ends = [-1, ny]
            .into_iter()
            .filter(|_| lattice.periodic[1])
            .flat_map(|y| (-1..=nx).map(move |x| [x, y]));
        layout.images = sides.chain(ends).filter_map(|cell| layout.image(cell)).collect();
        layout
    }

    fn image(&self, cell @ [x, y]: [isize; 2]) -> Option<Image> {
        let source = [self.lattice.wrap(0, x)? as isize, self.lattice.wrap(1, y)? as isize];
        let crossing = |axis| {
            if self.lattice.has_odd_seam(axis) { (cell[axis] - source[axis]).signum() } else { 0 }
        };
        Some(Image {
            slot: self.slot(cell),
            source: self.slot(source),
            odd_seam: [crossing(0), crossing(1), 0],
        })
    }

    pub fn slot(&self, [x, y]: [isize; 2]) -> Slot {
        Slot {
            class: ((x & 1) + 2 * (y & 1)) as usize,
            at: (x >> 1) + (y >> 1) * self.pitch as isize,
        }
    }

    /// The class of the cell at `offset` from one of `class`, and how far along its array that is.
    pub fn neighbour(&self, class: usize, offset: Offset) -> Slot {
        self.slot([(class % 2) as isize + offset[0], (class / 2) as isize + offset[1]])
    }

    /// The fewest chunks after which the cells of a uniform layer repeat.
    pub fn period(&self) -> usize {
        let whole_rows = (1..).find(|chunks| (chunks * CHUNK).is_multiple_of(self.pitch));
        whole_rows.filter(|_| self.classes == 4).unwrap_or(1)
    }

    /// The length of `arrays` arrays.
    #[inline(always)]
    pub fn len(&self, arrays: usize) -> usize {
        arrays * (self.span + 2 * self.margin)
    }

    /// The length of a vector's layer, which has one array for each class.
    #[inline(always)]
    pub fn layer_len(&self) -> usize {
        self.len(self.classes)
    }

    /// The index of the place `at` in the span of `array`.
    #[inline(always)]
    pub fn index(&self, array: usize, at: isize) -> usize {
        (self.len(array) + self.margin).wrapping_add_signed(at)
    }

    /// Copies cells to their periodic images, in a layer with one array for each class.
    #[inline(always)]
    pub fn fill_images<T: Copy>(&self, layer: &mut [T]) {
        for Image { slot, source, .. } in &self.images {
            layer[self.index(slot.class, slot.at)] = layer[self.index(source.class, source.at)];
        }
    }

    /// Spreads line `y` of the lattice that is `halved` from this one over the arrays
    /// `array(class)`, each value at the fine cell that it lies on.
    #[inline(always)]
    pub fn put_line<I: Copy, T>(
        &self,
        (y, halved): (usize, [bool; 3]),
        line: &[I],
        (layer, array): (&mut [T], impl Fn(usize) -> usize),
        convert: impl Fn(I) -> T,
    ) {
        let [even, odd] = self.line_starts(y, halved, array);
        if halved[0] {
            return layer[even..]
                .iter_mut()
                .zip(line)
                .for_each(|(out, &value)| *out = convert(value));
        }
        let (pairs, last) = line.as_chunks::<2>();
        let (evens, odds) = layer[even..].split_at_mut(odd - even);
        unzip(pairs, evens, odds, &convert);
        last.iter().for_each(|&value| evens[pairs.len()] = convert(value));
    }

    /// [`Layout::put_line`] for each line of a layer.
    pub fn put<I: Copy, T>(
        &self,
        halved: [bool; 3],
        values: &[I],
        (layer, array): (&mut [T], impl Fn(usize) -> usize + Copy),
        convert: impl Fn(I) -> T + Copy,
    ) {
        vectorised(
            #[inline(always)]
            move || {
                for (y, line) in values.chunks(self.line_len(halved)).enumerate() {
                    self.put_line((y, halved), line, (layer, array), convert);
                }
            },
        );
    }

    /// The converse of [`Layout::put`]. `convert` is given the old value too.
    pub fn take<T: Copy, O: Copy>(
        &self,
        halved: [bool; 3],
        values: &mut [O],
        (layer, array): (&[T], impl Fn(usize) -> usize + Copy),
        convert: impl Fn(O, T) -> O + Copy,
    ) {
        vectorised(
            #[inline(always)]
            move || {
                for (y, line) in values.chunks_mut(self.line_len(halved)).enumerate() {
                    let [even, odd] = self.line_starts(y, halved, array);
                    let (evens, odds) = (&layer[even..], &layer[odd..]);
                    if halved[0] {
                        line.iter_mut()
                            .zip(evens)
                            .for_each(|(out, &value)| *out = convert(*out, value));
                        continue;
                    }
                    let (pairs, last) = line.as_chunks_mut::<2>();
                    zip(pairs, evens, odds, convert);
                    last.iter_mut().for_each(|out| *out = convert(*out, evens[pairs.len()]));
                }
            },
        );
    }

    #[inline(always)]
    fn line_len(&self, halved: [bool; 3]) -> usize {
        self.lattice.size[0].div_ceil(1 + usize::from(halved[0]))
    }

    #[inline(always)]
    fn line_starts(
        &self,
        y: usize,
        halved: [bool; 3],
        array: impl Fn(usize) -> usize,
    ) -> [usize; 2] {
        let y = y << usize::from(halved[1]);
        let (class, at) = (2 * (y % 2), (y / 2 * self.pitch) as isize);
        [self.index(array(class), at), self.index(array(class + 1), at)]
    }
}

#[inline(always)]
fn unzip<I: Copy, T>(pairs: &[[I; 2]], evens: &mut [T], odds: &mut [T], convert: impl Fn(I) -> T) {
    for ((pair, even), odd) in pairs.iter().zip(evens).zip(odds) {
        (*even, *odd) = (convert(pair[0]), convert(pair[1]));
    }
}

#[inline(always)]
fn zip<T: Copy, O: Copy>(
    pairs: &mut [[O; 2]],
    evens: &[T],
    odds: &[T],
    convert: impl Fn(O, T) -> O,
) {
    for ((pair, &even), &odd) in pairs.iter_mut().zip(evens).zip(odds) {
        *pair = [convert(pair[0], even), convert(pair[1], odd)];
    }
}

/// The array of each class, in a layer of a vector.
#[inline(always)]
pub(super) fn by_class(class: usize) -> usize {
    class
}

/// Every offset whose step along each axis is among `steps(axis)`.
pub(super) fn offsets(steps: impl Fn(usize) -> &'static [isize]) -> Vec<Offset> {
    let [xs, ys, zs] = [0, 1, 2].map(steps);
    zs.iter()
        .flat_map(|&z| ys.iter().flat_map(move |&y| xs.iter().map(move |&x| [x, y, z])))
        .collect()
}
