#include "emit/c.h"

#include "emit/printer.h"
#include "ir/external.h"

#define TEXT(...) firth_format(p->code->arena, __VA_ARGS__)

/* A variable is declared in the innermost block that holds all that is said of it. */
typedef struct scopes {
    firth_map total;    /* mentions in the function */
    firth_map declared; /* by now */
} scopes;

static void print_block(firth_printer *p, scopes *s, firth_block block);

static const char *type_of(firth_printer *p, const firth_variable *variable) {
    return firth_dialect_type(p, variable->type, variable->lanes);
}

static void find_written(firth_block block, firth_map *written) {
    FIRTH_EACH (each, block) {
        const firth_step *step = *each;
        if (step->target) firth_put(written, step->target->variable, step);
        if (step->kind == FIRTH_STEP_EFFECT && !firth_is_prefetch(step) &&
            step->value->input_count && step->value->inputs[0]->op == FIRTH_ADDRESS)
            firth_put(written, step->value->inputs[0]->variable, step);
        if (step->callee) find_written(step->callee->body, written);
        find_written(step->body, written);
        find_written(step->other, written);
    }
}

static bool needs_declaration(const firth_printer *p, const scopes *s,
                              const firth_variable *variable) {
    if (variable->role == FIRTH_INDEX || variable->role == FIRTH_DATA) return false;
    return !firth_get(&s->declared, variable) && !firth_get(&p->plan->in_arena, variable);
}

/* Declares what starts its life at the step. True if the step is to declare its own target. */
static bool declare_ahead(firth_printer *p, scopes *s, const firth_map *in_block,
                          firth_step *step) {
    firth_code *c = p->code;
    firth_variables named = firth_named_in(c, firth_single(c, step));
    firth_map in_body = {.arena = c->arena}, in_other = in_body;
    firth_count_mentions(c, step->body, &in_body, 1);
    firth_count_mentions(c, step->other, &in_other, 1);
    bool declares_target = false;
    FIRTH_EACH (each, named) {
        const firth_variable *variable = *each;
        int total = firth_tally(&s->total, variable);
        if (!needs_declaration(p, s, variable) || firth_tally(in_block, variable) < total) continue;
        if (firth_tally(&in_body, variable) == total || firth_tally(&in_other, variable) == total)
            continue;
        firth_put(&s->declared, variable, variable);
        const char *name = firth_name_of(p, variable);
        if (variable->rank)
            firth_line(p, "%s %s[%s];", type_of(p, variable), name,
                       firth_c_expression(p, firth_element_count(c, variable)));
        else if (step->kind == FIRTH_STEP_ASSIGN && step->target->variable == variable &&
                 !firth_uses(c, step->value, variable))
            declares_target = true;
        else
            firth_line(p, "%s %s = %s;", type_of(p, variable), name, variable->lanes ? "{0}" : "0");
    }
    return declares_target;
}

static void print_assignment(firth_printer *p, const firth_step *step, bool declares) {
    firth_node *target = step->target;
    firth_print_shared(
        p, 1 + target->input_count,
        FIRTH_ARGUMENTS(step->value, target->input_count ? target->inputs[0] : NULL));
    const char *value = firth_c_expression(p, step->value),
               *name = firth_name_of(p, target->variable);
    firth_put(&p->temporaries, target, NULL);
    if (declares)
        firth_line(p, "%s %s = %s;", type_of(p, target->variable), name, value);
    else
        firth_line(p, "%s = %s;", firth_c_expression(p, target), value);
}

static void print_inside(firth_printer *p, scopes *s, firth_block block) {
    p->indent++;
    print_block(p, s, block);
    p->indent--;
}

const char *firth_print_mode(firth_printer *p) {
    const char *mode = firth_fresh_name(p, "mode");
    firth_line(p, "const firth_fp_mode %s = firth_read_fp_mode();", mode);
    return mode;
}

const char *firth_print_adoption(firth_printer *p, const char *mode) {
    const char *own = firth_fresh_name(p, "own_mode");
    firth_line(p, "    const firth_fp_mode %s = firth_set_fp_mode(%s);", own, mode);
    return own;
}

/* Where a thread or a block starts in a loop that is spread, and how far it strides. */
static const char *const spreads[][2] = {
    [FIRTH_ALONG_X] = {"FIRTH_PLACE(x)", "FIRTH_WIDTH(x)"},
    [FIRTH_ALONG_Y] = {"FIRTH_PLACE(y)", "FIRTH_WIDTH(y)"},
    [FIRTH_ALONG_Z] = {"FIRTH_PLACE(z)", "FIRTH_WIDTH(z)"},
    [FIRTH_OVER_BLOCKS] = {"firth_block_in_grid()", "firth_blocks_in_grid()"},
};

