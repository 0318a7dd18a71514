/* An entry is a row of integers: the nodes, inputs first, each as op, type, payload, input count
 * and inputs; then END; then the reaches. Nodes are numbered from 1, and 0 is NULL. Only this build
 * reads it, and only after its checksum has matched. */
#include "driver/load/reaches.h"

#include "base/map.h"
#include "driver/unit/compile.h"

enum { END = -1 };

typedef FIRTH_LIST(int64_t) numbers;

typedef struct writer {
    firth_arena *arena;
    firth_map written; /* the number of each node */
    numbers nodes, reaches;
} writer;

static int64_t write_node(writer *w, const firth_node *node) {
    if (!node) return 0;
    if (firth_tally(&w->written, node)) return firth_tally(&w->written, node);
    numbers fields = {0};
    FIRTH_PUSH(w->arena, fields, node->op);
    FIRTH_PUSH(w->arena, fields, node->type);
    FIRTH_PUSH(w->arena, fields, node->op == FIRTH_CONSTANT ? node->constant.integer : node->index);
    FIRTH_PUSH(w->arena, fields, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        FIRTH_PUSH(w->arena, fields, write_node(w, node->inputs[i]));
    FIRTH_EACH (field, fields)
        FIRTH_PUSH(w->arena, w->nodes, *field);
    int number = (int)w->written.count + 1;
    firth_set_tally(&w->written, node, number);
    return number;
}

static void write_reach(writer *w, const firth_reach *r) {
    int64_t fields[] = {
        r->is_read,    r->is_written,           r->needs_input,        r->is_bounded,
        r->is_certain, write_node(w, r->first), write_node(w, r->end), r->rank};
    for (int i = 0; i < FIRTH_COUNT(fields); i++)
        FIRTH_PUSH(w->arena, w->reaches, fields[i]);
    for (int axis = 0; axis < r->rank; axis++)
        FIRTH_PUSH(w->arena, w->reaches, write_node(w, r->shape[axis]));
}

static firth_bytes encode(firth_arena *arena, int count, const firth_reach *reaches) {
    writer w = {arena, .written.arena = arena};
    for (int i = 0; i < count; i++)
        write_reach(&w, &reaches[i]);
    FIRTH_PUSH(arena, w.nodes, END);
    FIRTH_EACH (number, w.reaches)
        FIRTH_PUSH(arena, w.nodes, *number);
    return (firth_bytes){(const char *)w.nodes.items, (size_t)w.nodes.count * sizeof(int64_t)};
}

typedef struct reader {
    firth_arena *arena;
    const int64_t *next;
    firth_nodes nodes;
} reader;

static firth_node *read_reference(reader *r) {
    return r->nodes.items[*r->next++];
}

static firth_node *read_node(reader *r) {
    firth_node *node = FIRTH_NEW(r->arena, firth_node);
    node->id = r->nodes.count;
    node->op = (firth_op)*r->next++;
    node->type = (firth_type)*r->next++;
    if (node->op == FIRTH_CONSTANT)
        node->constant.integer = *r->next++;
    else
        node->index = (int)*r->next++;
    node->input_count = (int)*r->next++;
    node->inputs = FIRTH_NEW_ARRAY(r->arena, firth_node *, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        node->inputs[i] = read_reference(r);
    return node;
}

static void read_reach(reader *r, firth_reach *reach) {
    reach->is_read = *r->next++;
    reach->is_written = *r->next++;
    reach->needs_input = *r->next++;
    reach->is_bounded = *r->next++;
    reach->is_certain = *r->next++;
    reach->first = read_reference(r);
    reach->end = read_reference(r);
    reach->rank = (int)*r->next++;
    for (int axis = 0; axis < reach->rank; axis++)
        reach->shape[axis] = read_reference(r);
}

static void decode(firth_arena *arena, firth_bytes entry, int count, firth_reach *reaches) {
    reader r = {.arena = arena, .next = (const int64_t *)entry.start};
    FIRTH_PUSH(arena, r.nodes, NULL);
    while (*r.next != END)
        FIRTH_PUSH(arena, r.nodes, read_node(&r));
    r.next++;
    for (int i = 0; i < count; i++)
        read_reach(&r, &reaches[i]);
}

firth_status firth_recall_reach(const firth_cache *cache, firth_key key, const firth_graph *g,
                                firth_reach *reaches, firth_error *error) {
    const char *path = firth_entry_path(cache, key, ".reach");
    firth_bytes entry;
    if (firth_recall_entry(cache->arena, path, &entry)) {
        decode(cache->arena, entry, g->parameters.count, reaches);
        return FIRTH_OK;
    }
    FIRTH_TRY(firth_measure_reach(g, reaches, error));
    firth_remember_entry(cache->arena, path, encode(cache->arena, g->parameters.count, reaches));
    return FIRTH_OK;
}
