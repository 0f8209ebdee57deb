// `num::Wrapping`. The arithmetic of kernels wraps anyway.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Wrapping<V>(pub V);

impl<V> Neg for Wrapping<V> { type Output = Self; fn neg(self) -> Self { Wrapping(self.0.wrapping_neg()) } }
impl<V> Not for Wrapping<V> { type Output = Self; fn not(self) -> Self { Wrapping(!self.0) } }

impl<V> Add for Wrapping<V> { type Output = Self; fn add(self, other: Self) -> Self { Wrapping(self.0 + other.0) } }
impl<V> AddAssign for Wrapping<V> { fn add_assign(&mut self, other: Self) { *self = self.add(other); } }
impl<V> AddAssign<V> for Wrapping<V> { fn add_assign(&mut self, other: V) { *self = self.add(Wrapping(other)); } }

impl<V> Sub for Wrapping<V> { type Output = Self; fn sub(self, other: Self) -> Self { Wrapping(self.0 - other.0) } }
impl<V> SubAssign for Wrapping<V> { fn sub_assign(&mut self, other: Self) { *self = self.sub(other); } }
impl<V> SubAssign<V> for Wrapping<V> { fn sub_assign(&mut self, other: V) { *self = self.sub(Wrapping(other)); } }

impl<V> Mul for Wrapping<V> { type Output = Self; fn mul(self, other: Self) -> Self { Wrapping(self.0 * other.0) } }
impl<V> MulAssign for Wrapping<V> { fn mul_assign(&mut self, other: Self) { *self = self.mul(other); } }
impl<V> MulAssign<V> for Wrapping<V> { fn mul_assign(&mut self, other: V) { *self = self.mul(Wrapping(other)); } }

impl<V> Div for Wrapping<V> { type Output = Self; fn div(self, other: Self) -> Self { Wrapping(self.0.wrapping_div(other.0)) } }
impl<V> DivAssign for Wrapping<V> { fn div_assign(&mut self, other: Self) { *self = self.div(other); } }
impl<V> DivAssign<V> for Wrapping<V> { fn div_assign(&mut self, other: V) { *self = self.div(Wrapping(other)); } }

impl<V> Rem for Wrapping<V> { type Output = Self; fn rem(self, other: Self) -> Self { Wrapping(self.0.wrapping_rem(other.0)) } }
impl<V> RemAssign for Wrapping<V> { fn rem_assign(&mut self, other: Self) { *self = self.rem(other); } }
impl<V> RemAssign<V> for Wrapping<V> { fn rem_assign(&mut self, other: V) { *self = self.rem(Wrapping(other)); } }

impl<V> BitAnd for Wrapping<V> { type Output = Self; fn bitand(self, other: Self) -> Self { Wrapping(self.0 & other.0) } }
impl<V> BitAndAssign for Wrapping<V> { fn bitand_assign(&mut self, other: Self) { *self = self.bitand(other); } }
impl<V> BitAndAssign<V> for Wrapping<V> { fn bitand_assign(&mut self, other: V) { *self = self.bitand(Wrapping(other)); } }

impl<V> BitOr for Wrapping<V> { type Output = Self; fn bitor(self, other: Self) -> Self { Wrapping(self.0 | other.0) } }
impl<V> BitOrAssign for Wrapping<V> { fn bitor_assign(&mut self, other: Self) { *self = self.bitor(other); } }
impl<V> BitOrAssign<V> for Wrapping<V> { fn bitor_assign(&mut self, other: V) { *self = self.bitor(Wrapping(other)); } }

impl<V> BitXor for Wrapping<V> { type Output = Self; fn bitxor(self, other: Self) -> Self { Wrapping(self.0 ^ other.0) } }
impl<V> BitXorAssign for Wrapping<V> { fn bitxor_assign(&mut self, other: Self) { *self = self.bitxor(other); } }
impl<V> BitXorAssign<V> for Wrapping<V> { fn bitxor_assign(&mut self, other: V) { *self = self.bitxor(Wrapping(other)); } }

impl<V> Shl<usize> for Wrapping<V> { type Output = Self; fn shl(self, amount: usize) -> Self { Wrapping(self.0 << amount) } }
impl<V> ShlAssign<usize> for Wrapping<V> { fn shl_assign(&mut self, amount: usize) { self.0 <<= amount; } }

impl<V> Shr<usize> for Wrapping<V> { type Output = Self; fn shr(self, amount: usize) -> Self { Wrapping(self.0 >> amount) } }
impl<V> ShrAssign<usize> for Wrapping<V> { fn shr_assign(&mut self, amount: usize) { self.0 >>= amount; } }