static void print_for(firth_printer *p, scopes *s, const firth_step *loop) {
    firth_print_shared(p, 2, FIRTH_ARGUMENTS(loop->begin, loop->end));
    const char *i = firth_name_of(p, loop->variable), *begin = firth_c_expression(p, loop->begin),
               *end = firth_c_expression(p, loop->end);
    if (loop->end->input_count && !firth_get(&p->temporaries, loop->end)) {
        const char *held = firth_fresh_name(p, TEXT("%s_end", loop->variable->name));
        firth_line(p, "const firth_index %s = %s;", held, end);
        end = held;
    }
    const char *mode = loop->style.threads ? firth_print_mode(p) : NULL;
    if (mode)
        firth_line(p, "#pragma omp parallel for num_threads((int)%s) schedule(%s)",
                   firth_c_expression(p, loop->value),
                   loop->style.is_uneven ? "dynamic" : "static");
    if (loop->style.unroll)
        firth_line(p, "#pragma %sunroll %d", p->dialect ? "" : "GCC ", loop->style.unroll);
    const char *next = loop->stride == 1 ? TEXT("%s++", i) : TEXT("%s += %d", i, loop->stride);
    if (loop->style.spread) {
        const char *const *spread = spreads[loop->style.spread];
        begin = firth_is_constant(loop->begin, 0) ? spread[0] : TEXT("(%s) + %s", begin, spread[0]);
        next = TEXT("%s += %s", i, spread[1]);
    }
    firth_line(p, "for (firth_index %s = %s; %s < %s; %s) {", i, begin, i, end, next);
    const char *own = mode ? firth_print_adoption(p, mode) : NULL;
    print_inside(p, s, loop->body);
    if (own) firth_line(p, "    firth_set_fp_mode(%s);", own);
    firth_line(p, "}");
}

static void print_while(firth_printer *p, scopes *s, const firth_step *loop) {
    firth_line(p, "for (;;) {");
    print_inside(p, s, loop->other);
    p->indent++;
    if (!firth_is_constant(loop->value, true))
        firth_line(p, "if (%s) break;", firth_c_alone(p, firth_not(p->code, loop->value)));
    p->indent--;
    print_inside(p, s, loop->body);
    firth_line(p, "}");
}

static void print_if(firth_printer *p, scopes *s, const firth_step *branch) {
    const char *test = firth_c_alone(p, branch->value);
    if (!branch->other.count && branch->body.count == 1 &&
        branch->body.items[0]->kind == FIRTH_STEP_RETURN) {
        firth_line(p, "if (%s) return %s;", test,
                   firth_c_expression(p, branch->body.items[0]->value));
        return;
    }
    firth_line(p, "if (%s) {", test);
    print_inside(p, s, branch->body);
    if (branch->other.count) firth_line(p, "} else {");
    print_inside(p, s, branch->other);
    firth_line(p, "}");
}

static void print_swap(firth_printer *p, const firth_step *swap) {
    const char *a = firth_name_of(p, swap->target->variable),
               *b = firth_name_of(p, swap->value->variable);
    const char *held = firth_fresh_name(p, "swapped");
    firth_line(p, "%s *%s = %s;", type_of(p, swap->target->variable), held, a);
    firth_line(p, "%s = %s;", a, b);
    firth_line(p, "%s = %s;", b, held);
}

const char *firth_c_invocation(firth_printer *p, const firth_step *call) {
    firth_text list = {.arena = p->code->arena};
    p->temporaries = (firth_map){.arena = p->code->arena};
    for (int i = 0; i < call->arguments.count; i++) {
        firth_node *argument = call->arguments.items[i];
        bool is_moved =
            call->task && i >= call->callee->parameters.count && argument->variable->rank;
        firth_print(&list, "%s%s%s", i ? ", " : "", is_moved ? "&" : "",
                    firth_c_expression(p, argument));
    }
    if (call->external) return TEXT("%s(%s)", call->external->symbol, firth_string(&list));
    if (call->callee->is_launched)
        return TEXT("%s%s(gpu, %s)", call->callee->name, call->callee->body.count ? "_launch" : "",
                    firth_string(&list));
    return TEXT("%s(%s)", call->callee->name, firth_string(&list));
}

static void print_call(firth_printer *p, const firth_step *call) {
    const char *text = firth_c_invocation(p, call);
    const char *status = call->target ? TEXT("%s = ", firth_c_expression(p, call->target)) : "";
    firth_line(p, "%s%s;", status, text);
}

static void print_pointer(firth_printer *p, const firth_step *step) {
    const char *address = firth_c_alone(p, step->value), *name = firth_name_of(p, step->variable);
    const char *type = type_of(p, step->variable);
    firth_line(p, "%s%s = (%s *)(%s);", step->target ? "" : TEXT("%s *", type), name, type,
               address);
}

