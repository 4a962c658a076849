//! PETSc's binary files, as `MatView` and `VecView` write them: big-endian objects one after
//! another, each starting with the number of its class. See PETSc's manual page `MatLoad`.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use ndarray::ArrayD;

use super::dtype::Dtype;
use super::{damaged, dense, open, values_mut, zeros};
use crate::Result;
use crate::error::refuse;
use crate::kernel::{Buffer, ensure_room};
use crate::sparse::Csr;

const VECTOR: i64 = 1_211_214;
const MATRIX: i64 = 1_211_216;
const INDEX_SET: i64 = 1_211_218;
/// In place of a matrix's count of entries, this says that all follow, row by row.
const DENSE: i64 = -1;
const MOST_OBJECTS: usize = 1 << 20;

enum Kind {
    Sparse {
        nrows: usize,
        ncols: usize,
        entries: usize,
    },
    /// A vector or a dense matrix, by its shape.
    Dense(Vec<usize>),
    Indices,
}

struct Object {
    kind: Kind,
    /// Where its header ends.
    start: u64,
}

struct Reader {
    file: File,
    index: Dtype,
    scalar: Dtype,
    objects: Vec<Object>,
}

pub(super) fn starts(path: &Path) -> bool {
    path.is_file() && File::open(path).is_ok_and(|mut file| index_size(&mut file).is_some())
}

/// Reads the object with this `number`, from 1, or the only matrix.
pub(super) fn read_matrix(path: &Path, number: Option<&str>) -> Result<Csr> {
    let mut reader = Reader::open(path)?;
    let is_sparse = |kind: &Kind| matches!(kind, Kind::Sparse { .. });
    let at = reader.choose(number, ["matrix", "matrices"], is_sparse)?;
    let Kind::Sparse { nrows, ncols, entries } = reader.objects[at].kind else {
        return dense::to_sparse(&reader.array(at)?);
    };
    Csr::check_size(nrows, ncols, entries)?;
    let bytes = 4.0 * nrows as f64 + 12.0 * entries as f64;
    ensure_room(bytes, format_args!("a matrix of {entries} entries"))?;
    let mut offsets = Buffer::<u32>::zeros(nrows + 1);
    let (mut columns, mut values) = (Buffer::<u32>::zeros(entries), Buffer::<f64>::zeros(entries));
    reader.index.read(&mut reader.file, &mut offsets[1..])?;
    reader.index.read(&mut reader.file, &mut columns)?;
    reader.scalar.read(&mut reader.file, &mut values)?;
    // The file has the rows' lengths.
    for row in 0..nrows {
        offsets[row + 1] = offsets[row + 1].saturating_add(offsets[row]);
    }
    Csr::new(ncols, offsets, columns, values)
}

/// Reads the object with this `number`, from 1, or the only vector.
pub(super) fn read_array(path: &Path, number: Option<&str>) -> Result<ArrayD<f64>> {
    let mut reader = Reader::open(path)?;
    let is_vector = |kind: &Kind| matches!(kind, Kind::Dense(shape) if shape.len() == 1);
    let at = reader.choose(number, ["vector", "vectors"], is_vector)?;
    reader.array(at)
}

impl Reader {
    /// The sizes of indices and scalars depend on how PETSc was built, and the file does not state
    /// them. The first class gives one, and the other is that with which the objects fill the file.
    fn open(path: &Path) -> Result<Self> {
        let mut file = open(path)?;
        let Some(index_size) = index_size(&mut file) else {
            refuse!(
                "this is not a PETSc binary file; if it is a raw volume, add its shape and type to its name, as in rock.bin:256x256x128:u8"
            );
        };
        let index = Dtype::new('i', index_size, true)?;
        for size in [8, 4] {
            if let Some(objects) = list_objects(&mut file, &index, size) {
                return Ok(Self { file, index, scalar: Dtype::new('f', size, true)?, objects });
            }
        }
        if list_objects(&mut file, &index, 16).is_some() {
            refuse!("the values are complex or of 128 bits; only real ones of 32 or 64 are read");
        }
        Err(damaged("its matrices and vectors do not add up to its length"))
    }

    /// Goes to the object with this `number`, or to the only one that `suits`. If none does, a
    /// dense matrix serves.
    fn choose(
        &mut self,
        number: Option<&str>,
        [one, several]: [&str; 2],
        suits: impl Fn(&Kind) -> bool,
    ) -> Result<usize> {
        let those = |suits: &dyn Fn(&Kind) -> bool| -> Vec<usize> {
            (1..=self.objects.len()).filter(|at| suits(&self.objects[at - 1].kind)).collect()
        };
        let (best, dense) =
            (those(&suits), those(&|kind| matches!(kind, Kind::Dense(shape) if shape.len() == 2)));
        let chosen = match (number, &if best.is_empty() { &dense } else { &best }[..]) {
            (_, []) => refuse!("the file holds no {one}"),
            (None, &[only]) => only,
            (_, choices) => match number.and_then(|text| text.parse().ok()) {
                Some(number) if best.contains(&number) || dense.contains(&number) => number,
                _ => refuse!(
                    "the file's {several} are its objects {:?}; choose one by adding :NUMBER to its name",
                    &choices[..choices.len().min(10)]
                ),
            },
        };
        self.file.seek(SeekFrom::Start(self.objects[chosen - 1].start))?;
        Ok(chosen - 1)
    }

    fn array(&mut self, at: usize) -> Result<ArrayD<f64>> {
        let mut array = match &self.objects[at].kind {
            Kind::Dense(shape) if !shape.contains(&0) => zeros(shape)?,
            _ => refuse!("object {} holds no values", at + 1),
        };
        self.scalar.read(&mut self.file, values_mut(&mut array))?;
        Ok(array)
    }
}

fn index_size(file: &mut File) -> Option<usize> {
    let mut lead = [0; 8];
    file.read_exact(&mut lead).ok()?;
    let is_class = |number| [VECTOR, MATRIX, INDEX_SET].contains(&number);
    let lead = i64::from_be_bytes(lead);
    is_class(lead).then_some(8).or(is_class(lead >> 32).then_some(4))
}

/// The file's objects, if they end where it does when a scalar takes `scalar_size` bytes.
fn list_objects(file: &mut File, index: &Dtype, scalar_size: usize) -> Option<Vec<Object>> {
    let (len, mut end, mut objects) = (file.metadata().ok()?.len(), 0, Vec::new());
    while end < len && objects.len() < MOST_OBJECTS {
        file.seek(SeekFrom::Start(end)).ok()?;
        let mut next = || {
            let mut number = [0i64];
            index.read(file, &mut number).ok().map(|()| number[0])
        };
        let size = |number: i64| usize::try_from(number).ok();
        let (kind, indices, scalars) = match (next()?, size(next()?)?) {
            (VECTOR, len) => (Kind::Dense(vec![len]), 0, len),
            (INDEX_SET, len) => (Kind::Indices, len, 0),
            (MATRIX, nrows) => match (size(next()?)?, next()?) {
                (ncols, DENSE) => (Kind::Dense(vec![nrows, ncols]), 0, nrows.checked_mul(ncols)?),
                (ncols, entries) => {
                    let entries = size(entries)?;
                    (Kind::Sparse { nrows, ncols, entries }, nrows.checked_add(entries)?, entries)
                }
            },
            _ => return None,
        };
        let start = file.stream_position().ok()?;
        let bytes = indices as u128 * index.size() as u128 + scalars as u128 * scalar_size as u128;
        end = u64::try_from(u128::from(start) + bytes).ok()?;
        objects.push(Object { kind, start });
    }
    (end == len).then_some(objects)
}
