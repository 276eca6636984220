/* Arithmetic that is wider than a byte, against answers from the host. The status is the first
 * check that fails. */
#include <stdint.h>

#define APART __attribute__((noinline))
#define CHECK(claim) if (++step, !(claim)) return step

static volatile uint64_t wide = 0x89abcdef012345ffu;
static volatile uint8_t five = 5;
static const uint16_t squares[] = {0, 1, 4, 9, 16, 0x1925};

APART static int16_t twice(int16_t x) { return 2 * x; }
static int16_t (*volatile indirect)(int16_t) = twice;

APART static int16_t chosen(uint8_t key, int16_t x) {
    switch (key) {
    case 0: return x + 1;
    case 1: return x ^ 0x155;
    case 2: return x >> 3;
    case 3: return -x;
    case 4: return x * 7;
    case 5: return x - 300;
    case 6: return x & 0x1ff;
    default: return 0;
    }
}

/* Its slots lie further from the frame pointer than an access reaches. */
APART static uint16_t far(uint8_t at) {
    volatile uint8_t near[150], beyond[160];
    near[149] = 3, beyond[159] = 4, beyond[at] = 200;
    return near[149] * beyond[5] + beyond[159];
}

int main(void) {
    uint8_t step = 0;
    CHECK((uint16_t)((uint16_t)wide + 0x101u) == 0x4700u);
    CHECK((uint32_t)wide - 0x02000600u == 0xff233fffu);
    CHECK(wide + wide == 0x13579bde02468bfeu);
    CHECK(wide >> 7 == 0x0113579bde02468bu);
    CHECK((int64_t)wide >> 9 == (int64_t)0xffc4d5e6f78091a2u);
    CHECK((uint32_t)wide << 14 == 0xd17fc000u);
    CHECK((int64_t)wide < (int64_t)five && wide > five);
    CHECK((uint32_t)wide * (uint32_t)(wide >> 32) == 0x87508c11u);
    CHECK((uint32_t)wide / (five + 1000u) == 18993);
    CHECK((uint8_t)((uint8_t)wide / five) == 51);
    CHECK((uint16_t)((uint16_t)wide << five) == 0xbfe0u);
    CHECK((int32_t)(int8_t)wide == -1);
    CHECK(squares[five] == 0x1925);
    CHECK(indirect(-200) == -400);
    CHECK(chosen(five, 100) == -200 && chosen(five - 3, -64) == -8);
    CHECK(far(five) == 604);
    return 0;
}
