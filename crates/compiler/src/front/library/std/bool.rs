// The methods of `bool`.

fn into<U>(self) -> U { self as U }
fn then_some<U>(self, value: U) -> Option<U> { if self { Some(value) } else { None } }
fn then<U>(self, make: impl FnOnce() -> U) -> Option<U> { if self { Some(make()) } else { None } }
fn min(self, other: bool) -> bool { self & other }
fn max(self, other: bool) -> bool { self | other }
