; Corners of LLVM's language that clang seldom writes. It prints the same with any word size.
@line = private constant [6 x i8] c"%llx\0A\00"
@cell = global i64 0
@bytes = global [300 x i8] zeroinitializer, align 8
declare i32 @printf(ptr, ...)

define void @show(i64 %x) noinline {
  call i32 (ptr, ...) @printf(ptr @line, i64 %x)
  ret void
}

define void @show_real(double %x) noinline {
  %bits = bitcast double %x to i64
  call void @show(i64 %bits)
  ret void
}

define i64 @hide(i64 %x) noinline {
  store volatile i64 %x, ptr @cell
  %y = load volatile i64, ptr @cell
  ret i64 %y
}

; Whichever value `freeze` picks, it is one value of its type.
define void @frozen(i8 zeroext %a, i32 %count, i1 %c) noinline {
entry:
  %sum = add nuw i8 %a, 200
  %byte = freeze i8 %sum
  %wide = zext i8 %byte to i64
  %seen = call i64 @hide(i64 %wide)
  %above = lshr i64 %seen, 8
  call void @show(i64 %above)
  br i1 %c, label %side, label %join
side:
  br label %join
join:
  %unset = phi i64 [undef, %entry], [poison, %side]
  %chosen = select i1 %c, i64 undef, i64 %unset
  %fixed = freeze i64 %chosen
  %first = call i64 @hide(i64 %fixed)
  call i64 @hide(i64 77)
  %second = call i64 @hide(i64 %fixed)
  %difference = sub i64 %first, %second
  call void @show(i64 %difference)
  %shifted = lshr i32 -1, %count
  %word = freeze i32 %shifted
  %long = zext i32 %word to i64
  %again = call i64 @hide(i64 %long)
  %same = xor i64 %again, %long
  call void @show(i64 %same)
  ret void
}

define void @reals(double %x, i16 %n) noinline {
  %power = sext i16 %n to i32
  %a = call double @llvm.ldexp.f64.i32(double %x, i32 %power)
  call void @show_real(double %a)
  %far = mul i32 %power, -65536
  %b = call double @llvm.ldexp.f64.i32(double %x, i32 %far)
  call void @show_real(double %b)
  %odd = or i32 %far, 16777217
  %c = call float @llvm.powi.f32.i32(float -1.0, i32 %odd)
  %d = fpext float %c to double
  call void @show_real(double %d)
  %v = insertelement <4 x double> <double 0.0, double 0.09375, double 7.0, double 0.75>, double %x, i32 0
  %pair = call {<4 x double>, <4 x i32>} @llvm.frexp.v4f64.v4i32(<4 x double> %v)
  %exponents = extractvalue {<4 x double>, <4 x i32>} %pair, 1
  %exponent = extractelement <4 x i32> %exponents, i32 1
  %e = sext i32 %exponent to i64
  call void @show(i64 %e)
  %fractions = extractvalue {<4 x double>, <4 x i32>} %pair, 0
  %least = call double @llvm.vector.reduce.fminimum.v4f64(<4 x double> %fractions)
  call void @show_real(double %least)
  ret void
}

define void @blocks(i8 %fill) noinline {
  %middle = getelementptr i8, ptr @bytes, i32 144
  call void @llvm.memset.inline.p0.i32(ptr align 8 @bytes, i8 %fill, i32 144, i1 false)
  %marked = getelementptr i8, ptr @bytes, i32 139
  store i8 1, ptr %marked
  call void @llvm.memcpy.inline.p0.p0.i32(ptr align 4 %middle, ptr align 4 @bytes, i32 141, i1 true)
  %end = getelementptr i8, ptr @bytes, i32 280
  %x = load i64, ptr %end, align 8
  call void @show(i64 %x)
  ret void
}

define void @products(i64 %x) noinline {
  %a = sext i64 %x to i640
  %b = mul i640 %a, %a
  %c = mul i640 %b, %a
  %d = mul i640 %c, %c
  %e = mul i640 %d, %c
  %high = lshr i640 %e, 520
  %r = trunc i640 %high to i64
  call void @show(i64 %r)
  ret void
}

define i32 @main() {
  call void @frozen(i8 100, i32 40, i1 true)
  call void @reals(double 5.0, i16 -3)
  call void @blocks(i8 -86)
  call void @products(i64 -7046029254386353131)
  ret i32 0
}
