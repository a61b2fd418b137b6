/* Deadlines in order, for things that embed a tw_timer and stay where they are. Zeroed is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint32_t place; /* in the heap, from 1; 0 while it is not set */
} tw_timer;

typedef struct {
    struct tw_deadline *heap;
    size_t count, capacity;
} tw_timers;

/* Sets or moves the timer; TW_NEVER clears it. */
void tw_timers_set(tw_timers *timers, tw_timer *timer, int64_t due_ms);
/* The earliest deadline, or TW_NEVER. */
int64_t tw_timers_next_ms(const tw_timers *timers);
/* The earliest timer if it is due, else NULL. It stays set. */
tw_timer *tw_timers_due(const tw_timers *timers, int64_t now_ms);
void tw_timers_fini(tw_timers *timers);
