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
