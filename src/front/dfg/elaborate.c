/* Flattens the top into processes and channels.
 *
 * Each channel, port of the top, and value that the top pulls is a wire. A wire is fed by a
 * process, by the host, or by another wire. Every reader follows its wire back to where the tokens
 * come from, and that whole way is one channel. */
#include "front/dfg/syntax.h"

#include <string.h>

enum { MOST_STEPS = 100 * FIRTH_MOST_PROCESSES };

typedef struct wire {
    const dfg_value *value;
    const char *name;
    const dfg_op *declaration;     /* a dfg.channel, or NULL */
    firth_location sent, received; /* where each end is used; no line if it is not */
    bool fans_out;
    struct wire *upstream;
    firth_end source;                    /* unless it has an upstream */
    FIRTH_LIST(struct reader *) readers; /* of a source */
} wire;

typedef struct reader {
    wire *wire;
    firth_end end;
    const wire *namesake;
    int64_t capacity;
} reader;

typedef struct elaboration {
    dfg_module *m;
    firth_network *network;
    wire **wires; /* by value: its wire in the instance of its region that is being walked */
    FIRTH_LIST(wire *) all;
    FIRTH_LIST(reader *) readers;
    FIRTH_LIST(const dfg_definition *) definitions;
    firth_dictionary names;
    int steps;
    bool has_opaque_tokens;
} elaboration;

/* One instance of a region. */
typedef struct scope {
    const dfg_definition *definition;
    const char *prefix;
    int depth;
} scope;

firth_label firth_dfg_label(const dfg_value *value) {
    return (firth_label){value->name, value->location, firth_dfg_form(value->type),
                         value->type->name};
}

static void spend(elaboration *e, firth_location where, int steps) {
    if ((e->steps += steps) > MOST_STEPS)
        firth_dfg_refuse(e->m, where, "the network is too large with its regions expanded");
}

static wire *new_wire(elaboration *e, const dfg_value *value, const char *name) {
    wire *w = FIRTH_NEW(e->m->arena, wire);
    *w = (wire){.value = value, .name = name};
    FIRTH_PUSH(e->m->arena, e->all, w);
    return w;
}

static const char *unique_name(elaboration *e, const char *prefix, const char *name) {
    firth_arena *arena = e->m->arena;
    const char *stem = firth_format(arena, "%s%s", prefix, name), *unique = stem;
    int *count = firth_look_up(&e->names, stem);
    while (firth_look_up(&e->names, unique))
        unique = firth_format(arena, "%s#%d", stem, ++*count + 1);
    firth_enter_word(&e->names, unique, FIRTH_NEW(arena, int));
    return unique;
}

/* Ends. */

static wire *use_end(elaboration *e, const dfg_op *op, int operand) {
    const dfg_value *value = op->operands.items[operand];
    wire *w = e->wires[value->id];
    bool sends = value->role == DFG_SENDER;
    firth_location *use = sends ? &w->sent : &w->received;
    if (use->line && (sends || !w->fans_out))
        firth_dfg_refuse(e->m, op->mentions.items[operand],
                         "`%%%s` is used twice, here and at %s, but a channel has only one %s",
                         value->name, firth_dfg_place(e->m, *use), sends ? "sender" : "receiver");
    *use = op->mentions.items[operand];
    return w;
}

static void add_reader(elaboration *e, wire *w, firth_end end) {
    reader added = {.wire = w, .end = end};
    FIRTH_PUSH(e->m->arena, e->readers, firth_duplicate(e->m->arena, &added, 1, sizeof added));
}

static int add_process(elaboration *e, const dfg_definition *d, const char *prefix,
                       firth_location location) {
    if (e->definitions.count == FIRTH_MOST_PROCESSES)
        firth_dfg_refuse(e->m, location, "the network has more than %d processes",
                         FIRTH_MOST_PROCESSES);
    int *channels = FIRTH_NEW_ARRAY(e->m->arena, int, d->inputs.count + d->outputs.count);
    FIRTH_PUSH(e->m->arena, e->definitions, d);
    FIRTH_PUSH(e->m->arena, e->network->processes,
               (firth_instance){unique_name(e, prefix, d->name), location, NULL, channels});
    return e->definitions.count - 1;
}

static void attach(elaboration *e, const dfg_definition *d, firth_end end, wire *w) {
    if (end.port < d->inputs.count)
        add_reader(e, w, end);
    else
        w->source = end;
}

static dfg_value *port_of(const dfg_definition *d, int port) {
    return port < d->inputs.count ? d->inputs.items[port]
                                  : d->outputs.items[port - d->inputs.count];
}

static dfg_value *new_port(elaboration *e, const dfg_value *like, const char *name, dfg_role role) {
    dfg_value *port = firth_dfg_new_value(e->m, name, like->location, like->type);
    port->role = role;
    return port;
}

