#include "sources/tables/heading.h"

#include "base/dictionary.h"
#include "base/spelling.h"
#include "sources/contents.h"

#include <stdlib.h>
#include <string.h>

enum { NONE = -1, SEVERAL = -2, MOST_LISTED = 24, MOST_COMMAS_IN_NAME = 8 };

typedef struct picker {
    firth_arena *arena;
    const firth_heading *heading;
    firth_dictionary exact, folded; /* names to their columns, or to SEVERAL */
    const char *doubtful;           /* a name that several columns have */
    firth_picks taken;
    bool *is_left_out;
    bool takes_any;
    firth_error *error;
} picker;

static bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

const char *firth_fold_name(firth_arena *arena, firth_bytes name) {
    char *folded = firth_allocate(arena, name.length + 1, 1), *to = folded;
    for (size_t i = 0; i < name.length; i++) {
        char c = name.start[i];
        bool is_hyphen = c == '-' && i && i + 1 < name.length && is_letter(name.start[i - 1]) &&
                         is_letter(name.start[i + 1]);
        if (firth_starts_with((firth_bytes){name.start + i, name.length - i}, "\u00a0"))
            i++;
        else if (!is_hyphen && !strchr(" \t\r\n_", c))
            *to++ = (char)(is_letter(c) ? c | ('a' - 'A') : c);
    }
    return folded;
}

static void enter_name(firth_dictionary *names, const char *name, int column) {
    int *known = firth_look_up(names, name);
    if (known)
        *known = SEVERAL;
    else if (*name)
        firth_enter_word(names, name, firth_duplicate(names->arena, &column, 1, sizeof column));
}

static int find_column(picker *p, firth_bytes name) {
    if (name.length >= 2 && name.start[0] == '"' && name.start[name.length - 1] == '"')
        name = (firth_bytes){name.start + 1, name.length - 2};
    const char *folded = firth_fold_name(p->arena, name);
    const int *known = firth_look_up_bytes(&p->exact, name);
    if (!known) known = firth_look_up(&p->folded, folded);
    if (known && *known == SEVERAL)
        p->doubtful = firth_format(p->arena, "%.*s", (int)name.length, name.start);
    if (known) return *known == SEVERAL ? NONE : *known;
    long number = folded[strspn(folded, "0123456789")] ? 0 : strtol(folded, NULL, 10);
    return number >= 1 && number <= p->heading->names.count ? (int)number - 1 : NONE;
}

/* A name, or two with dots between them. An end that is left out is the table's. */
static bool find_range(picker *p, firth_bytes item, int *first, int *last) {
    *first = *last = find_column(p, item);
    for (size_t at = 0; (*first == NONE || *last == NONE) && at + 1 < item.length; at++) {
        if (memcmp(item.start + at, "..", 2) != 0) continue;
        firth_bytes to = {item.start + at + 2, item.length - at - 2};
        *first = at ? find_column(p, (firth_bytes){item.start, at}) : 0;
        *last = to.length ? find_column(p, to) : p->heading->names.count - 1;
        while (!at && *first < *last && !p->heading->is_in_all[*first])
            ++*first;
    }
    return *first != NONE && *last != NONE;
}

static bool pick_item(picker *p, firth_bytes item) {
    int first, last;
    bool is_taken = find_range(p, item, &first, &last);
    if (!is_taken &&
        (!firth_starts_with(item, "-") ||
         !find_range(p, (firth_bytes){item.start + 1, item.length - 1}, &first, &last)))
        return false;
    p->takes_any |= is_taken;
    for (int column = first;; column += first < last ? 1 : -1) {
        if (is_taken) FIRTH_PUSH(p->arena, p->taken, column);
        p->is_left_out[column] |= !is_taken;
        if (column == last) return true;
    }
}

/* Up to the next comma that is not in quotes. */
static size_t measure_item(const char *list) {
    size_t length = 0;
    for (bool is_quoted = false; list[length] && (is_quoted || list[length] != ','); length++)
        is_quoted ^= list[length] == '"';
    return length;
}

static const char *show(firth_arena *arena, const char *name) {
    return firth_excerpt(arena, name, strlen(name));
}

static const char *list_names(firth_arena *arena, firth_strings names) {
    firth_strings shown = {0};
    for (int i = 0; i < names.count && i < MOST_LISTED; i++)
        FIRTH_PUSH(arena, shown, firth_format(arena, "'%s'", show(arena, names.items[i])));
    if (names.count == shown.count) return firth_join(arena, shown);
    return firth_format(arena, "%s and %d more", firth_join(arena, shown),
                        names.count - shown.count);
}

static firth_status fail_item(const picker *p, const char *item) {
    const firth_heading *h = p->heading;
    if (p->doubtful)
        return firth_fail(p->error, h->place, FIRTH_BAD_INPUT,
                          "several columns are named '%s'; take one by its number, from 1",
                          show(p->arena, p->doubtful));
    if (!h->has_names)
        return firth_fail(p->error, h->place, FIRTH_BAD_INPUT,
                          "there is no column '%s': the table has no header, so its columns are "
                          "numbered from 1 to %d",
                          show(p->arena, item), h->names.count);
    return firth_fail(p->error, h->place, FIRTH_BAD_INPUT,
                      "there is no column '%s'; the header has %s%s", show(p->arena, item),
                      list_names(p->arena, h->names),
                      firth_suggest_names(p->arena, item, h->names));
}

/* An item that names nothing may be the start of a name that has commas. */
static firth_status pick_list(picker *p, const char *list) {
    for (size_t length;; list += length + 1) {
        list += strspn(list, " ");
        length = measure_item(list);
        for (int commas = 0; !pick_item(p, (firth_bytes){list, length}); commas++) {
            if (!list[length] || commas == MOST_COMMAS_IN_NAME)
                return fail_item(p, firth_format(p->arena, "%.*s", (int)measure_item(list), list));
            length += 1 + measure_item(list + length + 1);
        }
        if (!list[length]) return FIRTH_OK;
    }
}

firth_status firth_pick_columns(firth_arena *arena, const firth_heading *heading, const char *list,
                                firth_picks *picks, firth_error *error) {
    int width = heading->names.count;
    picker p = {arena,
                heading,
                .exact.arena = arena,
                .folded.arena = arena,
                .is_left_out = FIRTH_NEW_ARRAY(arena, bool, width),
                .error = error};
    for (int column = 0; list && column < width; column++) {
        const char *name = heading->names.items[column];
        enter_name(&p.exact, name, column);
        enter_name(&p.folded, firth_fold_name(arena, firth_bytes_of(name)), column);
    }
    if (list) FIRTH_TRY(pick_list(&p, list));
    for (int column = 0; !p.takes_any && column < width; column++)
        if (heading->is_in_all[column]) FIRTH_PUSH(arena, p.taken, column);
    *picks = (firth_picks){0};
    FIRTH_EACH (column, p.taken)
        if (!p.is_left_out[*column]) FIRTH_PUSH(arena, *picks, *column);
    if (picks->count) return FIRTH_OK;
    return firth_fail(error, heading->place, FIRTH_BAD_INPUT, "no column is left to take");
}

const char *firth_first_listed(firth_arena *arena, const char *list) {
    list += *list == '-';
    size_t length = measure_item(list);
    const char *dots = strstr(list, "..");
    if (dots && dots < list + length) length = (size_t)(dots - list);
    bool is_quoted = length >= 2 && *list == '"';
    return firth_format(arena, "%.*s", (int)length - 2 * is_quoted, list + is_quoted);
}
