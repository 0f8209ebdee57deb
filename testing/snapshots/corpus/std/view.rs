// The methods of views.

// for T in u8; i32; f32; f64
fn dim(v: ArrayView2<$T>) -> (usize, usize) { v.dim() }
fn view(v: ArrayViewMut2<$T>, i: usize) -> $T { v.view()[[i, 1]] }
fn view_mut(mut v: ArrayViewMut2<$T>, i: usize) { v.view_mut()[(1, i)] += 1 as $T; }
fn nrows(v: ArrayView2<$T>) -> usize { v.nrows() }
fn ncols(v: ArrayView2<$T>) -> usize { v.ncols() }
fn shape(v: ArrayView2<$T>, i: usize) -> usize { v.shape()[i] }
fn len(v: ArrayView2<$T>) -> usize { v.len() }
fn is_empty(v: ArrayView2<$T>) -> bool { v.is_empty() }
fn is_square(v: ArrayView2<$T>) -> bool { v.is_square() }

// for T in i32
fn elements(v: ArrayView2<$T>) -> usize { /* It takes its `elements`. */ v.iter().count() }
fn iter(v: ArrayView2<$T>, y: &mut [$T]) { for_save!(e, v.iter(), { y[0] += e; }); }
fn iter_mut(mut v: ArrayViewMut2<$T>) { for_save!(e, v.iter_mut(), { *e += 1; }); }
fn row(v: ArrayView2<$T>, i: usize, y: &mut [$T]) { for_save!(e, v.row(i), { y[0] += e; }); }
fn row_mut(mut v: ArrayViewMut2<$T>, i: usize) { v.row_mut(i)[1] += 1; }
fn column(v: ArrayView2<$T>, i: usize) -> $T { v.column(i)[1] }
fn column_mut(mut v: ArrayViewMut2<$T>, i: usize) { for_save!(e, v.column_mut(i), { *e += 1; }); }
fn rows(v: ArrayView2<$T>, y: &mut [$T]) { for row in v.rows() { y[0] += row[0]; } }
fn rows_mut(mut v: ArrayViewMut2<$T>) { for mut row in v.rows_mut() { row.fill(1); } }
fn columns(v: ArrayView2<$T>, y: &mut [$T]) { for column in v.columns() { y[0] += column[0]; } }
fn columns_mut(mut v: ArrayViewMut2<$T>) { for mut column in v.columns_mut() { column[0] = 1; } }
