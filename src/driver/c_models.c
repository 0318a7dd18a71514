#include "driver/c_models.h"

#include "driver/prototype.h"
#include "driver/standalone.h"
#include "front/c/syntax.h"
#include "ir/polynomial.h"
#include "ir/structure.h"
#include "maps/maps.h"

#include <string.h>

typedef struct called {
    const firth_model_file *file;
    firth_program program;
    firth_map tables; /* these and the arrays of `once`, to the caller's, which all calls share */
    firth_map is_shared;
    firth_block once, each_call; /* its steps; the first depend only on its weights */
    int first_fault;             /* among the caller's; -1 until it has been inlined */
} called;

/* The call */

static bool needs_only_weights(const called *model, const firth_map *stores, firth_step *nest) {
    firth_code *c = model->program.code;
    firth_variable *array = nest->kind == FIRTH_STEP_FOR
                                ? firth_defined_array(c, stores, firth_open_nest(c, nest))
                                : NULL;
    firth_block one = firth_single(c, nest);
    if (!array || firth_has_step(one, FIRTH_STEP_RETURN) || firth_carried_scalars(c, one).count)
        return false;
    firth_variables named = firth_named_in(c, one), changed = firth_changed_in(c, one);
    FIRTH_EACH (each, named) {
        bool is_own = firth_is_among(changed, *each) && (!(*each)->rank || *each == array);
        if (!is_own && (*each)->role != FIRTH_DATA && !firth_get(&model->is_shared, *each))
            return false;
    }
    return !firth_reads_by_data(c, one);
}

/* Left inside the caller's loops, each view of the weights would go on the tape in each trip. */
static void split_steps(called *model) {
    firth_code *c = model->program.code;
    firth_map stores = firth_count_stores(c, c->body);
    firth_block others = {0};
    FIRTH_EACH (step, c->body) {
        if (!needs_only_weights(model, &stores, *step)) {
            FIRTH_PUSH(c->arena, others, *step);
            continue;
        }
        firth_variable *array = firth_store_of(firth_open_nest(c, *step))->target->variable;
        firth_put(&model->is_shared, array, array);
        firth_add_declare(c, &model->once, array);
        FIRTH_PUSH(c->arena, model->once, *step);
    }
    firth_add_steps(c, &model->each_call, c->checks);
    FIRTH_EACH (step, others)
        if ((*step)->kind != FIRTH_STEP_DECLARE || !firth_get(&model->is_shared, (*step)->variable))
            FIRTH_PUSH(c->arena, model->each_call, *step);
}

static firth_status import(const firth_c_job *job, const firth_model_file *file,
                           firth_map *imported, called **model, firth_error *error) {
    if ((*model = firth_get(imported, file))) return FIRTH_OK;
    called *made = FIRTH_NEW(job->arena, called);
    *made = (called){file, .tables.arena = job->arena, .is_shared.arena = job->arena,
                     .first_fault = -1};
    FIRTH_TRY(firth_import_called(job, file, &made->program, error));
    split_steps(made);
    firth_put(imported, file, *model = made);
    return FIRTH_OK;
}

/* Makes the rewriter put the call's arguments in place of the model's sizes. */
static firth_rewriter over_arguments(const firth_program *program, int first) {
    firth_code *c = program->code;
    firth_rewriter r = firth_new_rewriter(c);
    for (int i = 0; i < program->sizes.count; i++)
        firth_replace(&r, c->arguments.items[i],
                      firth_pure(c->pool, &(firth_node){FIRTH_DYNAMIC_CONSTANT, FIRTH_I64,
                                                        .index = first + i}));
    FIRTH_EACH (step, program->sizing)
        firth_replace(&r, (*step)->target->variable, firth_rewrite(&r, (*step)->value));
    return r;
}

