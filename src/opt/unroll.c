/* Unrolling: `for (k = 0; k < 3; k++) d += x[k] * x[k]` becomes three copies of its body, so that
 * the loop around it is innermost and its small arrays can become scalars.
 *
 * Inner forks go first. One that still holds a fork stays, since copies of a loop nest are harder
 * to schedule than the nest, unless its index is what keeps a small array from being scalars. */
#include "opt/passes.h"
#include "opt/rebuild.h"
#include "opt/storage.h"

enum { MOST_TRIPS = 8, MOST_NODES = 400, MOST_TRIPS_OF_A_NEST = 4 };

/* By id. */
typedef struct facts {
    bool is_static;  /* constant, once the small forks around it are unrolled */
    bool is_wanted;  /* being constant, it would help an array to become scalars */
    bool holds_fork; /* these three are on the heads of constructs */
    bool holds_chosen;
    bool is_chosen;
    int earlier_work; /* how many live operations come before */
} facts;

/* -1 if it is not constant. Anything above MOST_TRIPS counts as one more. */
static int count_trips(const firth_rebuild *r, const firth_node *fork) {
    const firth_node *begin = firth_input(r, fork, 0), *end = firth_input(r, fork, 1);
    if (begin->op != FIRTH_CONSTANT || end->op != FIRTH_CONSTANT) return -1;
    if (end->constant.integer <= begin->constant.integer) return 0;
    uint64_t trips = (uint64_t)end->constant.integer - (uint64_t)begin->constant.integer;
    return trips > MOST_TRIPS ? MOST_TRIPS + 1 : (int)trips;
}

static bool are_static(const firth_rebuild *r, const facts *f, const firth_node *node, int first,
                       int end) {
    for (int i = first; i < end; i++)
        if (!f[firth_input(r, node, i)->id].is_static) return false;
    return true;
}

static bool is_static(const firth_rebuild *r, const facts *f, const firth_node *node) {
    if (node->op == FIRTH_THREAD_ID) return f[node->control->id].is_static;
    if (node->op == FIRTH_FORK && count_trips(r, node) > MOST_TRIPS) return false;
    bool folds = firth_is_arithmetic(node) || node->op == FIRTH_CONSTANT ||
                 node->op == FIRTH_TABLE || node->op == FIRTH_READ || node->op == FIRTH_FORK;
    return folds && are_static(r, f, node, 0, node->input_count);
}

static firth_family *accessed(firth_family **families, const firth_node *node) {
    bool is_access = node->op == FIRTH_READ || node->op == FIRTH_WRITE;
    return is_access ? families[node->inputs[0]->id] : NULL;
}

static void want_inputs(const firth_rebuild *r, facts *f, const firth_node *node, int first,
                        int end) {
    for (int i = first; i < end; i++)
        f[firth_input(r, node, i)->id].is_wanted = true;
}

static void find_wanted(const firth_rebuild *r, facts *f) {
    firth_family **families = firth_find_families(r->scratch, r->from);
    for (int id = 0; id < r->from->nodes.count; id++) {
        const firth_node *node = firth_old_node(r, id);
        f[id].is_static = is_static(r, f, node);
        firth_family *family = firth_is_live(r, id) ? accessed(families, node) : NULL;
        if (family && !are_static(r, f, node, 1, 1 + node->inputs[0]->rank)) family->small_size = 0;
    }
    for (int id = r->from->nodes.count - 1; id >= 0; id--) {
        const firth_node *node = firth_old_node(r, id);
        const firth_family *family = firth_is_live(r, id) ? accessed(families, node) : NULL;
        if (family && family->small_size) want_inputs(r, f, node, 1, 1 + node->inputs[0]->rank);
        if (!f[id].is_wanted) continue;
        if (node->op == FIRTH_THREAD_ID) f[node->control->id].is_wanted = true;
        want_inputs(r, f, node, 0, node->input_count);
    }
}

static bool should_unroll(const firth_rebuild *r, const facts *f, const firth_construct *fork,
                          bool takes_nests) {
    const facts *own = &f[fork->head->id];
    int trips = count_trips(r, fork->head);
    if (trips < 0 || trips > MOST_TRIPS) return false;
    if (trips <= 1) return true;
    firth_span body = fork->parts[FIRTH_BODY];
    if (f[body.end].earlier_work - f[body.first].earlier_work > MOST_NODES / trips) return false;
    return !own->holds_fork ||
           ((own->is_wanted || (takes_nests && trips <= MOST_TRIPS_OF_A_NEST)) &&
            !own->holds_chosen);
}

static void choose(firth_rebuild *r, bool takes_nests) {
    int count = r->from->nodes.count;
    facts *f = r->hooks.data = FIRTH_NEW_ARRAY(r->scratch, facts, count);
    find_wanted(r, f);
    for (int id = 1; id < count; id++) {
        bool is_work = firth_is_live(r, id - 1) && !f[id - 1].is_static;
        f[id].earlier_work = f[id - 1].earlier_work + is_work;
    }
    for (int id = count - 1; id >= 0; id--) {
        if (!firth_is_live(r, id) || !firth_is_head(firth_old_node(r, id))) continue;
        const firth_construct *c = r->outline.owner[id];
        f[id].is_chosen = c->kind == FIRTH_IS_FORK && should_unroll(r, f, c, takes_nests);
        if (!c->parent) continue;
        f[c->parent->head->id].holds_fork |= f[id].holds_fork || c->kind == FIRTH_IS_FORK;
        f[c->parent->head->id].holds_chosen |= f[id].holds_chosen || f[id].is_chosen;
    }
}

static void choose_forks(firth_rebuild *r) {
    choose(r, false);
}

static void choose_nests(firth_rebuild *r) {
    choose(r, true);
}

static bool unroll_fork(firth_rebuild *r, const firth_construct *c) {
    const facts *f = r->hooks.data;
    if (!f[c->head->id].is_chosen) return false;
    int64_t begin = firth_input(r, c->head, 0)->constant.integer;
    firth_scatter(r, c, firth_gather(r, c, 0));
    for (int trip = 0; trip < count_trips(r, c->head); trip++) {
        r->map[c->head->id + 1] = firth_number(r->to, FIRTH_I64, begin + trip);
        firth_copy_span(r, c->parts[FIRTH_BODY]);
        firth_scatter(r, c, firth_gather(r, c, 1));
    }
    r->changed = true;
    return true;
}

const firth_graph *firth_unroll(const firth_graph *g) {
    return firth_rewrite_fully(g, (firth_hooks){.prepare = choose_forks, .construct = unroll_fork});
}

const firth_graph *firth_unroll_nests(const firth_graph *g) {
    return firth_rewrite_fully(g, (firth_hooks){.prepare = choose_nests, .construct = unroll_fork});
}
