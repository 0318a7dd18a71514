/* isl parses the text. This gives its parameters and statements their meaning. */
#include "loops/trees/reading.h"

#include "ir/polynomial.h"

#include <isl/constraint.h>
#include <isl/space.h>
#include <isl/union_map.h>
#include <isl/union_set.h>
#include <isl/val.h>

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { MOST_BRACKETS = 40, LONGEST_TEXT = 1 << 16 };

/* Loop bounds multiply sizes by factors, and add the other numbers, in 64 bits. */
static const long largest_factor = 1L << 20, largest_number = 1L << 40;

/* isl stops reading at the end of an object, and would pass over what follows. */
static bool is_one_object(const char *text) {
    const char *end = NULL;
    bool has_arrow = false;
    int depth = 0;
    for (const char *at = text; *at && depth >= 0 && depth <= MOST_BRACKETS; at++) {
        if (!depth && end && !has_arrow && end[-1] == ']' && strncmp(at, "->", 2) == 0) {
            has_arrow = true;
            end = NULL;
            at++;
        } else if (*at == '#' || (!depth && end && !strchr(" \t\n", *at))) {
            return false;
        } else if (strchr("([{", *at)) {
            depth++;
        } else if (strchr(")]}", *at) && !--depth) {
            end = at + 1;
        }
    }
    return end && !depth && strlen(text) <= LONGEST_TEXT;
}

/* Under `rat:` isl would reason about fractions of trips. */
static bool is_readable(const char *text) {
    for (const char *at = text; *at; at++) {
        bool starts_word = at == text || (!isalnum((unsigned char)at[-1]) && at[-1] != '_');
        if (starts_word && strncasecmp(at, "rat", 3) == 0 && at[3 + strspn(at + 3, " \t\n")] == ':')
            return false;
    }
    return is_one_object(text);
}

static firth_status refuse_syntax(const firth_reading *r, const firth_yaml *text,
                                  const char *example) {
    firth_poly_heed_memory(r->poly);
    if (isl_ctx_last_error(r->poly->isl) != isl_error_quota) isl_ctx_reset_error(r->poly->isl);
    for (const char *at = text->text; *at; at++)
        if ((unsigned char)*at > '~')
            return FIRTH_REFUSE_TREE(
                r, text, "isl reads only ASCII, unlike the \"%s\" in this `%s`",
                firth_printable(r->code->arena, firth_format(r->code->arena, "%.8s", at)),
                text->key);
    return FIRTH_REFUSE_TREE(
        r, text,
        "isl cannot read this `%s`. It is written like \"%s\", in quotes, with each "
        "parameter declared first",
        text->key, example);
}

static bool is_larger(__isl_take isl_val *value, long limit) {
    value = isl_val_abs(value);
    bool is_large = isl_val_cmp_si(value, limit) > 0;
    isl_val_free(value);
    return is_large;
}

static isl_stat check_constraint(isl_constraint *constraint, void *limit) {
    bool is_large = is_larger(isl_constraint_get_constant_val(constraint), largest_number);
    const enum isl_dim_type types[] = {isl_dim_param, isl_dim_set};
    for (int i = 0; i < FIRTH_COUNT(types); i++)
        for (int at = 0; at < isl_constraint_dim(constraint, types[i]); at++)
            is_large |= is_larger(isl_constraint_get_coefficient_val(constraint, types[i], at),
                                  *(const long *)limit);
    isl_constraint_free(constraint);
    return is_large ? isl_stat_error : isl_stat_ok;
}

static isl_stat check_constraints(isl_basic_set *set, void *limit) {
    set = isl_basic_set_lift(set);
    isl_stat status = isl_basic_set_foreach_constraint(set, check_constraint, limit);
    isl_basic_set_free(set);
    return status;
}

static firth_status check_numbers(const firth_reading *r, const firth_yaml *text,
                                  __isl_keep isl_set *set) {
    long limit = largest_factor;
    if (strcmp(text->key, "domain") == 0 ||
        isl_set_foreach_basic_set(set, check_constraints, &limit) == isl_stat_ok)
        return FIRTH_OK;
    return FIRTH_REFUSE_TREE(
        r, text, "a number here is too large: factors and divisors go up to %ld", limit);
}

