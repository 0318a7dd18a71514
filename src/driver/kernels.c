#include "driver/kernels.h"

#include "emit/c.h"
#include "ir/polynomial.h"
#include "ir/scratch.h"
#include "ir/structure.h"
#include "loops/cost.h"
#include "loops/realise/realise.h"
#include "opt/normalise.h"
#include "steer/steering.h"

#include <math.h>

/* In cycles. A smaller nest is not worth a model. */
enum { LEAST_WORTH_SCHEDULING = 1000 };

/* Of nests that differ only in their constants, so many have kernels of their own. */
enum { MOST_VARIANTS = 4 };

/* How a nest uses a variable. The letters are part of its key. */
typedef enum use { LOCAL = 'l', GIVEN = 'g', UPDATED = 'u' } use;

typedef struct nest {
    const firth_step *step;
    firth_block body;
    firth_structure structure;
    const char *uses;         /* one for each of the structure's variables */
    firth_map shifts;         /* how far into each array its pointer starts */
    firth_rewriter *restorer; /* if scalars stand for its constants: it puts those back */
    firth_steering *steering; /* if a file of schedules changes it */
} nest;

/* One way to run a nest. Its workspace is in terms of the variables of the first such nest. */
typedef struct version {
    firth_function *function;
    firth_node *workspace;
} version;

typedef struct kernel {
    version fast, plain; /* either may be missing; the first may decline */
    firth_variables variables;
    firth_strings remarks;
} kernel;

typedef struct caller {
    const firth_kernels *job;
    firth_code *code;
    firth_map mentions;
    firth_dictionary known, variants;
    int count, done, total;
} caller;

/* Describing a nest. */

static firth_node *unshift(firth_rewriter *r, firth_node *node) {
    firth_node *shift = node->op == FIRTH_LOAD || node->op == FIRTH_ADDRESS
                            ? firth_get(r->data, node->variable)
                            : NULL;
    if (!shift) return node;
    return firth_with_inputs(r->code, node,
                             (firth_node *[]){firth_minus(r->code, node->inputs[0], shift)});
}

/* What two positions both add, of the terms that the nest does not change. */
static firth_node *common_start(firth_code *c, firth_node *a, firth_node *b,
                                firth_variables changed) {
    firth_polynomial first = firth_polynomial_of(c, a), second = firth_polynomial_of(c, b);
    firth_node *start = firth_index(c, 0);
    FIRTH_EACH (term, first) {
        firth_term unit = *term;
        unit.coefficient = 1;
        firth_node *monomial = firth_term_node(c, &unit);
        if (term->coefficient < 0 || firth_uses_any(c, monomial, changed) ||
            firth_reads_memory(c, monomial))
            continue;
        FIRTH_EACH (other, second) {
            unit = *other;
            unit.coefficient = 1;
            if (other->coefficient > 0 && firth_term_node(c, &unit) == monomial)
                start = firth_plus(c, start,
                                   firth_scale(c, monomial,
                                               other->coefficient < term->coefficient
                                                   ? other->coefficient
                                                   : term->coefficient));
        }
    }
    return start;
}

/* The steps of an unrolled loop then differ only in their pointers. */
static void shift_arrays(firth_code *c, nest *n) {
    firth_block all = firth_all_steps(c, n->body);
    firth_variables declared = firth_declared_in(c, n->body),
                    changed = firth_changed_in(c, n->body);
    FIRTH_EACH (step, all) {
        firth_nodes accesses = firth_step_reads(c, *step);
        FIRTH_PUSH(c->arena, accesses, (*step)->target);
        FIRTH_EACH (each, accesses) {
            if (!*each || !(*each)->input_count || firth_is_among(declared, (*each)->variable))
                continue;
            firth_node *known = firth_get(&n->shifts, (*each)->variable), *own = (*each)->inputs[0];
            firth_put(&n->shifts, (*each)->variable,
                      common_start(c, own, known ? known : own, changed));
        }
    }
    firth_rewriter r = firth_new_rewriter(c);
    r.finish = unshift;
    r.data = &n->shifts;
    n->body = firth_rewrite_block(&r, n->body);
}

