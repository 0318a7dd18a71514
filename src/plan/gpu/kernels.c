/* Each launch becomes a call of a kernel, with the grid's extents before its arguments. */
#include "plan/gpu/sides.h"

#include "ir/structure.h"

typedef struct outliner {
    firth_code *code;
    const char *prefix;
    firth_gpu_layout *layout;
    firth_dictionary known;
} outliner;

static void call_kernel(outliner *o, const firth_step *launch, firth_block *block) {
    firth_code *c = o->code;
    firth_rewriter flat = firth_new_flattener(c, NULL);
    firth_function kernel = {.location = launch->location,
                             .body = firth_rewrite_block(&flat, launch->body),
                             .is_optimised = !firth_is_one_block(launch),
                             .is_launched = true,
                             .block_threads = launch->block_threads};
    firth_structure structure = firth_structure_of(c, kernel.body);
    firth_variables changed = firth_changed_in(c, kernel.body),
                    declared = firth_declared_in(c, kernel.body);
    firth_nodes arguments = launch->arguments;
    arguments.capacity = arguments.count;
    firth_text key = {.arena = c->arena};
    firth_print(&key, "%d %s", kernel.block_threads, structure.text);
    FIRTH_EACH (each, structure.variables) {
        firth_variable *v = *each;
        firth_print(&key, " %d%d", v->space, v->may_coincide);
        if (firth_is_among(v->rank ? declared : changed, v)) continue;
        FIRTH_PUSH(c->arena, kernel.parameters, v);
        FIRTH_PUSH(c->arena, arguments, v->rank ? firth_address(c, v, NULL) : firth_value_of(c, v));
    }
    firth_function *callee = firth_look_up(&o->known, firth_string(&key));
    if (!callee) {
        /* Oclgrind gives a kernel the shared memory of all those whose names begin with its own. */
        kernel.name =
            firth_format(c->arena, "%s_kernel%d_gpu", o->prefix, o->layout->kernels.count + 1);
        callee = firth_duplicate(c->arena, &kernel, 1, sizeof kernel);
        firth_enter_word(&o->known, firth_string(&key), callee);
        FIRTH_PUSH(c->arena, o->layout->kernels, callee);
    }
    firth_add_step(c, block,
                   (firth_step){FIRTH_STEP_CALL, launch->location, .callee = callee,
                                .arguments = arguments, .nest = launch});
}

static firth_block call_in(outliner *o, firth_block block) {
    static const firth_function product = {"firth_multiply_matrices", .is_launched = true};
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        o->layout->launches += firth_is_device_work(*each) && (*each)->block_threads != 1;
        if ((*each)->kind == FIRTH_STEP_LAUNCH) {
            call_kernel(o, *each, &result);
            continue;
        }
        firth_step *step = firth_add_step(o->code, &result, **each);
        if (firth_is_device_work(step)) step->callee = &product;
        step->other = call_in(o, step->other);
        step->body = call_in(o, step->body);
    }
    return result;
}

firth_block firth_call_launches(firth_code *c, firth_block block, const char *prefix,
                                firth_gpu_layout *layout) {
    return call_in(&(outliner){c, prefix, layout, {.arena = c->arena}}, block);
}
