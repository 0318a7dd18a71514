/* Recognising updates, and choosing the tile in registers for each. */
#include "loops/products/contraction.h"

#include "ir/polynomial.h"
#include "loops/cost.h"

enum { MAX_OPERANDS = 6, MAX_K_LOOPS = 4, FEWEST_TRIPS = 6 };

typedef struct splitter {
    firth_code *code;
    firth_node *target;
    firth_update *update;
    firth_map seen;
    int operations, widest;
} splitter;

static bool split(splitter *s, firth_node *node) {
    firth_code *c = s->code;
    firth_update *u = s->update;
    if (firth_get(&s->seen, node)) return true;
    firth_put(&s->seen, node, node);
    bool has_m = firth_uses(c, node, u->m), has_n = firth_uses(c, node, u->n);
    bool is_operand = !firth_reads(c, node, s->target) && !(has_m && has_n);
    if (is_operand && !has_m && !has_n && !firth_uses_any(c, node, u->k)) return true;
    if (firth_type_size(node->type) > s->widest) s->widest = firth_type_size(node->type);
    if (node == s->target) return true;
    if (is_operand) {
        FIRTH_PUSH(c->arena, *(has_n ? &u->b : &u->a), node);
        return true;
    }
    /* The padding of an edge is zeros, which must not be divided by. */
    bool divides = node->op == FIRTH_DIVIDE || node->op == FIRTH_REMAINDER;
    if (node->op == FIRTH_LOAD || (divides && firth_is_integer(node->type))) return false;
    s->operations++;
    for (int i = 0; i < node->input_count; i++)
        if (!split(s, node->inputs[i])) return false;
    return true;
}

/* As many accumulators as leave room for the operands. */
static void choose_tile(const firth_part *part, const splitter *s) {
    const firth_cpu *cpu = &part->goal->cpu;
    firth_update *u = s->update;
    bool is_product = u->a.count && u->b.count;
    int lanes = cpu->vector_bytes && s->widest ? cpu->vector_bytes / s->widest : 1;
    u->vectors = cpu->vector_bytes <= 16 ? 3 : 2;
    if (is_product) u->vectors = FIRTH_ASK_OF_PART(part, "tile_vectors", u->vectors, 1, 2, 3, 4);
    u->columns = u->vectors * lanes;
    int spare =
        cpu->vector_registers - u->b.count * u->vectors - u->a.count - (s->operations > 1 ? 2 : 1);
    int rows = spare / u->vectors;
    u->rows = rows >= 12 ? 12 : rows >= 8 ? 8 : rows >= 6 ? 6 : rows >= 4 ? 4 : rows == 3 ? 3 : 2;
    if (is_product) u->rows = FIRTH_ASK_OF_PART(part, "tile_rows", u->rows, 2, 3, 4, 6, 8, 12);
}

/* Does the accumulator have a place for each trip of the loop? */
static bool is_kept(const firth_part *part, const firth_piece *piece, int depth) {
    firth_node *target = piece->statement->step->target;
    if (target->input_count)
        return firth_uses(part->code, target, piece->statement->indices.items[depth]);
    return depth < firth_tally(&part->nest->private_depths, target->variable);
}

static bool is_accumulating(const firth_part *part, const firth_piece *piece) {
    const firth_step *step = piece->step;
    if (step->kind != FIRTH_STEP_ASSIGN || !firth_reads(part->code, step->value, step->target))
        return false;
    FIRTH_EACH (access, piece->statement->accesses)
        if (access->is_write && !access->is_certain) return false;
    return true;
}

static bool match(const firth_part *part, const firth_piece *piece, firth_variable *m,
                  firth_variable *n, firth_update *update) {
    *update = (firth_update){.m = m, .n = n};
    for (int depth = 0; depth < piece->statement->depth; depth++)
        if (firth_is_open(part, piece, depth) && !is_kept(part, piece, depth))
            FIRTH_PUSH(part->code->arena, update->k, piece->statement->indices.items[depth]);
    if (!update->k.count || update->k.count > MAX_K_LOOPS) return false;
    if (firth_is_among(update->k, m) || firth_is_among(update->k, n)) return false;
    splitter s = {part->code, piece->step->target, update, {.arena = part->code->arena}, 0, 0};
    if (!split(&s, piece->step->value) || s.widest > 8) return false;
    choose_tile(part, &s);
    return update->a.count + update->b.count <= MAX_OPERANDS;
}

