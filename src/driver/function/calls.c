#include "driver/function/calls.h"

#include "driver/derived.h"
#include "driver/function/models.h"
#include "driver/function/rules.h"
#include "front/c/usage.h"
#include "ir/walk.h"

#include <string.h>

const firth_c_foreign *firth_find_foreign(void *data, const c_node *call) {
    static const firth_c_foreign failed = {.refusal = "the model cannot be called"};
    firth_c_calls *calls = data;
    const firth_c_job *job = calls->job;
    firth_c_foreign *foreign = firth_get(&calls->found, call->callee);
    if (!foreign && calls->status == FIRTH_OK)
        calls->status = firth_find_called_model(job, call, &calls->models, &foreign, calls->error);
    if (calls->status != FIRTH_OK) return &failed;
    if (!foreign && !calls->ignores_rules)
        foreign = firth_find_rules(job, call->callee,
                                   firth_format(job->arena, "%s_calls", calls->caller->name));
    firth_put(&calls->found, call->callee, foreign);
    return foreign;
}

typedef struct resolver {
    const firth_c_calls *calls;
    firth_c_subject *subject;
    firth_code *code;
    firth_variables named;
    firth_block start;
    firth_map kept; /* the externals that have their thunks */
    firth_text declarations, definitions;
} resolver;

/* Globals */

static bool is_part_of(const char *slot, const char *global) {
    size_t length = strlen(global);
    return strncmp(slot, global, length) == 0 && (!slot[length] || slot[length] == '.');
}

/* The program reads a global once, and differentiates only what it sees. */
static const char *find_clash(const resolver *r, const c_usage *usage, const c_variable *global) {
    const firth_program *program = r->subject->program;
    firth_strings varied = firth_varied_names(r->code->arena, &r->calls->job->options.derivative);
    for (int i = 0; i < r->code->arguments.count; i++) {
        const firth_variable *argument = r->code->arguments.items[i];
        int input = i - program->sizes.count;
        if (!is_part_of(argument->name, global->name)) continue;
        if (firth_has_string(varied, argument->name)) return "the derivative is taken for";
        if (input >= 0 && program->inputs.items[input].is_written) return "its caller changes";
        FIRTH_EACH (used, r->named)
            if (strcmp((*used)->name, argument->name) == 0 &&
                firth_c_has_use(usage, global, C_CHANGED))
                return "it changes and its caller reads";
    }
    return NULL;
}

static firth_status check_globals(const resolver *r, const firth_external *external) {
    const firth_c_function *function =
        external ? firth_c_find_function(r->calls->job->unit, external->name) : NULL;
    if (!function) return FIRTH_OK;
    c_usage usage = firth_c_find_usage(r->code->arena, function->definition);
    FIRTH_EACH (global, usage.globals) {
        const char *clash = find_clash(r, &usage, *global);
        if (clash)
            return firth_fail(r->calls->error, function->location, FIRTH_UNSUPPORTED,
                              "`%s` uses the global `%s`, which %s; pass that as a parameter",
                              function->name, (*global)->name, clash);
    }
    return FIRTH_OK;
}

/* Steps */

static firth_status keep_call(resolver *r, firth_step *call, firth_block *block) {
    const firth_external *external = call->external;
    FIRTH_PUSH(r->code->arena, *block, call);
    if (firth_get(&r->kept, external)) return FIRTH_OK;
    firth_put(&r->kept, external, external);
    firth_print_thunks(&r->declarations, &r->definitions, r->calls->job->unit, external);
    FIRTH_TRY(check_globals(r, external));
    FIRTH_TRY(check_globals(r, external->vjp));
    return check_globals(r, external->jvp);
}

static void stop_gradient(firth_code *c, const firth_step *call, firth_block *block) {
    firth_variable *held = firth_new_variable(c, "stopped", FIRTH_TEMPORARY, call->target->type);
    held->is_passive = true;
    firth_add_assign(c, block, firth_value_of(c, held), call->arguments.items[0])->location =
        call->location;
    firth_add_assign(c, block, call->target, firth_value_of(c, held))->location = call->location;
}

static firth_status resolve_call(resolver *r, firth_step *call, firth_block *block) {
    firth_program *program = r->subject->program;
    const char *name = call->external->name;
    switch (firth_c_foreign_of(call->external)->kind) {
    case FIRTH_C_FAILURE:
        firth_add_fault(program, block, firth_truth(r->code, false),
                        (firth_fault){call->location, name, false});
        return FIRTH_OK;
    case FIRTH_C_STOP: stop_gradient(r->code, call, block); return FIRTH_OK;
    case FIRTH_C_MODEL: firth_inline_model(program, call, &r->start, block); return FIRTH_OK;
    case FIRTH_C_RULED: return keep_call(r, call, block);
    default:
        return firth_fail(r->calls->error, call->location, FIRTH_UNSUPPORTED,
                          "`%s` cannot be differentiated: what `%s` gives affects its results; "
                          "only print that, or move the call to the caller",
                          r->calls->caller->name, name);
    }
}

static firth_status resolve_in(resolver *r, firth_block *block) {
    firth_block result = {0};
    FIRTH_EACH (each, *block) {
        if ((*each)->external) {
            FIRTH_TRY(resolve_call(r, *each, &result));
            continue;
        }
        firth_step *step = firth_add_step(r->code, &result, **each);
        FIRTH_TRY(resolve_in(r, &step->other));
        FIRTH_TRY(resolve_in(r, &step->body));
    }
    *block = result;
    return FIRTH_OK;
}

firth_status firth_resolve_calls(const firth_c_calls *calls, firth_c_subject *subject) {
    firth_code *c = subject->program->code;
    resolver r = {calls, subject, c, firth_named_in(c, c->body), .kept.arena = c->arena};
    r.declarations.arena = r.definitions.arena = c->arena;
    FIRTH_TRY(resolve_in(&r, &c->body));
    firth_add_steps(c, &r.start, c->body);
    c->body = r.start;
    subject->declarations = firth_string(&r.declarations);
    firth_text shielded = {.arena = c->arena};
    const firth_c_unit *unit = calls->job->unit;
    if (r.definitions.length)
        firth_c_print_shielded(&shielded, unit, (int)unit->text.length,
                               firth_format(c->arena, "\n%s", firth_string(&r.definitions)));
    subject->definitions = firth_string(&shielded);
    return FIRTH_OK;
}