/* Operations. */

static void walk(elaboration *e, const scope *s);

static bool is(const dfg_op *op, const char *name) {
    return strcmp(op->name, name) == 0;
}

static void add_channel(elaboration *e, const scope *s, const dfg_op *op) {
    const dfg_value *sender = op->results.items[0];
    int length = (int)strcspn(sender->name, "#");
    wire *w =
        new_wire(e, sender, firth_format(e->m->arena, "%s%.*s", s->prefix, length, sender->name));
    w->declaration = op;
    e->has_opaque_tokens |= sender->type->is_opaque;
    e->wires[sender->id] = e->wires[op->results.items[1]->id] = w;
}

static void instantiate(elaboration *e, const scope *s, const dfg_op *op) {
    int process = add_process(e, op->target, s->prefix, op->location);
    for (int i = 0; i < op->operands.count; i++)
        attach(e, op->target, (firth_end){process, i}, use_end(e, op, i));
}

static void embed(elaboration *e, const scope *s, const dfg_op *op) {
    if (s->depth == DFG_MOST_DEPTH)
        firth_dfg_refuse(e->m, op->location, "this nests more than %d levels deep", DFG_MOST_DEPTH);
    for (int i = 0; i < op->operands.count; i++) {
        const dfg_value *port = port_of(op->target, i);
        wire *outer = use_end(e, op, i),
             *inner = e->wires[port->id] = new_wire(e, port, outer->name);
        if (i < op->code) {
            inner->upstream = outer;
            inner->sent = op->location;
        } else {
            outer->upstream = inner;
            inner->received = op->location;
        }
    }
    const char *name = unique_name(e, s->prefix, op->target->name);
    spend(e, op->location, (int)(strlen(name) / 16));
    walk(e, &(scope){op->target, firth_format(e->m->arena, "%s/", name), s->depth + 1});
}

static void pull(elaboration *e, const dfg_op *op) {
    const dfg_value *value = op->results.items[0];
    wire *w = e->wires[value->id] = new_wire(e, value, value->name);
    w->upstream = use_end(e, op, 0);
    w->sent = op->location;
    w->fans_out = true;
}

static bool is_constant_push(const elaboration *e, const dfg_op *op) {
    return is(op, "dfg.push") && !e->wires[op->operands.items[0]->id];
}

static void join(elaboration *e, const dfg_op *op) {
    int from = is(op, "dfg.connect.output");
    wire *upstream = use_end(e, op, from);
    use_end(e, op, 1 - from)->upstream = upstream;
}

static bool joins(const dfg_op *op) {
    return op->rule &&
           (op->rule->flags & (DFG_WIRES | DFG_ENDS) || is(op, "dfg.push") || is(op, "dfg.pull"));
}

static void check_uses(elaboration *e, const scope *s, dfg_values values) {
    FIRTH_EACH (value, values) {
        if (!e->wires[(*value)->id]) continue;
        FIRTH_EACH (use, (*value)->uses)
            if (!joins(*use) || (*use)->parent != s->definition->body)
                firth_dfg_refuse(
                    e->m, (*use)->location,
                    "`%%%s` is a stream, which `@%s` can only pass on, outside any loop "
                    "or branch; compute with it in an operator",
                    (*value)->name, s->definition->name);
    }
}

/* The region's computations, and among them the pushes of constants to this end. */
static dfg_ops list_priming(elaboration *e, const scope *s, dfg_ops computations,
                            const dfg_value *end) {
    dfg_ops ops = {0};
    int taken = 0;
    bool follows_stream = false;
    spend(e, end->location, computations.count);
    FIRTH_EACH (use, end->uses) {
        if (!is(*use, "dfg.push") || (*use)->parent != s->definition->body) continue;
        if (follows_stream)
            firth_dfg_refuse(e->m, (*use)->location,
                             "this constant would follow a whole stream; push it first");
        follows_stream = !is_constant_push(e, *use);
        while (taken < computations.count && computations.items[taken]->position < (*use)->position)
            FIRTH_PUSH(e->m->arena, ops, computations.items[taken++]);
        if (!follows_stream) FIRTH_PUSH(e->m->arena, ops, *use);
    }
    while (taken < computations.count)
        FIRTH_PUSH(e->m->arena, ops, computations.items[taken++]);
    return ops;
}

/* Constants that are pushed to a channel are its first tokens. A process of their own gives them,
 * and then passes on those of the channel's sender, if it has one. */
