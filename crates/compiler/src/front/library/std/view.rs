// The methods of ndarray's `ArrayView2<T>` and `ArrayViewMut2<T>`.

fn dim(&self) -> (usize, usize);
fn view(&self) -> ArrayView2<T>;
fn view_mut(&mut self) -> ArrayViewMut2<T>;

fn nrows(&self) -> usize { self.dim().0 }
fn ncols(&self) -> usize { self.dim().1 }
fn shape(&self) -> &[usize] { &[self.nrows(), self.ncols()] }
fn len(&self) -> usize { self.nrows() * self.ncols() }
fn is_empty(&self) -> bool { self.len() == 0 }
fn is_square(&self) -> bool { self.nrows() == self.ncols() }
