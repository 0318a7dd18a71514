/* The functions that the files of this folder share, by file. lower/state.h explains the method. */
#ifndef FIRTH_FRONT_C_LOWER_LOWERING_H
#define FIRTH_FRONT_C_LOWER_LOWERING_H

#include "front/c/lower/state.h"

/* lower.c */

/* Each pass runs `job`. `depth` is how deep the caller has recursed. */
c_lowering *firth_c_new_lowering(firth_c_unit *unit, c_definition *function,
                                 void (*job)(c_lowering *), int depth);
const c_lowered *firth_c_run_passes(c_lowering *l); /* a refusal frees `l` */

_Noreturn void firth_c_refuse(c_lowering *l, const char *format, ...) FIRTH_PRINTF(2);
_Noreturn void firth_c_restart(c_lowering *l);
void firth_c_enter(c_lowering *l, const c_node *node); /* counts depth and work */
void firth_c_spend(c_lowering *l, int steps);
void firth_c_note_helper(c_lowering *l, c_definition *helper);
void firth_c_note_text(c_lowering *l, c_range text);
void firth_c_note_all(c_lowering *l, const c_lowered *part);
void firth_c_note_test(c_lowering *l, firth_strings *tests, const char *format, ...)
    FIRTH_PRINTF(3);

/* A constant that is visible everywhere. */
firth_node *firth_c_early(c_lowering *l, firth_type type, int64_t value);

/* Do the statements that are lowered begin their function? */
static inline bool firth_c_is_at_start(const c_lowering *l) {
    return l->span->statements == l->root->function->body->children;
}

static inline bool firth_c_same_node(const firth_node *a, const firth_node *b) {
    return a == b || (a && b && a->op == FIRTH_CONSTANT && a->type == b->type &&
                      firth_is_constant(b, a->constant.integer));
}

/* cells.c: values across branches. */

void firth_c_declare(c_lowering *l, c_cell *cell, c_value value);
c_cell *firth_c_temporary(c_lowering *l, firth_type type);
bool firth_c_is_alive(const c_lowering *l, const c_cell *cell);
c_value firth_c_get(c_lowering *l, c_cell *cell);
firth_node *firth_c_get_node(c_lowering *l, c_cell *cell); /* 0 if it is undefined */
void firth_c_set(c_lowering *l, c_cell *cell, c_value value);
void firth_c_set_flag(c_lowering *l, c_cell *flag, bool value);
void firth_c_open_scope(c_lowering *l, firth_node *condition);

/* Restores the cells that outlive the scope, and returns the values that they had in it. */
c_changes firth_c_close_scope(c_lowering *l);
void firth_c_open_if(c_lowering *l, firth_node *condition);
void firth_c_open_else(c_lowering *l);
void firth_c_close_if(c_lowering *l);

/* loops.c: values across trips. */

c_site *firth_c_site(c_lowering *l, const c_node *node);
void firth_c_open_loop(c_lowering *l, c_site *site, const c_node *loop);
void firth_c_test_loop(c_lowering *l, firth_node *keep_going);
void firth_c_close_loop(c_lowering *l, c_site *site);

/* choices.c: pointers that may point at one of several objects. */

typedef void c_action(c_lowering *l, c_object *slot, void *data);

typedef struct c_move {
    c_object *from, *to;
} c_move;

typedef FIRTH_LIST(c_move) c_moves;

firth_node *firth_c_which(c_lowering *l, const c_pointer *p);
firth_node *firth_c_tenant(c_lowering *l, c_object *slot);

/* The object whose cells hold what `p` points at, or NULL if that is only known at run time. */
c_object *firth_c_known_slot(c_lowering *l, const c_pointer *p);

/* Runs the action on that object, in a branch for each that it may be. */
void firth_c_dispatch(c_lowering *l, const c_pointer *p, c_action *action, void *data);

/* Lowers a loop once for each way that its invariant choices may fall. */
void firth_c_split_loop(c_lowering *l, const c_node *loop,
                        void (*lower)(c_lowering *, const c_node *));

/* Lets `p` also point where `other` may. The caller merges `which` and the indices. */
void firth_c_widen(c_lowering *l, c_pointer *p, const c_pointer *other);

/* Pointers have moved between arrays. Trades the cells of each cycle, so that they are back. */
void firth_c_trade(c_lowering *l, c_moves moves);

/* Gives an array that is about to die its own cells back. */
void firth_c_evict(c_lowering *l, c_object *array);