static void prime(elaboration *e, const scope *s, dfg_ops computations, const dfg_op *push) {
    dfg_value *end = push->operands.items[1];
    wire *w = e->wires[end->id];
    dfg_ops first = list_priming(e, s, computations, end);
    dfg_values outputs = {0};
    FIRTH_PUSH(e->m->arena, outputs, end);
    dfg_value *input = w->sent.line ? new_port(e, end, "rest", DFG_RECEIVER) : NULL;
    const dfg_definition *d =
        firth_dfg_new_copier(e->m, "initial", push->location, input, outputs, first);
    int process = add_process(e, d, s->prefix, push->location);
    if (input) {
        wire *rest = new_wire(e, end, w->name);
        *rest = *w;
        rest->name = firth_format(e->m->arena, "%s.rest", w->name);
        rest->received = push->location;
        add_reader(e, rest, (firth_end){process, 0});
    }
    w->sent = push->location;
    w->upstream = NULL;
    w->source = (firth_end){process, d->inputs.count};
}

static void prime_channels(elaboration *e, const scope *s) {
    firth_map primed = {.arena = e->m->arena};
    dfg_ops computations = {0};
    FIRTH_EACH (op, s->definition->body->ops)
        if (!joins(*op)) FIRTH_PUSH(e->m->arena, computations, *op);
    FIRTH_EACH (op, s->definition->body->ops) {
        if (!is_constant_push(e, *op) || firth_get(&primed, (*op)->operands.items[1])) continue;
        firth_put(&primed, (*op)->operands.items[1], *op);
        prime(e, s, computations, *op);
    }
}

static void walk(elaboration *e, const scope *s) {
    check_uses(e, s, s->definition->inputs);
    check_uses(e, s, s->definition->outputs);
    FIRTH_EACH (each, s->definition->body->ops) {
        const dfg_op *op = *each;
        spend(e, op->location, 1 + op->operands.count);
        if (is(op, "dfg.channel"))
            add_channel(e, s, op);
        else if (is(op, "dfg.instantiate"))
            instantiate(e, s, op);
        else if (is(op, "dfg.embed"))
            embed(e, s, op);
        else if (is(op, "dfg.pull"))
            pull(e, op);
        else if (joins(op) && !is_constant_push(e, op))
            join(e, op);
        else if (op->target && !(op->results.count && op->results.items[0]->uses.count))
            firth_dfg_refuse(e->m, op->location,
                             "this would never run, since `@%s` only joins processes; put it "
                             "before the dfg.loop of one",
                             s->definition->name);
        check_uses(e, s, op->results);
    }
    prime_channels(e, s);
}

/* The top. */

static void open_top(elaboration *e, const dfg_definition *top) {
    for (int i = 0; i < top->inputs.count; i++) {
        const dfg_value *input = top->inputs.items[i];
        wire *w = e->wires[input->id] = new_wire(e, input, input->name);
        w->sent = input->location;
        w->fans_out = true;
        w->source = (firth_end){FIRTH_HOST, i};
        FIRTH_PUSH(e->m->arena, e->network->inputs, firth_dfg_label(input));
    }
    for (int i = 0; i < top->outputs.count; i++) {
        const dfg_value *output = top->outputs.items[i];
        firth_label label = firth_dfg_label(output);
        if (top->sort == DFG_FUNCTION) label.name = firth_format(e->m->arena, "out%d", i);
        FIRTH_PUSH(e->m->arena, e->network->results, label);
        if (top->sort == DFG_FUNCTION) continue;
        wire *w = e->wires[output->id] = new_wire(e, output, output->name);
        w->received = output->location;
        add_reader(e, w, (firth_end){FIRTH_HOST, i});
    }
}

static void return_results(elaboration *e, const dfg_op *last) {
    for (int i = 0; last && i < last->operands.count; i++) {
        const dfg_value *value = last->operands.items[i];
        if (!e->wires[value->id])
            firth_dfg_refuse(e->m, last->mentions.items[i],
                             "`%%%s` is not a stream; a result must be pulled from a channel",
                             value->name);
        add_reader(e, use_end(e, last, i), (firth_end){FIRTH_HOST, i});
    }
}

static void run_alone(elaboration *e, const dfg_definition *d) {
    int process = add_process(e, d, "", d->location);
    for (int i = 0; i < d->inputs.count + d->outputs.count; i++) {
        wire *w = e->wires[port_of(d, i)->id];
        w->sent = w->received = d->location;
        attach(e, d, (firth_end){process, i}, w);
    }
}

/* A network with opaque tokens is only ever explained and drawn, which a loose end need not stop.
 */
