#include "steer/survey.h"

/* A choice that the file does not make is a comment, so that Firth remains free to make it. */
static void print_questions(firth_text *out, const firth_topic *topic) {
    if (topic->questions.count) firth_print(out, "choices:\n");
    FIRTH_EACH (question, topic->questions) {
        firth_print(out, "  %s%s: %d  # of", question->setting ? "" : "# ", question->name,
                    question->answer);
        FIRTH_EACH (value, question->offered)
            firth_print(out, "%s %d", value == question->offered.items ? "" : ",", *value);
        firth_print(out, "\n");
    }
}

void firth_print_survey(firth_text *out, const firth_survey *survey) {
    FIRTH_EACH (topic, survey->topics) {
        firth_print_title(out, topic->title);
        print_questions(out, topic);
        firth_print_tree(out, topic->tree);
    }
}