/* objects.c: objects, and those born in the region. */

c_object *firth_c_new_object(c_lowering *l, c_storage storage, const c_type *type,
                             const char *text);
c_object *firth_c_local(c_lowering *l, const void *origin, const c_type *type, const char *name);
c_object *firth_c_member_object(c_lowering *l, c_object *owner, int index);
c_object *firth_c_root(c_object *object);
int firth_c_axes(const c_object *object);
int firth_c_listed_pointers(const c_object *object); /* 0 unless its elements are objects */
const c_type *firth_c_array_of(c_lowering *l, const c_type *element, int64_t length);
void firth_c_measure(c_lowering *l, const c_type *type, firth_node **shape);
void firth_c_create(c_lowering *l, c_object *object, firth_node *const *shape);
const c_pointer *firth_c_place_of(c_lowering *l, c_object *object);

/* An array of structs has a view for each type of field, or in an entry for each field. */
c_cell *firth_c_view(c_lowering *l, c_object *array, firth_type type, int64_t field);
int firth_c_view_shape(c_lowering *l, const c_cell *view, firth_node **shape);

/* The field at an offset, down to a scalar, a pointer or an array; NULL if there is none. */
const c_type *firth_c_find_field(const c_type *record, int64_t offset, firth_text *path);

/* outer.c: what comes from outside the region. */

c_object *firth_c_variable_object(c_lowering *l, c_variable *variable);
void firth_c_open_outer(c_lowering *l, c_cell *cell);
firth_node *firth_c_ask(c_lowering *l, firth_type type, const char *expression);
firth_node *firth_c_ask_as(c_lowering *l, firth_type type, const char *name,
                           const char *expression);
_Noreturn void firth_c_forget_outer(c_lowering *l); /* restarts, to learn anew what is needed */
const char *firth_c_address_text(c_lowering *l, const c_object *object);
void firth_c_guard(c_lowering *l, c_object *object); /* tests the pointers on the way to it */

/* In an entry a view holds one field, which is gathered here from the bytes of the structs. */
const void *firth_c_gather_field(c_lowering *l, const c_cell *view, const char *bytes);

/* link.c: the first two do nothing unless the function is being linked. */

c_object *firth_c_link_object(c_lowering *l, c_object *object); /* of a new outer object */

/* What a global pointer's initialiser points it at, or NULL. */
const c_node *firth_c_first_target(c_lowering *l, c_object *holder);
void firth_c_describe_link(c_lowering *l);

/* foreign.c and reports.c: only for a function that is to be differentiated. */

/* False if the call is to be lowered as any other. */
bool firth_c_try_foreign(c_lowering *l, const c_node *call, c_value *value);
bool firth_c_try_report(c_lowering *l, const c_node *call, c_value *value);
void firth_c_fail_here(c_lowering *l, const c_node *call, const char *text);
firth_node *firth_c_from_outside(c_lowering *l, const c_node *call, firth_type type);

/* Lowers an expression whose value is not needed, if it changes anything. */
void firth_c_run_for_effects(c_lowering *l, const c_node *node);

/* Makes a call of that kind (foreign.h) whose only effect is that the value is computed. */
void firth_c_keep_value(c_lowering *l, const c_node *call, int kind, const char *name,
                        firth_node *value);
bool firth_c_only_reports(const c_node *call); /* is it of a helper that prints, and no more? */

/* unseen.c: only for a function that is rehearsed. */

c_value firth_c_call_unseen(c_lowering *l, const c_node *call);

/* Is it of a helper that prints, and that could not be expanded for the strings that it takes? */
bool firth_c_is_logging(const c_lowering *l, const c_node *call);

/* statics.c: for either. */

/* If it is changed, it is a parameter past the slots, whose last value nobody sees. */
bool firth_c_is_hidden_static(const c_lowering *l, const c_variable *variable);
const char *firth_c_steady_bytes(c_lowering *l, c_variable *variable); /* NULL if it may change */

/* failure.c: both are false unless the function is being linked or differentiated. */

/* Raises a fault in place of a call that is sure to end the program. */
bool firth_c_try_failure(c_lowering *l, const c_node *call);

/* Is the first statement a call of the library's, on the way straight to such an end? */
bool firth_c_is_last_word(const c_lowering *l, c_node *const *statements, int count);

/* hoisting.c: reads that the caller makes ahead of the region. */

