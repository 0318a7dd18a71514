/* Walks the nodes in order, jumping at control nodes, with one slot for each node's value. */
#include "ir/interpret.h"

#include "base/map.h"
#include "ir/evaluate.h"
#include "ir/outline.h"

#include <inttypes.h>
#include <stdlib.h>

/* Allocated elements are freed when no slot holds the array, which is then used again. */
typedef struct array {
    char *elements;
    int64_t length, extents[FIRTH_MAX_RANK];
    const char *name;
    bool owns_elements;
    int holders;
    struct array *next_unused;
} array;

typedef struct slot {
    firth_scalar scalar;
    array *array;
} slot;

/* No graph can call itself, so one frame for each is enough. */
typedef struct frame {
    const firth_graph *graph;
    firth_outline outline;
    slot *slots;
    slot *staged;             /* by id: the next value of a Phi */
    slot **returned;          /* by id: the results of a Call */
    const slot *caller_slots; /* NULL in the outermost frame */
    const firth_node *call;
} frame;

typedef struct machine {
    const firth_graph *graph;
    const firth_argument *arguments;
    firth_scalar *results;
    firth_arena *arena;
    firth_error *error;
    firth_map frames; /* by graph */
    array *unused;
} machine;

static void free_elements(void *resource) {
    array *a = resource;
    if (a->owns_elements) free(a->elements);
    a->owns_elements = false;
}

static void hold(machine *m, slot *to, array *held) {
    array *dropped = to->array;
    if (dropped == held) return;
    to->array = held;
    if (held) held->holders++;
    if (!dropped || --dropped->holders) return;
    free_elements(dropped);
    dropped->next_unused = m->unused;
    m->unused = dropped;
}

static void assign(machine *m, slot *to, const slot *from) {
    to->scalar = from->scalar;
    hold(m, to, from->array);
}

/* An array with the extents that are the node's inputs, and no elements yet. */
static array *shape_array(machine *m, frame *f, const firth_node *node) {
    hold(m, &f->slots[node->id], NULL);
    array *a = m->unused;
    if (a) {
        m->unused = a->next_unused;
    } else {
        a = FIRTH_NEW(m->arena, array);
        firth_defer(m->arena, free_elements, a);
    }
    *a = (array){.name = node->name ? node->name : "an array", .length = 1};
    for (int axis = 0; axis < node->rank; axis++) {
        int64_t extent = a->extents[axis] = f->slots[node->inputs[axis]->id].scalar.integer;
        if (__builtin_mul_overflow(a->length, extent < 0 ? 0 : extent, &a->length))
            a->length = INT64_MAX;
    }
    hold(m, &f->slots[node->id], a);
    return a;
}

static firth_status allocate(machine *m, frame *f, const firth_node *node) {
    array *a = shape_array(m, f, node);
    if (a->length == 0) return FIRTH_OK;
    int size = firth_type_size(node->type);
    if (a->length < PTRDIFF_MAX / size) a->elements = calloc((size_t)a->length, (size_t)size);
    a->owns_elements = true;
    if (a->elements) return FIRTH_OK;
    return firth_fail(m->error, node->location, FIRTH_NO_MEMORY,
                      "out of memory for the %" PRId64 " elements of %s", a->length, a->name);
}

static void bind(machine *m, frame *f, const firth_node *node) {
    if (f->call) {
        assign(m, &f->slots[node->id], &f->caller_slots[f->call->inputs[node->index]->id]);
        return;
    }
    const firth_argument *argument = &m->arguments[node->index];
    f->slots[node->id].scalar = argument->scalar;
    if (!node->rank) return;
    array *a = shape_array(m, f, node);
    a->elements = argument->elements;
    a->length = argument->length;
}

static firth_status access_element(machine *m, frame *f, const firth_node *node) {
    array *a = f->slots[node->inputs[0]->id].array;
    int64_t flat = 0;
    bool overflows = false;
    for (int axis = 0; axis < node->inputs[0]->rank; axis++) {
        int64_t index = f->slots[node->inputs[1 + axis]->id].scalar.integer;
        overflows |= __builtin_mul_overflow(flat, a->extents[axis], &flat);
        overflows |= __builtin_add_overflow(flat, index, &flat);
    }
    if (overflows || flat < 0 || flat >= a->length)
        return firth_fail(m->error, node->location, FIRTH_BAD_INPUT,
                          "%s element %" PRId64 " of %s, which has %" PRId64 " elements",
                          node->op == FIRTH_READ ? "read of" : "write to", flat, a->name,
                          a->length);
    char *element = a->elements + flat * firth_type_size(node->type);
    if (node->op == FIRTH_READ) {
        f->slots[node->id].scalar = firth_load_scalar(node->type, element);
    } else {
        const firth_node *value = node->inputs[node->input_count - 1];
        firth_store_scalar(node->type, element, f->slots[value->id].scalar);
        hold(m, &f->slots[node->id], a);
    }
    return FIRTH_OK;
}

