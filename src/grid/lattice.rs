//! The numbering of cells, as the solver sees it.

/// A stack of layers, each made of lines of cells.
///
/// A 2D grid is `[nx, 1, ny]`: its layers are single lines. So one piece of code serves both
/// dimensions, and it is always the last axis that threads and processes share out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Lattice {
    pub size: [usize; 3],
    pub periodic: [bool; 3],
}

impl Lattice {
    pub fn line_len(&self) -> usize {
        self.size[0]
    }

    pub fn layer_len(&self) -> usize {
        self.size[0] * self.size[1]
    }

    pub fn len(&self) -> usize {
        self.layer_len() * self.size[2]
    }

    /// What the cell number grows by along each axis.
    pub fn strides(&self) -> [usize; 3] {
        [1, self.line_len(), self.layer_len()]
    }

    /// The cell that `position` means along `axis`, if it is inside or wraps round.
    #[inline(always)]
    pub fn wrap(&self, axis: usize, position: isize) -> Option<usize> {
        let size = self.size[axis];
        if (position as usize) < size {
            return Some(position as usize);
        }
        self.periodic[axis].then(|| position.rem_euclid(size as isize) as usize)
    }

    /// The number of the cell at `offset` from `position`, if there is one.
    #[inline(always)]
    pub fn cell_at(&self, position: [usize; 3], offset: [isize; 3]) -> Option<usize> {
        let along = |axis: usize| self.wrap(axis, position[axis] as isize + offset[axis]);
        Some(along(0)? + self.size[0] * (along(1)? + self.size[1] * along(2)?))
    }

    /// Whether `axis` joins two even cells, which breaks any colouring by parity.
    pub fn has_odd_seam(&self, axis: usize) -> bool {
        self.periodic[axis] && self.size[axis] % 2 == 1
    }

    /// Names a cell by its global number.
    pub fn describe(&self, cell: usize) -> String {
        let (x, y, z) =
            (cell % self.size[0], cell / self.size[0] % self.size[1], cell / self.layer_len());
        if self.size[1] == 1 { format!("cell [{z}, {x}]") } else { format!("cell [{z}, {y}, {x}]") }
    }

    /// The lattice of the even cells along the `halved` axes.
    pub fn coarsened(&self, halved: [bool; 3]) -> Self {
        let size = [0, 1, 2]
            .map(|axis| if halved[axis] { self.size[axis].div_ceil(2) } else { self.size[axis] });
        Self { size, periodic: [0, 1, 2].map(|axis| self.periodic[axis] && size[axis] > 1) }
    }

    /// With its axes in that `order`.
    pub fn transposed(&self, order: [usize; 3]) -> Self {
        Self {
            size: order.map(|axis| self.size[axis]),
            periodic: order.map(|axis| self.periodic[axis]),
        }
    }
}

impl std::fmt::Display for Lattice {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.size {
            [nx, 1, ny] => write!(formatter, "{nx}x{ny}"),
            [nx, ny, nz] => write!(formatter, "{nx}x{ny}x{nz}"),
        }
    }
}
