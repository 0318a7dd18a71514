#include "steer/ask.h"

#include "steer/steering.h"

#include <ctype.h>
#include <string.h>

static firth_steered *topic_at(firth_steering *s, firth_location at) {
    if (s->current) return s->current;
    for (int i = s->topics.count - 1; s->function && i >= 0; i--) {
        firth_steered *kernel = s->topics.items[i];
        if (!kernel->is_taken || kernel->path != s->path) continue;
        FIRTH_EACH (loop, kernel->loops)
            if (firth_is_same_place(*loop, at) &&
                strcmp(kernel->topic.title.owner, s->function) == 0)
                return kernel;
    }
    return firth_open_topic(s, at, NULL);
}

static const firth_setting *find_setting(const firth_steering *s, const firth_steered *asker,
                                         const char *name) {
    FIRTH_EACH (setting, s->marks)
        if (strcmp(setting->name, name) == 0) return setting;
    const firth_schedule_entry *entries[] = {asker->entry,
                                             firth_entry_for(s, asker->topic.title.owner, NULL),
                                             firth_entry_for(s, NULL, NULL)};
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

int firth_ask_of_loop(firth_code *c, const firth_step *loop, const char *name, int usual, int count,
                      const int *offered) {
    if (!c->steering || !loop->location.file) return usual;
    firth_text whole = {.arena = c->arena};
    firth_print(&whole, "%s_", name);
    for (const char *at = loop->variable->name; *at; at++)
        firth_append(&whole, isalnum((unsigned char)*at) ? at : "_", 1);
    return firth_ask(c, loop->location, firth_string(&whole), usual, count, offered);
}