static nest describe(const caller *k, firth_step *step) {
    firth_code *c = k->code;
    bool is_group = step->kind == FIRTH_STEP_GROUP;
    nest n = {step, is_group ? step->body : firth_single(c, step), .shifts = {.arena = c->arena}};
    firth_map inside = {.arena = c->arena};
    firth_count_mentions(c, n.body, &inside, 1);
    if (is_group) shift_arrays(c, &n);
    n.structure = firth_structure_of(c, n.body);
    firth_variables changed = firth_changed_in(c, n.body), declared = firth_declared_in(c, n.body);
    firth_text uses = {.arena = c->arena};
    FIRTH_EACH (each, n.structure.variables) {
        const firth_variable *v = *each;
        bool is_set = v->rank ? firth_is_among(declared, v) : firth_is_among(changed, v);
        bool is_own = is_group || v->role == FIRTH_INDEX ||
                      firth_tally(&inside, v) == firth_tally(&k->mentions, v);
        firth_print(&uses, "%c", !is_set ? GIVEN : is_own ? LOCAL : UPDATED);
    }
    n.uses = firth_string(&uses);
    return n;
}

static const char *key_of(const caller *k, const nest *n) {
    return firth_format(k->code->arena, "%d %d %s %s", n->steering ? k->count + 1 : 0,
                        n->step->kind, n->uses, n->structure.text);
}

/* Passes know zeros and infinities as the starts of reductions. */
static bool is_coefficient(const firth_node *node) {
    if (node->op != FIRTH_CONSTANT || (node->type != FIRTH_F32 && node->type != FIRTH_F64))
        return false;
    long double value =
        firth_convert_scalar(FIRTH_LONG_DOUBLE, node->type, node->constant).long_double;
    return isfinite(value) && value != 0 && value != 1;
}

/* The same nest, which takes its coefficients as arguments. */
static nest generalise(const caller *k, const firth_step *step) {
    firth_code *c = k->code;
    firth_rewriter r = firth_new_rewriter(c), restorer = firth_new_rewriter(c);
    firth_block one = {0};
    firth_add_step(c, &one, *step);
    firth_block all = firth_all_steps(c, one);
    FIRTH_EACH (each, all) {
        if (!(*each)->value) continue;
        firth_nodes operations = firth_operations(c, (*each)->value);
        FIRTH_EACH (node, operations) {
            if (!is_coefficient(*node) || firth_get(&r.done, *node)) continue;
            firth_variable *v = firth_new_variable(c, "given", FIRTH_TEMPORARY, (*node)->type);
            firth_put(&r.done, *node, firth_value_of(c, v));
            firth_replace(&restorer, v, *node);
        }
    }
    nest n = describe(k, firth_rewrite_block(&r, one).items[0]);
    n.step = step;
    n.restorer = firth_duplicate(c->arena, &restorer, 1, sizeof restorer);
    return n;
}

/* Layers that each have their own scale would otherwise each cost the C compiler a kernel. */
static void share_with_variants(caller *k, nest *n) {
    if (n->steering || firth_look_up(&k->known, key_of(k, n))) return;
    nest general = generalise(k, n->step);
    const char *key = key_of(k, &general);
    int *variants = (int *)firth_look_up(&k->variants, key);
    if (!variants) {
        variants = FIRTH_NEW(k->variants.arena, int);
        firth_enter_word(&k->variants, firth_copy_string(k->variants.arena, key), variants);
    }
    if (++*variants > MOST_VARIANTS) *n = general;
}

/* Compiling one. */

static firth_variable *add_argument(firth_code *c, firth_variable *v) {
    firth_parameter parameter = {v->name, v->type, v->rank, .is_restrict = true};
    v->role = FIRTH_ARGUMENT;
    v->parameter = firth_duplicate(c->arena, &parameter, 1, sizeof parameter);
    FIRTH_PUSH(c->arena, c->arguments, v);
    return v;
}

