/* The words of marks, and the options of bands. */
#include "loops/trees/reading.h"

#include "base/spelling.h"

#include <isl/space.h>

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_JAMMED = 16 };

firth_strings firth_words_of(firth_arena *arena, const char *mark) {
    static const char gaps[] = ", \t\n";
    firth_strings words = {0};
    for (mark += strspn(mark, gaps); *mark; mark += strspn(mark, gaps)) {
        int length = (int)strcspn(mark, gaps);
        FIRTH_PUSH(arena, words, firth_format(arena, "%.*s", length, mark));
        mark += length;
    }
    return words;
}

/* The number that follows `sign`, or -1 if `at` does not start with those. */
static long take_number(const char **at, char sign) {
    if (**at != sign || !isdigit((unsigned char)(*at)[1])) return -1;
    char *end;
    long number = strtol(*at + 1, &end, 10);
    *at = end;
    return number;
}

/* NAME, NAME[MEMBER], and either with =VALUE. */
static firth_status read_word(const firth_reading *r, const firth_yaml *mark, const char *word,
                              int members, firth_wish *wishes) {
    firth_arena *arena = r->code->arena;
    const char *at = word + strcspn(word, "[=");
    const char *name = firth_format(arena, "%.*s", (int)(at - word), word);
    bool is_jam = strcmp(name, "jam") == 0, is_threads = strcmp(name, "threads") == 0;
    long member = take_number(&at, '[');
    bool is_closed = member < 0 || *at == ']';
    at += member >= 0 && is_closed;
    long copies = take_number(&at, '=');
    firth_strings known = firth_split(arena, "threads,vector,strips,jam");
    if (!firth_has_string(known, name) || *at || !is_closed || is_jam != (copies >= 0))
        return FIRTH_REFUSE_TREE(
            r, mark,
            "`%s` is no mark; a band takes threads, vector, strips and jam=N, and "
            "a subtree takes %s or auto%s",
            firth_printable(arena, word), r->box_mark ? r->box_mark : "product, wavefront",
            firth_has_string(known, name) ? "" : firth_suggest_names(arena, name, known));
    if (member >= members)
        return FIRTH_REFUSE_TREE(r, mark, "`%s` needs a band%s directly below it", word,
                                 members ? " with more members" : "");
    if (!members) return FIRTH_REFUSE_TREE(r, mark, "`%s` needs a band directly below it", word);
    if (is_jam && (copies < 1 || copies > MOST_JAMMED))
        return FIRTH_REFUSE_TREE(r, mark, "a jam takes from 1 to %d trips", MOST_JAMMED);
    firth_wish *wish = &wishes[member >= 0 ? member : is_jam || is_threads ? 0 : members - 1];
    const firth_yaml **asker = is_jam ? &wish->jam : is_threads ? &wish->threads : &wish->vector;
    if (*asker) return FIRTH_REFUSE_TREE(r, mark, "`%s` repeats what this loop has already", word);
    *asker = mark;
    wish->strips |= strcmp(name, "strips") == 0;
    if (is_jam) wish->copies = (int)copies;
    return FIRTH_OK;
}

firth_status firth_read_style(const firth_reading *r, const firth_yaml *mark, int members,
                              firth_wish *wishes) {
    firth_strings words = firth_words_of(r->code->arena, mark->text);
    if (!words.count) return FIRTH_REFUSE_TREE(r, mark, "this mark is empty");
    FIRTH_EACH (word, words)
        FIRTH_TRY(read_word(r, mark, *word, members, wishes));
    return FIRTH_OK;
}

/* Options. */

static bool is_named(__isl_keep isl_set *set, const char *name) {
    return isl_set_is_params(set) == isl_bool_false &&
           isl_set_has_tuple_name(set) == isl_bool_true &&
           strcmp(isl_set_get_tuple_name(set), name) == 0;
}

static firth_status refuse_option(const firth_reading *r, const firth_yaml *options) {
    return FIRTH_REFUSE_TREE(
        r, options,
        "an option is atomic[M], separate[M] or unroll[M] for a member M, "
        "isolate[[OUTER] -> [MEMBERS]], or [isolate[] -> unroll[M]] and the like");
}

