#include "loops/trees/notation.h"

#include <isl/point.h>
#include <isl/space.h>
#include <isl/val.h>

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool is_keyword(const char *name) {
    static const char *const keywords[] = {"exists",   "and",   "or",  "implies", "not",  "infty",
                                           "infinity", "nan",   "min", "max",     "rat",  "true",
                                           "false",    "ceild", "mod", "floord",  "ceil", "floor"};
    for (int i = 0; i < FIRTH_COUNT(keywords); i++)
        if (strcasecmp(name, keywords[i]) == 0) return true;
    return name[0] == 'S' && isdigit((unsigned char)name[1]);
}

const char *firth_add_name(firth_arena *arena, firth_strings *taken, const char *wish) {
    firth_text plain = {.arena = arena};
    if (!isalpha((unsigned char)*wish) || is_keyword(wish)) firth_append(&plain, "v", 1);
    for (; *wish; wish++)
        firth_append(&plain, isalnum((unsigned char)*wish) ? wish : "_", 1);
    const char *name = firth_string(&plain);
    for (int number = 2; firth_has_string(*taken, name); number++)
        name = firth_format(arena, "%s%d", firth_string(&plain), number);
    FIRTH_PUSH(arena, *taken, name);
    return name;
}

static const char *name_of(const firth_notation *n, const void *atom) {
    FIRTH_EACH (parameter, n->parameters)
        if (parameter->atom == atom) return parameter->name;
    return NULL;
}

static void name_parameters(firth_notation *n, firth_strings *taken, __isl_take isl_space *space) {
    firth_arena *arena = n->code->arena;
    for (int i = 0; i < isl_space_dim(space, isl_dim_param); i++) {
        isl_id *id = isl_space_get_dim_id(space, isl_dim_param, (unsigned)i);
        if (!name_of(n, isl_id_get_user(id)))
            FIRTH_PUSH(arena, n->parameters,
                       (firth_named_atom){firth_add_name(arena, taken, isl_id_get_name(id)),
                                          isl_id_get_user(id)});
        isl_id_free(id);
    }
    isl_space_free(space);
}

firth_notation firth_notation_of(const firth_part *whole) {
    firth_arena *arena = whole->code->arena;
    const firth_nest *nest = whole->nest;
    firth_notation n = {whole->poly, whole->code, nest,
                        .indices = FIRTH_NEW_ARRAY(arena, firth_strings, nest->statements.count)};
    firth_strings taken = {0};
    FIRTH_EACH (statement, nest->statements)
        name_parameters(&n, &taken, isl_set_get_space((*statement)->domain));
    FIRTH_EACH (statement, nest->statements)
        FIRTH_EACH (access, (*statement)->accesses)
            if (access->relation) name_parameters(&n, &taken, isl_map_get_space(access->relation));
    FIRTH_EACH (statement, nest->statements) {
        firth_strings own = {taken.items, taken.count, taken.count};
        FIRTH_EACH (index, (*statement)->indices)
            FIRTH_PUSH(arena, n.indices[(*statement)->order],
                       firth_add_name(arena, &own, (*index)->name));
    }
    return n;
}

/* Gives the parameters their names, and notes those. */
static isl_map *with_names(const firth_notation *n, firth_terms *terms, isl_map *map) {
    map = isl_map_drop_unused_params(map);
    for (int i = 0; i < isl_map_dim(map, isl_dim_param); i++) {
        isl_id *id = isl_map_get_dim_id(map, isl_dim_param, (unsigned)i);
        const char *name = name_of(n, isl_id_get_user(id));
        if (!name) name = firth_copy_string(n->code->arena, isl_id_get_name(id));
        isl_id_free(id);
        map = isl_map_set_dim_name(map, isl_dim_param, (unsigned)i, name);
        if (name && !firth_has_string(terms->parameters, name))
            FIRTH_PUSH(n->code->arena, terms->parameters, name);
    }
    return map;
}

static isl_map *with_statement(const firth_notation *n, const firth_statement *statement,
                               isl_map *map) {
    for (int i = 0; i < statement->depth; i++)
        map = isl_map_set_dim_name(map, isl_dim_in, (unsigned)i,
                                   n->indices[statement->order].items[i]);
    return isl_map_set_tuple_name(map, isl_dim_in,
                                  firth_format(n->code->arena, "S%d", statement->order));
}

