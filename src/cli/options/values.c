/* The kinds of value that options take. */
#include "cli/options/flag.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

bool firth_parse_whole(const char *text, int64_t most, int64_t *value) {
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && !errno && *value <= most;
}

bool firth_parse_real(const char *text, double limit, double *value) {
    char *end;
    *value = strtod(text, &end);
    return end != text && !*end && *value >= 0 && *value < limit;
}

firth_binding firth_split_binding(firth_arena *arena, const char *word) {
    int length = (int)strcspn(word, "=");
    return (firth_binding){.name = firth_format(arena, "%.*s", length, word),
                           .text = word + length + (word[length] == '=')};
}

int firth_index_of_choice(firth_arena *arena, firth_word word) {
    firth_strings choices = firth_split(arena, word.flag->choices);
    for (int i = 0; i < choices.count; i++)
        if (strcmp(choices.items[i], word.value) == 0) return i;
    return -1;
}

firth_status firth_refuse_value(firth_word word, const char *wanted, firth_error *error) {
    return FIRTH_REFUSE(error, "%s takes %s, not '%s'", word.flag->name, wanted, word.value);
}

firth_status firth_refuse_choice(firth_arena *arena, firth_word word, firth_error *error) {
    firth_strings choices = firth_split(arena, word.flag->choices);
    const char *last = choices.items[--choices.count];
    return firth_refuse_value(
        word, firth_format(arena, "%s or %s", firth_join(arena, choices), last), error);
}

firth_status firth_take_switch(firth_request *r, firth_word word, firth_error *error) {
    (void)error;
    FIRTH_FIELD_OF(r, word, bool) = true;
    return FIRTH_OK;
}

firth_status firth_take_text(firth_request *r, firth_word word, firth_error *error) {
    (void)error;
    FIRTH_FIELD_OF(r, word, const char *) = word.value;
    return FIRTH_OK;
}

firth_status firth_take_choice(firth_request *r, firth_word word, firth_error *error) {
    if (firth_index_of_choice(r->job.arena, word) >= 0) return firth_take_text(r, word, error);
    return firth_refuse_choice(r->job.arena, word, error);
}

firth_status firth_take_item(firth_request *r, firth_word word, firth_error *error) {
    (void)error;
    FIRTH_PUSH(r->job.arena, FIRTH_FIELD_OF(r, word, firth_strings), word.value);
    return FIRTH_OK;
}

firth_status firth_take_items(firth_request *r, firth_word word, firth_error *error) {
    firth_strings items = firth_split(r->job.arena, word.value);
    FIRTH_EACH (item, items)
        FIRTH_TRY(firth_take_item(r, (firth_word){word.flag, *item}, error));
    return FIRTH_OK;
}

firth_status firth_take_whole(firth_request *r, firth_word word, firth_error *error) {
    if (firth_parse_whole(word.value, INT64_MAX, &FIRTH_FIELD_OF(r, word, int64_t)))
        return FIRTH_OK;
    return firth_refuse_value(word, "a whole number of 0 or more", error);
}

firth_status firth_take_positive(firth_request *r, firth_word word, firth_error *error) {
    int64_t *count = &FIRTH_FIELD_OF(r, word, int64_t);
    if (firth_parse_whole(word.value, INT64_MAX, count) && *count) return FIRTH_OK;
    return firth_refuse_value(word, "a whole number of 1 or more", error);
}

firth_status firth_take_real(firth_request *r, firth_word word, firth_error *error) {
    if (firth_parse_real(word.value, INFINITY, &FIRTH_FIELD_OF(r, word, double))) return FIRTH_OK;
    return firth_refuse_value(word, "a number of 0 or more", error);
}
