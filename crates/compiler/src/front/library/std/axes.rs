// ndarray's views of one axis and of three. `WRITES` tells `ArrayViewMut1` from `ArrayView1`, and so on.

#[derive(Clone, Copy)]
pub struct ArrayView1<V, const WRITES: bool> { elements: &mut [V], first: usize, step: usize, length: usize }

impl<V, const WRITES: bool> ArrayView1<V, WRITES> {
    fn len(&self) -> usize { self.length }
    fn dim(&self) -> usize { self.length }
    fn is_empty(&self) -> bool { self.length == 0 }
    fn view(&self) -> ArrayView1<V, false> { ArrayView1 { elements: self.elements, first: self.first, step: self.step, length: self.length } }
    fn view_mut(&mut self) -> Self { *self }
    fn iter(&self) -> impl Iterator<Item = &V> { self.elements[self.first.min(self.elements.len())..].iter().step_by(self.step).take(self.length) }
    fn iter_mut(&mut self) -> impl Iterator<Item = &mut V> { self.elements[self.first.min(self.elements.len())..].iter_mut().step_by(self.step).take(self.length) }
    fn fill(&mut self, value: V) { for element in self.iter_mut() { *element = value.clone(); } }
    fn position(&self, index: usize) -> usize {
        assert!(index < self.length, "ndarray: index {index} is out of bounds for array of shape [{}]", self.length);
        self.first + index * self.step
    }
}

impl<V, const WRITES: bool> Index<usize> for ArrayView1<V, WRITES> {
    type Output = V;
    fn index(&self, index: usize) -> &V { &self.elements[self.position(index)] }
}
impl<V> IndexMut<usize> for ArrayView1<V, true> {
    fn index_mut(&mut self, index: usize) -> &mut V { &mut self.elements[self.position(index)] }
}
impl<V> IntoIterator for ArrayView1<V, false> {
    type Item = &V;
    type IntoIter = impl Iterator<Item = &V>;
    fn into_iter(self) -> Self::IntoIter { self.iter() }
}
impl<V> IntoIterator for ArrayView1<V, true> {
    type Item = &mut V;
    type IntoIter = impl Iterator<Item = &mut V>;
    fn into_iter(mut self) -> Self::IntoIter { self.iter_mut() }
}

#[derive(Clone, Copy)]
pub struct ArrayView3<V, const WRITES: bool> { elements: &mut [V], shape: (usize, usize, usize) }

impl<V, const WRITES: bool> ArrayView3<V, WRITES> {
    fn dim(&self) -> (usize, usize, usize) { self.shape }
    fn shape(&self) -> &[usize] { &[self.shape.0, self.shape.1, self.shape.2] }
    fn len(&self) -> usize { self.elements.len() }
    fn is_empty(&self) -> bool { self.elements.is_empty() }
    fn view(&self) -> ArrayView3<V, false> { ArrayView3 { elements: self.elements, shape: self.shape } }
    fn view_mut(&mut self) -> Self { *self }
    fn iter(&self) -> impl Iterator<Item = &V> { self.elements.iter() }
    fn iter_mut(&mut self) -> impl Iterator<Item = &mut V> { self.elements.iter_mut() }
    fn position(&self, i: usize, j: usize, k: usize) -> usize {
        let (planes, rows, columns) = self.shape;
        let inside = |holds: bool| assert!(holds, "ndarray: index [{i}, {j}, {k}] is out of bounds for array of shape [{planes}, {rows}, {columns}]");
        inside(i < planes);
        inside(j < rows);
        inside(k < columns);
        (i * rows + j) * columns + k
    }
}

impl<V, const WRITES: bool> Index<[usize; 3]> for ArrayView3<V, WRITES> {
    type Output = V;
    fn index(&self, [i, j, k]: [usize; 3]) -> &V { &self.elements[self.position(i, j, k)] }
}
impl<V> IndexMut<[usize; 3]> for ArrayView3<V, true> {
    fn index_mut(&mut self, [i, j, k]: [usize; 3]) -> &mut V { &mut self.elements[self.position(i, j, k)] }
}
impl<V, const WRITES: bool> Index<(usize, usize, usize)> for ArrayView3<V, WRITES> {
    type Output = V;
    fn index(&self, (i, j, k): (usize, usize, usize)) -> &V { &self.elements[self.position(i, j, k)] }
}
impl<V> IndexMut<(usize, usize, usize)> for ArrayView3<V, true> {
    fn index_mut(&mut self, (i, j, k): (usize, usize, usize)) -> &mut V { &mut self.elements[self.position(i, j, k)] }
}
