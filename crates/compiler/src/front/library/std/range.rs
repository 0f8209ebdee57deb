// The methods that ranges have beyond those of an iterator.

fn contains(&self, item: &T) -> bool;
fn is_empty(&self) -> bool;
