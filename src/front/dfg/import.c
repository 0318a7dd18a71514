#include "front/dfg/import.h"

#include "front/dfg/lower/lowering.h"

#include <inttypes.h>

enum { MOST_MIB = 256 };

static void describe(dfg_module *m, firth_error *error, firth_location where, const char *format,
                     va_list arguments) {
    firth_text reason = {.arena = m->arena};
    firth_vprint(&reason, format, arguments);
    firth_describe(error, where, "%s", firth_string(&reason));
}

void firth_dfg_refuse(dfg_module *m, firth_location where, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    describe(m, m->error, where, format, arguments);
    va_end(arguments);
    m->status = FIRTH_BAD_INPUT;
    longjmp(m->leave, 1);
}

void firth_dfg_obstruct(dfg_module *m, firth_location where, firth_status status,
                        const char *format, ...) {
    if (m->network->obstacle) return;
    firth_error *obstacle = FIRTH_NEW(m->arena, firth_error);
    va_list arguments;
    va_start(arguments, format);
    describe(m, obstacle, where, format, arguments);
    va_end(arguments);
    m->network->obstacle = obstacle;
    m->network->obstacle_status = status;
}

const char *firth_dfg_place(dfg_module *m, firth_location where) {
    return firth_format(m->arena, "%s:%d:%d", where.file, where.line, where.column);
}

const char *firth_dfg_count(dfg_module *m, int64_t count, const char *noun) {
    return firth_format(m->arena, "%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

static void enter_rules(dfg_module *m) {
    const dfg_rule *const tables[] = {
        firth_dfg_arith_rules,  firth_dfg_cast_rules,      firth_dfg_dfg_rules,
        firth_dfg_func_rules,   firth_dfg_math_rules,      firth_dfg_memory_rules,
        firth_dfg_scf_rules,    firth_dfg_reduction_rules, firth_dfg_slice_rules,
        firth_dfg_vector_rules, firth_dfg_mask_rules,      firth_dfg_parallel_rules,
        firth_dfg_view_rules,
    };
    for (int i = 0; i < FIRTH_COUNT(tables); i++)
        for (const dfg_rule *rule = tables[i]; rule->name; rule++)
            firth_enter_word(&m->rules, rule->name, rule);
    firth_enter_word(&m->rules, "return", firth_look_up(&m->rules, "func.return"));
    firth_enter_word(&m->rules, "call", firth_look_up(&m->rules, "func.call"));
}

static bool can_be_top(const dfg_definition *d) {
    return d->is_network || d->sort == DFG_PROCESS;
}

static const dfg_definition *find_top(dfg_module *m, const firth_dfg_source *source) {
    const dfg_definition *top = NULL;
    firth_strings names = {0};
    FIRTH_EACH (d, m->definitions) {
        if (!(*d)->is_network) continue;
        FIRTH_PUSH(m->arena, names, (*d)->name);
        if (!(*d)->is_embedded) top = *d;
    }
    if (!source->top) return top;
    top = firth_look_up(&m->symbols, source->top + (*source->top == '@'));
    if (top && can_be_top(top)) return top;
    firth_dfg_refuse(m, firth_in_file(source->path),
                     "there is no network '%s'; the file defines %s", source->top,
                     names.count ? firth_join(m->arena, names) : "none");
}

static const firth_network *import(dfg_module *m, const firth_dfg_source *source,
                                   const firth_text *text) {
    enter_rules(m);
    firth_dfg_parse_module(m, source->path, (firth_bytes){firth_string(text), text->length});
    const dfg_definition *top = find_top(m, source);
    if (!top) return NULL;
    firth_network *network = m->network = FIRTH_NEW(m->arena, firth_network);
    firth_dfg_lower(m, source, network, firth_dfg_elaborate(m, top, network));
    return network;
}

firth_status firth_dfg_import(firth_arena *arena, const firth_dfg_source *source,
                              const firth_network **network, firth_error *error) {
    firth_text text;
    *network = NULL;
    FIRTH_TRY(firth_read_bounded_file(arena, source->path, MOST_MIB, &text, error));
    dfg_module *m = FIRTH_NEW(arena, dfg_module);
    m->arena = m->types.arena = m->symbols.arena = m->rules.arena = arena;
    m->error = error;
    if (setjmp(m->leave)) return m->status;
    *network = import(m, source, &text);
    return FIRTH_OK;
}
