// The types of `std` that hold nothing.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TryFromIntError;

#[derive(Clone, Copy, Debug)]
pub struct TryFromSliceError;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct PhantomData<V>;
