//! The keys and values that InitializeTableFromTextFile takes from a file.

use std::str::FromStr;

use graphdef_ops::attr_or_default;
use graphdef_proto::{Attr, DataType, NodeView};
use graphdef_tensor::{Array, Element, Text};

const LINE_NUMBER: i64 = -1;
const WHOLE_LINE: i64 = -2;

/// Why a file cannot fill a table. Lines count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum VocabularyError {
    #[error("line {0} is empty")]
    EmptyLine(usize),
    #[error("line {line} has no column {column}")]
    NoColumn { line: usize, column: i64 },
    #[error("line {line} has no {dtype} where the table takes one")]
    BadValue { line: usize, dtype: DataType },
    #[error("it has {found} lines, and the table takes {wanted}")]
    TooShort { found: usize, wanted: i64 },
    #[error("the node's attrs ask for a way of reading it that is not implemented")]
    Unsupported,
}

/// The keys and the values for a table of these types. `node` is the InitializeTableFromTextFile.
pub fn read_vocabulary(
    node: NodeView,
    content: &[u8],
    key_type: DataType,
    value_type: DataType,
) -> Result<[Array<'static>; 2], VocabularyError> {
    let op = graphdef_ops::lookup(node.op()).ok_or(VocabularyError::Unsupported)?.definition();
    let int = |name| {
        attr_or_default(op, node, name).and_then(Attr::int).ok_or(VocabularyError::Unsupported)
    };
    let Some(&[delimiter]) = attr_or_default(op, node, "delimiter").and_then(Attr::bytes) else {
        return Err(VocabularyError::Unsupported);
    };
    // TensorFlow drops a carriage return wherever it stands.
    let content = Vec::from_iter(content.iter().copied().filter(|&byte| byte != b'\r'));
    let mut lines = Vec::from_iter(content.split(|&byte| byte == b'\n'));
    lines.pop_if(|last| last.is_empty());
    let wanted = int("vocab_size")?;
    if let Ok(count) = usize::try_from(wanted) {
        if lines.len() < count {
            return Err(VocabularyError::TooShort { found: lines.len(), wanted });
        }
        lines.truncate(count);
    }
    if let Some(position) = lines.iter().position(|line| line.is_empty()) {
        return Err(VocabularyError::EmptyLine(position + 1));
    }
    let file = File { lines, delimiter, offset: int("offset")? };
    Ok([file.column(int("key_index")?, key_type)?, file.column(int("value_index")?, value_type)?])
}

struct File<'f> {
    lines: Vec<&'f [u8]>,
    delimiter: u8,
    offset: i64,
}

impl File<'_> {
    fn column(&self, column: i64, dtype: DataType) -> Result<Array<'static>, VocabularyError> {
        if column == LINE_NUMBER && dtype == DataType::INT64 {
            let numbers =
                (0..self.lines.len() as i64).map(|number| number.wrapping_add(self.offset));
            return Ok(Array::vector(numbers.collect()));
        }
        let cells = (1..).zip(&self.lines).map(|(line, &text)| match usize::try_from(column) {
            Ok(index) => text
                .split(|&byte| byte == self.delimiter)
                .nth(index)
                .ok_or(VocabularyError::NoColumn { line, column }),
            Err(_) if column == WHOLE_LINE => Ok(text),
            Err(_) => Err(VocabularyError::Unsupported),
        });
        let cells: Vec<&[u8]> = cells.collect::<Result<_, _>>()?;
        match dtype {
            DataType::STRING => {
                Ok(Array::string_vector(cells.into_iter().map(Text::from).collect()))
            }
            DataType::FLOAT => parsed::<f32>(&cells, dtype),
            DataType::DOUBLE => parsed::<f64>(&cells, dtype),
            // Releases differ on whether the offset is added to a number that is read.
            DataType::INT32 if self.offset == 0 => parsed::<i32>(&cells, dtype),
            DataType::INT64 if self.offset == 0 => parsed::<i64>(&cells, dtype),
            _ => Err(VocabularyError::Unsupported),
        }
    }
}

fn parsed<T: Element + FromStr>(
    cells: &[&[u8]],
    dtype: DataType,
) -> Result<Array<'static>, VocabularyError> {
    let numbers = (1..).zip(cells).map(|(line, cell)| {
        let number = str::from_utf8(cell.trim_ascii()).ok().and_then(|text| text.parse::<T>().ok());
        number.ok_or(VocabularyError::BadValue { line, dtype })
    });
    Ok(Array::vector(numbers.collect::<Result<_, _>>()?))
}