/* isl prints "[n] -> { TERM }". */
static void add_printed(const firth_notation *n, firth_terms *terms, char *printed) {
    firth_arena *arena = n->code->arena;
    firth_defer(arena, free, printed);
    const char *open = printed ? strchr(printed, '{') : NULL;
    if (!open) return;
    int length = (int)(strrchr(open, '}') - open) - 3;
    if (length > 0) FIRTH_PUSH(arena, terms->terms, firth_format(arena, "%.*s", length, open + 2));
}

void firth_add_set_term(const firth_notation *n, firth_terms *terms,
                        const firth_statement *statement, isl_set *set) {
    isl_map *map = with_names(n, terms, isl_map_from_domain(isl_set_coalesce(set)));
    set = isl_map_domain(statement ? with_statement(n, statement, map) : map);
    add_printed(n, terms, isl_set_to_str(firth_keep_set(n->poly, set)));
}

void firth_add_function_term(const firth_notation *n, firth_terms *terms,
                             const firth_statement *statement, isl_map *function) {
    isl_pw_multi_aff *all =
        isl_pw_multi_aff_from_map(with_statement(n, statement, with_names(n, terms, function)));
    isl_pw_aff *only = isl_pw_multi_aff_get_at(all, 0);
    char *printed = isl_pw_aff_to_str(only);
    isl_pw_aff_free(only);
    isl_pw_multi_aff_free(all);
    add_printed(n, terms, printed);
}

const char *firth_spell_union(const firth_notation *n, firth_terms terms, bool is_band) {
    firth_text text = {.arena = n->code->arena};
    if (terms.parameters.count)
        firth_print(&text, "[%s] -> ", firth_join(text.arena, terms.parameters));
    firth_print(&text, "%s{ ", is_band ? "[" : "");
    FIRTH_EACH (term, terms.terms)
        firth_print(&text, "%s%s", term == terms.terms.items ? "" : "; ", *term);
    firth_print(&text, " }%s", is_band ? "]" : "");
    return firth_string(&text);
}

const char *firth_spell_statement(const firth_notation *n, const firth_statement *statement) {
    return firth_format(n->code->arena, "S%d[%s]", statement->order,
                        firth_join(n->code->arena, n->indices[statement->order]));
}

const char *firth_spell_place(const firth_notation *n, const firth_statement *statement) {
    firth_location place = statement->step->location;
    for (int depth = statement->depth - 1; depth >= 0 && !place.line && !place.node; depth--)
        place = statement->loops[depth]->location;
    if (place.node) return place.node;
    if (!place.file || !place.line) return "added by Firth";
    return firth_format(n->code->arena, "%s:%d",
                        firth_printable(n->code->arena, firth_base_name(place.file)), place.line);
}

static const char *spell_point(const firth_notation *n, const firth_statement *statement,
                               __isl_keep isl_point *point, int first) {
    firth_arena *arena = n->code->arena;
    firth_strings values = {0};
    for (int i = 0; i < statement->depth; i++) {
        isl_val *value = isl_point_get_coordinate_val(point, isl_dim_set, first + i);
        long number = isl_val_get_num_si(value);
        isl_val_free(value);
        FIRTH_PUSH(arena, values, firth_format(arena, "%ld", number));
    }
    return firth_format(arena, "S%d[%s]", statement->order, firth_join(arena, values));
}

const char *firth_spell_example(const firth_notation *n, const firth_statement *statement,
                                isl_set *instances) {
    isl_point *point = isl_set_sample_point(instances);
    const char *text = spell_point(n, statement, point, 0);
    isl_point_free(point);
    return text;
}

const char *firth_spell_pair(const firth_notation *n, const firth_statement *first,
                             const firth_statement *second, isl_map *pairs) {
    isl_point *point = isl_set_sample_point(isl_map_wrap(pairs));
    const char *text =
        firth_format(n->code->arena, "%s (%s) must run before %s (%s)",
                     spell_point(n, first, point, 0), firth_spell_place(n, first),
                     spell_point(n, second, point, first->depth), firth_spell_place(n, second));
    isl_point_free(point);
    return text;
}