static void add_operands(firth_arena *arena, const firth_program *program,
                         firth_c_foreign *foreign) {
    firth_code *c = program->code;
    firth_rewriter r = over_arguments(program, foreign->operands.count);
    for (int i = 0; i < c->arguments.count + c->outputs.count; i++) {
        bool is_result = i >= c->arguments.count;
        const firth_variable *v =
            is_result ? c->outputs.items[i - c->arguments.count] : c->arguments.items[i];
        firth_node *length = firth_without_traps(c, firth_rewrite(&r, firth_element_count(c, v)));
        FIRTH_PUSH(arena, foreign->operands,
                   (firth_c_operand){v->type, v->rank > 0, !is_result, is_result, length, false});
    }
}

static const firth_model_file *find_file(const firth_c_job *job, const c_definition *callee,
                                         const char *ending) {
    FIRTH_EACH (file, job->models)
        if (!callee->body &&
            strcmp(callee->name, firth_format(job->arena, "%s%s", file->name, ending)) == 0)
            return file;
    return NULL;
}

/* An inlined model uses its caller's workspace, so any size will do. */
static firth_c_foreign *describe_workspace(firth_arena *arena, const c_node *call) {
    firth_c_foreign *foreign = FIRTH_NEW(arena, firth_c_foreign);
    *foreign = (firth_c_foreign){.kind = FIRTH_C_NOTHING, .constant = 64};
    for (int i = 0; i < call->count; i++)
        FIRTH_PUSH(arena, foreign->operands, (firth_c_operand){FIRTH_VOID});
    return foreign;
}

firth_status firth_find_called_model(const firth_c_job *job, const c_node *call,
                                     firth_map *imported, firth_c_foreign **foreign,
                                     firth_error *error) {
    const firth_model_file *plain = find_file(job, call->callee, ""),
                           *file = plain ? plain : find_file(job, call->callee, "_with");
    *foreign =
        find_file(job, call->callee, "_workspace") ? describe_workspace(job->arena, call) : NULL;
    if (!file) return FIRTH_OK;
    called *model;
    FIRTH_TRY(import(job, file, imported, &model, error));
    FIRTH_TRY(firth_check_call(job, call, file, &model->program, error));
    firth_c_foreign *made = *foreign = FIRTH_NEW(job->arena, firth_c_foreign);
    *made = (firth_c_foreign){{.name = file->name}, FIRTH_C_MODEL, .data = model};
    if (!plain) FIRTH_PUSH(job->arena, made->operands, (firth_c_operand){FIRTH_VOID});
    add_operands(job->arena, &model->program, made);
    return FIRTH_OK;
}

/* The steps */

typedef struct inliner {
    firth_program *caller;
    firth_code *code;
    called *model;
    firth_importer importer;
    firth_location location;
} inliner;

static firth_variable *counterpart(inliner *in, firth_variable *original) {
    bool is_table = original->role == FIRTH_DATA || firth_get(&in->model->is_shared, original);
    firth_variable *copy = firth_get(&in->importer.variables, original);
    if (copy) return copy;
    copy = is_table ? firth_get(&in->model->tables, original) : NULL;
    if (!copy) copy = firth_clone_variable(in->code, original);
    firth_put(&in->importer.variables, original, copy);
    if (is_table) firth_put(&in->model->tables, original, copy);
    if (is_table) copy->role = original->role;
    if (original->ring) copy->ring = counterpart(in, original->ring);
    firth_nodes loads = firth_extent_reads(in->model->program.code, original);
    FIRTH_EACH (load, loads)
        counterpart(in, (*load)->variable);
    for (int axis = 0; axis < original->rank; axis++)
        copy->extents[axis] = firth_canonical(
            in->code, firth_import_expression(&in->importer, original->extents[axis]));
    return copy;
}

static firth_block import_steps(inliner *in, firth_block steps);

static void adopt_model(inliner *in, firth_block *start) {
    firth_program *caller = in->caller, *own = &in->model->program;
    firth_arena *arena = in->code->arena;
    if (in->model->first_fault >= 0) return;
    in->model->first_fault = caller->faults.count;
    FIRTH_EACH (fault, own->faults)
        FIRTH_PUSH(arena, caller->faults, *fault);
    firth_add_steps(in->code, start, import_steps(in, in->model->once));
    FIRTH_EACH (node, own->nodes)
        FIRTH_PUSH(arena, caller->nodes, *node);
    FIRTH_EACH (weight, own->weights)
        FIRTH_PUSH(arena, caller->weights,
                   (firth_weight){weight->port, counterpart(in, weight->table)});
}

