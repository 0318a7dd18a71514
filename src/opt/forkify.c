/* Counted loops become Forks:
 *
 *   for (i = 1, k = 0; i < n; i++, k += 2) s += a[k];
 *
 * is Fork(1, n) with i = tid, k = 2 * tid - 2 and a Reduce for s. Counters get closed forms after
 * the loop too, so a counter that an inner loop advances is found in the outer one a round later.
 *
 * A loop's header runs once more than its body. That last run is copied after the Fork, where it
 * is nearly always dead. If all the work is in the header, as in do-while, it is one more trip. */
#include "opt/passes.h"
#include "opt/trips.h"

/* An old node that has a closed form. */
typedef struct counter {
    const firth_node *node;
    firth_trend trend;
} counter;

typedef FIRTH_LIST(counter) counters;

typedef struct pass {
    firth_motion motion;
    int *last_use; /* by id */
} pass;

typedef struct conversion {
    firth_rebuild *rebuild;
    firth_motion *motion;
    const firth_construct *loop;
    firth_trips trips;
    counters counters;
    firth_nodes exits; /* old values of the header, which Reduces must carry out of the Fork */
} conversion;

/* Closed forms. */

static firth_linear advance(firth_graph *g, const firth_trend *trend, firth_linear trip) {
    firth_linear first = firth_linear_of(g, trend->first);
    if (trend->step.count == 0) return firth_linear_add(g, first, trend->step.constant, trip);
    firth_node *step = firth_linear_node(g, trend->step), *times = firth_linear_node(g, trip);
    return firth_linear_add(g, first, 1,
                            firth_linear_of(g, firth_binary(g, FIRTH_MULTIPLY, step, times)));
}

/* For counters such as a hash's, whose long steps would overflow i64. */
static firth_node *advance_wrapping(firth_graph *g, const firth_trend *trend, firth_linear trip) {
    firth_node *first = firth_convert(g, FIRTH_U64, trend->first);
    firth_node *step = firth_convert(g, FIRTH_U64, firth_linear_node(g, trend->step));
    firth_node *times = firth_narrow(g, FIRTH_U64, firth_linear_node(g, trip));
    firth_node *sum =
        firth_binary(g, FIRTH_ADD, first, firth_binary(g, FIRTH_MULTIPLY, times, step));
    return firth_convert(g, trend->wraps_as, sum);
}

static firth_node *value_on_trip(const conversion *v, const counter *k, firth_linear trip) {
    enum { LONG_STEP = 1 << 20 };
    firth_graph *g = v->rebuild->to;
    const firth_trend *trend = &k->trend;
    bool is_exact = !trend->wraps_as || k->node == v->trips.confined;
    if (!is_exact && (trend->step.count || trend->step.constant > LONG_STEP ||
                      trend->step.constant < -LONG_STEP))
        return advance_wrapping(g, trend, trip);
    firth_linear sum = advance(g, trend, trip);
    firth_node *wide = firth_linear_node(g, sum);
    if (is_exact) return firth_narrow(g, k->node->type, wide);
    return firth_linear_fits(g, sum, trend->wraps_as) ? firth_narrow(g, trend->wraps_as, wide)
                                                      : firth_convert(g, trend->wraps_as, wide);
}

/* Gives the counters their values for when the ThreadID is `index`. */
static void place_counters(const conversion *v, counters list, firth_node *index) {
    firth_graph *g = v->rebuild->to;
    g->here = v->loop->head->location;
    firth_linear begin = firth_linear_of(g, v->trips.begin);
    firth_linear trip = firth_linear_add(g, firth_linear_of(g, index), -1, begin);
    FIRTH_EACH (k, list) {
        firth_node *value = firth_convert(g, k->node->type, value_on_trip(v, k, trip));
        if (index->op == FIRTH_THREAD_ID && !index->name) index->name = k->node->name;
        if (!value->name && value->op != FIRTH_CONSTANT) value->name = k->node->name;
        v->rebuild->map[k->node->id] = value;
    }
}

static bool add_counter(const conversion *v, counters *list, const firth_node *node) {
    counter k = {.node = node};
    if (!firth_find_trend(v->motion, node, &k.trend)) return false;
    FIRTH_PUSH(v->rebuild->scratch, *list, k);
    return true;
}

static void find_counters(conversion *v) {
    firth_rebuild *r = v->rebuild;
    for (int id = v->loop->phis.first; id < v->loop->phis.end; id++)
        if (firth_is_live(r, id)) add_counter(v, &v->counters, firth_old_node(r, id));
}

/* Building the Fork. */

/* The live Phi whose next value is `node`, or NULL. */
static const firth_node *carrier_of(const conversion *v, const firth_node *node) {
    const firth_rebuild *r = v->rebuild;
    for (int id = v->loop->phis.first; id < v->loop->phis.end; id++)
        if (firth_is_live(r, id) && firth_input(r, firth_old_node(r, id), 1) == node)
            return firth_old_node(r, id);
    return NULL;
}

/* Carries the Phis, and fills `holders` with the Reduce of each exit. */
static firth_nodes begin_fork(const conversion *v, firth_node *end, firth_node **holders) {
    firth_rebuild *r = v->rebuild;
    const firth_construct *c = v->loop;
    r->to->here = c->head->location;
    firth_nodes initial = firth_gather(r, c, 0);
    for (int i = 0; i < v->exits.count; i++)
        holders[i] = firth_number(r->to, v->exits.items[i]->type, 0);
    firth_node *index = firth_begin_fork(r->to, v->trips.begin, end);
    firth_nodes carried = firth_carry_all(r, c, initial);
    for (int i = 0; i < v->exits.count; i++) {
        const firth_node *carrier = carrier_of(v, v->exits.items[i]);
        holders[i] = carrier ? r->map[carrier->id] : firth_carry(r->to, holders[i]);
    }
    if (c->kind == FIRTH_IS_FORK) {
        index->name = firth_old_node(r, c->head->id + 1)->name;
        r->map[c->head->id + 1] = index;
    }
    place_counters(v, v->counters, index);
    return carried;
}

