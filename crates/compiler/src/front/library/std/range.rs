// The methods that ranges have beyond those of an iterator.

fn contains(&self, item: &T) -> bool;
fn is_empty(&self) -> bool;
fn next(&mut self) -> Option<T> {
    let item = self.start;
    if !self.contains(&item) { return None; }
    // After the last of an inclusive range there may be no greater number.
    (self.start, self.end) = if item == self.end { (1, 0) } else { (item + 1, self.end) };
    Some(item)
}

// Not in `std`: whether it can index a slice of this length.
fn fits(&self, length: usize) -> bool;

fn len(&self) -> usize { if self.is_empty() { 0 } else { self.end.abs_diff(self.start) as usize + self.contains(&self.end) as usize } }
