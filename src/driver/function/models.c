#include "driver/function/models.h"

#include "driver/built/standalone.h"
#include "driver/inlining.h"
#include "driver/prototype.h"
#include "front/c/syntax.h"
#include "maps/box.h"

#include <string.h>

/* The call */

static firth_status import(const firth_c_job *job, const firth_model_file *file,
                           firth_map *imported, firth_inlinable **model, firth_error *error) {
    if ((*model = firth_get(imported, file))) return FIRTH_OK;
    firth_program program;
    FIRTH_TRY(firth_import_called(job, file, &program, error));
    firth_put(imported, file, *model = firth_new_inlinable(job->arena, &program));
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
    firth_inlinable *model;
    FIRTH_TRY(import(job, file, imported, &model, error));
    FIRTH_TRY(firth_check_call(job, call, file, &model->program, error));
    firth_c_foreign *made = *foreign = FIRTH_NEW(job->arena, firth_c_foreign);
    *made = (firth_c_foreign){{.name = file->name}, FIRTH_C_MODEL, .data = model};
    if (!plain) FIRTH_PUSH(job->arena, made->operands, (firth_c_operand){FIRTH_VOID});
    add_operands(job->arena, &model->program, made);
    return FIRTH_OK;
}

/* The steps */

static void add_copy(const firth_inliner *in, firth_variable *shaped, firth_variable *flat,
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

void firth_inline_model(firth_program *caller, const firth_step *call, firth_block *start,
                        firth_block *block) {
    firth_inlinable *model = (firth_inlinable *)firth_c_foreign_of(call->external)->data;
    const firth_code *own = model->program.code;
    firth_node *const *given = call->arguments.items;
    firth_inliner in = firth_start_inlining(caller, model, call->location, given, start, block);
    for (int i = model->program.sizes.count; i < own->arguments.count; i++) {
        firth_variable *input = firth_counterpart(&in, own->arguments.items[i]);
        firth_add_declare(in.code, block, input);
        add_copy(&in, input, given[i]->variable, true, block);
    }
    firth_add_callee(&in, block);
    for (int i = 0; i < own->outputs.count; i++)
        add_copy(&in, firth_counterpart(&in, own->outputs.items[i]),
                 given[own->arguments.count + i]->variable, false, block);
}