/* `back` gets the way from the new code's arguments to the program's variables. */
static firth_code *copy_out(firth_arena *arena, const caller *k, const nest *n,
                            firth_importer *back) {
    firth_code *c = firth_new_code(arena, "kernel");
    firth_importer im = firth_new_importer(c);
    firth_variables variables = n->structure.variables;
    for (int i = 0; i < variables.count; i++) {
        firth_variable *own = firth_clone_variable(c, variables.items[i]);
        if (n->uses[i] == GIVEN && n->step->kind == FIRTH_STEP_GROUP && own->rank) own->rank = 1;
        if (n->uses[i] == GIVEN) add_argument(c, own);
        if (n->uses[i] == UPDATED) own->role = FIRTH_OUTPUT;
        if (n->uses[i] == UPDATED) FIRTH_PUSH(arena, c->outputs, own);
        firth_put(&im.variables, variables.items[i], own);
        firth_put(&back->variables, own, variables.items[i]);
    }
    for (int i = 0; i < variables.count; i++) {
        firth_variable *own = firth_get(&im.variables, variables.items[i]);
        for (int axis = 0; axis < own->rank; axis++)
            own->extents[axis] =
                n->uses[i] == GIVEN && own->rank == 1
                    ? firth_index(c, FIRTH_UNKNOWN_EXTENT)
                    : firth_canonical(c, firth_import_expression(&im, own->extents[axis]));
    }
    c->body = firth_import_block(&im, n->body);
    c->steering = n->steering;
    if (k->job->are_plain) return c;
    c->threads =
        firth_value_of(c, add_argument(c, firth_clone_variable(c, k->code->threads->variable)));
    firth_put(&back->variables, c->threads->variable, k->code->threads->variable);
    return c;
}

static version print_version(caller *k, firth_code *c, firth_importer *back) {
    const firth_maps *m = k->job->maps;
    firth_arena *lasting = k->known.arena;
    firth_function entry = {firth_format(lasting, "%s_kernel%d", k->job->prefix, ++k->count),
                            .returns_status = c->checks.count > 0, .is_optimised = true,
                            .is_threaded = firth_has_launch(c->body)};
    firth_plan *plan = firth_make_kernel_plan(c, entry);
    firth_text text = {.arena = c->arena};
    firth_print_plan(&text, plan, entry.name, !k->job->are_plain && !m->exact && m->cpu.has_fma);
    FIRTH_PUSH(lasting, k->job->out->definitions, firth_format(lasting, "%s", firth_string(&text)));
    firth_print_prototype(&k->job->out->prototypes, plan);
    firth_node *bytes =
        firth_select(c->pool, plan->is_sane, plan->bytes, firth_index(c, (int64_t)1 << 50));
    return (version){firth_duplicate(lasting, &entry, 1, sizeof entry),
                     plan->buffers.count ? firth_import_expression(back, bytes) : NULL};
}

static firth_strings list_remarks(firth_arena *arena, const firth_code *c) {
    firth_strings remarks = {0};
    FIRTH_EACH (note, c->notes)
        if (!note->is_finding && !firth_has_string(remarks, note->text))
            FIRTH_PUSH(arena, remarks, firth_copy_string(arena, note->text));
    return remarks;
}

/* Leaves the fast version out if there is nothing to gain. */
static firth_status compile_fast(caller *k, const nest *n, firth_arena *arena, kernel *compiled) {
    firth_importer back = firth_new_importer(k->code);
    firth_code *c = copy_out(arena, k, n, &back);
    firth_goal goal = {k->job->maps->cpu, k->job->maps->exact, .is_for_gpu = false};
    if (n->step->kind == FIRTH_STEP_GROUP) {
        if (!goal.exact && goal.cpu.has_fma) c->body = firth_contract(c, c->body);
        c->body = firth_realise(c, &goal, c->body);
    } else {
        firth_outcome outcome;
        firth_status status = firth_optimise_loops(c, &goal, &outcome, k->job->error);
        if (status != FIRTH_OK || !outcome.gains)
            return status == FIRTH_UNSUPPORTED ? FIRTH_OK : status;
        compiled->remarks = list_remarks(k->known.arena, c);
    }
    compiled->fast = print_version(k, c, &back);
    return FIRTH_OK;
}

