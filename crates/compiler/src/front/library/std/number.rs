// What integers and floats share.

fn min(self, other: Self) -> Self;
fn max(self, other: Self) -> Self;
fn abs(self) -> Self;
fn from<U>(value: U) -> Self;
fn into<U>(self) -> U { self as U }
