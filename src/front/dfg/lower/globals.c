/* A global that some process writes is that process's state. Any other is a table that the user
 * gives, or a constant if nothing outside its function could name it. */
#include "front/dfg/lower/lowering.h"

#include <string.h>

dfg_global *firth_dfg_find_global(dfg_lowering *l, const firth_c_input *about) {
    const char *key = firth_format(l->arena, "%p %s", about->identity, about->name);
    dfg_global *global = firth_look_up(&l->globals, key);
    if (global) return global;
    global = FIRTH_NEW(l->m->arena, dfg_global);
    *global = (dfg_global){*about, .table = -1};
    firth_enter_word(&l->globals, firth_copy_string(l->m->arena, key), global);
    return global;
}

static dfg_store *rehearse_store(dfg_lowering *l, dfg_global *global) {
    const firth_c_input *about = &global->about;
    bool is_known = false;
    FIRTH_EACH (known, l->needs->globals)
        is_known |= *known == global;
    if (!is_known) FIRTH_PUSH(l->m->arena, l->needs->globals, global);
    int64_t length = about->form.extents[0] < 0 ? 1 : firth_form_length(&about->form);
    dfg_store *store = firth_dfg_new_store(l, about->form.type, length, about->name);
    store->global = global;
    firth_put(&l->stores, global, store);
    return store;
}

dfg_store *firth_dfg_global_store(dfg_lowering *l, dfg_global *global) {
    dfg_store *store = firth_get(&l->stores, global);
    if (store) return store;
    if (l->is_rehearsal) return rehearse_store(l, global);
    const firth_c_input *about = &global->about;
    const firth_form *form = &about->stored;
    int64_t length = firth_form_length(form);
    const void *elements = about->initial;
    if (!elements)
        elements = firth_allocate(l->arena, (size_t)length, (size_t)firth_type_size(form->type));
    store = firth_dfg_hold(l, firth_table(l->g, form->type, form->rank, form->extents, elements),
                           length);
    store->is_constant = true;
    return store;
}

static const char *spell_type(firth_arena *arena, const firth_c_input *about) {
    firth_text text = {.arena = arena};
    const firth_form *form = &about->form;
    firth_print(&text, "%s%s", firth_c_type_name(form->type),
                !about->is_pointer ? ""
                : form->rank > 1   ? " (*)"
                                   : " *");
    for (int axis = about->is_pointer; axis < form->rank; axis++)
        firth_print(&text, form->extents[axis] < 0 ? "[]" : "[%lld]",
                    (long long)form->extents[axis]);
    return firth_string(&text);
}

static void add_table(dfg_lowering *l, dfg_global *global) {
    const firth_c_input *about = &global->about;
    firth_label label = {about->name, about->location, about->form, spell_type(l->m->arena, about)};
    FIRTH_EACH (input, l->network->inputs)
        if (strcmp(input->name, about->name) == 0)
            firth_dfg_obstruct(l->m, about->location, FIRTH_BAD_INPUT,
                               "the table `%s` has the name of an input of `@%s` (%s); rename one",
                               about->name, l->network->name,
                               firth_dfg_place(l->m, input->location));
    global->table = l->network->tables.count;
    FIRTH_PUSH(l->m->arena, l->network->tables,
               (firth_lookup){label, about->initial, global->least_length, about->address});
}

void firth_dfg_settle_globals(dfg_lowering *l, const firth_instance *process, dfg_globals globals) {
    FIRTH_EACH (each, globals) {
        dfg_global *global = *each;
        if (global->is_written && global->user)
            firth_dfg_obstruct(
                l->m, global->about.location, FIRTH_BAD_INPUT,
                "`%s` is written, and both %s (%s) and %s (%s) use it, but processes "
                "share nothing; give each its own, or carry it with iter_args",
                global->about.name, global->user->name,
                firth_dfg_place(l->m, global->user->location), process->name,
                firth_dfg_place(l->m, process->location));
        global->user = process;
        if (!global->is_written && !global->about.is_private && global->table < 0)
            add_table(l, global);
    }
}