static bool is_worth_scheduling(const caller *k, const nest *n) {
    return !k->job->are_plain &&
           (n->step->kind == FIRTH_STEP_GROUP ||
            firth_cost(k->code, NULL, n->body.items[0]) >= LEAST_WORTH_SCHEDULING);
}

/* Nests that are alike share a kernel unless a file of schedules tells them apart, so each is first
 * scheduled just to see what the file says of it. Boxes have met the file already. */
static firth_status meet_schedule(const caller *k, nest *n) {
    firth_steering *s = k->code->steering;
    if (!s || n->step->kind == FIRTH_STEP_GROUP || !is_worth_scheduling(k, n)) return FIRTH_OK;
    firth_arena *scratch = firth_child_arena(k->code->arena);
    firth_importer back = firth_new_importer(k->code);
    firth_bookmark bookmark = firth_bookmark_of(s);
    int changes = s->changes;
    n->steering = s;
    firth_goal goal = {k->job->maps->cpu, k->job->maps->exact, .is_for_gpu = false};
    firth_status status = firth_optimise_loops(copy_out(scratch, k, n, &back), &goal,
                                               &(firth_outcome){0}, k->job->error);
    firth_release(scratch);
    if (s->changes == changes) n->steering = NULL;
    if (n->steering) firth_go_back(s, bookmark);
    return status == FIRTH_UNSUPPORTED ? FIRTH_OK : status;
}

static firth_status compile(caller *k, const nest *n, kernel *compiled) {
    firth_arena *scratch = firth_child_arena(k->code->arena);
    FIRTH_EACH (variable, n->structure.variables)
        FIRTH_PUSH(k->known.arena, compiled->variables, *variable);
    if (is_worth_scheduling(k, n)) FIRTH_TRY(compile_fast(k, n, scratch, compiled));
    if (!compiled->fast.function || compiled->fast.function->returns_status) {
        firth_importer back = firth_new_importer(k->code);
        compiled->plain = print_version(k, copy_out(scratch, k, n, &back), &back);
        compiled->plain.function->is_fallback = compiled->fast.function;
    }
    firth_release(scratch);
    return FIRTH_OK;
}

/* Calling it. */

static firth_node *in_caller(const nest *n, firth_node *node) {
    return n->restorer ? firth_rewrite(n->restorer, node) : node;
}

static firth_node *add_workspace(firth_code *c, const kernel *callee, version v, const nest *n,
                                 firth_block *block) {
    firth_rewriter r = firth_new_rewriter(c);
    for (int i = 0; i < callee->variables.count; i++)
        firth_put(&r.renamed, callee->variables.items[i], n->structure.variables.items[i]);
    firth_node *bytes = in_caller(n, firth_rewrite(&r, v.workspace));
    firth_variable *scratch = firth_new_buffer(c, "scratch", FIRTH_U8, 1, &bytes);
    firth_add_declare(c, block, scratch);
    return firth_address(c, scratch, NULL);
}

static firth_step *add_call(const caller *k, const kernel *callee, version v, const nest *n,
                            firth_block *block) {
    firth_code *c = k->code;
    firth_variables variables = n->structure.variables;
    firth_nodes arguments = {0};
    for (int i = 0; i < variables.count; i++) {
        firth_variable *given = variables.items[i];
        if (n->uses[i] != GIVEN) continue;
        firth_node *argument = given->rank ? firth_address(c, given, firth_get(&n->shifts, given))
                                           : firth_value_of(c, given);
        FIRTH_PUSH(c->arena, arguments, in_caller(n, argument));
    }
    if (!k->job->are_plain) FIRTH_PUSH(c->arena, arguments, c->threads);
    if (v.workspace) FIRTH_PUSH(c->arena, arguments, add_workspace(c, callee, v, n, block));
    for (int i = 0; i < variables.count; i++)
        if (n->uses[i] == UPDATED)
            FIRTH_PUSH(c->arena, arguments, firth_address(c, variables.items[i], NULL));
    return firth_add_step(c, block,
                          (firth_step){FIRTH_STEP_CALL, n->step->location, .callee = v.function,
                                       .arguments = arguments, .nest = n->step});
}

