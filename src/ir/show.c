#include "ir/show.h"

#include "ir/outline.h"

#include <float.h>
#include <inttypes.h>

static void print_constant(firth_text *out, const firth_node *node) {
    firth_scalar value = node->constant;
    switch (node->type) {
    case FIRTH_BOOL: firth_print(out, "%s", value.integer ? "true" : "false"); break;
    case FIRTH_U64: firth_print(out, "%" PRIu64, (uint64_t)value.integer); break;
    case FIRTH_F32: firth_print(out, "%.*g", FLT_DECIMAL_DIG, (double)value.f32); break;
    case FIRTH_F64: firth_print(out, "%.*g", DBL_DECIMAL_DIG, value.f64); break;
    case FIRTH_LONG_DOUBLE: firth_print(out, "%.*Lg", LDBL_DECIMAL_DIG, value.long_double); break;
    default: firth_print(out, "%" PRId64, value.integer); break;
    }
}

typedef void name_printer(firth_text *out, const char *name);

static bool is_printable(char c) {
    return (unsigned char)c >= ' ' && c != 0x7f;
}

static void print_name(firth_text *out, const char *name) {
    for (const char *c = name; *c; c++)
        firth_append(out, is_printable(*c) ? c : "?", 1);
}

/* Inside quotes, Graphviz gives meaning to backslashes and to HTML's entities. */
void firth_print_dot_text(firth_text *out, const char *name) {
    for (const char *c = name; *c; c++) {
        if (*c == '"' || *c == '\\') firth_append(out, "\\", 1);
        firth_append(out, is_printable(*c) ? c : "?", 1);
        if (*c == '&') firth_print(out, "amp;");
    }
}

/* "Constant 1.5", "Math sqrt", "Projection true" */
static void print_operation(firth_text *out, const firth_node *node, name_printer *print) {
    firth_print(out, "%s", firth_op_name(node->op));
    switch (node->op) {
    case FIRTH_CONSTANT:
        firth_print(out, " ");
        print_constant(out, node);
        break;
    case FIRTH_CALL:
    case FIRTH_INTRINSIC:
        firth_print(out, " ");
        print(out, node->op == FIRTH_CALL ? node->callee->name : node->intrinsic);
        break;
    case FIRTH_MATH: firth_print(out, " %s", firth_math_name(node->function)); break;
    case FIRTH_PROJECTION: firth_print(out, " %s", node->index ? "false" : "true"); break;
    case FIRTH_PARAMETER:
    case FIRTH_DYNAMIC_CONSTANT:
    case FIRTH_RESULT:
    case FIRTH_LANE: firth_print(out, " #%d", node->index); break;
    default: break;
    }
}

/* "sum: f32", "a: f64[][]" */
static void print_value(firth_text *out, const firth_node *node, name_printer *print) {
    if (node->name && node->op != FIRTH_CONSTANT) {
        print(out, node->name);
        firth_print(out, ": ");
    }
    firth_print(out, "%s", firth_type_name(node->type));
    if (node->lanes) firth_print(out, "x%d", node->lanes);
    for (int axis = 0; axis < node->rank; axis++)
        firth_print(out, "[]");
}

/* Text. */

static bool ends_part(const firth_node *node) {
    if (node->op == FIRTH_PROJECTION) return node->index == 1;
    return node->op == FIRTH_JOIN || (node->op == FIRTH_REGION && !node->is_loop);
}

static bool begins_part(const firth_node *node) {
    if (node->op == FIRTH_PROJECTION) return !node->control->is_loop;
    return node->op == FIRTH_FORK || (node->op == FIRTH_REGION && node->is_loop);
}