static void build_fork(const conversion *v, firth_node *end) {
    firth_rebuild *r = v->rebuild;
    for (int i = 0; i < v->counters.count; i++)
        r->liveness.is_live[v->counters.items[i].node->id] = false;
    firth_node **holders = FIRTH_NEW_ARRAY(r->scratch, firth_node *, v->exits.count);
    firth_nodes carried = begin_fork(v, end, holders);
    firth_copy_span(r, v->loop->parts[FIRTH_HEADER]);
    firth_copy_span(r, v->loop->parts[FIRTH_BODY]);
    firth_set_all_next(r, v->loop, carried);
    for (int i = 0; i < v->exits.count; i++)
        firth_set_next(holders[i], firth_mapped(r, v->exits.items[i]));
    firth_end_fork(r->to);
    for (int i = 0; i < v->exits.count; i++)
        r->map[v->exits.items[i]->id] = holders[i];
    r->changed = true;
}

static firth_node *index_after(const conversion *v, int64_t offset) {
    firth_graph *g = v->rebuild->to;
    firth_linear begin = firth_linear_plus(firth_linear_of(g, v->trips.begin), offset);
    firth_linear end = firth_linear_plus(firth_linear_of(g, v->trips.end), offset);
    firth_node *first = firth_linear_node(g, begin);
    return firth_binary(g, FIRTH_MAX, firth_linear_node(g, end), first);
}

static bool holds_only(const firth_rebuild *r, firth_span span,
                       bool (*is_allowed)(const firth_node *)) {
    for (int id = span.first; id < span.end; id++)
        if (firth_is_live(r, id) && !is_allowed(firth_old_node(r, id))) return false;
    return true;
}

static bool is_constant(const firth_node *node) {
    return node->op == FIRTH_CONSTANT;
}

static bool is_not_a_loop(const firth_node *node) {
    return !node->is_loop && node->op != FIRTH_FORK;
}

/* Copying a header that holds loops would double the graph at each level. */
static bool convert_while(const conversion *v) {
    if (!holds_only(v->rebuild, v->loop->parts[FIRTH_HEADER], is_not_a_loop)) return false;
    build_fork(v, v->trips.end);
    place_counters(v, v->counters, index_after(v, 0));
    firth_copy_span(v->rebuild, v->loop->parts[FIRTH_HEADER]);
    return true;
}

/* Loops that are all header. */

/* Finds a way out of the Fork for each value of the header that is used after the loop. */
static bool find_exits(conversion *v, const int *last_use, counters *closed) {
    firth_rebuild *r = v->rebuild;
    for (int id = v->loop->phis.first; id < v->loop->parts[FIRTH_HEADER].end; id++) {
        firth_node *node = r->from->nodes.items[id];
        if (last_use[id] < v->loop->whole.end || is_constant(node)) continue;
        if (add_counter(v, closed, node)) continue;
        if (node->op == FIRTH_CALL || (node->rank && !carrier_of(v, node))) return false;
        FIRTH_PUSH(r->scratch, v->exits, node);
    }
    return true;
}

static bool convert_do_while(conversion v, const int *last_use) {
    counters closed = {0};
    if (!holds_only(v.rebuild, v.loop->parts[FIRTH_BODY], is_constant) ||
        !find_exits(&v, last_use, &closed))
        return false;
    build_fork(&v, index_after(&v, 1));
    place_counters(&v, closed, index_after(&v, 0));
    return true;
}

/* The pass. */

static bool close_reduces(conversion *v) {
    find_counters(v);
    if (v->counters.count == 0) return false;
    v->trips.begin = firth_mapped(v->rebuild, v->loop->head->inputs[0]);
    v->trips.end = firth_mapped(v->rebuild, v->loop->head->inputs[1]);
    return convert_while(v);
}

static bool convert(firth_rebuild *r, const firth_construct *c) {
    pass *p = r->hooks.data;
    p->motion.loop = c;
    conversion v = {.rebuild = r, .motion = &p->motion, .loop = c};
    if (c->kind == FIRTH_IS_FORK) return close_reduces(&v);
    if (c->kind != FIRTH_IS_LOOP || !firth_count_trips(v.motion, &v.trips)) return false;
    find_counters(&v);
    return convert_do_while(v, p->last_use) || convert_while(&v);
}

static void prepare(firth_rebuild *r) {
    pass *p = r->hooks.data = FIRTH_NEW(r->scratch, pass);
    p->motion = firth_start_motion(r);
    p->last_use = FIRTH_NEW_ARRAY(r->scratch, int, r->from->nodes.count);
    for (int id = 0; id < r->from->nodes.count; id++) {
        const firth_node *user = firth_old_node(r, id);
        for (int i = 0; firth_is_live(r, id) && i < user->input_count; i++) {
            bool is_back_edge = i == 1 && firth_is_merge(user);
            int at = is_back_edge ? r->outline.owner[id]->parts[1].end : id;
            int *last = &p->last_use[firth_input(r, user, i)->id];
            if (at > *last) *last = at;
        }
    }
}

const firth_graph *firth_forkify(const firth_graph *g) {
    return firth_rewrite_fully(g, (firth_hooks){.prepare = prepare, .construct = convert});
}