static void bind_size(inliner *in, int index, firth_node *argument, firth_block *block) {
    firth_code *c = in->code, *own = in->model->program.code;
    firth_node *size = firth_widen(c, argument, NULL);
    if (!firth_is_non_negative(c, (firth_block){0}, size))
        firth_add_fault(in->caller, block, firth_at_most(c, firth_index(c, 0), size),
                        (firth_fault){in->location, "a model is given a negative size", false});
    if (!firth_is_known_at_entry(c, size)) {
        firth_variable *held = firth_new_variable(c, "size", FIRTH_TEMPORARY, FIRTH_I64);
        held->is_size = held->is_passive = true;
        held->typical = firth_typical(size);
        size = firth_add_assign(c, block, firth_value_of(c, held), size)->target;
    }
    firth_put(&in->importer.done, firth_value_of(own, own->arguments.items[index]), size);
}

static void add_copy(const inliner *in, firth_variable *shaped, firth_variable *flat,
                     bool is_inward, firth_block *block) {
    firth_code *c = in->code;
    firth_node *indices[FIRTH_MAX_RANK];
    for (int axis = 0; axis < shaped->rank; axis++) {
        firth_step *loop = firth_add_for(c, block, "i", firth_index(c, 0), shaped->extents[axis]);
        loop->location = in->location;
        indices[axis] = firth_index_of(c, loop);
        block = &loop->body;
    }
    firth_node *sides[2] = {firth_element(c, shaped, indices)};
    sides[1] = firth_flat_element(c, flat, firth_flat_index(c, sides[0]));
    firth_add_assign(c, block, sides[!is_inward], sides[is_inward])->location = in->location;
}

static firth_block import_steps(inliner *in, firth_block steps) {
    firth_code *c = in->code;
    firth_variables named = firth_named_in(in->model->program.code, steps);
    FIRTH_EACH (variable, named)
        counterpart(in, *variable);
    firth_block copy = firth_import_block(&in->importer, steps), all = firth_all_steps(c, copy);
    FIRTH_EACH (each, all) {
        firth_step *step = *each;
        if (step->kind == FIRTH_STEP_FOR)
            step->variable->typical = firth_typical(step->begin) / 2 + firth_typical(step->end) / 2;
        if (step->kind == FIRTH_STEP_RETURN && step->value->constant.integer >= FIRTH_FIRST_FAULT)
            step->value = firth_number(c->pool, FIRTH_I32,
                                       step->value->constant.integer + in->model->first_fault);
    }
    firth_rewriter settle_branches = firth_new_rewriter(c);
    return firth_rewrite_block(&settle_branches, copy);
}

void firth_inline_model(firth_program *caller, const firth_step *call, firth_block *start,
                        firth_block *block) {
    firth_code *c = caller->code;
    called *model = (called *)firth_c_foreign_of(call->external)->data;
    inliner in = {caller, c, model, firth_new_importer(c), call->location};
    const firth_code *own = model->program.code;
    firth_node *const *given = call->arguments.items;
    for (int i = 0; i < model->program.sizes.count; i++)
        bind_size(&in, i, given[i], block);
    adopt_model(&in, start);
    for (int i = model->program.sizes.count; i < own->arguments.count; i++) {
        firth_variable *input = counterpart(&in, own->arguments.items[i]);
        firth_add_declare(c, block, input);
        add_copy(&in, input, given[i]->variable, true, block);
    }
    firth_add_steps(c, block, import_steps(&in, model->each_call));
    for (int i = 0; i < own->outputs.count; i++)
        add_copy(&in, counterpart(&in, own->outputs.items[i]),
                 given[own->arguments.count + i]->variable, false, block);
}
