/* The learner turns training on by itself, and the result must give the same answer each time. So a
 * model that was exported in training mode becomes its inference form. */
#include "train/model/edits.h"

enum { MEAN_INPUT = 3, MODE_INPUT = 2 };

/* The nodes of a graph or a function, and the names that are read in it. */
typedef struct body {
    firth_editor *editor;
    firth_message *message;
    int node_field;
    firth_dictionary is_read;
    firth_map dropped;
} body;

static void mark_read(body *b, firth_messages parts, int number) {
    FIRTH_EACH (part, parts)
        FIRTH_EACH (f, (*part)->fields)
            if (f->number == number) firth_enter_bytes(&b->is_read, f->contents, b);
}

static void find_reads(body *b) {
    bool is_graph = b->node_field == GRAPH_NODE;
    firth_part_kind kind = is_graph ? FIRTH_GRAPH_PART : FIRTH_FUNCTION_PART;
    b->is_read = (firth_dictionary){.arena = b->editor->arena};
    mark_read(b, firth_find_parts(b->message, kind, FIRTH_NODE_PART), NODE_INPUT);
    firth_messages graphs = firth_find_parts(b->message, kind, FIRTH_GRAPH_PART);
    FIRTH_EACH (graph, graphs) {
        mark_read(b, firth_messages_in(*graph, GRAPH_INPUT), VALUE_NAME);
        mark_read(b, firth_messages_in(*graph, GRAPH_OUTPUT), VALUE_NAME);
    }
    if (!is_graph) mark_read(b, (firth_messages){&b->message, 1, 1}, FUNCTION_OUTPUT);
}

static void drop_attribute(body *b, firth_message *node, const char *name) {
    firth_message *attribute = firth_find_by_text(node, NODE_ATTRIBUTE, ATTRIBUTE_NAME, name);
    if (attribute) firth_put(&b->dropped, attribute, b);
    firth_drop_messages(node, &b->dropped);
}

/* Its other outputs are means and variances in turn. One that is read becomes the stored one. */
static void settle_batch_norm(body *b, firth_message *node, firth_messages *nodes) {
    const firth_field *output;
    for (int i = 1; (output = firth_nth_field(node, NODE_OUTPUT, i)); i++) {
        const firth_field *stored = firth_nth_field(node, NODE_INPUT, MEAN_INPUT + (i + 1) % 2);
        if (!stored || !output->contents.length ||
            !firth_look_up_bytes(&b->is_read, output->contents))
            continue;
        firth_message *copy = firth_new_message(node->arena);
        firth_add_bytes_field(copy, NODE_INPUT, stored->contents);
        firth_add_bytes_field(copy, NODE_OUTPUT, output->contents);
        firth_add_text_field(copy, NODE_OP_TYPE, "Identity");
        FIRTH_PUSH(node->arena, *nodes, copy);
    }
    firth_keep_fields(node, NODE_OUTPUT, 1);
    drop_attribute(b, node, "training_mode");
}

static void settle_dropout(body *b, firth_message *node, firth_dictionary *modes) {
    const firth_field *mode = firth_nth_field(node, NODE_INPUT, MODE_INPUT);
    if (mode) firth_enter_bytes(modes, mode->contents, b);
    firth_keep_fields(node, NODE_INPUT, MODE_INPUT);
}

/* Runtimes warn of constants that nothing reads. */
static void drop_unread(body *b, const firth_dictionary *modes, firth_messages parts, int number) {
    FIRTH_EACH (part, parts) {
        firth_bytes name = firth_bytes_of_field(*part, number);
        if (firth_look_up_bytes(modes, name) && !firth_look_up_bytes(&b->is_read, name) &&
            (number != NODE_OUTPUT || firth_is_operator(*part, "Constant")))
            firth_put(&b->dropped, *part, b);
    }
}

static void settle(firth_editor *editor, firth_message *message, int node_field) {
    body b = {editor, message, node_field, .dropped = {.arena = editor->arena}};
    firth_dictionary modes = {.arena = editor->arena};
    firth_messages before = firth_messages_in(message, node_field), nodes = {0};
    find_reads(&b);
    FIRTH_EACH (node, before) {
        FIRTH_PUSH(editor->arena, nodes, *node);
        if (firth_is_operator(*node, "BatchNormalization")) settle_batch_norm(&b, *node, &nodes);
        if (firth_is_operator(*node, "Dropout")) settle_dropout(&b, *node, &modes);
    }
    if (nodes.count != before.count) firth_replace_messages(message, node_field, nodes);
    if (!modes.count) return;
    find_reads(&b);
    drop_unread(&b, &modes, nodes, NODE_OUTPUT);
    if (node_field == GRAPH_NODE) {
        drop_unread(&b, &modes, firth_messages_in(message, GRAPH_INITIALIZER), TENSOR_NAME);
        drop_unread(&b, &modes, firth_messages_in(message, GRAPH_VALUE), VALUE_NAME);
    }
    firth_drop_messages(message, &b.dropped);
}

void firth_leave_training_mode(firth_editor *editor) {
    firth_messages graphs = firth_find_parts(editor->graph, FIRTH_GRAPH_PART, FIRTH_GRAPH_PART);
    FIRTH_EACH (graph, graphs)
        settle(editor, *graph, GRAPH_NODE);
    firth_messages functions = firth_messages_in(editor->model, MODEL_FUNCTION);
    FIRTH_EACH (function, functions) {
        settle(editor, *function, FUNCTION_NODE);
        graphs = firth_find_parts(*function, FIRTH_FUNCTION_PART, FIRTH_GRAPH_PART);
        FIRTH_EACH (graph, graphs)
            settle(editor, *graph, GRAPH_NODE);
    }
}
