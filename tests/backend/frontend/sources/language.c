/* A tour of C whose emitted values depend neither on word size nor on byte order. */
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#define APART __attribute__((noinline))
void emit(uint64_t);

volatile int32_t three = 3;
struct Mixed { int8_t a; int64_t b; int16_t c[3]; };
struct Pair { int32_t x, y; };
struct __attribute__((packed)) Packed { uint8_t a; uint32_t b; uint32_t c : 5, d : 19; };
struct Big { int32_t v[24]; };
static struct Mixed mixed[2] = {{1, -2, {3, 4, 5}}, {6, 7, {8}}};
static struct Packed packed = {1, 0x12345678, 17, 70000};
int16_t *inside = &mixed[1].c[0] + 1;
const char *const words[] = {"a;b", "say \"hi\"\\", "caf\xc3\xa9"};
int32_t sparse[300] = {[1] = 5, [200] = 9};
extern int32_t other[300] __attribute__((alias("sparse")));
extern int32_t absent __attribute__((weak));
float floats[] = {0.1f, -0.0f, 1e-40f};
uintptr_t as_number = (uintptr_t)&sparse[3];
int32_t caf\u00e9 = 11;

APART struct Pair swap(struct Pair p) { return (struct Pair){p.y, p.x}; }
APART struct Mixed bump(struct Mixed m) { m.b += m.a; m.c[2]++; return m; }
APART int32_t spoil(struct Big b) { b.v[three] = 0; return b.v[23] + b.v[3]; }
APART int8_t narrow(int8_t a, uint16_t b) { return (int8_t)(a * b); }
APART void fill(int32_t *to, int n) { while (n--) to[n] = n * three; }

APART int64_t sum(int n, ...) {
  va_list first, again;
  va_start(first, n);
  va_copy(again, first);
  int64_t total = 0;
  while (n--) {
    total += va_arg(first, int);
    total += va_arg(first, int64_t);
    total += (int64_t)va_arg(first, double);
  }
  total *= va_arg(again, int);
  va_end(again);
  va_end(first);
  return total;
}

APART int32_t threaded(const uint8_t *code) {
  static void *const table[] = {&&add, &&twice, &&stop};
  int32_t value = 0;
  goto *table[*code++];
add: value += 3; goto *table[*code++];
twice: value *= 2; goto *table[*code++];
stop: return value;
}

APART int32_t cases(int32_t x) {
  switch (x) {
  case 0: case 1: return three;
  case 2: x += three; /* falls through */
  case -70000: return x * 2;
  case 900: emit(1); break;
  }
  return __builtin_expect(x > 5, 0) ? (emit(2), 1) : 2;
}

APART int32_t irreducible(int32_t n) {
  int32_t total = 0;
  if (n & 1) goto middle;
  while (n > 0) { total += three; middle: total ^= n--; }
  return total;
}

APART int32_t scopes(int n) {
  int32_t total = 0, outer[4];
  fill(outer, 4);
  { int32_t a[8]; fill(a, 8); total += a[n]; }
  { int32_t b[9]; fill(b, 9); total += b[n + 1]; }
  for (int i = 1; i < n; i++) { int32_t v[i + 1]; fill(v, i + 1); total += v[i]; }
  return total + outer[n];
}

typedef int32_t Four __attribute__((vector_size(16)));
typedef int16_t Halves __attribute__((vector_size(8)));
APART int32_t vectors(int32_t x) {
  Four a = {x, 2, -x, 4}, b = a * a + 7;
  b = __builtin_shufflevector(a, b, 7, 0, 6, 2) >> 1;
  b ^= a > b;
  b[x] += 100;
  Halves h = __builtin_convertvector(b, Halves);
  return h[0] + h[1] * 3 + h[x - 1] * 5 + h[3] * 7;
}

APART void arithmetic(int32_t a, uint64_t b) {
  int32_t s; uint64_t u;
  emit(__builtin_add_overflow(a, INT32_MAX - 2, &s)); emit(s);
  emit(__builtin_mul_overflow(b, b, &u)); emit(u);
  emit(__builtin_sub_overflow(a, b, &s)); emit(s);
  emit(__builtin_clzll(b) + __builtin_ctzll(b) * 64 + __builtin_popcountll(b) * 4096L);
  emit(__builtin_bswap64(b));
  emit(b << a | b >> (64 - a));
  emit((a > 4) - (a < 4));
  double d = a / 7.0 + floats[0] * a;
  emit((int64_t)(__builtin_fabs(-d) * 1e6));
  emit(__builtin_isnan(d) + 2 * !!__builtin_isinf(d / 0) + 4 * !!__builtin_signbit(floats[1]));
  emit(__builtin_isnormal(floats[2]) + 2 * __builtin_islessgreater(d, a));
}

APART void atomics(void) {
  static int16_t cell = 5;
  int16_t expected = 8;
  emit(__atomic_fetch_add(&cell, 3, __ATOMIC_SEQ_CST));
  emit(__atomic_compare_exchange_n(&cell, &expected, 1, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
  emit(__atomic_compare_exchange_n(&cell, &expected, 2, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  emit(__atomic_load_n(&cell, __ATOMIC_ACQUIRE) + expected);
}

void tour(void) {
  int n = three;
  emit(swap((struct Pair){n, 9}).x);
  struct Mixed m = bump(mixed[n - 3]);
  emit(m.b + m.c[2] + inside[-1]);
  struct Big big;
  fill(big.v, 24);
  emit(spoil(big)); emit(big.v[3]);
  packed.d += n;
  emit(packed.b + packed.c + packed.d);
  for (int i = 0; i < n; i++) for (const char *c = words[i]; *c; c++) emit((uint8_t)*c);
  emit(other[n + 197] + (&absent == NULL) + caf\u00e9);
  emit(as_number - (uintptr_t)sparse);
  emit(narrow(-n, 1000));
  emit(sum(2, n, (int64_t)1 << 40, 2.5, -4, (int64_t)-1, 1e3));
  emit(threaded((const uint8_t[]){0, 1, 0, 1, 2}));
  for (int32_t x = -1; x < 4; x++) emit(cases(x));
  emit(cases(-70000) + cases(300 * n));
  emit(irreducible(n) + irreducible(n + 3));
  emit(scopes(n));
  emit(vectors(n));
  arithmetic(n, 0x1234500000ull * n);
#if __GCC_ATOMIC_SHORT_LOCK_FREE == 2 || defined __isaforge__
  atomics();
#else
  emit(5); emit(1); emit(0); emit(2);
#endif
}