/* What the name stands for: one of the kernel's atoms, or else any integer argument. */
static firth_node *find_parameter(const firth_notation *n, const char *name) {
    firth_code *c = n->code;
    FIRTH_EACH (parameter, n->parameters)
        if (strcmp(parameter->name, name) == 0) return parameter->atom;
    FIRTH_EACH (each, c->arguments) {
        firth_variable *argument = *each;
        if (argument->rank || !firth_is_integer(argument->type) ||
            strcmp(argument->name, name) != 0)
            continue;
        if (argument->parameter && argument->parameter->is_fixed)
            return firth_index(c, argument->parameter->fixed_value);
        return firth_widen(c, firth_value_of(c, argument), NULL);
    }
    return NULL;
}

static firth_status refuse_parameter(const firth_reading *r, const firth_yaml *text,
                                     const char *name) {
    firth_strings known = {0};
    FIRTH_EACH (parameter, r->n->parameters)
        FIRTH_PUSH(r->code->arena, known, parameter->name);
    return FIRTH_REFUSE_TREE(r, text, "this kernel has no parameter `%s`; it has %s",
                             firth_printable(r->code->arena, name),
                             known.count ? firth_join(r->code->arena, known) : "none");
}

/* Puts the kernel's own parameters in place of the names in a set of the arena's. */
static firth_status adopt(const firth_reading *r, const firth_yaml *text, isl_set **set) {
    FIRTH_TRY(check_numbers(r, text, *set));
    *set = firth_keep_set(r->poly, isl_set_drop_unused_params(isl_set_copy(*set)));
    for (int i = isl_set_dim(*set, isl_dim_param) - 1; i >= 0; i--) {
        const char *name = isl_set_get_dim_name(*set, isl_dim_param, (unsigned)i);
        firth_node *atom = find_parameter(r->n, name);
        if (!atom) return refuse_parameter(r, text, name);
        isl_set *named = isl_set_copy(*set);
        if (atom->op == FIRTH_CONSTANT) {
            named = isl_set_fix_val(named, isl_dim_param, (unsigned)i,
                                    isl_val_int_from_si(r->poly->isl, atom->constant.integer));
            named = isl_set_project_out(named, isl_dim_param, (unsigned)i, 1);
        } else {
            named =
                isl_set_set_dim_id(named, isl_dim_param, (unsigned)i, firth_atom_id(r->poly, atom));
        }
        *set = firth_keep_set(r->poly, named);
    }
    return FIRTH_OK;
}

static void free_list(void *list) {
    isl_set_list_free(list);
}

static firth_status adopt_all(const firth_reading *r, const firth_yaml *text,
                              __isl_take isl_union_set *all, firth_sets *sets) {
    isl_set_list *list = isl_union_set_get_set_list(all);
    isl_union_set_free(all);
    firth_defer(r->code->arena, free_list, list);
    *sets = (firth_sets){0};
    for (int i = 0; i < isl_set_list_size(list); i++) {
        FIRTH_PUSH(r->code->arena, *sets, firth_keep_set(r->poly, isl_set_list_get_at(list, i)));
        FIRTH_TRY(adopt(r, text, &sets->items[i]));
    }
    return FIRTH_OK;
}

firth_status firth_read_sets(const firth_reading *r, const firth_yaml *text, firth_sets *sets) {
    isl_union_set *all =
        is_readable(text->text) ? isl_union_set_read_from_str(r->poly->isl, text->text) : NULL;
    if (all) return adopt_all(r, text, all, sets);
    return refuse_syntax(r, text,
                         strcmp(text->key, "options") == 0 ? "{ unroll[0] }"
                         : strcmp(text->key, "domain") == 0 || strcmp(text->key, "filter") == 0
                             ? "[n] -> { S0[i] : 0 <= i < n; S1[i, j] }"
                             : "[n] -> { : n >= 64 }");
}