static void print_line(firth_text *out, const firth_node *node, int depth) {
    enum { DEEPEST_INDENT = 32 };
    firth_print(out, "%*s%%%d = ", 2 * (depth < DEEPEST_INDENT ? depth : DEEPEST_INDENT), "",
                node->id);
    print_operation(out, node, print_name);
    for (int i = 0; i < node->input_count; i++)
        firth_print(out, "%s%%%d", i ? ", " : " (", node->inputs[i]->id);
    if (node->input_count) firth_print(out, ")");
    if (node->type != FIRTH_VOID) {
        firth_print(out, "  ");
        print_value(out, node, print_name);
    }
    if (firth_is_head(node) && node->location.line)
        firth_print(out, "  %sline %d", node->is_loop ? "loop at " : "", node->location.line);
    firth_print(out, "\n");
}

void firth_show_graph(firth_text *out, const firth_graph *g) {
    firth_print(out, "graph ");
    print_name(out, g->name);
    firth_print(out, "\n");
    int depth = 1;
    firth_nodes nodes = g->nodes;
    FIRTH_EACH (node, nodes) {
        depth -= ends_part(*node);
        print_line(out, *node, depth);
        depth += begins_part(*node);
    }
}

/* Graphviz. */

static const char *const data_edge = "color=navy";
static const char *const control_edge = "color=firebrick, style=dashed, penwidth=2";
static const char *const belonging_edge = "color=gray50, style=dotted, arrowhead=none";
static const char *const data_back_edge = "color=darkorange, penwidth=2, dir=back, label=\"back\"";
static const char *const control_back_edge =
    "color=darkorange, style=dashed, penwidth=2, dir=back, label=\"back\"";

static void print_edge(firth_text *out, int graph, const firth_node *from, const firth_node *to,
                       const char *style) {
    firth_print(out, "    n%d_%d -> n%d_%d [%s];\n", graph, from->id, graph, to->id, style);
}

/* A back edge is drawn in reverse, so that the layout still runs from top to bottom. */
static void print_edges(firth_text *out, int graph, const firth_node *node) {
    if (node->control)
        print_edge(out, graph, node->control, node,
                   firth_is_control(node) ? control_edge : belonging_edge);
    for (int i = 0; i < node->input_count; i++) {
        const firth_node *input = node->inputs[i];
        bool is_control = firth_is_control(input);
        if (input->id >= node->id)
            print_edge(out, graph, node, input, is_control ? control_back_edge : data_back_edge);
        else if (node->op == FIRTH_JOIN)
            print_edge(out, graph, input, node, control_back_edge);
        else
            print_edge(out, graph, input, node, is_control ? control_edge : data_edge);
    }
}

static void print_dot_node(firth_text *out, int graph, const firth_node *node) {
    firth_print(out, "    n%d_%d [label=\"", graph, node->id);
    print_operation(out, node, firth_print_dot_text);
    if (node->type != FIRTH_VOID) {
        firth_print(out, "\\n");
        print_value(out, node, firth_print_dot_text);
    }
    firth_print(out, "\", tooltip=\"%%%d, line %d\", %s];\n", node->id, node->location.line,
                firth_is_control(node) ? "shape=box, color=firebrick, fillcolor=mistyrose"
                                       : "color=navy, fillcolor=aliceblue");
}

void firth_show_dot(firth_text *out, int count, const firth_graph *const *graphs) {
    firth_print(out, "digraph firth {\n"
                     "  graph [fontname=Helvetica];\n"
                     "  node [fontname=Helvetica, fontsize=11, style=filled];\n"
                     "  edge [fontname=Helvetica, fontsize=9, fontcolor=darkorange];\n");
    for (int i = 0; i < count; i++) {
        firth_print(out, "  subgraph cluster_%d {\n    label=\"", i);
        firth_print_dot_text(out, graphs[i]->name);
        firth_print(out, "\";\n");
        firth_nodes nodes = graphs[i]->nodes;
        FIRTH_EACH (node, nodes)
            print_dot_node(out, i, *node);
        FIRTH_EACH (node, nodes)
            print_edges(out, i, *node);
        firth_print(out, "  }\n");
    }
    firth_print(out, "}\n");
}