bool firth_match_update(const firth_part *part, const firth_piece *piece, firth_variable *m,
                        firth_variable *n, firth_update *update) {
    return is_accumulating(part, piece) && match(part, piece, m, n, update) &&
           firth_open_count(part, piece) == update->k.count + 2;
}

static bool streams(firth_code *c, firth_nodes operands, firth_variable *index, firth_variables k) {
    FIRTH_EACH (operand, operands)
        if (firth_uses(c, *operand, index) && firth_uses_any(c, *operand, k)) return true;
    return false;
}

static bool is_long_enough(const firth_part *part, const firth_piece *piece,
                           const firth_update *u) {
    double depth = 1;
    for (int d = 0; d < piece->statement->depth; d++) {
        const firth_step *loop = piece->statement->loops[d];
        double trips = firth_typical_trips(part->code, loop);
        if ((loop->variable == u->m || loop->variable == u->n) && trips < FEWEST_TRIPS)
            return false;
        if (firth_is_among(u->k, loop->variable)) depth *= trips;
    }
    return depth >= FEWEST_TRIPS;
}

/* Results should be stored along n. Otherwise inner loops are best, with n the innermost. */
static int merit(const firth_part *part, const firth_update *u, int m_depth, int n_depth) {
    int score = 2 * n_depth + m_depth;
    FIRTH_EACH (piece, part->pieces)
        FIRTH_EACH (access, piece->statement->accesses)
            if (access->is_write &&
                firth_stride_along(part->code, access->element, u->n) == FIRTH_UNIT)
                return score + 100;
    return score;
}

bool firth_find_update(const firth_part *part, const firth_piece *piece, firth_update *update) {
    if (firth_open_count(part, piece) < 3 || !is_accumulating(part, piece)) return false;
    const firth_statement *s = piece->statement;
    int best = -1;
    for (int m = 0; m < s->depth; m++)
        for (int n = 0; n < s->depth; n++) {
            firth_update u;
            if (m == n || !firth_is_open(part, piece, m) || !firth_is_open(part, piece, n))
                continue;
            if (!match(part, piece, s->indices.items[m], s->indices.items[n], &u)) continue;
            if (!streams(part->code, u.a, u.m, u.k) || !streams(part->code, u.b, u.n, u.k))
                continue;
            if (!is_long_enough(part, piece, &u) || merit(part, &u, m, n) <= best) continue;
            best = merit(part, &u, m, n);
            *update = u;
        }
    return best >= 0;
}

bool firth_holds_contraction(const firth_part *part) {
    firth_update update;
    FIRTH_EACH (piece, part->pieces)
        if (firth_find_update(part, piece, &update)) return true;
    return false;
}

/* The elements that an access touches in one trip of the placed loops. */
static isl_set *touched(const firth_part *part, const firth_piece *piece,
                        const firth_access *access) {
    isl_map *relation =
        isl_map_intersect_domain(isl_map_copy(access->relation), isl_set_copy(piece->domain));
    isl_set *elements =
        isl_map_bind_domain(relation, firth_tuple(part->poly, piece->statement->indices));
    return firth_for_some(part->poly, elements, firth_open_indices(part, piece));
}

bool firth_feeds_itself(const firth_part *part, const firth_piece *piece) {
    FIRTH_EACH (read, piece->statement->accesses) {
        if (read->element == piece->statement->step->target) continue;
        FIRTH_EACH (writer, part->pieces)
            FIRTH_EACH (write, writer->statement->accesses) {
                if (!write->is_write || write->element->variable != read->element->variable)
                    continue;
                if (!firth_set_is_empty(isl_set_intersect(touched(part, piece, read),
                                                          touched(part, writer, write))))
                    return true;
            }
    }
    return false;
}

void firth_note_contraction(const firth_part *part, const firth_piece *piece,
                            const firth_update *update, const char *how) {
    const char *text =
        firth_format(part->code->arena, "contraction%s, packed, with a %d by %d tile in registers",
                     how, update->rows, update->columns);
    for (int depth = 0; depth < piece->statement->depth; depth++)
        if (firth_is_open(part, piece, depth))
            firth_add_note(part->code, piece->statement->loops[depth]->location, text);
}