static firth_status find_statement(const firth_reading *r, const firth_yaml *text, const char *name,
                                   int depth, const firth_statement **found) {
    const firth_nest *nest = r->n->nest;
    *found = NULL;
    FIRTH_EACH (statement, nest->statements)
        if (name && strcmp(name, firth_format(r->code->arena, "S%d", (*statement)->order)) == 0)
            *found = *statement;
    if (!*found)
        return FIRTH_REFUSE_TREE(r, text, "this kernel has no statement `%s`; its last is S%d",
                                 firth_printable(r->code->arena, name ? name : "[]"),
                                 nest->statements.count - 1);
    if ((*found)->depth == depth) return FIRTH_OK;
    return FIRTH_REFUSE_TREE(r, text, "%s is written with %d indices, but it is %s", name, depth,
                             firth_spell_statement(r->n, *found));
}

static isl_set *no_instances(const firth_statement *statement) {
    return isl_set_empty(isl_set_get_space(statement->domain));
}

firth_status firth_read_instances(const firth_reading *r, const firth_yaml *text, isl_set ***sets) {
    firth_sets given = {0};
    FIRTH_TRY(firth_read_sets(r, text, &given));
    *sets = FIRTH_NEW_ARRAY(r->code->arena, isl_set *, r->n->nest->statements.count);
    FIRTH_EACH (statement, r->n->nest->statements)
        (*sets)[(*statement)->order] = firth_keep_set(r->poly, no_instances(*statement));
    FIRTH_EACH (set, given) {
        const firth_statement *statement;
        bool has_name = isl_set_is_params(*set) == isl_bool_false;
        FIRTH_TRY(find_statement(r, text, has_name ? isl_set_get_tuple_name(*set) : NULL,
                                 isl_set_dim(*set, isl_dim_set), &statement));
        (*sets)[statement->order] =
            firth_keep_set(r->poly, isl_set_reset_tuple_id(isl_set_flatten(isl_set_copy(*set))));
    }
    return FIRTH_OK;
}

static firth_status read_member(const firth_reading *r, const firth_yaml *text,
                                __isl_take isl_union_pw_aff *member, isl_map **maps) {
    FIRTH_EACH (statement, r->n->nest->statements)
        maps[(*statement)->order] =
            firth_keep_map(r->poly, isl_map_add_dims(isl_map_from_domain(no_instances(*statement)),
                                                     isl_dim_out, 1));
    firth_sets given;
    FIRTH_TRY(
        adopt_all(r, text, isl_union_map_wrap(isl_union_map_from_union_pw_aff(member)), &given));
    FIRTH_EACH (set, given) {
        isl_map *map = firth_keep_map(r->poly, isl_set_unwrap(isl_set_copy(*set)));
        const firth_statement *statement;
        FIRTH_TRY(find_statement(r, text, isl_map_get_tuple_name(map, isl_dim_in),
                                 isl_map_dim(map, isl_dim_in), &statement));
        maps[statement->order] = firth_keep_map(
            r->poly, isl_map_reset_tuple_id(isl_map_flatten_domain(isl_map_copy(map)), isl_dim_in));
    }
    return FIRTH_OK;
}

static void free_band(void *band) {
    isl_multi_union_pw_aff_free(band);
}

firth_status firth_read_members(const firth_reading *r, const firth_yaml *text,
                                firth_members *members) {
    isl_multi_union_pw_aff *band =
        is_readable(text->text) ? isl_multi_union_pw_aff_read_from_str(r->poly->isl, text->text)
                                : NULL;
    if (!band)
        return refuse_syntax(r, text, "[{ S0[i, j] -> [(floor(i/32))] }, { S0[i, j] -> [(j)] }]");
    firth_defer(r->code->arena, free_band, band);
    *members = (firth_members){0};
    for (int i = 0; i < isl_multi_union_pw_aff_size(band); i++) {
        FIRTH_PUSH(r->code->arena, *members,
                   FIRTH_NEW_ARRAY(r->code->arena, isl_map *, r->n->nest->statements.count));
        FIRTH_TRY(read_member(r, text, isl_multi_union_pw_aff_get_at(band, i), members->items[i]));
    }
    return FIRTH_OK;
}
