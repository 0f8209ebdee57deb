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

// Not in ndarray: all of them, row after row.
fn elements(&self) -> &mut [T];

fn iter(&self) -> impl Iterator<Item = &T> { self.elements().iter() }
fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> { self.elements().iter_mut() }
fn row(&self, index: usize) -> ArrayView1<T, false> {
    let (rows, columns) = self.dim();
    assert!(index < rows, "collapse_axis: Index {index} must be less than axis length {} for array with shape [{rows}, {columns}]", rows);
    ArrayView1 { elements: self.elements(), first: index * columns, step: 1, length: columns }
}
fn row_mut(&mut self, index: usize) -> ArrayView1<T, true> {
    let (rows, columns) = self.dim();
    assert!(index < rows, "collapse_axis: Index {index} must be less than axis length {} for array with shape [{rows}, {columns}]", rows);
    ArrayView1 { elements: self.elements(), first: index * columns, step: 1, length: columns }
}
fn column(&self, index: usize) -> ArrayView1<T, false> {
    let (rows, columns) = self.dim();
    assert!(index < columns, "collapse_axis: Index {index} must be less than axis length {} for array with shape [{rows}, {columns}]", columns);
    ArrayView1 { elements: self.elements(), first: index, step: columns, length: rows }
}
fn column_mut(&mut self, index: usize) -> ArrayView1<T, true> {
    let (rows, columns) = self.dim();
    assert!(index < columns, "collapse_axis: Index {index} must be less than axis length {} for array with shape [{rows}, {columns}]", columns);
    ArrayView1 { elements: self.elements(), first: index, step: columns, length: rows }
}
fn rows(&self) -> impl Iterator<Item = ArrayView1<T, false>> { (0..self.nrows()).map(|index| self.row(index)) }
fn rows_mut(&mut self) -> impl Iterator<Item = ArrayView1<T, true>> { (0..self.nrows()).map(|index| self.row_mut(index)) }
fn columns(&self) -> impl Iterator<Item = ArrayView1<T, false>> { (0..self.ncols()).map(|index| self.column(index)) }
fn columns_mut(&mut self) -> impl Iterator<Item = ArrayView1<T, true>> { (0..self.ncols()).map(|index| self.column_mut(index)) }
