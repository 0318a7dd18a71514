#include "base/spelling.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST = 200, MOST_SUGGESTED = 3, SHORTEST_PART = 3 };

static int least(int a, int b) {
    return a < b ? a : b;
}

/* How many letters must be added, dropped or changed. Case is ignored. */
static int count_edits(const char *a, const char *b) {
    int row[LONGEST + 1], length = (int)strnlen(b, LONGEST);
    for (int j = 0; j <= length; j++)
        row[j] = j;
    for (int i = 0; i < LONGEST && a[i]; i++)
        for (int j = 0, diagonal = row[0]++; j < length; j++) {
            int changed = diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]));
            diagonal = row[j + 1];
            row[j + 1] = least(changed, least(row[j], diagonal) + 1);
        }
    return row[length];
}

const char *firth_suggest_names(firth_arena *arena, const char *name, firth_strings candidates) {
    int length = (int)strnlen(name, LONGEST), best = (length + 2) / 3;
    firth_strings nearest = {0}, longer = {0};
    FIRTH_EACH (candidate, candidates) {
        int edits = count_edits(name, *candidate);
        if (length >= SHORTEST_PART && strstr(*candidate, name))
            FIRTH_PUSH(arena, longer, *candidate);
        if (edits > best || edits >= length) continue;
        if (edits < best) nearest.count = 0;
        best = edits;
        FIRTH_PUSH(arena, nearest, *candidate);
    }
    firth_strings near = nearest.count ? nearest : longer;
    firth_text text = {.arena = arena};
    for (int i = 0, count = least(near.count, MOST_SUGGESTED); i < count; i++)
        firth_print(&text, "%s'%s'%s", i ? " or " : "; did you mean ",
                    firth_printable(arena, near.items[i]), i == count - 1 ? "?" : "");
    return firth_string(&text);
}
