#include "steer/helpers.h"

#include <string.h>

bool firth_has_entries(const firth_steering *s, const char *function) {
    for (int i = 0; s && s->file && i < s->file->entries.count; i++) {
        const char *owner = s->file->entries.items[i].title.owner;
        if (owner && strcmp(owner, function) == 0) return true;
    }
    return false;
}

void firth_pin_changes(firth_steering *s, const firth_steering *trial) {
    FIRTH_EACH (steered, trial->topics)
        if ((*steered)->is_changed) FIRTH_PUSH(s->arena, s->pinned, *steered);
}

bool firth_is_pinned(const firth_steering *s, const char *function) {
    for (int i = 0; s && i < s->pinned.count; i++)
        if (strcmp(s->pinned.items[i]->topic.title.owner, function) == 0) return true;
    return false;
}

static bool has_loop(const firth_steered *steered, firth_location loop) {
    FIRTH_EACH (own, steered->loops)
        if (firth_is_same_place(*own, loop)) return true;
    return firth_is_same_place(steered->place, loop);
}

bool firth_has_changes(const firth_steering *s, firth_bookmark bookmark) {
    for (int i = bookmark.topics; s && i < s->topics.count; i++)
        if (s->topics.items[i]->is_changed) return true;
    return false;
}

const char *firth_find_pinned(const firth_steering *s, firth_bookmark bookmark,
                              firth_location loop) {
    if (!s) return NULL;
    for (int i = bookmark.topics; i < s->topics.count; i++)
        if (s->topics.items[i]->is_changed && s->topics.items[i]->entry) return NULL;
    FIRTH_EACH (pinned, s->pinned)
        if (strcmp((*pinned)->topic.title.owner, s->function) != 0 && has_loop(*pinned, loop))
            return (*pinned)->topic.title.owner;
    return NULL;
}
