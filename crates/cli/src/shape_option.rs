//! The value of `--shape NAME=DIMS`.

use std::str::FromStr;

use graphdef_proto::Shape;

#[derive(Clone, Debug)]
pub(crate) struct NamedShape {
    pub name: String,
    pub shape: Shape,
}

impl FromStr for NamedShape {
    type Err = String;

    fn from_str(text: &str) -> Result<NamedShape, String> {
        let (name, dims) =
            text.rsplit_once('=').ok_or("write NAME=DIMS, as in input=1,224,224,3")?;
        Ok(NamedShape { name: name.into(), shape: dims.parse()? })
    }
}
