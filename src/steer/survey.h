/* What a compilation offers to a file of schedules: its kernels, and the choices that its passes
 * asked for. Point firth_options.survey at one, and each compilation adds to it. */
#ifndef FIRTH_STEER_SURVEY_H
#define FIRTH_STEER_SURVEY_H

#include "steer/file.h"

typedef struct firth_question {
    const char *name;
    int usual, answer;
    FIRTH_LIST(int) offered;      /* `usual` is among them */
    const firth_setting *setting; /* that gave the answer, or NULL */
} firth_question;

/* A loop around all of a kernel's statements. */
typedef struct firth_shared_loop {
    const char *index; /* as the tree calls it */
    double typical_trips;
    bool is_independent; /* even if it went outermost */
} firth_shared_loop;

/* A kernel, or else a function, node or source that choices were asked of. */
typedef struct firth_topic {
    firth_title title;
    firth_location location;
    FIRTH_LIST(firth_question) questions;

    /* Only for a kernel that has a tree, in a survey that wants them. */
    const char *tree;                    /* YAML that starts with `domain:`, with comments */
    const char *domain;                  /* "[n] -> { S0[i, j] : ...; S1[i] : ... }" */
    firth_strings statements;            /* "S0[i, j]" */
    FIRTH_LIST(firth_shared_loop) loops; /* outermost first */
} firth_topic;

typedef struct firth_survey {
    firth_arena *arena;
    bool wants_trees;
    bool forgives_unasked; /* a choice that no pass asks for is no error, as a search needs */
    FIRTH_LIST(firth_topic) topics;
} firth_survey;

/* The entries that would change nothing, without the file's heading. */
void firth_print_survey(firth_text *out, const firth_survey *survey);

#endif
