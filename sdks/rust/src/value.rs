//! Values, and their msgpack form.

use crate::{Error, Result};
use rmp::{decode, encode, Marker};

const ARRAY_EXTENSION: i8 = 1;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    #[default]
    Nil,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text(String),
    Bytes(Vec<u8>),
    List(Vec<Value>),
    Map(Vec<(String, Value)>),
    Array(Array),
}

/// `dtype` is a code from protocol.md, and `data` is little-endian.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub dtype: u8,
    pub shape: Vec<u32>,
    pub data: Vec<u8>,
}

pub trait Element: Copy {
    const CODE: u8;
    const NAME: &'static str;
    fn write(self, data: &mut Vec<u8>);
    fn read(bytes: &[u8]) -> Self;
}

macro_rules! elements {
    ($($kind:ty, $code:expr, $name:expr, $variant:ident;)*) => {$(
        impl Element for $kind {
            const CODE: u8 = $code;
            const NAME: &'static str = $name;
            fn write(self, data: &mut Vec<u8>) {
                data.extend(self.to_le_bytes());
            }
            fn read(bytes: &[u8]) -> Self {
                Self::from_le_bytes(bytes.try_into().expect("a whole element"))
            }
        }
        impl From<$kind> for Value {
            fn from(number: $kind) -> Self {
                Value::$variant(number.into())
            }
        }
    )*};
}

elements! {
    i8, 1, "int8", Int; i16, 2, "int16", Int; i32, 3, "int32", Int; i64, 4, "int64", Int;
    u8, 5, "uint8", Int; u16, 6, "uint16", Int; u32, 7, "uint32", Int; u64, 8, "uint64", Int;
    f32, 10, "float32", Float; f64, 11, "float64", Float;
}

impl From<usize> for Value {
    fn from(number: usize) -> Self {
        Value::Int(number as i128)
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Value::Bool(flag)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Value::Text(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Value::Text(text)
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        Value::List(items.into_iter().map(Into::into).collect())
    }
}

/// A missing key gives nil.
impl std::ops::Index<&str> for Value {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        let Value::Map(pairs) = self else { return &Value::Nil };
        pairs.iter().find(|(name, _)| name == key).map_or(&Value::Nil, |(_, value)| value)
    }
}

impl Value {
    pub fn array<T: Element>(shape: &[u32], elements: &[T]) -> Self {
        let mut data = Vec::with_capacity(std::mem::size_of_val(elements));
        elements.iter().for_each(|element| element.write(&mut data));
        Value::Array(Array { dtype: T::CODE, shape: shape.into(), data })
    }

    pub fn elements<T: Element>(&self) -> Result<Vec<T>> {
        match self {
            Value::Array(array) if array.dtype == T::CODE => {
                Ok(array.data.chunks_exact(std::mem::size_of::<T>()).map(T::read).collect())
            }
            _ => Err(self.is_not(&format!("an array of {}", T::NAME))),
        }
    }

    pub fn int<T: TryFrom<i128>>(&self) -> Result<T> {
        let Value::Int(number) = self else { return Err(self.is_not("an integer")) };
        T::try_from(*number).map_err(|_| self.is_not("in range"))
    }

    pub fn float(&self) -> Result<f64> {
        match self {
            Value::Float(number) => Ok(*number),
            Value::Int(number) => Ok(*number as f64),
            _ => Err(self.is_not("a number")),
        }
    }

    pub fn text(&self) -> Result<&str> {
        let Value::Text(text) = self else { return Err(self.is_not("a string")) };
        Ok(text)
    }

    pub fn is_true(&self) -> bool {
        *self == Value::Bool(true)
    }

    fn is_not(&self, wanted: &str) -> Error {
        Error::new("value", format!("{:.80} is not {wanted}", format!("{self:?}")))
    }

    pub(crate) fn write(&self, out: &mut Vec<u8>) -> Result<()> {
        match self {
            Value::Nil => encode::write_nil(out)?,
            Value::Bool(flag) => encode::write_bool(out, *flag)?,
            Value::Int(number @ 0..) => drop(encode::write_uint(out, u64::try_from(*number)?)?),
            Value::Int(number) => drop(encode::write_sint(out, i64::try_from(*number)?)?),
            Value::Float(number) => encode::write_f64(out, *number)?,
            Value::Text(text) => encode::write_str(out, text)?,
            Value::Bytes(bytes) => encode::write_bin(out, bytes)?,
            Value::List(items) => {
                encode::write_array_len(out, items.len().try_into()?)?;
                items.iter().try_for_each(|item| item.write(out))?;
            }
            Value::Map(pairs) => {
                encode::write_map_len(out, pairs.len().try_into()?)?;
                for (key, value) in pairs {
                    encode::write_str(out, key)?;
                    value.write(out)?;
                }
            }
            Value::Array(Array { dtype, shape, data }) => {
                let size = 2 + 4 * shape.len() + data.len();
                encode::write_ext_meta(out, size.try_into()?, ARRAY_EXTENSION)?;
                out.extend([*dtype, shape.len().try_into()?]);
                shape.iter().for_each(|length| length.write(out));
                out.extend(data);
            }
        }
        Ok(())
    }

    pub(crate) fn read(bytes: &mut &[u8]) -> Result<Value> {
        use Marker::*;
        Ok(match Marker::from_u8(take(&mut &bytes[..], 1)?[0]) {
            Null => decode::read_nil(bytes).map(|()| Value::Nil)?,
            True | False => Value::Bool(decode::read_bool(bytes)?),
            F32 => decode::read_f32(bytes)?.into(),
            F64 => decode::read_f64(bytes)?.into(),
            FixStr(_) | Str8 | Str16 | Str32 => {
                let length = decode::read_str_len(bytes)?;
                std::str::from_utf8(take(bytes, length)?)?.into()
            }
            Bin8 | Bin16 | Bin32 => {
                let length = decode::read_bin_len(bytes)?;
                Value::Bytes(take(bytes, length)?.into())
            }
            FixArray(_) | Array16 | Array32 => {
                let items = (0..decode::read_array_len(bytes)?).map(|_| Value::read(bytes));
                Value::List(items.collect::<Result<_>>()?)
            }
            FixMap(_) | Map16 | Map32 => {
                let pairs = (0..decode::read_map_len(bytes)?)
                    .map(|_| Ok((Value::read(bytes)?.text()?.into(), Value::read(bytes)?)));
                Value::Map(pairs.collect::<Result<_>>()?)
            }
            FixExt1 | FixExt2 | FixExt4 | FixExt8 | FixExt16 | Ext8 | Ext16 | Ext32 => {
                let size = decode::read_ext_meta(bytes)?.size;
                let mut payload = take(bytes, size)?;
                let header = take(&mut payload, 2)?;
                let shape = take(&mut payload, 4 * u32::from(header[1]))?.chunks(4).map(u32::read);
                Value::Array(Array { dtype: header[0], shape: shape.collect(), data: payload.into() })
            }
            _ => Value::Int(decode::read_int(bytes)?),
        })
    }
}

fn take<'a>(bytes: &mut &'a [u8], count: u32) -> Result<&'a [u8]> {
    if bytes.len() < count as usize {
        return Err(Error::new("protocol", "a message is cut short"));
    }
    let (taken, rest) = bytes.split_at(count as usize);
    *bytes = rest;
    Ok(taken)
}
