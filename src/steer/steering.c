#include "steer/steering.h"

#include "base/spelling.h"
#include "ir/walk.h"
#include "steer/ask.h"

#include <ctype.h>
#include <string.h>

firth_steering *firth_start_steering(firth_arena *arena, const firth_schedule_file *file,
                                     firth_survey *survey,
                                     void (*show_steps)(firth_text *, firth_code *, firth_block)) {
    if (!file && !survey) return NULL;
    if (survey) arena = survey->arena;
    firth_steering *s = FIRTH_NEW(arena, firth_steering);
    *s = (firth_steering){
        arena, file, survey, show_steps, .reasons = {.arena = arena}, .harmless = {.arena = arena}};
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
        if (dropped->entry && dropped->is_followed && !dropped->is_changed &&
            !dropped->entry->choices.count)
            firth_put(&s->harmless, dropped->entry, dropped);
    }
    s->stems.count = bookmark.stems;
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

static unsigned hash_of(const char *name) {
    unsigned hash = 2166136261U;
    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * 16777619U;
    return hash;
}

static const char *name_result(firth_code *c, firth_block loop) {
    enum { LONGEST = 24 };
    firth_variables changed = firth_changed_in(c, loop), declared = firth_declared_in(c, loop);
    const char *name = "loop";
    for (int i = changed.count - 1; i >= 0; i--)
        if (changed.items[i]->rank && !firth_is_among(declared, changed.items[i]))
            name = changed.items[i]->name;
    firth_text plain = {.arena = c->arena};
    for (; *name && plain.length < LONGEST; name++)
        firth_append(&plain, isalnum((unsigned char)*name) ? name : "_", 1);
    return firth_string(&plain);
}

const char *firth_name_kernel(firth_code *c, firth_step *loop) {
    firth_steering *s = c->steering;
    firth_block one = firth_single(c, loop);
    firth_variables named = firth_named_in(c, one), changed = firth_changed_in(c, one);
    unsigned hash = 0;
    /* Which arrays a model's kernel reads depends on whether its weights may be replaced. */
    FIRTH_EACH (each, named)
        if ((*each)->rank ? s->function != NULL
                          : (*each)->role == FIRTH_INDEX && firth_is_among(changed, *each))
            hash += hash_of((*each)->name);
    const char *stem =
        firth_format(c->arena, "%s.%04x", name_result(c, one), (hash ^ hash >> 16) & 0xffffU);
    const char *owner = owner_at(s, c->arena, loop->location);
    const char *key = firth_format(s->arena, "%s %s", stem, owner ? owner : "");
    int count = 1;
    FIRTH_EACH (earlier, s->stems)
        count += strcmp(*earlier, key) == 0;
    FIRTH_PUSH(s->arena, s->stems, key);
    return count == 1 ? stem : firth_format(c->arena, "%s.%d", stem, count);
}

/* Topics. */

static const firth_schedule_entry *find_entry(const firth_steering *s, const char *owner,
                                              const char *kernel) {
    for (int i = 0; s->file && i < s->file->entries.count; i++) {
        const firth_schedule_entry *entry = &s->file->entries.items[i];
        if (firth_is_same_title(entry->title, (firth_title){entry->title.source, owner, kernel}) &&
            firth_names_source(s->arena, entry->title.source, s->path))
            return entry;
    }
    return NULL;
}

const firth_schedule_entry *firth_entry_of(const firth_steering *s, firth_location location,
                                           const char *kernel) {
    return find_entry(s, owner_at(s, s->arena, location), kernel);
}

static firth_steered *open_topic(firth_steering *s, firth_location location, const char *kernel) {
    firth_title title = {firth_as_utf8(s->arena, firth_base_name(s->path)),
                         owner_at(s, s->arena, location), kernel};
    const firth_schedule_entry *entry = find_entry(s, title.owner, kernel);
    if (entry) title.source = entry->title.source;
    FIRTH_EACH (known, s->topics)
        if (firth_is_same_title((*known)->topic.title, title)) return *known;
    firth_location place = location;
    const char **texts[] = {&title.source, &title.owner, &title.kernel, &location.file,
                            &location.node};
    for (int i = 0; i < FIRTH_COUNT(texts); i++)
        *texts[i] = firth_copy_string(s->arena, *texts[i]);
    firth_steered *added = FIRTH_NEW(s->arena, firth_steered);
    *added =
        (firth_steered){{title, .location = location}, s->path, .entry = entry, .place = place};
    FIRTH_PUSH(s->arena, s->topics, added);
    return added;
}

