#include "poly/poly.h"

#include <errno.h>
#include <isl/ast_build.h>
#include <isl/options.h>

/* A million operations take about half a second. */
enum { FIRST_BUDGET = 2000000, LEAST_BUDGET = 200000 };

static void free_context(void *isl) {
    isl_ctx_free(isl);
}

firth_status firth_open_poly(firth_code *c, firth_poly **poly, firth_error *error) {
    isl_ctx *isl = isl_ctx_alloc();
    if (!isl) return firth_fail_memory(error);
    firth_defer(c->arena, free_context, isl);
    isl_options_set_on_error(isl, ISL_ON_ERROR_CONTINUE);
    isl_options_set_ast_build_atomic_upper_bound(isl, 1);
    isl_options_set_ast_build_detect_min_max(isl, 1);
    /* A trip's statements must stay in one loop, since they share its private variables. */
    isl_options_set_ast_build_group_coscheduled(isl, 1);

    *poly = FIRTH_NEW(c->arena, firth_poly);
    **poly = (firth_poly){
        .code = c, .isl = isl, .contexts = {.arena = c->arena}, .budget = FIRST_BUDGET};
    firth_poly_restart(*poly);
    return FIRTH_OK;
}

void firth_poly_heed_memory(const firth_poly *p) {
    enum isl_error last = isl_ctx_last_error(p->isl);
    bool hides_it = last != isl_error_none && last != isl_error_quota && errno == ENOMEM;
    if (last == isl_error_alloc || hides_it) firth_allocate(p->code->arena, SIZE_MAX, 1);
}

void firth_poly_restart(firth_poly *p) {
    firth_poly_heed_memory(p);
    if (firth_poly_failed(p)) {
        if (p->budget / 3 >= LEAST_BUDGET) p->budget /= 3;
        p->contexts = (firth_map){.arena = p->code->arena};
    }
    errno = 0;
    isl_ctx_reset_error(p->isl);
    isl_ctx_reset_operations(p->isl);
    isl_ctx_set_max_operations(p->isl, p->budget);
}

bool firth_poly_failed(const firth_poly *p) {
    return isl_ctx_last_error(p->isl) != isl_error_none;
}

static void free_set(void *set) {
    isl_set_free(set);
}

static void free_map(void *map) {
    isl_map_free(map);
}

isl_set *firth_keep_set(firth_poly *p, isl_set *set) {
    firth_defer(p->code->arena, free_set, set);
    return set;
}

isl_map *firth_keep_map(firth_poly *p, isl_map *map) {
    firth_defer(p->code->arena, free_map, map);
    return map;
}

bool firth_set_is_empty(isl_set *set) {
    isl_bool is_empty = isl_set_is_empty(set);
    isl_set_free(set);
    return is_empty == isl_bool_true;
}

bool firth_map_is_empty(isl_map *map) {
    isl_bool is_empty = isl_map_is_empty(map);
    isl_map_free(map);
    return is_empty == isl_bool_true;
}