/* NULL if the caller cannot tell which it is. */
c_object *firth_c_outer_element(c_lowering *l, c_object *array, const c_pointer *place);
void firth_c_vouch(c_lowering *l, c_object *object);

/* rows.c */

bool firth_c_may_be_table(const c_lowering *l, const c_object *array);
_Noreturn void firth_c_make_table(c_lowering *l, c_object *table);
const c_pointer *firth_c_row(c_lowering *l, c_object *table, const c_pointer *place);
void firth_c_add_table(c_lowering *l, const c_cell *view); /* to the parameters */
int firth_c_levels(const c_object *object);                /* the axes that go through tables */
firth_node *firth_c_pitch(c_lowering *l, int axis);
void firth_c_check_address(c_lowering *l, const c_object *object); /* that it has one */

/* openmp.c */

void firth_c_open_directives(c_lowering *l, const c_node *statement);
void firth_c_close_directives(c_lowering *l, const c_node *statement);
c_object *firth_c_private_copy(const c_lowering *l, const c_variable *variable); /* or NULL */
bool firth_c_may_add_name(const c_lowering *l, const c_variable *variable);      /* to the call */
void firth_c_check_outer_use(c_lowering *l, const c_variable *variable);
void firth_c_check_outer_store(c_lowering *l, const c_object *object);

/* signature.c */

void firth_c_finish_graph(c_lowering *l);

/* pointers.c */

c_pointer *firth_c_copy(c_lowering *l, const c_pointer *p);
const c_pointer *firth_c_no_pointer(c_lowering *l, const c_type *target, firth_node *const *shape,
                                    bool is_null);

/* NULL or undefined. The code that follows such a pointer cannot run, so it may do anything. */
bool firth_c_is_nowhere(const c_pointer *p);
void firth_c_check_pointer(c_lowering *l, const c_pointer *p); /* that it can be followed */
void firth_c_flatten(c_lowering *l, c_objects objects);
const c_pointer *firth_c_advance(c_lowering *l, const c_pointer *p, firth_node *count);
const c_pointer *firth_c_first_element(c_lowering *l, const c_pointer *array);
const c_pointer *firth_c_member(c_lowering *l, const c_pointer *record, const c_field *field);
const c_pointer *firth_c_reshape(c_lowering *l, const c_pointer *p, const c_type *target,
                                 firth_node *const *shape);
firth_node *firth_c_product(c_lowering *l, int count, firth_node *const *factors);
firth_node *firth_c_byte_offset(c_lowering *l, const c_pointer *p);

/* comparisons.c */

firth_node *firth_c_is_null(c_lowering *l, const c_pointer *p);
firth_node *firth_c_compare(c_lowering *l, firth_op op, const c_pointer *a, const c_pointer *b);
firth_node *firth_c_difference(c_lowering *l, const c_pointer *a, const c_pointer *b);

/* access.c */

/* With i64 indices, as the Phis that may merge it need. */
const c_pointer *firth_c_to_keep(c_lowering *l, const c_pointer *p);
c_value firth_c_load(c_lowering *l, const c_pointer *place);
void firth_c_store(c_lowering *l, const c_pointer *place, c_value value);
void firth_c_initialise(c_lowering *l, c_object *object, const c_node *initialiser);

/* Copies `count` objects from `from`, or with no `from` fills them with a byte. */
void firth_c_fill(c_lowering *l, const c_pointer *to, const c_pointer *from, firth_node *byte,
                  firth_node *count);

/* heap.c and library.c */

/* False if the function is not malloc, memset or one of their kin. */
bool firth_c_call_memory(c_lowering *l, const char *name, const c_node *call, c_value *result);
c_value firth_c_call_library(c_lowering *l, const c_node *node);

/* Gives heap storage the type of its first cast. */
void firth_c_allocate(c_lowering *l, c_object *heap, const c_type *target,
                      firth_node *const *shape);

/* expressions.c */

c_value firth_c_value(c_lowering *l, const c_node *node);
firth_node *firth_c_scalar(c_lowering *l, const c_node *node);
const c_pointer *firth_c_pointer(c_lowering *l, const c_node *node);
firth_node *firth_c_condition(c_lowering *l, const c_node *node);

/* calls.c */

c_value firth_c_call(c_lowering *l, const c_node *call);
void firth_c_declare_variable(c_lowering *l, c_variable *variable);
void firth_c_begin_frame(c_lowering *l, c_frame *frame);

/* statements.c */

void firth_c_run(c_lowering *l, c_node *const *statements, int count);

#endif
