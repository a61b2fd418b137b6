#include "core/pipeline/dead_letter.h"

#include <inttypes.h>

#include "core/base/log.h"
#include "core/base/utf8.h"

enum { MAX_ERROR_BYTES = 1024 };

tw_pairs tw_dead_letter_headers(tw_arena *arena, const tw_dead_letter *letter)
{
    tw_str error = tw_utf8_printable(arena, tw_str_of(letter->error->message));
    const tw_pair all[] = {
        {"Tailwise-Dead-Reason", letter->reason},
        {"Tailwise-Dead-Error", tw_str_copy(arena, tw_utf8_clip(error, MAX_ERROR_BYTES)).ptr},
        {"Tailwise-Deliveries", tw_str_format(arena, "%" PRIu64, letter->deliveries).ptr},
        {"Tailwise-Dead-At", tw_wall_format(arena, tw_wall_now(), false).ptr},
        {"Tailwise-Source-Stream", letter->source},
        {"Tailwise-Source-Sequence", tw_str_format(arena, "%" PRIu64, letter->sequence).ptr},
        {"Tailwise-Exporter", letter->exporter},
    };
    return (tw_pairs){memcpy(tw_arena_bytes(arena, sizeof all), all, sizeof all),
                      TW_COUNT(all) - !letter->exporter};
}

void tw_dead_letter_log(const tw_dead_letter *letter, const tw_queue *to)
{
    TW_REPORT(TW_LOG_ERROR, letter->exporter ? "export" : "queue",
              letter->exporter ? "export dead-lettered" : "trace dead-lettered", letter->error,
              TW_SLICE("trace_id", letter->trace_id), TW_TEXT("exporter", letter->exporter),
              TW_TEXT("reason", letter->reason), TW_INT("deliveries", letter->deliveries),
              TW_TEXT("dlq_stream", tw_queue_stream(to)));
}
