// Kernels with local and private memory, barriers, atomics, calls and spills.
#define LANE __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()
#define ID (GROUP * 64 + LANE)
#define SYNC()                                           \
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"); \
  __builtin_amdgcn_s_barrier();                          \
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup")

kernel void reduce(global uint *out, global const uint *in) {
  SHARED uint part[256];
  part[LANE] = in[GROUP * 256 + LANE];
  for (uint step = 128; step; step >>= 1) {
    SYNC();
    if (LANE < step) part[LANE] += part[LANE + step];
  }
  if (LANE == 0) out[GROUP] = part[0];
}

kernel void prefix_sums(global float *out, global const float *in) {
  SHARED float sums[2][128];
  uint side = 0;
  sums[0][LANE] = in[GROUP * 128 + LANE];
  for (uint step = 1; step < 128; step *= 2, side ^= 1) {
    SYNC();
    float sum = sums[side][LANE];
    if (LANE >= step) sum += sums[side][LANE - step];
    sums[side ^ 1][LANE] = sum;
  }
  out[GROUP * 128 + LANE] = sums[side][LANE];
}

kernel void histogram(global uint *out, global const uchar *in) {
  SHARED uint bins[16];
  if (LANE < 16) bins[LANE] = 0;
  SYNC();
  __atomic_fetch_add(&bins[in[GROUP * 128 + LANE] >> 4], 1, __ATOMIC_RELAXED);
  SYNC();
  if (LANE < 16) __atomic_fetch_add(&out[LANE], bins[LANE], __ATOMIC_RELAXED);
}

kernel void totals(global uint *out, global const uint *in) {
  uint x = in[ID];
  __atomic_fetch_add(&out[0], x, __ATOMIC_RELAXED);
  if (x & 1) __atomic_fetch_max(&out[1], x, __ATOMIC_SEQ_CST);
  __atomic_fetch_xor(&out[2 + (x & 1)], x, __ATOMIC_ACQ_REL);
  uint ticket = __atomic_fetch_add(&out[4], 1, __ATOMIC_RELAXED);
  __atomic_fetch_or(&out[8 + ticket / 32], 1u << ticket % 32, __ATOMIC_RELAXED);
}

kernel void transposed(global uint *out, global const uint *in) {
  SHARED uint tile[8][17];
  uint x = LANE, y = __builtin_amdgcn_workitem_id_y(), n = y * 16 + x;
  uint first = (__builtin_amdgcn_workgroup_id_y() * 2 + GROUP) * 128;
  tile[y][x] = in[first + n];
  SYNC();
  out[first + n] = tile[n % 8][n / 8];
}

kernel void sorted_rows(global uint *out, global const uint *in) {
  uint row[80];
  for (uint i = 0; i < 12; i++) {
    uint x = in[(ID + i * 7) % 128], j = i;
    for (; j && row[j * 5 - 5] > x; j--) row[j * 5] = row[j * 5 - 5];
    row[j * 5] = x;
  }
  out[ID] = row[LANE % 12 * 5];
}

static __attribute__((noinline)) uint gcd(uint a, uint b) { return b ? gcd(b, a % b) : a; }
static __attribute__((noinline)) uint both(uint a, uint b) { return gcd(a, b) * 3 + gcd(a + 1, b) + a; }

kernel void calls(global uint *out, global const uint *in) {
  uint x = in[ID];
  out[ID] = x & 4 ? gcd(x >> 20, LANE + 1) + x : both(x >> 24, LANE);
}

#define EIGHT(F, n) F(n##0) F(n##1) F(n##2) F(n##3) F(n##4) F(n##5) F(n##6) F(n##7)
#define MANY(F) EIGHT(F, 1) EIGHT(F, 2) EIGHT(F, 3) EIGHT(F, 4) EIGHT(F, 5) EIGHT(F, 6) \
  EIGHT(F, 7) EIGHT(F, 8) EIGHT(F, 9) EIGHT(F, 10) EIGHT(F, 11) EIGHT(F, 12) EIGHT(F, 13) \
  EIGHT(F, 14) EIGHT(F, 15) EIGHT(F, 16) EIGHT(F, 17) EIGHT(F, 18) EIGHT(F, 19)
#define READ(n) uint v##n = in[n % 128 ^ LANE] + n, s##n = seed * (n * n + 1) ^ seed >> n % 29;
#define USE(n) sum = sum * 3 + (v##n ^ s##n);

kernel void spills(global uint *out, global const volatile uint *in, uint seed) {
  MANY(READ)
  uint sum = gcd(seed, LANE + 1);
  MANY(USE)
  sum += gcd(sum >> 24, 12);
  MANY(USE)
  out[ID] = sum;
}

kernel void wide_and_narrow(global ulong *out, global const uint *in, uchar shift, ulong bias) {
  global const uint *four = in + ID % 32 * 4;
  uint a = four[0], b = four[1], c = four[2], d = four[3];
  short small = ((global const short *)in)[ID] >> 3;
  out[ID] = ((ulong)a << shift) + (ulong)b * c + bias + small - (d > a ? (char)d : 0);
}
