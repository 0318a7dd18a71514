/* Was all that the file says followed? */
#include "steer/steering.h"

#include "base/spelling.h"

#include <string.h>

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
    firth_strings kernels = {0}, owners = {0};
    FIRTH_EACH (steered, s->topics) {
        firth_title own = (*steered)->topic.title;
        if (own.kernel && covers(s, (firth_title){title.source, title.owner, NULL}, *steered))
            FIRTH_PUSH(s->arena, kernels, own.kernel);
        else if (own.owner && own.kernel && strcmp(own.kernel, title.kernel) == 0)
            FIRTH_PUSH(s->arena, owners, own.owner);
    }
    const char *advice = kernels.count || !title.owner
                             ? firth_suggest_names(s->arena, title.kernel, kernels)
                             : firth_suggest_names(s->arena, title.owner, owners);
    return firth_fail(error, firth_line_of(s->file, entry->line), FIRTH_BAD_INPUT,
                      "`%s` has no kernel `%s`: its loop has changed or gone, or is inside one "
                      "that has a tree of its own%s",
                      firth_printable(s->arena, title.owner ? title.owner : title.source),
                      firth_printable(s->arena, title.kernel), advice);
}

/* `met` is the last topic that took the entry, or NULL. */
static firth_status check_entry(const firth_steering *s, const firth_schedule_entry *entry,
                                const firth_steered *met, firth_error *error) {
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

/* An entry for another source is passed over, unless it seems to be meant for one that is here. */
static firth_status check_other_source(const firth_steering *s, const firth_schedule_entry *entry,
                                       firth_error *error) {
    firth_title title = entry->title;
    FIRTH_EACH (steered, s->topics) {
        const char *owner = (*steered)->topic.title.owner, *path = (*steered)->path;
        if (!title.owner || !owner || strcmp(title.owner, owner) != 0) continue;
        if (!firth_seems_mistyped(s->arena, title.source, path)) return FIRTH_OK;
        return firth_fail(error, firth_line_of(s->file, entry->line), FIRTH_BAD_INPUT,
                          "%s is not among the sources, but %s has `%s`; correct the name, or add "
                          "its folders if it is another file",
                          firth_printable(s->arena, title.source), firth_printable(s->arena, path),
                          firth_printable(s->arena, owner));
    }
    return FIRTH_OK;
}

/* A refusal comes first, since it may be why other entries met no kernel. */
firth_status firth_finish_steering(const firth_steering *s, firth_strings paths,
                                   firth_error *error) {
    if (!s) return FIRTH_OK;
    firth_map takers = {.arena = s->arena};
    FIRTH_EACH (steered, s->topics)
        if ((*steered)->entry) firth_put(&takers, (*steered)->entry, *steered);
    FIRTH_EACH (steered, s->topics)
        if ((*steered)->is_refused)
            return check_entry(s, (*steered)->entry, firth_get(&takers, (*steered)->entry), error);
    for (int i = 0; s->file && i < s->file->entries.count; i++) {
        const firth_schedule_entry *entry = &s->file->entries.items[i];
        if (!firth_names_any_source(s->arena, entry->title.source, paths))
            FIRTH_TRY(check_other_source(s, entry, error));
        else if (!(entry->title.owner && firth_has_string(s->passed_over, entry->title.owner)))
            FIRTH_TRY(check_entry(s, entry, firth_get(&takers, entry), error));
    }
    FIRTH_EACH (steered, s->topics)
        if (s->survey && ((*steered)->topic.tree || (*steered)->topic.questions.count))
            FIRTH_PUSH(s->arena, s->survey->topics, (*steered)->topic);
    return FIRTH_OK;
}