static firth_status compute(machine *m, frame *f, const firth_node *node) {
    firth_scalar inputs[3];
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = f->slots[node->inputs[i]->id].scalar;
    if (firth_apply(node, inputs, &f->slots[node->id].scalar)) return FIRTH_OK;
    bool by_zero = f->slots[node->inputs[1]->id].scalar.integer == 0;
    return firth_fail(m->error, node->location, FIRTH_BAD_INPUT, "%s",
                      by_zero ? "division by zero" : "the quotient overflows");
}

/* All the Phis change at once, since one may be another's input. */
static void merge(machine *m, frame *f, firth_span phis, int edge) {
    firth_node *const *nodes = f->graph->nodes.items;
    for (int id = phis.first; id < phis.end; id++)
        assign(m, &f->staged[id], &f->slots[nodes[id]->inputs[edge]->id]);
    for (int id = phis.first; id < phis.end; id++)
        assign(m, &f->slots[id], &f->staged[id]);
}

static int follow_fork(machine *m, frame *f, const firth_construct *c, const firth_node *node) {
    int64_t *index = &f->slots[c->head->id + 1].scalar.integer;
    *index = node == c->head ? f->slots[c->head->inputs[0]->id].scalar.integer : *index + 1;
    merge(m, f, c->phis, node != c->head);
    bool goes_on = *index < f->slots[c->head->inputs[1]->id].scalar.integer;
    return goes_on ? c->parts[FIRTH_BODY].first : c->whole.end;
}

/* Where to go from a construct's control node. */
static int follow(machine *m, frame *f, const firth_node *node) {
    const firth_construct *c = f->outline.owner[node->id];
    if (c->kind == FIRTH_IS_FORK) return follow_fork(m, f, c, node);
    if (node == c->test) {
        if (f->slots[node->inputs[0]->id].scalar.integer) return node->id + 2;
        return c->kind == FIRTH_IS_LOOP ? c->whole.end : c->parts[1].first;
    }
    merge(m, f, c->phis, node->id == c->parts[1].end);
    return c->phis.end;
}

static frame *frame_for(machine *m, const firth_graph *g) {
    frame *f = firth_get(&m->frames, g);
    if (f) return f;
    f = FIRTH_NEW(m->arena, frame);
    *f = (frame){.graph = g,
                 .outline = firth_outline_graph(m->arena, g),
                 .slots = FIRTH_NEW_ARRAY(m->arena, slot, g->nodes.count),
                 .staged = FIRTH_NEW_ARRAY(m->arena, slot, g->nodes.count),
                 .returned = FIRTH_NEW_ARRAY(m->arena, slot *, g->nodes.count)};
    firth_put(&m->frames, g, f);
    return f;
}

static firth_status run(machine *m, frame *f);

static const firth_node *return_of(const firth_graph *g) {
    return g->nodes.items[g->nodes.count - 1];
}

static firth_status call(machine *m, frame *f, const firth_node *node) {
    frame *callee = frame_for(m, node->callee);
    callee->caller_slots = f->slots;
    callee->call = node;
    FIRTH_TRY(run(m, callee));
    const firth_node *last = return_of(node->callee);
    slot **returned = &f->returned[node->id];
    if (!*returned) *returned = FIRTH_NEW_ARRAY(m->arena, slot, last->input_count);
    for (int i = 0; i < last->input_count; i++)
        assign(m, &(*returned)[i], &callee->slots[last->inputs[i]->id]);
    return FIRTH_OK;
}

static firth_status execute(machine *m, frame *f, const firth_node *node) {
    slot *own = &f->slots[node->id];
    switch (node->op) {
    case FIRTH_ALLOCATE: return allocate(m, f, node);
    case FIRTH_READ:
    case FIRTH_WRITE: return access_element(m, f, node);
    case FIRTH_CALL: return call(m, f, node);
    case FIRTH_RESULT: assign(m, own, &f->returned[node->inputs[0]->id][node->index]); break;
    case FIRTH_PARAMETER:
    case FIRTH_DYNAMIC_CONSTANT: bind(m, f, node); break;
    case FIRTH_CONSTANT: own->scalar = node->constant; break;
    case FIRTH_TABLE:
        if (!own->array) shape_array(m, f, node)->elements = (char *)node->table;
        break;
    default: return compute(m, f, node);
    }
    return FIRTH_OK;
}

static firth_status run(machine *m, frame *f) {
    firth_node *const *nodes = f->graph->nodes.items;
    for (int id = 1; nodes[id]->op != FIRTH_RETURN;) {
        if (firth_is_control(nodes[id]))
            id = follow(m, f, nodes[id]);
        else
            FIRTH_TRY(execute(m, f, nodes[id++]));
    }
    return FIRTH_OK;
}

static firth_status run_outermost(firth_arena *arena, void *data, firth_error *error) {
    machine *m = data;
    m->arena = m->frames.arena = arena;
    m->error = error;
    frame *f = frame_for(m, m->graph);
    FIRTH_TRY(run(m, f));
    for (int i = 0; i < m->graph->result_count; i++)
        m->results[i] = f->slots[return_of(m->graph)->inputs[i]->id].scalar;
    return FIRTH_OK;
}

firth_status firth_interpret(const firth_graph *g, const firth_argument *arguments,
                             firth_scalar *results, firth_error *error) {
    machine m = {.graph = g, .arguments = arguments, .results = results};
    return firth_with_arena(run_outermost, &m, error);
}
