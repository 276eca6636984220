/* Initialisers that hold addresses; aliases; weak, common and oddly named symbols; constructors;
 * and inline assembly that needs no instruction. */
#include "show.h"

struct link {
    const struct link *next;
    const char *text;
    int64_t number;
    int (*function)(void);
};

int seven(void) { return 7; }
int also_seven(void) __attribute__((alias("seven")));
__attribute__((weak)) int replaceable(void) { return 8; }
extern int absent(void) __attribute__((weak));
extern int absent_data __attribute__((weak));
__attribute__((common)) int32_t tentative[3];
int32_t numbers[6] = {1, 2, [4] = -5};
extern int32_t same_numbers[6] __attribute__((alias("numbers")));
int32_t *inside = &numbers[4], *past = numbers + 6;
uintptr_t as_integer = (uintptr_t)&numbers[1] + 1;
__attribute__((section(".data.elsewhere"))) int16_t placed = -9;
__attribute__((aligned(128))) uint8_t lonely = 3;
int32_t r0 = 10, a0 = 11, lr = 12, été = 13;
static _Bool started;

extern const struct link ring[2];
const struct link ring[2] = {{&ring[1], "a\"b\\\n\377" + 1, -1, seven}, {ring, "", 1LL << 40, replaceable}};
static const char *const names[] = {"zero", "one", "two", "three"};

__attribute__((constructor)) static void start(void) { started = HIDE(1); }

static NOINLINE int counter(void) {
    static int calls = 40;
    return ++calls;
}

static NOINLINE int32_t opaque(int x, uint8_t y, int32_t *p) {
    int copy;
    __asm__("" : "=r"(copy) : "0"(x));
    __asm__ volatile("" : "+r"(y) : "r"(copy), "i"(5));
    __asm__ volatile("" : "+m"(*p) : : "memory");
    return copy + y + *p;
}

int main(void) {
    const struct link *at = HIDE(&ring[0]);
    for (int i = 0; i < 3; i++, at = at->next) {
        for (const char *c = at->text; *c; c++) mix((uint8_t)*c);
        mix(at->number), mix(at->function());
    }
    report("ring");
    EACH(i, names) mix(names[HIDE(i)][2]);
    report("names");
    SHOW(also_seven()), SHOW(absent ? absent() : -1), SHOW(&absent_data == 0);
    tentative[1] = 4;
    SHOW(tentative[HIDE(1)] + tentative[HIDE(2)]), SHOW(same_numbers[HIDE(4)]);
    SHOW(*inside), SHOW(past - inside), SHOW(as_integer - (uintptr_t)numbers);
    SHOW(placed), SHOW(HIDE((uintptr_t)&lonely) % 128 + lonely), SHOW(r0 + a0 * lr - été);
    SHOW(started), counter(), SHOW(counter());
    SHOW(opaque(HIDE(-3), HIDE(250), inside));
    return 0;
}