firth_steered *firth_open_kernel(firth_code *c, const char *name, firth_block loops) {
    firth_steering *s = c->steering;
    s->current = open_topic(s, loops.items[0]->location, name);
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

/* Choices. */

static firth_steered *topic_at(firth_steering *s, firth_location at) {
    if (s->current) return s->current;
    for (int i = s->topics.count - 1; i >= 0; i--) {
        firth_steered *kernel = s->topics.items[i];
        if (!kernel->is_taken || kernel->path != s->path) continue;
        FIRTH_EACH (loop, kernel->loops)
            if (firth_is_same_place(*loop, at) &&
                strcmp(kernel->topic.title.owner, s->function) == 0)
                return kernel;
    }
    return open_topic(s, at, NULL);
}

static const firth_setting *find_setting(const firth_steering *s, const firth_steered *asker,
                                         const char *name) {
    FIRTH_EACH (setting, s->marks)
        if (strcmp(setting->name, name) == 0) return setting;
    const firth_schedule_entry *entries[] = {
        asker->entry, find_entry(s, asker->topic.title.owner, NULL), find_entry(s, NULL, NULL)};
    for (int i = 0; i < FIRTH_COUNT(entries); i++)
        for (int at = 0; entries[i] && at < entries[i]->choices.count; at++)
            if (strcmp(entries[i]->choices.items[at].name, name) == 0)
                return &entries[i]->choices.items[at];
    return NULL;
}

static firth_question *find_question(const firth_topic *topic, const char *name) {
    FIRTH_EACH (question, topic->questions)
        if (strcmp(question->name, name) == 0) return question;
    return NULL;
}

static void offer(firth_arena *arena, firth_question *question, int value) {
    FIRTH_EACH (known, question->offered)
        if (*known == value) return;
    FIRTH_PUSH(arena, question->offered, value);
}

int firth_ask(firth_code *c, firth_location at, const char *name, int usual, int count,
              const int *offered) {
    firth_steering *s = c->steering;
    if (!s) return usual;
    firth_steered *asker = topic_at(s, at);
    if (!find_question(&asker->topic, name))
        FIRTH_PUSH(s->arena, asker->topic.questions,
                   (firth_question){firth_copy_string(s->arena, name), usual, .answer = usual});
    firth_question *question = find_question(&asker->topic, name);
    const firth_setting *setting = find_setting(s, asker, name);
    int answer = usual;
    for (int i = 0; i <= count; i++) {
        int value = i < count ? offered[i] : usual;
        offer(s->arena, question, value);
        if (!setting || setting->value != value) continue;
        question->setting = setting;
        question->answer = answer = value;
        firth_note_change(s, asker);
    }
    return answer;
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

/* Was all that the file says followed? */

static bool covers(const firth_steering *s, firth_title title, const firth_steered *steered) {
    firth_title own = steered->topic.title;
    firth_title cut = {title.source, title.owner || title.kernel ? own.owner : NULL,
                       title.kernel ? own.kernel : NULL};
    return firth_is_same_title(title, cut) &&
           firth_names_source(s->arena, title.source, steered->path);
}

static firth_status refuse_value(const firth_steering *s, const firth_setting *setting,
                                 const firth_question *question, firth_error *error) {
    firth_strings values = {0};
    FIRTH_EACH (value, question->offered)
        FIRTH_PUSH(s->arena, values, firth_format(s->arena, "%d", *value));
    return firth_fail(error, firth_line_of(s->file, setting->line), FIRTH_BAD_INPUT,
                      "`%s` cannot be %d here; it can be %s", setting->name, setting->value,
                      firth_join(s->arena, values));
}

static firth_status check_setting(const firth_steering *s, firth_title title,
                                  const firth_setting *setting, firth_error *error) {
    const firth_question *namesake = NULL;
    firth_strings asked = {0};
    FIRTH_EACH (steered, s->topics) {
        if (!covers(s, title, *steered)) continue;
        FIRTH_EACH (question, (*steered)->topic.questions) {
            bool is_namesake = strcmp(question->name, setting->name) == 0;
            if (is_namesake && question->setting)
                return FIRTH_OK; /* or a nearer one overrides it */
            if (is_namesake) namesake = question;
            if (!firth_has_string(asked, question->name))
                FIRTH_PUSH(s->arena, asked, question->name);
        }
    }
    if (!title.owner && !title.kernel && s->passed_over.count) return FIRTH_OK;
    if (namesake) return refuse_value(s, setting, namesake, error);
    if (s->survey && s->survey->forgives_unasked) return FIRTH_OK;
    return firth_fail(error, firth_line_of(s->file, setting->line), FIRTH_BAD_INPUT,
                      "`%s` would have no effect; the choices here are: %s%s", setting->name,
                      asked.count ? firth_join(s->arena, asked) : "none",
                      firth_suggest_names(s->arena, setting->name, asked));
}

void firth_begin_marks(firth_steering *s, firth_setting_list choices) {
    s->marks = (firth_setting_list){0};
    FIRTH_EACH (choice, choices)
        FIRTH_PUSH(s->arena, s->marks,
                   (firth_setting){firth_copy_string(s->arena, choice->name), choice->value,
                                   choice->line});
}

firth_status firth_end_marks(firth_steering *s, firth_status status, firth_error *error) {
    firth_setting_list marks = s->marks;
    s->marks = (firth_setting_list){0};
    FIRTH_TRY(status);
    FIRTH_EACH (setting, marks)
        FIRTH_TRY(check_setting(s, s->current->topic.title, setting, error));
    return FIRTH_OK;
}

static firth_status refuse_unknown(const firth_steering *s, const firth_schedule_entry *entry,
                                   firth_error *error) {
    firth_title title = entry->title;
    firth_strings kernels = {0};
    FIRTH_EACH (steered, s->topics)
        if ((*steered)->topic.title.kernel &&
            covers(s, (firth_title){title.source, title.owner, NULL}, *steered))
            FIRTH_PUSH(s->arena, kernels, (*steered)->topic.title.kernel);
    return firth_fail(error, firth_line_of(s->file, entry->line), FIRTH_BAD_INPUT,
                      "`%s` has no kernel `%s`: its loop has changed or gone, or is inside one "
                      "that has a tree of its own%s",
                      firth_printable(s->arena, title.owner ? title.owner : title.source),
                      firth_printable(s->arena, title.kernel),
                      firth_suggest_names(s->arena, title.kernel, kernels));
}

static firth_status check_entry(const firth_steering *s, const firth_schedule_entry *entry,
                                firth_error *error) {
    const firth_steered *met = NULL;
    FIRTH_EACH (steered, s->topics)
        if ((*steered)->entry == entry) met = *steered;
    if (!met && firth_get(&s->harmless, entry)) return FIRTH_OK;
    const firth_error *reason = firth_get(&s->reasons, entry);
    if (reason && (!met || met->is_refused)) {
        *error = *reason;
        return FIRTH_BAD_INPUT;
    }
    if (entry->title.kernel && !met) return refuse_unknown(s, entry, error);
    FIRTH_EACH (setting, entry->choices)
        FIRTH_TRY(check_setting(s, entry->title, setting, error));
    return FIRTH_OK;
}

/* A refusal comes first, since it may be why other entries met no kernel. */
firth_status firth_finish_steering(const firth_steering *s, firth_strings paths,
                                   firth_error *error) {
    if (!s) return FIRTH_OK;
    FIRTH_EACH (steered, s->topics)
        if ((*steered)->is_refused) return check_entry(s, (*steered)->entry, error);
    for (int i = 0; s->file && i < s->file->entries.count; i++) {
        const firth_schedule_entry *entry = &s->file->entries.items[i];
        if (firth_names_any_source(s->arena, entry->title.source, paths) &&
            !(entry->title.owner && firth_has_string(s->passed_over, entry->title.owner)))
            FIRTH_TRY(check_entry(s, entry, error));
    }
    FIRTH_EACH (steered, s->topics)
        if (s->survey && ((*steered)->topic.tree || (*steered)->topic.questions.count))
            FIRTH_PUSH(s->arena, s->survey->topics, (*steered)->topic);
    return FIRTH_OK;
}
