/* Protobuf messages that can be edited without a schema. A field stays as the bytes that it came
 * as until it is opened, so what an editor does not know survives. */
#ifndef FIRTH_TRAIN_MODEL_MESSAGE_H
#define FIRTH_TRAIN_MODEL_MESSAGE_H

#include "base/file.h"
#include "base/map.h"

typedef struct firth_message firth_message;

typedef struct firth_field {
    int number;
    firth_bytes encoded; /* all of it, if it is neither a string nor a message */
    int64_t integer;
    firth_bytes contents; /* of a string, or of a message that has not been opened */
    firth_message *opened;
} firth_field;

struct firth_message {
    firth_arena *arena;
    FIRTH_LIST(firth_field) fields;
};

typedef FIRTH_LIST(firth_message *) firth_messages;

/* It points into the bytes, and so do the setters below. */
firth_message *firth_open_message(firth_arena *arena, firth_bytes bytes);
firth_message *firth_new_message(firth_arena *arena);

/* The two share the inner messages that have been opened. */
firth_message *firth_copy_message(const firth_message *m);

size_t firth_encoded_size(const firth_message *m);
firth_bytes firth_encode(firth_arena *arena, const firth_message *m);

/* The field of this number that comes at this place among them, from 0; or NULL. */
firth_field *firth_nth_field(const firth_message *m, int number, int place);
int firth_count_fields(const firth_message *m, int number);

/* An absent field is 0, empty or NULL. Text is as the model's reader spells names. */
int64_t firth_integer_in(const firth_message *m, int number);
firth_bytes firth_bytes_of_field(const firth_message *m, int number);
const char *firth_text_in(const firth_message *m, int number);
firth_message *firth_message_in(firth_message *m, int number);
firth_messages firth_messages_in(firth_message *m, int number);

void firth_add_integer_field(firth_message *m, int number, int64_t value);
void firth_add_float_field(firth_message *m, int number, float value);
void firth_add_bytes_field(firth_message *m, int number, firth_bytes bytes);
void firth_add_text_field(firth_message *m, int number, const char *text);
void firth_add_message_field(firth_message *m, int number, firth_message *inner);
firth_message *firth_add_new_message(firth_message *m, int number);

/* Keeps only the first few fields of this number. */
void firth_keep_fields(firth_message *m, int number, int count);

/* Puts these in the place of all fields of this number. */
void firth_replace_messages(firth_message *m, int number, firth_messages inner);

/* Removes the opened messages that are in the set. */
void firth_drop_messages(firth_message *m, const firth_map *dropped);

#endif
