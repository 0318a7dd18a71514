/* The account of the tape, once it is known which of its arrays are used. */
#include "diff/ports.h"
#include "diff/reverse/reversal.h"

#include "ir/polynomial.h"

#include <inttypes.h>
#include <string.h>

enum { CACHE_BYTES = 1 << 23, RECENT_NOTES = 256 };

void firth_remark_on(firth_diff *d, firth_location location, const char *text) {
    if (!location.file) location = d->program->location;
    for (int i = d->notes->count - 1; i >= 0 && i >= d->notes->count - RECENT_NOTES; i--) {
        const firth_note *note = &d->notes->items[i];
        if (firth_is_same_place(note->location, location) && strcmp(note->text, text) == 0) return;
    }
    FIRTH_PUSH(d->code->arena, *d->notes, (firth_note){location, text, false});
}

/* People take it that sizes are not negative. */
static firth_node *plainly(firth_rewriter *r, firth_node *node) {
    bool is_clamp = node->op == FIRTH_MAX && firth_is_constant(node->inputs[1], 0);
    return is_clamp                  ? node->inputs[0]
           : node->type == FIRTH_I64 ? firth_canonical(r->code, node)
                                     : node;
}

static const char *show_bytes(firth_code *c, firth_node *bytes) {
    firth_rewriter r = firth_new_rewriter(c);
    r.finish = plainly;
    firth_text text = {.arena = c->arena};
    firth_print_size(&text, firth_rewrite(&r, bytes));
    return firth_string(&text);
}

typedef struct accountant {
    firth_reversal *reversal;
    firth_code *code;
    int64_t budget;
    firth_node *lasting; /* bytes, of the arrays so far that last until their adjoints */
    int count;
} accountant;

static firth_node *real_bytes(firth_code *c, const firth_variable *array) {
    firth_node *bytes = firth_number(c->pool, FIRTH_F64, firth_type_size(array->type));
    for (int axis = 0; axis < array->rank; axis++)
        bytes = firth_binary(c->pool, FIRTH_MULTIPLY, bytes,
                             firth_convert(c->pool, FIRTH_F64, array->extents[axis]));
    return bytes;
}

static void add_budget_test(accountant *a, const firth_tape *tape, firth_node *total,
                            firth_block *block) {
    firth_code *c = a->code;
    firth_add_fault(
        a->reversal->diff->program, block,
        firth_binary(c->pool, FIRTH_LE, total, firth_number(c->pool, FIRTH_F64, a->budget)),
        (firth_fault){tape->location,
                      firth_format(c->arena,
                                   "the tape outgrows its budget of %" PRId64
                                   " bytes at `%s`; raise --tape-budget",
                                   a->budget, firth_printable(c->arena, tape->source->name)),
                      false});
}

static void tell(accountant *a, const firth_variable *array, const firth_tape *tape, bool lasts) {
    firth_code *c = a->code;
    firth_node *bytes = firth_bytes_in(c, array);
    firth_remark_on(a->reversal->diff, tape->location,
                    firth_format(c->arena, "%s `%s`: %s bytes%s", tape->purpose,
                                 firth_printable(c->arena, tape->source->name),
                                 show_bytes(c, bytes), lasts ? "" : " at a time"));
    if (lasts) a->lasting = firth_plus(c, a->lasting, bytes);
    a->count++;
}

/* A kernel cannot fail, so the tests for its arrays go in `tests`, which is before it. `total` is
 * the bytes that are in use, and grows. */
static firth_status account(accountant *a, firth_block *block, bool lasts, firth_node *total,
                            firth_block *tests) {
    firth_code *c = a->code;
    firth_block result = {0};
    FIRTH_EACH (each, *block) {
        firth_step *step = firth_copy_step(c, *each);
        const firth_tape *tape = step->kind == FIRTH_STEP_DECLARE
                                     ? firth_get(&a->reversal->tapes, step->variable)
                                     : NULL;
        if (tape && tape->lacks_length)
            return firth_require_length(a->reversal->diff, tape->source, tape->location);
        if (tape && tape->purpose) tell(a, step->variable, tape, lasts);
        if (tape && tape->purpose && !tests)
            step->variable->is_cold =
                firth_typical(firth_bytes_in(c, step->variable)) > CACHE_BYTES;
        firth_block *where = tests ? tests : &result;
        if (tape && tape->purpose && a->budget) {
            total =
                firth_hold(c, where, "tape_bytes",
                           firth_binary(c->pool, FIRTH_ADD, total, real_bytes(c, step->variable)));
            add_budget_test(a, tape, total, where);
        }
        bool is_branch = step->kind == FIRTH_STEP_IF;
        firth_block *inner_tests = step->style.is_kernel ? where : tests;
        FIRTH_TRY(account(a, &step->body, lasts && is_branch, total, inner_tests));
        FIRTH_TRY(account(a, &step->other, lasts && is_branch, total, inner_tests));
        FIRTH_PUSH(c->arena, result, step);
    }
    *block = result;
    return FIRTH_OK;
}

firth_status firth_account_for_tapes(firth_reversal *r, int64_t budget) {
    firth_code *c = r->code;
    accountant a = {r, c, budget, firth_index(c, 0), 0};
    FIRTH_TRY(account(&a, &c->body, true, firth_number(c->pool, FIRTH_F64, 0), NULL));
    firth_remark_on(r->diff, r->diff->program->location,
                    a.count
                        ? firth_format(c->arena, "the tape holds %s bytes between the two sweeps",
                                       show_bytes(c, a.lasting))
                        : "nothing is stored on a tape");
    return FIRTH_OK;
}
