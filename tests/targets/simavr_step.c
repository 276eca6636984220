/* One instruction on simavr's ATmega328P, for test_avr.py. */
#include <simavr/sim_avr.h>
#include <string.h>

enum { SREG_AT = 0x5f, DATA_BYTES = 0x900, FLASH_BYTES = 0x8000 };

/* `data` is all of the data space, registers included, before and after. Returns the cycles. */
int step(const unsigned char *flash, unsigned char *data, unsigned *pc) {
    static avr_t *avr;
    if (!avr) avr_init(avr = avr_make_mcu_by_name("atmega328p"));
    memcpy(avr->flash, flash, FLASH_BYTES);
    memcpy(avr->data, data, DATA_BYTES);
    for (int bit = 0; bit < 8; bit++) avr->sreg[bit] = data[SREG_AT] >> bit & 1;
    avr->pc = *pc;
    avr_cycle_count_t before = avr->cycle;
    avr_run(avr);
    memcpy(data, avr->data, DATA_BYTES);
    data[SREG_AT] = 0;
    for (int bit = 0; bit < 8; bit++) data[SREG_AT] |= !!avr->sreg[bit] << bit;
    *pc = avr->pc;
    return avr->cycle - before;
}
