#include "net/bridge/loans.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

#include "core/base/clock.h"

tw_pair tw_loan_header(tw_arena *arena, tw_loan loan)
{
    return (tw_pair){
        TW_HEADER_LOAN,
        tw_str_format(arena, "%.1024s %.1024s", loan.ack, loan.parts ? loan.parts : "").ptr};
}

tw_loan tw_loan_of(tw_arena *arena, const tw_message *message)
{
    tw_str rest = tw_str_of(tw_message_header(message, TW_HEADER_LOAN));
    tw_str ack = tw_str_split(&rest, TW_STR(" "));
    return (tw_loan){ack.len ? tw_str_copy(arena, ack).ptr : NULL, rest.len ? rest.ptr : NULL};
}

struct tw_loans {
    pthread_mutex_t lock;
    void *tree;
};

typedef struct {
    const char *ack_subject; /* follows the struct */
    int64_t since_ms;
} lease;

static int compare(const void *left, const void *right)
{
    return strcmp(((const lease *)left)->ack_subject, ((const lease *)right)->ack_subject);
}

static void release(void *loans)
{
    tdestroy(((tw_loans *)loans)->tree, free);
    free(loans);
}

tw_loans *tw_loans_open(tw_arena *arena)
{
    tw_loans *loans = tw_alloc(1, sizeof *loans);
    loans->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    tw_arena_own(arena, loans, release);
    return loans;
}

void tw_loans_add(tw_loans *loans, const char *ack_subject)
{
    size_t size = strlen(ack_subject) + 1;
    lease *added = tw_alloc(1, sizeof *added + size);
    *added = (lease){memcpy(added + 1, ack_subject, size), tw_mono_now().ms};
    pthread_mutex_lock(&loans->lock);
    lease **held = tsearch(added, &loans->tree, compare);
    TW_ASSERT(held);
    if (*held != added) free(added);
    pthread_mutex_unlock(&loans->lock);
}

void tw_loans_remove(tw_loans *loans, const char *ack_subject)
{
    pthread_mutex_lock(&loans->lock);
    lease **held = tfind(&(lease){.ack_subject = ack_subject}, &loans->tree, compare);
    lease *gone = held ? *held : NULL;
    if (gone) tdelete(gone, &loans->tree, compare);
    pthread_mutex_unlock(&loans->lock);
    free(gone);
}

typedef struct {
    tw_arena *arena;
    int64_t before_ms;
    tw_names due;
} renewal;

static void note_due(const void *node, VISIT visit, void *context)
{
    const lease *one = *(lease *const *)node;
    renewal *self = context;
    if ((visit == postorder || visit == leaf) && one->since_ms <= self->before_ms)
        *TW_PUSH(self->arena, self->due.items, self->due.count) =
            tw_str_copy(self->arena, tw_str_of(one->ack_subject)).ptr;
}

void tw_loans_renew(tw_loans *loans, tw_link *link, int64_t age_ms)
{
    renewal self = {&link->arena, .before_ms = tw_mono_now().ms - age_ms};
    pthread_mutex_lock(&loans->lock);
    twalk_r(loans->tree, note_due, &self);
    pthread_mutex_unlock(&loans->lock);
    for (size_t i = 0; i < self.due.count; i++) tw_link_tell(link, self.due.items[i], "+WPI");
}
