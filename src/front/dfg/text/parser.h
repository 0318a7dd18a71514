/* What the files that read text share. The parser always stands at the start of a token. */
#ifndef FIRTH_FRONT_DFG_TEXT_PARSER_H
#define FIRTH_FRONT_DFG_TEXT_PARSER_H

#include "front/dfg/syntax.h"

struct dfg_parser {
    dfg_module *m;
    firth_arena *arena;
    const char *path, *at, *line_start;
    int line, depth;
    int dense_depth; /* of `dense<...>` */
    firth_dictionary type_aliases, attribute_aliases;

    dfg_definition *definition;
    dfg_region *region;
    firth_dictionary names;
    FIRTH_LIST(struct dfg_name *) visible;
    bool is_operator;
};

typedef struct dfg_signature {
    dfg_types inputs, results;
} dfg_signature;

/* scan.c */

void firth_dfg_start_scanning(dfg_parser *p, firth_bytes text);
firth_location firth_dfg_here(const dfg_parser *p);
void firth_dfg_advance(dfg_parser *p, size_t length);
bool firth_dfg_sees(const dfg_parser *p, const char *token);
bool firth_dfg_accept(dfg_parser *p, const char *token);
void firth_dfg_expect(dfg_parser *p, const char *token);
_Noreturn void firth_dfg_expected(dfg_parser *p, const char *what);

/* For `while`: is there another item in a list that has been opened? Takes commas and the end. */
bool firth_dfg_has_item(dfg_parser *p, int count, const char *end);

const char *firth_dfg_word(dfg_parser *p, const char *what);
const char *firth_dfg_name(dfg_parser *p, char sigil); /* without the sigil */
const char *firth_dfg_symbol(dfg_parser *p);
const char *firth_dfg_string(dfg_parser *p); /* printable, with its escapes as they are written */
const char *firth_dfg_literal(dfg_parser *p);

/* Passes a bracket and all that it holds, and gives that text without its spaces. */
const char *firth_dfg_skip_brackets(dfg_parser *p);
void firth_dfg_skip_location(dfg_parser *p);

/* Counts a level of nesting, which the caller takes off `depth` again. */
void firth_dfg_descend(dfg_parser *p);

/* types.c */

const dfg_type *firth_dfg_parse_type(dfg_parser *p);
const dfg_type *firth_dfg_parse_type_after(dfg_parser *p, const char *token);
dfg_types firth_dfg_parse_types(dfg_parser *p);        /* `T, U` or `(T, U)` */
dfg_types firth_dfg_parse_result_types(dfg_parser *p); /* `T` or `(T, U)` */
dfg_signature firth_dfg_parse_signature(dfg_parser *p);

/* The type of that shape with other elements. */
const dfg_type *firth_dfg_with_element(dfg_parser *p, const dfg_type *type, const char *element);

/* attributes.c */

const dfg_attribute *firth_dfg_parse_attribute(dfg_parser *p);
int64_t firth_dfg_parse_integer(dfg_parser *p);
dfg_numbers firth_dfg_parse_integers(dfg_parser *p); /* [1, 2] */

/* Takes a dictionary, if there is one. `op` may be NULL. */
void firth_dfg_parse_attributes(dfg_parser *p, dfg_op *op);

/* parse.c */

void firth_dfg_define(dfg_parser *p, dfg_value *value, bool may_shadow);
dfg_value *firth_dfg_parse_new_value(dfg_parser *p); /* a name, which is not yet defined */
dfg_value *firth_dfg_parse_argument(dfg_parser *p);  /* the same with a type */
dfg_value *firth_dfg_parse_end(dfg_parser *p, dfg_op *op, dfg_role role);
dfg_value *firth_dfg_parse_operand(dfg_parser *p, dfg_op *op);
void firth_dfg_parse_operands(dfg_parser *p, dfg_op *op); /* none or more */
void firth_dfg_parse_exactly(dfg_parser *p, dfg_op *op, int count);

/* Passes flags and attributes, and gives the type after the colon. */
const dfg_type *firth_dfg_parse_tail(dfg_parser *p, dfg_op *op);

/* Attributes, and then `: (T) -> U`, which checks the operands and adds the results. */
void firth_dfg_parse_function_tail(dfg_parser *p, dfg_op *op);

/* `%a, %b : T, U`, or nothing. */
void firth_dfg_parse_typed_operands(dfg_parser *p, dfg_op *op);

void firth_dfg_refuse_definition(dfg_parser *p); /* if one starts here, inside a region */

/* The region's arguments may shadow other names if they come from `iter_args(%name: T)`. */
void firth_dfg_parse_region(dfg_parser *p, dfg_region *region, bool may_shadow);

/* The error starts with the operation's name. */
_Noreturn void firth_dfg_complain(dfg_parser *p, const dfg_op *op, const char *format, ...)
    FIRTH_PRINTF(3);
#define firth_dfg_require(p, op, holds, ...)                                                       \
    ((holds) ? (void)0 : firth_dfg_complain(p, op, __VA_ARGS__))

void firth_dfg_check_operand(dfg_parser *p, const dfg_op *op, int index, const dfg_type *type);
void firth_dfg_check_operands(dfg_parser *p, const dfg_op *op, int first, int end, dfg_types types);
void firth_dfg_check_kind(dfg_parser *p, const dfg_op *op, const dfg_type *type, dfg_kind kinds);

/* That the region ends in `name`, whose operands from `first` on are like `wanted`. */
void firth_dfg_check_last(dfg_parser *p, const dfg_region *region, const char *name, int first,
                          dfg_values wanted);

/* That the operands from `first` on are like `wanted`, which are declared elsewhere. */
void firth_dfg_check_given(dfg_parser *p, const dfg_op *op, int first, dfg_values wanted);

/* operations/slices.c */

/* `[1, %i]`, into the numbers. The code becomes the place of the first subscript. */
void firth_dfg_parse_position(dfg_parser *p, dfg_op *op);

/* operations/elementwise.c */

void firth_dfg_parse_elementwise(dfg_parser *p, dfg_op *op);
void firth_dfg_check_elementwise(dfg_parser *p, dfg_op *op);
void firth_dfg_check_counts(dfg_parser *p, const dfg_op *op, int operands, int results);
void firth_dfg_check_elements(dfg_parser *p, const dfg_op *op, const dfg_type *type,
                              dfg_kind kinds);

/* `%a : T to U` */
void firth_dfg_parse_conversion(dfg_parser *p, dfg_op *op);

#endif
