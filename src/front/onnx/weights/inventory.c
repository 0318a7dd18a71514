/* The walk goes breadth first from the results, and numbers each node, constant and graph where it
 * first meets it. The fingerprint is the hash of what it says of them. */
#include "front/onnx/weights/inventory.h"

#include "front/onnx/weights/learned.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

typedef struct scope {
    const struct scope *outer;
    int number;
    firth_map values; /* by name */
} scope;

typedef struct met_node {
    const firth_onnx_node *node;
    const scope *scope;
    int number; /* from 1, once it is met */
} met_node;

/* The output of a node, or else a constant, or else an input. */
typedef struct value {
    met_node *maker;
    const firth_onnx_constant *constant;
    int position;
} value;

typedef struct walker {
    firth_inventory *inventory;
    firth_arena *arena;
    firth_decoder decoder;
    firth_map learnable, functions;
    firth_text said;
    FIRTH_LIST(met_node *) nodes;
    int scopes;
} walker;

/* Constants */

static firth_stored_tensor *store(walker *w, firth_onnx_constant constant,
                                  const firth_decoded *values) {
    firth_inventory *inventory = w->inventory;
    firth_stored_tensor *t = FIRTH_NEW(inventory->arena, firth_stored_tensor);
    int64_t bytes = values->count * firth_type_size(firth_stored_type(values->dtype));
    int64_t room =
        (bytes + FIRTH_STORED_ALIGNMENT - 1) / FIRTH_STORED_ALIGNMENT * FIRTH_STORED_ALIGNMENT;
    *t =
        (firth_stored_tensor){values->dtype,
                              {values->elements, (size_t)bytes},
                              inventory->size,
                              room,
                              .is_learnable = firth_get(&w->learnable, firth_message_of(constant))};
    inventory->size += room;
    FIRTH_PUSH(inventory->arena, inventory->tensors, t);
    firth_put(&inventory->by_message, firth_message_of(constant), t);
    firth_print(&w->said, " %d", (int)values->dtype);
    for (int axis = 0; axis < values->rank; axis++)
        firth_print(&w->said, "x%" PRId64, values->extents[axis]);
    return t;
}

/* An import that needs a tensor which cannot be read reports that itself, at its node. */
static void say_constant(walker *w, firth_onnx_constant constant) {
    const firth_stored_tensor *t = firth_get(&w->inventory->by_message, firth_message_of(constant));
    const firth_decoded *values;
    firth_error cause;
    if (!t && firth_decode(&w->decoder, constant, &values, &cause) == FIRTH_OK)
        t = store(w, constant, values);
    if (t)
        firth_print(&w->said, " @%" PRId64, t->offset);
    else
        w->inventory->obstacle = firth_duplicate(w->inventory->arena, &cause, 1, sizeof cause);
}

/* Graphs */

static void define(const walker *w, scope *s, const char *name, value v) {
    firth_put(&s->values, name, firth_duplicate(w->arena, &v, 1, sizeof v));
}

static void say_value(walker *w, const scope *s, const char *name) {
    while (s && !firth_get(&s->values, name))
        s = s->outer;
    const value *v = s && *name ? firth_get(&s->values, name) : NULL;
    if (!v) {
        firth_print(&w->said, " -");
    } else if (v->maker) {
        if (!v->maker->number) {
            FIRTH_PUSH(w->arena, w->nodes, v->maker);
            v->maker->number = w->nodes.count;
        }
        firth_print(&w->said, " n%d.%d", v->maker->number, v->position);
    } else if (v->constant) {
        say_constant(w, *v->constant);
    } else {
        firth_print(&w->said, " i%d.%d", s->number, v->position);
    }
}

/* Exporters differ on whether they list the main graph's initializers among its inputs. */
static const scope *say_graph(walker *w, const firth_onnx_graph *graph, const scope *outer) {
    scope *s = FIRTH_NEW(w->arena, scope);
    *s = (scope){outer, w->scopes++, {.arena = w->arena}};
    FIRTH_EACH (constant, graph->initializers)
        define(w, s, constant->name, (value){.constant = constant});
    int inputs = 0;
    FIRTH_EACH (name, graph->inputs)
        if (s->number || !firth_get(&s->values, *name))
            define(w, s, *name, (value){.position = inputs++});
    FIRTH_EACH (node, graph->all_nodes) {
        met_node *maker = FIRTH_NEW(w->arena, met_node);
        *maker = (met_node){*node, s, 0};
        for (int i = 0; i < (*node)->outputs.count; i++)
            define(w, s, (*node)->outputs.items[i], (value){maker, .position = i});
    }
    firth_print(&w->said, " {%d:", inputs);
    FIRTH_EACH (name, graph->outputs)
        say_value(w, s, *name);
    firth_print(&w->said, " }");
    return s;
}

/* Nodes */

static void say_bytes(walker *w, const void *bytes, size_t length) {
    firth_print(&w->said, " %zu:", length);
    if (length) firth_append(&w->said, bytes, length);
}

