#include "front/c/capture.h"

#include "front/c/usage.h"

#include <ctype.h>
#include <string.h>

static const char arrow[] = "->";

bool firth_c_is_question(const firth_parameter *parameter) {
    return strchr(parameter->name, ' ');
}

static bool is_in_path(char c) {
    return isalnum((unsigned char)c) || c < 0 || strchr("_$.->", c);
}

/* The pointers that an expression follows, each before those behind it: m and m->a for m->a->n. */
static firth_strings pointers_in(firth_arena *arena, const char *text) {
    firth_strings pointers = {0};
    for (const char *end = strstr(text, arrow); end; end = strstr(end + 1, arrow)) {
        const char *start = end;
        while (start > text && is_in_path(start[-1]))
            start--;
        FIRTH_PUSH(arena, pointers, firth_format(arena, "%.*s", (int)(end - start), start));
    }
    return pointers;
}

int firth_c_depth_of(const firth_c_slot *slot) {
    int depth = 0;
    for (const char *at = strstr(slot->text, arrow); at; at = strstr(at + 1, arrow))
        depth++;
    return depth;
}

/* What holds the slot's elements: p for p[].x. */
static const char *holder_of(firth_arena *arena, const firth_c_slot *slot) {
    return firth_format(arena, "%.*s", (int)strcspn(slot->text, "["), slot->text);
}

static bool names_path(const char *text, const char *path, size_t length) {
    for (const char *at = text; *at; at++)
        if (strncmp(at, path, length) == 0 && (at == text || !is_in_path(at[-1])) &&
            (at[length] == ',' || at[length] == ')'))
            return true;
    return false;
}

bool firth_c_is_compared(const firth_c_captive *captive, const firth_c_slot *slot) {
    FIRTH_EACH (parameter, captive->entry.graph->parameters)
        if (strstr(parameter->name, "FIRTH_DISTANCE(") &&
            names_path(parameter->name, slot->text, strcspn(slot->text, "[")))
            return true;
    return false;
}

/* What cannot be captured */

#define REFUSE(f, location, format, ...)                                                           \
    firth_fail(error, location, FIRTH_BAD_INPUT, "`%s` cannot be captured: " format, (f)->name,    \
               __VA_ARGS__)

static bool has_slot_behind(const firth_c_entry *entry, const char *pointer, size_t length) {
    FIRTH_EACH (slot, entry->slots)
        if (strncmp(slot->text, pointer, length) == 0 && strchr("-[", slot->text[length]))
            return true;
    return false;
}

static firth_status check_tested_pointers(const c_definition *f, const firth_c_entry *entry,
                                          firth_error *error) {
    FIRTH_EACH (parameter, entry->graph->parameters) {
        const char *name = parameter->name, *end = strstr(name, FIRTH_C_IS_NULL);
        if (end && !has_slot_behind(entry, name, (size_t)(end - name)))
            return REFUSE(f, f->location, "it tests `%.*s`, but uses nothing that it points at",
                          (int)(end - name), name);
    }
    return FIRTH_OK;
}

static firth_status check_globals(firth_c_unit *unit, const c_definition *f,
                                  const firth_c_entry *entry, firth_error *error) {
    c_usage usage = firth_c_find_usage(unit->arena, f);
    FIRTH_EACH (each, usage.globals) {
        const c_variable *global = *each;
        size_t length = strlen(global->name);
        FIRTH_EACH (slot, entry->slots)
            if (global->order > f->order && firth_is_same_place(slot->location, global->location) &&
                strncmp(slot->text, global->name, length) == 0)
                return REFUSE(f, global->location, "declare `%s` before it", global->name);
    }
    return FIRTH_OK;
}

/* Where its body begins, just after the brace; or -1 if a macro or a header holds that. */
static int find_top(const firth_c_unit *unit, const c_definition *f) {
    c_range text = f->body->text;
    if (text.file != unit->main) return -1;
    int token = firth_c_token_at(text.file, text.begin);
    return firth_c_token_is(text.file, token, "{") ? text.file->tokens.items[token].offset + 1 : -1;
}

/* The text */

/* A parameter may be in a register. */
static const char *address_of(firth_arena *arena, const c_definition *f, const firth_c_slot *slot) {
    if (slot->rank) return holder_of(arena, slot);
    FIRTH_EACH (parameter, f->parameters)
        if (strcmp((*parameter)->name, slot->text) == 0)
            return firth_format(arena, "&(__typeof__(%s)){%s}", slot->text, slot->text);
    return firth_format(arena, "&%s", slot->text);
}

/* Prints the value, unless one of the pointers that it follows is NULL. */
static void print_guarded(firth_text *out, const char *path, bool gives_depth, const char *value) {
    firth_strings pointers = pointers_in(out->arena, path);
    firth_print(out, "\n        ");
    for (int i = 0; i < pointers.count; i++)
        firth_print(out, "!%s ? %d : ", pointers.items[i], gives_depth ? i + 1 : 0);
    firth_print(out, "%s,", value);
}

/* It is a declaration, since others may follow it. */
static const char *print_prologue(firth_arena *arena, const c_definition *f,
                                  const firth_c_entry *entry) {
    firth_text addresses = {.arena = arena}, depths = addresses, answers = addresses;
    FIRTH_EACH (slot, entry->slots) {
        print_guarded(&addresses, slot->text, false,
                      firth_format(arena, "(const void *)%s", address_of(arena, f, slot)));
        print_guarded(&depths, slot->text, true, "0");
    }
    FIRTH_EACH (parameter, entry->graph->parameters)
        if (firth_c_is_question(parameter))
            print_guarded(&answers, parameter->name, false, parameter->name);
    return firth_format(
        arena,
        "    const int firth_captured __attribute__((__unused__)) = firth_capture_is_due() &&\n"
        "        __extension__ firth_capture_call((const void *const[]){%s 0},\n"
        "        (const int[]){%s 0},\n        (const long long[]){%s 0});\n",
        firth_string(&addresses), firth_string(&depths), firth_string(&answers));
}

firth_status firth_c_capture(firth_c_unit *unit, const firth_c_function *function,
                             firth_c_captive *captive, firth_error *error) {
    c_definition *f = function->definition;
    int top = find_top(unit, f);
    if (top < 0) return REFUSE(f, f->location, "%s", "its body is in a header or a macro");
    *captive = (firth_c_captive){0};
    firth_c_entry *entry = &captive->entry;
    firth_c_wishes wishes = {.is_rehearsed = true, .undefined = &captive->undefined};
    firth_error why;
    if (firth_c_describe_subject(unit, function, &wishes, entry, &why) != FIRTH_OK)
        return REFUSE(f, f->location, "%s", why.message + why.reason_offset);
    if (!entry->graph) return REFUSE(f, entry->refusal_location, "%s", entry->refusal);
    FIRTH_TRY(check_tested_pointers(f, entry, error));
    FIRTH_TRY(check_globals(unit, f, entry, error));

    unit->prologue = (c_insertion){top, print_prologue(unit->arena, f, entry)};
    f->body->refusal = firth_format(unit->arena, "the calls of `%s` are captured", f->name);
    f->body->is_serial_c = false;
    return FIRTH_OK;
}
