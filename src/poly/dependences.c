/* Dependences are memory-based: every pair of conflicting instances, not just the last write before
 * each read. So those of any subset of the instances are a subset of them. */
#include "poly/nest.h"

#include <isl/space.h>

/* The pairs in which `a` is first, by the loop at `level` or, past the shared loops, by the text.
 */
static isl_map *ordered_at(isl_map *pairs, const firth_statement *a, const firth_statement *b,
                           int level) {
    for (int outer = 0; outer < level; outer++)
        pairs = isl_map_equate(pairs, isl_dim_in, outer, isl_dim_out, outer);
    if (level == firth_shared_depth(a, b)) return pairs;
    return isl_map_order_lt(pairs, isl_dim_in, level, isl_dim_out, level);
}

static int last_level(const firth_statement *a, const firth_statement *b) {
    return firth_shared_depth(a, b) - (a->order < b->order ? 0 : 1);
}

static isl_map *conflicts(const firth_access *a, const firth_access *b) {
    return isl_map_apply_range(isl_map_copy(a->relation),
                               isl_map_reverse(isl_map_copy(b->relation)));
}

static void add_conflict(firth_poly *p, firth_dependences *found, firth_dependence added) {
    FIRTH_EACH (same, *found) {
        if (same->variable != added.variable || same->is_reduction != added.is_reduction ||
            same->is_anti != added.is_anti)
            continue;
        same->pairs = firth_keep_map(p, isl_map_union(isl_map_copy(same->pairs), added.pairs));
        return;
    }
    added.pairs = firth_keep_map(p, added.pairs);
    FIRTH_PUSH(p->code->arena, *found, added);
}

/* Reading an element that the statement also writes conflicts with nothing new. */
static bool is_overwritten(const firth_statement *statement, const firth_access *read) {
    if (read->is_write || statement->step->kind != FIRTH_STEP_ASSIGN) return false;
    return statement->step->target == read->element;
}

static firth_dependences conflicts_between(const firth_nest *nest, const firth_statement *source,
                                           const firth_statement *sink) {
    firth_dependences found = {0};
    FIRTH_EACH (a, source->accesses)
        FIRTH_EACH (b, sink->accesses) {
            firth_variable *variable = a->element->variable;
            if (variable != b->element->variable || !(a->is_write || b->is_write)) continue;
            if (is_overwritten(source, a) || is_overwritten(sink, b)) continue;
            if (firth_tally(&nest->private_depths, variable) > last_level(source, sink)) continue;
            add_conflict(
                nest->poly, &found,
                (firth_dependence){.source = source,
                                   .sink = sink,
                                   .variable = variable,
                                   .is_reduction = a->combiner && a->combiner == b->combiner,
                                   .is_anti = !a->is_write,
                                   .pairs = conflicts(a, b)});
        }
    return found;
}

static void add_by_level(const firth_nest *nest, firth_dependences *all,
                         firth_dependence conflict) {
    firth_poly *p = nest->poly;
    isl_map *pairs = firth_keep_map(p, isl_map_coalesce(isl_map_copy(conflict.pairs)));
    for (conflict.level = firth_tally(&nest->private_depths, conflict.variable);
         conflict.level <= last_level(conflict.source, conflict.sink); conflict.level++) {
        conflict.pairs = firth_keep_map(
            p, ordered_at(isl_map_copy(pairs), conflict.source, conflict.sink, conflict.level));
        if (!firth_map_is_empty(isl_map_copy(conflict.pairs)))
            FIRTH_PUSH(p->code->arena, *all, conflict);
    }
}

firth_dependences firth_find_dependences(const firth_nest *nest) {
    firth_dependences all = {0};
    FIRTH_EACH (source, nest->statements)
        FIRTH_EACH (sink, nest->statements) {
            if (firth_poly_failed(nest->poly)) return all;
            firth_dependences found = conflicts_between(nest, *source, *sink);
            FIRTH_EACH (conflict, found)
                add_by_level(nest, &all, *conflict);
        }
    return all;
}

bool firth_may_follow(const firth_statement *statement, const firth_access *access,
                      const firth_statement *writer, const firth_access *write) {
    bool is_alone = access == write && statement->step->kind == FIRTH_STEP_ASSIGN;
    int last = last_level(statement, writer) + (statement == writer && !is_alone);
    for (int level = 0; level <= last; level++)
        if (!firth_map_is_empty(ordered_at(conflicts(access, write), statement, writer, level)))
            return true;
    return false;
}

static isl_map *all_pairs(const firth_statement *a, const firth_statement *b) {
    return isl_map_from_domain_and_range(isl_set_copy(a->domain), isl_set_copy(b->domain));
}

static bool is_covered(const firth_nest *nest, const firth_statement *reader,
                       const firth_access *read, int depth) {
    isl_map *exposed = isl_map_copy(read->relation);
    FIRTH_EACH (writer, nest->statements)
        FIRTH_EACH (write, (*writer)->accesses) {
            if (!write->is_write || !write->is_certain) continue;
            if (write->element->variable != read->element->variable) continue;
            for (int level = depth; level <= last_level(*writer, reader); level++) {
                isl_map *before = ordered_at(all_pairs(*writer, reader), *writer, reader, level);
                exposed =
                    isl_map_subtract(exposed, isl_map_apply_range(isl_map_reverse(before),
                                                                  isl_map_copy(write->relation)));
            }
        }
    return firth_map_is_empty(exposed);
}

bool firth_is_written_first(const firth_nest *nest, const firth_variable *array, int depth) {
    FIRTH_EACH (reader, nest->statements)
        FIRTH_EACH (read, (*reader)->accesses)
            if (!read->is_write && read->element->variable == array &&
                !is_covered(nest, *reader, read, depth))
                return false;
    return true;
}

/* The pairs of a read and a write in which the read is not simply earlier in the same trip. */
static bool is_hazard(const firth_statement *reader, const firth_access *read,
                      const firth_statement *writer, const firth_access *write) {
    isl_map *pairs = conflicts(read, write);
    bool reads_first = reader->order < writer->order;
    if (reader == writer)
        reads_first =
            read < write && !firth_has_loop((firth_block){(firth_step **)&reader->step, 1, 1});
    if (reads_first) {
        int shared = firth_shared_depth(reader, writer);
        pairs =
            isl_map_subtract(pairs, ordered_at(all_pairs(reader, writer), reader, writer, shared));
    }
    return !firth_map_is_empty(pairs);
}

bool firth_may_coincide(firth_nest *nest, const firth_variable *written,
                        const firth_variable *read_only) {
    isl_set *violations = nest->violations;
    int premises = nest->premises.count;
    firth_relate_together(nest, written, read_only);
    FIRTH_EACH (reader, nest->statements)
        FIRTH_EACH (read, (*reader)->accesses) {
            if (read->element->variable != read_only) continue;
            FIRTH_EACH (writer, nest->statements)
                FIRTH_EACH (write, (*writer)->accesses) {
                    if (!write->is_write || write->element->variable != written) continue;
                    if (!is_hazard(*reader, read, *writer, write)) continue;
                    nest->violations = violations;
                    nest->premises.count = premises;
                    return false;
                }
        }
    return true;
}