static firth_status read_type(const firth_reading *r, const firth_yaml *options, isl_set *set,
                              bool is_isolated, int members, firth_tree **bands) {
    enum isl_ast_loop_type type = is_named(set, "atomic")     ? isl_ast_loop_atomic
                                  : is_named(set, "separate") ? isl_ast_loop_separate
                                  : is_named(set, "unroll")   ? isl_ast_loop_unroll
                                                              : isl_ast_loop_default;
    if (!type || isl_set_dim(set, isl_dim_set) != 1 || isl_set_dim(set, isl_dim_param) != 0)
        return refuse_option(r, options);
    bool is_used = false;
    for (int i = 0; i < members; i++) {
        if (firth_set_is_empty(isl_set_fix_si(isl_set_copy(set), isl_dim_set, 0, i))) continue;
        enum isl_ast_loop_type *own = is_isolated ? &bands[i]->isolated_type : &bands[i]->loop_type;
        if (*own) return FIRTH_REFUSE_TREE(r, options, "member %d has two options for its loop", i);
        *own = type;
        is_used = true;
    }
    if (is_used) return FIRTH_OK;
    return FIRTH_REFUSE_TREE(r, options, "`%s` is for no member of this band, whose first is 0",
                             isl_set_get_tuple_name(set));
}

/* Each member is a band of its own, with the members before it outside, and those after it free. */
static firth_status read_isolated(firth_reading *r, const firth_yaml *options, isl_map *map,
                                  int depth, int members, firth_tree **bands) {
    if (isl_map_dim(map, isl_dim_in) != depth || isl_map_dim(map, isl_dim_out) != members)
        return FIRTH_REFUSE_TREE(r, options,
                                 "`isolate` goes from the %d members above this band to its own %d",
                                 depth, members);
    if (members && bands[0]->isolated)
        return FIRTH_REFUSE_TREE(r, options, "a band isolates only one set");
    for (unsigned i = 0; i < (unsigned)members; i++) {
        isl_map *own = isl_map_flatten(isl_map_copy(map));
        own = isl_map_reset_tuple_id(isl_map_reset_tuple_id(own, isl_dim_in), isl_dim_out);
        own = isl_map_project_out(own, isl_dim_out, i + 1, (unsigned)members - i - 1);
        own = isl_map_move_dims(own, isl_dim_in, (unsigned)depth, isl_dim_out, 0, i);
        bands[i]->isolated =
            firth_keep_set(r->poly, isl_set_set_tuple_name(isl_map_wrap(own), "isolate"));
    }
    r->given->assumed = firth_keep_set(
        r->poly, isl_set_align_params(isl_set_copy(r->given->assumed), isl_map_get_space(map)));
    return FIRTH_OK;
}

static firth_status read_option(firth_reading *r, const firth_yaml *options, isl_set *set,
                                int depth, int members, firth_tree **bands) {
    if (isl_set_is_wrapping(set) != isl_bool_true)
        return read_type(r, options, set, false, members, bands);
    isl_map *map = firth_keep_map(r->poly, isl_set_unwrap(isl_set_copy(set)));
    if (is_named(set, "isolate")) return read_isolated(r, options, map, depth, members, bands);
    if (!is_named(firth_keep_set(r->poly, isl_map_domain(isl_map_copy(map))), "isolate"))
        return refuse_option(r, options);
    return read_type(r, options, firth_keep_set(r->poly, isl_map_range(isl_map_copy(map))), true,
                     members, bands);
}

firth_status firth_read_options(firth_reading *r, const firth_yaml *options, int depth, int members,
                                firth_tree **bands) {
    firth_sets sets;
    FIRTH_TRY(firth_read_sets(r, options, &sets));
    FIRTH_EACH (set, sets)
        FIRTH_TRY(read_option(r, options, *set, depth, members, bands));
    for (int i = 0; i < members; i++)
        if (bands[i]->isolated_type && !bands[i]->isolated)
            return FIRTH_REFUSE_TREE(r, options,
                                     "this band has an option for `isolate`, but no such set");
    return FIRTH_OK;
}