static void report_loose_end(elaboration *e, wire *w) {
    bool sends = !w->sent.line;
    dfg_value *end = w->declaration->results.items[!sends];
    const char *reason =
        firth_format(e->m->arena, "`%%%s` is not connected: this channel has no %s", end->name,
                     sends ? "sender" : "receiver");
    if (!e->has_opaque_tokens) firth_dfg_refuse(e->m, end->location, "%s", reason);
    firth_dfg_obstruct(e->m, end->location, FIRTH_BAD_INPUT, "%s", reason);
    dfg_definition *d = FIRTH_NEW(e->m->arena, dfg_definition);
    *d = (dfg_definition){DFG_PROCESS, "unconnected", .location = end->location};
    dfg_values *ports = sends ? &d->outputs : &d->inputs;
    FIRTH_PUSH(e->m->arena, *ports, end);
    firth_dfg_call_namesake(e->m, d);
    attach(e, d, (firth_end){add_process(e, d, "", end->location), 0}, w);
    *(sends ? &w->sent : &w->received) = end->location;
}

static void check_connected(elaboration *e, wire *w) {
    const dfg_value *end = w->value;
    while (w->declaration && !(w->sent.line && w->received.line))
        report_loose_end(e, w);
    if (!w->sent.line)
        firth_dfg_refuse(e->m, end->location,
                         "the output `%%%s` is not connected: it has no sender", end->name);
    if (!w->received.line)
        firth_dfg_refuse(e->m, end->location,
                         "`%%%s` is not connected: it is never used, so its tokens would be lost",
                         end->name);
}

/* Channels. */

/* Channels in a row hold the sum of their capacities. */
static void trace(elaboration *e, reader *r) {
    bool is_unbounded = false;
    wire *w = r->wire;
    r->namesake = w;
    for (int length = 0;; w = w->upstream) {
        if (w->declaration) {
            r->namesake = w;
            is_unbounded |= !w->declaration->numbers.count;
            if (!is_unbounded) r->capacity += w->declaration->numbers.items[0];
        }
        if (!w->upstream) break;
        spend(e, w->value->location, 1);
        if (++length > e->all.count)
            firth_dfg_refuse(e->m, w->value->location, "`%%%s` is fed only by itself",
                             w->value->name);
    }
    if (is_unbounded) r->capacity = 0;
    FIRTH_PUSH(e->m->arena, w->readers, r);
}

static void add_flat_channel(elaboration *e, firth_end sender, const reader *r) {
    firth_network *network = e->network;
    firth_channel channel = {firth_dfg_label(r->namesake->value), r->capacity, sender, r->end};
    channel.label.name = r->namesake->name;
    const firth_end ends[] = {sender, r->end};
    for (int i = 0; i < 2; i++)
        if (ends[i].process != FIRTH_HOST)
            ((int *)network->processes.items[ends[i].process].channels)[ends[i].port] =
                network->channels.count;
    FIRTH_PUSH(e->m->arena, network->channels, channel);
}

static void copy_to(elaboration *e, const wire *source, reader *const *readers, int count) {
    const dfg_value *value = source->value;
    dfg_values outputs = {0};
    for (int i = 0; i < count; i++)
        FIRTH_PUSH(e->m->arena, outputs,
                   new_port(e, value, firth_format(e->m->arena, "out%d", i), DFG_SENDER));
    const dfg_definition *d =
        firth_dfg_new_copier(e->m, "copy", value->location, new_port(e, value, "in", DFG_RECEIVER),
                             outputs, (dfg_ops){0});
    int process = add_process(e, d, "", value->location);
    add_flat_channel(e, source->source, &(reader){.end = {process, 0}, .namesake = source});
    for (int i = 0; i < count; i++)
        add_flat_channel(e, (firth_end){process, 1 + i}, readers[i]);
}

static void connect_source(elaboration *e, const wire *w) {
    bool is_input = w->source.process == FIRTH_HOST;
    if (!is_input && w->readers.count > 1) {
        copy_to(e, w, w->readers.items, w->readers.count);
        return;
    }
    FIRTH_EACH (r, w->readers)
        if (is_input && (*r)->end.process == FIRTH_HOST)
            copy_to(e, w, r, 1);
        else
            add_flat_channel(e, w->source, *r);
}

const dfg_definition **firth_dfg_elaborate(dfg_module *m, const dfg_definition *top,
                                           firth_network *network) {
    elaboration e = {m, network, FIRTH_NEW_ARRAY(m->arena, wire *, m->value_count),
                     .names.arena = m->arena};
    network->name = top->name;
    network->location = top->location;
    open_top(&e, top);
    if (top->sort == DFG_PROCESS) {
        run_alone(&e, top);
    } else {
        walk(&e, &(scope){top, "", 0});
        return_results(&e, top->body->last);
    }
    FIRTH_EACH (w, e.all)
        check_connected(&e, *w);
    FIRTH_EACH (r, e.readers)
        trace(&e, *r);
    FIRTH_EACH (w, e.all)
        connect_source(&e, *w);
    if (!network->processes.count)
        firth_dfg_refuse(m, top->location, "`@%s` holds no process", top->name);
    return e.definitions.items;
}
