/* The tables of options. Parsing, --help, the manual page and the completions all read them. */
#ifndef FIRTH_CLI_OPTIONS_FLAG_H
#define FIRTH_CLI_OPTIONS_FLAG_H

#include "cli/request.h"

typedef struct firth_flag firth_flag;

/* An option as it was given. An operand has no flag. */
typedef struct firth_word {
    const firth_flag *flag;
    const char *value;
} firth_word;

typedef FIRTH_LIST(firth_word) firth_words;

/* Puts an option's value in the request, or refuses it. */
typedef firth_status firth_taker(firth_request *r, firth_word word, firth_error *error);

/* An option has a row for each of its meanings. The first that names the command counts. */
struct firth_flag {
    const char *name;  /* with its dashes */
    const char *value; /* what the help calls it, or NULL for a switch */
    int verbs;
    const char *help;
    firth_taker *take;
    size_t field;        /* the offset in the request that it sets, if `take` serves several */
    const char *choices; /* values to offer, with commas between; or NULL */
};

typedef FIRTH_LIST(const firth_flag *) firth_flags;

/* The last row of each has no name. */
extern const firth_flag firth_general_flags[], firth_training_flags[];

firth_flags firth_flags_of(firth_arena *arena, int verbs); /* that any of these commands takes */

/* For the tables */

#define FIRTH_FIELD(path) offsetof(firth_request, path)
#define FIRTH_FIELD_OF(r, word, type) (*(type *)((char *)(r) + (word).flag->field))

firth_taker firth_take_switch;   /* a bool */
firth_taker firth_take_text;     /* a string */
firth_taker firth_take_choice;   /* a string among the choices */
firth_taker firth_take_item;     /* one more of some strings */
firth_taker firth_take_items;    /* several, with commas between */
firth_taker firth_take_whole;    /* an int64_t of 0 or more */
firth_taker firth_take_positive; /* an int64_t of 1 or more */
firth_taker firth_take_real;     /* a double of 0 or more */

bool firth_parse_whole(const char *text, int64_t most, int64_t *value); /* from 0 to `most` */
bool firth_parse_real(const char *text, double limit, double *value); /* from 0 to below `limit` */
firth_binding firth_split_binding(firth_arena *arena, const char *word);

int firth_index_of_choice(firth_arena *arena, firth_word word); /* or -1 */

/* "--as takes WANTED, not 'png'", and the same with its choices. */
firth_status firth_refuse_value(firth_word word, const char *wanted, firth_error *error);
firth_status firth_refuse_choice(firth_arena *arena, firth_word word, firth_error *error);

/* training.c: sets the defaults, which depend on the optimizer; and checks the whole. */
void firth_start_training_options(firth_request *r, firth_words words);
firth_status firth_finish_training_options(firth_request *r, firth_error *error);

/* rules.c: settles what some options mean for others, and refuses those that do not go together. */
firth_status firth_settle_request(firth_request *r, firth_error *error);

#endif