static const char *pointer_to(firth_printer *p, const firth_variable *output) {
    const char *name = firth_get(&p->names, &output->name);
    if (!name) {
        name = firth_fresh_name(p, TEXT("%s_at", output->name));
        firth_put(&p->names, &output->name, name);
    }
    return name;
}

static void print_outputs(firth_printer *p) {
    FIRTH_EACH (output, p->function->outputs)
        firth_line(p, "*%s = %s;", pointer_to(p, *output), firth_name_of(p, *output));
}

static void print_step(firth_printer *p, scopes *s, const firth_step *step, bool declares) {
    switch (step->kind) {
    case FIRTH_STEP_ASSIGN: print_assignment(p, step, declares); break;
    case FIRTH_STEP_IF: print_if(p, s, step); break;
    case FIRTH_STEP_FOR: print_for(p, s, step); break;
    case FIRTH_STEP_WHILE: print_while(p, s, step); break;
    case FIRTH_STEP_SWAP: print_swap(p, step); break;
    case FIRTH_STEP_CALL: print_call(p, step); break;
    case FIRTH_STEP_STREAMS: firth_print_streams(p, step); break;
    case FIRTH_STEP_EFFECT: firth_line(p, "%s;", firth_c_alone(p, step->value)); break;
    case FIRTH_STEP_POINT: print_pointer(p, step); break;
    case FIRTH_STEP_RETURN:
        if (firth_is_constant(step->value, 0)) print_outputs(p);
        firth_line(p, "return %s;", firth_c_alone(p, step->value));
        break;
    default: break;
    }
}

static void print_block(firth_printer *p, scopes *s, firth_block block) {
    firth_map in_block = {.arena = p->code->arena};
    firth_count_mentions(p->code, block, &in_block, 1);
    firth_location around = p->place;
    FIRTH_EACH (step, block) {
        p->place = (*step)->location.line ? (*step)->location : around;
        print_step(p, s, *step, declare_ahead(p, s, &in_block, *step));
    }
    p->place = around;
}

void firth_print_body(firth_printer *p, firth_variables declared, firth_block body) {
    scopes s = {{.arena = p->code->arena}, {.arena = p->code->arena}};
    firth_count_mentions(p->code, body, &s.total, 1);
    FIRTH_EACH (variable, declared)
        firth_put(&s.declared, *variable, *variable);
    print_block(p, &s, body);
}

static const char *parameters_of(firth_printer *p, const firth_function *f, bool is_entry) {
    firth_text list = {.arena = p->code->arena};
    firth_map written = {.arena = p->code->arena};
    if (!is_entry) find_written(f->body, &written);
    if (p->plan->gpu && !is_entry) firth_print(&list, "firth_gpu_run *gpu");
    FIRTH_EACH (each, f->parameters) {
        const firth_variable *v = *each;
        firth_print(&list, "%s", list.length ? ", " : "");
        if (v->rank && is_entry)
            firth_print(&list, "void *");
        else if (v->rank)
            firth_print(&list, "%s%s *%s",
                        v->ring || firth_get(&written, v) || v->role == FIRTH_TEMPORARY ||
                                v->role == FIRTH_OUTPUT
                            ? ""
                            : "const ",
                        type_of(p, v), f->is_optimised && !v->may_coincide ? "restrict " : "");
        else
            firth_print(&list, "%s ", type_of(p, v));
        firth_print(&list, "%s", firth_name_of(p, v));
    }
    FIRTH_EACH (output, f->outputs)
        firth_print(&list, "%s%s *%s%s", list.length ? ", " : "", type_of(p, *output),
                    (*output)->rank ? "*" : "", pointer_to(p, *output));
    return list.length ? firth_string(&list) : "void";
}

static const char *marks_of(const firth_printer *p, const firth_function *f) {
    switch (f->effort) {
    case FIRTH_MAY_VECTORISE: return p->may_approximate ? "FIRTH_SCALAR_KERNEL" : "FIRTH_KERNEL";
    case FIRTH_LEAST_EFFORT: return "FIRTH_KERNEL FIRTH_GLUE";
    case FIRTH_LEAVE_CONSTANTS: return "FIRTH_KERNEL FIRTH_UNHOISTED";
    default: return "FIRTH_KERNEL";
    }
}