/* A node's line gathers those of all its kernels, each once. A loop of C gets a line for each
 * kernel. */
static void remark_on(firth_maps *m, firth_location location, firth_strings remarks) {
    firth_text line = {.arena = m->code->arena};
    FIRTH_EACH (remark, remarks) {
        if (location.node)
            firth_remark(m, location, "%s", *remark);
        else
            firth_print(&line, "%s%s", line.length ? "; " : "", *remark);
    }
    if (line.length) firth_remark(m, location, "%s", firth_string(&line));
    if (!remarks.count) firth_remark(m, location, "in plain loops");
}

static firth_status call_kernel(caller *k, firth_step *step, firth_block *block) {
    firth_code *c = k->code;
    nest n = describe(k, step);
    FIRTH_TRY(meet_schedule(k, &n));
    share_with_variants(k, &n);
    const char *key = key_of(k, &n);
    kernel *callee = firth_look_up(&k->known, key);
    if (!callee) {
        callee = FIRTH_NEW(k->known.arena, kernel);
        FIRTH_TRY(compile(k, &n, callee));
        firth_enter_word(&k->known, firth_format(k->known.arena, "%s", key), callee);
    }
    if (step->kind != FIRTH_STEP_GROUP && !k->job->are_plain)
        remark_on(k->job->maps, step->location, callee->remarks);
    firth_node *declines = firth_truth(c, !callee->fast.function);
    if (callee->fast.function) {
        firth_step *call = add_call(k, callee, callee->fast, &n, block);
        if (callee->plain.function)
            declines = call->target =
                firth_value_of(c, firth_new_variable(c, "declines", FIRTH_TEMPORARY, FIRTH_BOOL));
    }
    firth_block otherwise = {0};
    if (callee->plain.function) add_call(k, callee, callee->plain, &n, &otherwise);
    firth_add_if(c, block, declines, otherwise, (firth_block){0});
    const firth_progress *progress = &k->job->progress;
    if (progress->report) progress->report(progress->data, "kernels", ++k->done, k->total);
    return FIRTH_OK;
}

/* A plain while loop stays in the plan, where the host can stop it. */
static bool is_nest(const firth_step *step) {
    if (step->kind == FIRTH_STEP_WHILE && !firth_has_loop(step->body) &&
        !firth_has_loop(step->other))
        return false;
    return (step->kind == FIRTH_STEP_GROUP || step->kind == FIRTH_STEP_FOR ||
            step->kind == FIRTH_STEP_WHILE) &&
           !firth_is_plan_control(step);
}

static void survey(caller *k, firth_block block) {
    FIRTH_EACH (each, block) {
        const firth_step *step = *each;
        k->total += is_nest(step);
        if (is_nest(step)) continue;
        survey(k, step->body);
        survey(k, step->other);
    }
}

static firth_status call_in(caller *k, firth_block *block) {
    firth_block result = {0};
    FIRTH_EACH (each, *block) {
        if (is_nest(*each)) {
            firth_scratch scratch = firth_begin_scratch(k->code);
            firth_block calls = {0};
            firth_status status = call_kernel(k, *each, &calls);
            firth_add_steps(k->code, &result, firth_end_scratch(&scratch, calls));
            FIRTH_TRY(status);
            continue;
        }
        firth_step *step = firth_add_step(k->code, &result, **each);
        FIRTH_TRY(call_in(k, &step->other));
        FIRTH_TRY(call_in(k, &step->body));
    }
    *block = result;
    return FIRTH_OK;
}

firth_status firth_call_kernels(const firth_kernels *kernels, firth_block *steps) {
    firth_code *c = kernels->maps->code;
    caller k = {
        kernels, c, {.arena = c->arena}, {.arena = c->arena}, .variants = {.arena = c->arena}};
    firth_scratch scratch = firth_begin_scratch(c);
    firth_count_mentions(c, *steps, &k.mentions, 1);
    survey(&k, *steps);
    firth_end_scratch(&scratch, (firth_block){0});
    return call_in(&k, steps);
}
