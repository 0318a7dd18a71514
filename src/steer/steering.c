#include "steer/steering.h"

#include "ir/walk.h"

#include <string.h>

firth_steering *firth_start_steering(firth_arena *arena, const firth_schedule_file *file,
                                     firth_survey *survey,
                                     void (*show_steps)(firth_text *, firth_code *, firth_block)) {
    if (!file && !survey) return NULL;
    if (survey) arena = survey->arena;
    firth_steering *s = FIRTH_NEW(arena, firth_steering);
    *s = (firth_steering){arena,
                          file,
                          survey,
                          show_steps,
                          .reasons = {.arena = arena},
                          .harmless = {.arena = arena},
                          .loops = {.arena = arena},
                          .stem_counts = {.arena = arena},
                          .titled = {.arena = arena}};
    return s;
}

void firth_steer_function(firth_steering *s, const char *path, const char *name, bool is_compiled) {
    if (!s) return;
    s->path = path;
    s->function = name;
    if (!is_compiled) FIRTH_PUSH(s->arena, s->passed_over, name);
}

firth_bookmark firth_bookmark_of(const firth_steering *s) {
    return s ? (firth_bookmark){s->stems.count, s->topics.count} : (firth_bookmark){0};
}

void firth_go_back(firth_steering *s, firth_bookmark bookmark) {
    if (!s) return;
    for (int i = bookmark.topics; i < s->topics.count; i++) {
        const firth_steered *dropped = s->topics.items[i];
        firth_enter_word(&s->titled, firth_key_of_title(s->arena, dropped->topic.title), NULL);
        if (dropped->entry && dropped->is_followed && !dropped->is_changed &&
            !dropped->entry->choices.count)
            firth_put(&s->harmless, dropped->entry, dropped);
    }
    while (s->stems.count > bookmark.stems)
        --*s->stems.items[--s->stems.count];
    s->topics.count = bookmark.topics;
}

/* Names. */

/* `node "conv1" (Conv)` is `conv1 (Conv)`. */
static const char *owner_at(const firth_steering *s, firth_arena *arena, firth_location location) {
    static const char word[] = "node ";
    if (s->function || !location.node) return s->function;
    firth_text name = {.arena = arena};
    const char *at = location.node;
    for (at += strncmp(at, word, strlen(word)) == 0 ? strlen(word) : 0; *at; at++)
        if (*at != '"') firth_append(&name, at, 1);
    return firth_string(&name);
}

typedef struct source_loop {
    const char *function, *name;
} source_loop;

static const char *key_of_place(firth_arena *arena, firth_location at) {
    return firth_format(arena, "%d:%d:%s", at.line, at.column, at.file ? at.file : "");
}

void firth_add_source_loop(firth_steering *s, firth_location location, const char *function,
                           const char *name) {
    const char *key = key_of_place(s->arena, location);
    if (firth_look_up(&s->loops, key)) return;
    source_loop loop = {function, name};
    firth_enter_word(&s->loops, key, firth_duplicate(s->arena, &loop, 1, sizeof loop));
}

const char *firth_name_kernel(firth_code *c, const firth_step *loop, const char *kind) {
    firth_steering *s = c->steering;
    const source_loop *written = firth_look_up(&s->loops, key_of_place(c->arena, loop->location));
    const char *stem = written ? written->name : kind;
    if (written && strcmp(written->function, s->function) != 0)
        stem = firth_format(c->arena, "%s:%s", written->function, stem);
    const char *owner = owner_at(s, c->arena, loop->location);
    const char *key = firth_format(s->arena, "%s %s", stem, owner ? owner : "");
    int *count = firth_look_up(&s->stem_counts, key);
    if (!count) firth_enter_word(&s->stem_counts, key, count = FIRTH_NEW(s->arena, int));
    FIRTH_PUSH(s->arena, s->stems, count);
    return ++*count == 1 ? stem : firth_format(c->arena, "%s@%d", stem, *count);
}

/* Topics. */

const firth_schedule_entry *firth_entry_for(const firth_steering *s, const char *owner,
                                            const char *kernel) {
    return s->file ? firth_find_schedule_entry(s->arena, s->file, s->path, owner, kernel) : NULL;
}

const firth_schedule_entry *firth_entry_of(const firth_steering *s, firth_location location,
                                           const char *kernel) {
    return firth_entry_for(s, owner_at(s, s->arena, location), kernel);
}

firth_steered *firth_open_topic(firth_steering *s, firth_location location, const char *kernel) {
    firth_title title = {firth_as_utf8(s->arena, firth_base_name(s->path)),
                         owner_at(s, s->arena, location), kernel};
    const firth_schedule_entry *entry = firth_entry_for(s, title.owner, kernel);
    if (entry) title.source = entry->title.source;
    const char *key = firth_key_of_title(s->arena, title);
    firth_steered *known = firth_look_up(&s->titled, key);
    if (known) return known;
    firth_location place = location;
    const char **texts[] = {&title.source, &title.owner, &title.kernel, &location.file,
                            &location.node};
    for (int i = 0; i < FIRTH_COUNT(texts); i++)
        *texts[i] = firth_copy_string(s->arena, *texts[i]);
    firth_steered *added = FIRTH_NEW(s->arena, firth_steered);
    *added =
        (firth_steered){{title, .location = location}, s->path, .entry = entry, .place = place};
    FIRTH_PUSH(s->arena, s->topics, added);
    firth_enter_word(&s->titled, key, added);
    return added;
}

firth_steered *firth_open_kernel(firth_code *c, const char *name, firth_block loops) {
    firth_steering *s = c->steering;
    s->current = firth_open_topic(s, loops.items[0]->location, name);
    firth_block all = firth_all_steps(c, loops);
    FIRTH_EACH (step, all)
        if ((*step)->kind == FIRTH_STEP_FOR && s->function)
            FIRTH_PUSH(s->arena, s->current->loops, (*step)->location);
    return s->current;
}

void firth_note_change(firth_steering *s, firth_steered *steered) {
    steered->is_changed = true;
    s->changes++;
}

void firth_refuse_entry(firth_steering *s, firth_steered *kernel, const firth_error *reason) {
    kernel->is_refused = true;
    firth_note_change(s, kernel);
    if (kernel->is_misfit && firth_get(&s->reasons, kernel->entry)) return;
    firth_put(&s->reasons, kernel->entry, firth_duplicate(s->arena, reason, 1, sizeof *reason));
}

firth_notes firth_steering_notes(const firth_steering *s, firth_bookmark bookmark) {
    firth_notes notes = {0};
    for (int i = bookmark.topics; s && s->file && i < s->topics.count; i++) {
        const firth_steered *steered = s->topics.items[i];
        const char *path = s->file->path;
        firth_strings texts = {0};
        if (steered->entry && steered->entry->tree)
            FIRTH_PUSH(s->arena, texts,
                       firth_format(s->arena, "scheduled by %s:%d", path, steered->entry->line));
        FIRTH_EACH (question, steered->topic.questions)
            if (question->setting)
                FIRTH_PUSH(s->arena, texts,
                           firth_format(s->arena, "%s=%d from %s:%d", question->name,
                                        question->answer, path, question->setting->line));
        if (texts.count)
            FIRTH_PUSH(s->arena, notes,
                       (firth_note){steered->place, firth_join(s->arena, texts), true});
    }
    return notes;
}