static void print_function(firth_printer *p, const firth_function *f) {
    firth_begin_function(p, f);
    firth_map mentions = {.arena = p->code->arena};
    firth_variables declared = {0};
    firth_count_mentions(p->code, f->body, &mentions, 1);
    p->place = f->location;
    if (f->location.line) firth_line(p, "/* From line %d. */", f->location.line);
    firth_line(p, "%s %s %s(%s) {", marks_of(p, f), f->returns_status ? "int" : "void", f->name,
               parameters_of(p, f, false));
    p->indent++;
    if (p->plan->gpu) firth_line(p, "(void)gpu;");
    FIRTH_EACH (parameter, f->parameters) {
        FIRTH_PUSH(p->code->arena, declared, *parameter);
        if (!firth_tally(&mentions, *parameter))
            firth_line(p, "(void)%s;", firth_name_of(p, *parameter));
    }
    FIRTH_EACH (output, f->outputs) {
        FIRTH_PUSH(p->code->arena, declared, *output);
        firth_line(p, "%s %s%s = %s;", type_of(p, *output), (*output)->rank ? "*" : "",
                   firth_name_of(p, *output),
                   f->is_optimised || f->is_task ? TEXT("*%s", pointer_to(p, *output)) : "0");
    }
    firth_print_body(p, declared, f->body);
    if (!f->returns_status) print_outputs(p);
    p->indent--;
    firth_line(p, "}\n");
}

static void print_table(firth_printer *p, const firth_variable *table) {
    enum { PER_LINE = 8 };
    int64_t count = firth_element_count(p->code, table)->constant.integer;
    firth_print(p->out, "static const %s %s[] = {", type_of(p, table), firth_name_of(p, table));
    for (int64_t i = 0; i < count; i++) {
        firth_scalar value = firth_load_scalar(table->type, (const char *)table->table +
                                                                i * firth_type_size(table->type));
        firth_print(p->out, "%s%s,", i % PER_LINE ? " " : "\n    ",
                    firth_c_constant(p->code->arena, table->type, value));
    }
    firth_print(p->out, "%s\n};\n\n", count ? "" : "0");
}

void firth_print_plan(firth_text *out, const firth_plan *plan, const char *prefix,
                      bool may_approximate) {
    firth_printer p = {out, plan->code, plan, prefix, may_approximate, .indent = 0};
    firth_map printed = {.arena = plan->code->arena};
    FIRTH_EACH (f, plan->functions) {
        firth_variables named = firth_named_in(plan->code, (*f)->body);
        FIRTH_EACH (table, named) {
            if ((*table)->role != FIRTH_DATA || firth_get(&plan->in_arena, *table) ||
                firth_get(&printed, *table))
                continue;
            firth_put(&printed, *table, *table);
            print_table(&p, *table);
        }
    }
    FIRTH_EACH (f, plan->functions)
        print_function(&p, *f);
}

void firth_print_prototype(firth_text *out, const firth_plan *plan) {
    firth_printer printer = {out, plan->code, plan, .indent = 0}, *p = &printer;
    const firth_function *f = firth_main_function(plan);
    firth_begin_function(p, f);
    firth_line(p, "FIRTH_KERNEL %s %s(%s);", f->returns_status ? "int" : "void", f->name,
               parameters_of(p, f, false));
}

const char *firth_print_run(firth_printer *p, const char *function, const char *arguments,
                            const char *prefix) {
    const char *mode = firth_fresh_name(p, "mode"), *status = firth_fresh_name(p, "status");
    firth_line(p, "const firth_fp_mode %s = firth_hold_traps();", mode);
    if (p->plan->gpu) {
        firth_line(p, "firth_gpu_run *gpu = firth_gpu->begin(&%s_gpu_code);", prefix);
        firth_line(p, "int %s = firth_gpu->end(gpu, !gpu ? 0 : %s(gpu%s%s));", status, function,
                   *arguments ? ", " : "", arguments);
    } else {
        firth_line(p, "int %s = %s(%s);", status, function, arguments);
    }
    firth_line(p, "firth_set_fp_mode(%s);", mode);
    return status;
}

void firth_print_entry(firth_text *out, const firth_plan *plan, const char *name,
                       const char *prefix) {
    firth_printer printer = {out, plan->code, plan, .indent = 0}, *p = &printer;
    const firth_function *run = firth_main_function(plan);
    firth_begin_function(p, run);
    firth_line(p, "FIRTH_ENTRY int %s(%s) {", name, parameters_of(p, run, true));
    firth_text list = {.arena = p->code->arena};
    FIRTH_EACH (each, run->parameters)
        firth_print(&list, "%s%s%s", list.length ? ", " : "",
                    (*each)->rank && plan->gpu ? TEXT("(%s *)", type_of(p, *each)) : "",
                    firth_name_of(p, *each));
    FIRTH_EACH (output, run->outputs)
        firth_print(&list, "%s%s", list.length ? ", " : "", pointer_to(p, *output));
    p->indent++;
    firth_line(p, "if (!firth_cpu_is_supported()) return 1;");
    const char *status = firth_print_run(p, run->name, firth_string(&list), prefix);
    firth_line(p, "return %s;", status);
    p->indent--;
    firth_line(p, "}\n");
}
