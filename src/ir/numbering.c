#include "ir/numbering.h"

#include "ir/code.h"

#include <math.h>
#include <string.h>

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ (hash >> 32);
}

/* A long double has padding, so it is known by the double nearest to it. */
static uint64_t constant_bits(const firth_node *node) {
    firth_scalar value = node->constant;
    if (node->type == FIRTH_LONG_DOUBLE) value.f64 = (double)value.long_double;
    uint64_t bits = 0;
    memcpy(&bits, &value, node->type == FIRTH_F32 ? sizeof(float) : sizeof bits);
    return bits;
}

static uint64_t payload_bits(const firth_node *node) {
    switch (node->op) {
    case FIRTH_CONSTANT: return constant_bits(node);
    case FIRTH_MATH: return node->function;
    case FIRTH_PARAMETER:
    case FIRTH_DYNAMIC_CONSTANT:
    case FIRTH_LANE: return (uint64_t)node->index;
    case FIRTH_LOAD:
    case FIRTH_ADDRESS: return (uint64_t)node->variable->id;
    case FIRTH_INTRINSIC: return strlen(node->intrinsic);
    default: return 0;
    }
}

static bool same_payload(const firth_node *a, const firth_node *b) {
    if (payload_bits(a) != payload_bits(b)) return false;
    switch (a->op) {
    case FIRTH_CONSTANT:
        return a->type != FIRTH_LONG_DOUBLE || isnan(a->constant.long_double) ||
               a->constant.long_double == b->constant.long_double;
    case FIRTH_TABLE: return a->table == b->table;
    case FIRTH_LOAD:
    case FIRTH_ADDRESS: return a->variable == b->variable;
    case FIRTH_INTRINSIC: return strcmp(a->intrinsic, b->intrinsic) == 0;
    default: return true;
    }
}

static bool same_value(const firth_node *a, const firth_node *b) {
    if (a->op != b->op || a->type != b->type || a->rank != b->rank || a->lanes != b->lanes ||
        a->input_count != b->input_count)
        return false;
    for (int i = 0; i < a->input_count; i++)
        if (a->inputs[i] != b->inputs[i]) return false;
    return same_payload(a, b);
}

static uint32_t hash_value(const firth_node *node, int epoch) {
    uint64_t hash = mix(mix(mix(0, node->op), node->type), (uint64_t)epoch);
    for (int i = 0; i < node->input_count; i++)
        hash = mix(hash, (uint64_t)node->inputs[i]->id);
    return (uint32_t)mix(mix(hash, payload_bits(node)), (uint64_t)node->lanes);
}

static int *bucket_of(const firth_numbering *table, uint32_t hash) {
    return &table->buckets[hash & (table->bucket_count - 1)];
}

firth_node *firth_find_value(const firth_numbering *table, const firth_node *model, int epoch) {
    if (!table->buckets) return NULL;
    uint32_t hash = hash_value(model, epoch);
    for (int at = *bucket_of(table, hash); at;) {
        const firth_numbered *entry = &table->entries.items[at - 1];
        if (entry->hash == hash && entry->epoch == epoch && same_value(entry->node, model))
            return entry->node;
        at = entry->previous;
    }
    return NULL;
}

static void link_entry(firth_numbering *table, int index) {
    firth_numbered *entry = &table->entries.items[index];
    int *bucket = bucket_of(table, entry->hash);
    entry->previous = *bucket;
    *bucket = index + 1;
}

void firth_add_value(firth_arena *arena, firth_numbering *table, firth_node *node, int epoch) {
    if ((size_t)table->entries.count == table->bucket_count) {
        table->bucket_count = table->bucket_count ? 4 * table->bucket_count : 64;
        table->buckets = FIRTH_NEW_ARRAY(arena, int, table->bucket_count);
        for (int i = 0; i < table->entries.count; i++)
            link_entry(table, i);
    }
    FIRTH_PUSH(arena, table->entries, (firth_numbered){node, hash_value(node, epoch), epoch, 0});
    link_entry(table, table->entries.count - 1);
}

void firth_forget_values(firth_numbering *table, int count) {
    while (table->entries.count > count) {
        const firth_numbered *entry = &table->entries.items[--table->entries.count];
        *bucket_of(table, entry->hash) = entry->previous;
    }
}
