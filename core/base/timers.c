#include "core/base/timers.h"

#include <stdlib.h>

#include "core/base/clock.h"

typedef struct tw_deadline {
    int64_t due_ms;
    tw_timer *timer;
} deadline;

static void put(tw_timers *timers, size_t place, deadline item)
{
    timers->heap[place] = item;
    item.timer->place = (uint32_t)place;
}

/* Puts `item` where it belongs, starting from the gap at `place`. */
static void settle(tw_timers *timers, size_t place, deadline item)
{
    const deadline *heap = timers->heap;
    for (; place > 1 && heap[place / 2].due_ms > item.due_ms; place /= 2)
        put(timers, place, heap[place / 2]);
    for (size_t child; (child = 2 * place) <= timers->count; place = child) {
        child += child < timers->count && heap[child + 1].due_ms < heap[child].due_ms;
        if (heap[child].due_ms >= item.due_ms) break;
        put(timers, place, heap[child]);
    }
    put(timers, place, item);
}

void tw_timers_set(tw_timers *timers, tw_timer *timer, int64_t due_ms)
{
    size_t place = timer->place;
    if (due_ms == TW_NEVER) {
        if (!place) return;
        timer->place = 0;
        deadline last = timers->heap[timers->count--];
        if (last.timer != timer) settle(timers, place, last);
        return;
    }
    if (!place) place = ++timers->count;
    if (place >= timers->capacity) {
        timers->capacity = 2 * place;
        timers->heap = tw_realloc(timers->heap, timers->capacity, sizeof(deadline));
    }
    settle(timers, place, (deadline){due_ms, timer});
}

int64_t tw_timers_next_ms(const tw_timers *timers)
{
    return timers->count ? timers->heap[1].due_ms : TW_NEVER;
}

tw_timer *tw_timers_due(const tw_timers *timers, int64_t now_ms)
{
    return timers->count && timers->heap[1].due_ms <= now_ms ? timers->heap[1].timer : NULL;
}

void tw_timers_fini(tw_timers *timers)
{
    free(timers->heap);
    *timers = (tw_timers){0};
}
