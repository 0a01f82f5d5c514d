#include "eval/worker/sim/order.h"

#define BEING_PLACED UINT32_MAX

kb_order kb_order_new(size_t point_count)
{
    return (kb_order){.ranks = kb_alloc(point_count, sizeof(uint32_t))};
}

void kb_order_free(kb_order *order)
{
    free(order->ranks);
    free(order->points.items);
}

static void insert(kb_order *order, const kb_log_entry *events, size_t count, size_t place)
{
    KB_RESERVE(order->points, order->points.count + count);
    uint32_t *points = order->points.items;
    memmove(points + place + count, points + place, (order->points.count - place) * sizeof *points);
    order->points.count += count;
    for (size_t i = 0; i < count; i++)
        points[place + i] = events[i].point;
    for (size_t i = place; i < order->points.count; i++)
        order->ranks[points[i]] = (uint32_t)i + 1;
}

/* New points that lead forwards to a known one are an arm of a branch, and go just before it. Any
 * others go after all that the thread has run so far. */
void kb_order_learn(kb_order *order, const kb_log *log)
{
    uint32_t *ranks = order->ranks;
    uint32_t latest = 0; /* A point, once the first event has been read. */
    for (size_t i = 0; i < log->count; i++) {
        size_t end = i;
        while (end < log->count && ranks[log->items[end].point] == 0)
            ranks[log->items[end++].point] = BEING_PLACED;
        if (end > i) {
            uint32_t before = i > 0 ? ranks[log->items[i - 1].point] : 0;
            uint32_t after = end < log->count ? ranks[log->items[end].point] : BEING_PLACED;
            bool is_arm = after != BEING_PLACED && after > before;
            insert(order, log->items + i, end - i, is_arm ? after - 1 : i > 0 ? ranks[latest] : 0);
        }
        if (i == 0 || ranks[log->items[i].point] > ranks[latest])
            latest = log->items[i].point;
    }
}