static void say_text(walker *w, const char *text) {
    say_bytes(w, text, strlen(text));
}

static void say_attribute(walker *w, const scope *s, const firth_onnx_attribute *attribute) {
    const FirthOnnx__Attribute *a = attribute->message;
    say_text(w, attribute->name);
    say_text(w, attribute->reference);
    say_bytes(w, &a->real, sizeof a->real);
    say_bytes(w, &a->integer, sizeof a->integer);
    say_bytes(w, a->text.data, a->text.len);
    say_bytes(w, a->reals, a->n_reals * sizeof *a->reals);
    say_bytes(w, a->integers, a->n_integers * sizeof *a->integers);
    for (size_t i = 0; i < a->n_texts; i++)
        say_bytes(w, a->texts[i].data, a->texts[i].len);
    if (a->tensor) say_constant(w, (firth_onnx_constant){"", a->tensor, NULL});
    if (a->sparse) say_constant(w, (firth_onnx_constant){"", NULL, a->sparse});
    if (attribute->graph) say_graph(w, attribute->graph, s);
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const firth_onnx_attribute *)a)->name, ((const firth_onnx_attribute *)b)->name);
}

static void say_attributes(walker *w, const scope *s, firth_onnx_attributes attributes) {
    if (!attributes.count) return;
    size_t count = (size_t)attributes.count;
    attributes.items = firth_duplicate(w->arena, attributes.items, count, sizeof *attributes.items);
    qsort(attributes.items, count, sizeof *attributes.items, by_name);
    FIRTH_EACH (attribute, attributes)
        say_attribute(w, s, attribute);
}

static void say_function(walker *w, const firth_onnx_function *function) {
    if (!firth_tally(&w->functions, function)) {
        firth_add_tally(&w->functions, function, w->scopes);
        say_graph(w, &function->body, NULL);
        firth_print(&w->said, " %" PRId64, function->opset);
        say_attributes(w, NULL, function->defaults);
    }
    firth_print(&w->said, " f%d", firth_tally(&w->functions, function));
}

static void say_node(walker *w, const met_node *met) {
    const firth_onnx_node *node = met->node;
    firth_print(&w->said, "\n%d", node->outputs.count);
    if (node->callee) {
        say_function(w, node->callee);
    } else {
        say_text(w, node->domain);
        say_text(w, node->op_type);
    }
    FIRTH_EACH (name, node->inputs)
        say_value(w, met->scope, *name);
    say_attributes(w, met->scope, node->attributes);
}

/* The whole */

firth_inventory *firth_new_inventory(firth_arena *arena) {
    firth_inventory *inventory = FIRTH_NEW(arena, firth_inventory);
    *inventory = (firth_inventory){arena, .by_message.arena = arena};
    return inventory;
}

static void say_inputs(walker *w, firth_tensor_ports inputs) {
    FIRTH_EACH (port, inputs) {
        firth_print(&w->said, " %d", (int)port->dtype);
        for (int axis = 0; axis < port->rank; axis++) {
            int64_t extent = port->axes[axis].extent;
            firth_print(&w->said, "x%" PRId64, extent < 0 ? -1 : extent);
        }
    }
}

/* What no result needs comes last, in order, since --only may yet ask for it. */
static void say_all(walker *w, const firth_onnx_graph *graph) {
    const scope *s = say_graph(w, graph, NULL);
    int done = 0;
    for (; done < w->nodes.count; done++)
        say_node(w, w->nodes.items[done]);
    FIRTH_EACH (node, graph->all_nodes)
        FIRTH_EACH (name, (*node)->outputs) {
            const value *v = firth_get(&s->values, *name);
            if (v->maker && !v->maker->number) say_value(w, s, *name);
        }
    for (; done < w->nodes.count; done++)
        say_node(w, w->nodes.items[done]);
    FIRTH_EACH (constant, graph->initializers)
        if (!firth_get(&w->inventory->by_message, firth_message_of(*constant)))
            say_constant(w, *constant);
}

firth_status firth_take_inventory(firth_inventory *inventory, const firth_onnx_model *model,
                                  firth_error *error) {
    firth_arena *scratch = firth_child_arena(inventory->arena);
    walker w = {inventory,
                scratch,
                firth_new_decoder(inventory->arena, model),
                firth_find_learnable(scratch, model),
                .functions.arena = scratch,
                .said.arena = scratch};
    firth_onnx_ports ports;
    FIRTH_TRY(firth_list_ports_in(scratch, model, &ports, error));
    say_bytes(&w, inventory->fingerprint, sizeof inventory->fingerprint);
    firth_print(&w.said, " %" PRId64, model->opset);
    say_inputs(&w, ports.inputs);
    say_all(&w, &model->graph);
    XXH128_hash_t hash = XXH3_128bits(w.said.bytes, w.said.length);
    inventory->fingerprint[0] = hash.low64;
    inventory->fingerprint[1] = hash.high64;
    firth_release(scratch);
    return FIRTH_OK;
}
