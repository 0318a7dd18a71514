#include "emit/fortran.h"

#include "base/dictionary.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NAME = 63, LINE_WIDTH = 100, INDENT = 2, CONTINUED = 4 };

/* Names */

/* Those of iso_c_binding, the intrinsic types, and the module's helpers. */
static const char reserved[] =
    " iso_c_binding c_alert c_associated c_backspace c_bool c_carriage_return c_char c_double"
    " c_double_complex c_f_pointer c_f_procpointer c_float c_float128 c_float128_complex"
    " c_float_complex c_form_feed c_funloc c_funptr c_horizontal_tab c_int c_int128_t c_int16_t"
    " c_int32_t c_int64_t c_int8_t c_intmax_t c_intptr_t c_loc c_long c_long_double"
    " c_long_double_complex c_long_long c_new_line c_null_char c_null_funptr c_null_ptr c_ptr"
    " c_ptrdiff_t c_short c_signed_char c_size_t c_sizeof c_vertical_tab"
    " character complex doublecomplex doubleprecision integer logical real"
    " firth_length firth_copy ";

/* The names that are taken in one scope, in lower case. */
typedef firth_dictionary scope;

static bool try_to_take(scope *s, const char *name) {
    char *lower = firth_duplicate(s->arena, name, strlen(name) + 1, 1);
    for (char *c = lower; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    if (firth_look_up(s, lower) || strstr(reserved, firth_format(s->arena, " %s ", lower)))
        return false;
    firth_enter_word(s, lower, lower);
    return true;
}

/* "_init" is x_init, and the second of `Add` and `add` is add_2. */
static const char *take_name(scope *s, const char *wish) {
    firth_text plain = {.arena = s->arena};
    if (!isalpha((unsigned char)*wish)) firth_print(&plain, "x");
    for (; *wish; wish++)
        firth_append(&plain, isalnum((unsigned char)*wish) ? wish : "_", 1);
    for (int number = 1;; number++) {
        const char *ending = number > 1 ? firth_format(s->arena, "_%d", number) : "";
        const char *name = firth_format(s->arena, "%.*s%s", LONGEST_NAME - (int)strlen(ending),
                                        firth_string(&plain), ending);
        if (try_to_take(s, name)) return name;
    }
}

typedef struct printer {
    firth_text *out;
    const firth_fortran_module *module;
    scope names;
    firth_map given;   /* the Fortran name of each procedure, record and global */
    firth_map helpers; /* for each procedure that is wrapped, the name of its interface */
    int depth;
} printer;

/* Lines */

/* Where a long line is best broken: after a blank, or else anywhere. */
static int first_part(const char *text, int room) {
    if ((int)strlen(text) <= room) return (int)strlen(text);
    for (int length = room; length > room / 2; length--)
        if (text[length - 1] == ' ') return length;
    return room;
}

/* With an ampersand on both sides, a statement may be broken even inside a name or a string. */
FIRTH_PRINTF(2) static void line(printer *p, const char *format, ...) {
    firth_text whole = {.arena = p->out->arena};
    va_list arguments;
    va_start(arguments, format);
    firth_vprint(&whole, format, arguments);
    va_end(arguments);
    const char *text = firth_string(&whole), *start = "";
    bool is_comment = *text == '!';
    for (int indent = INDENT * p->depth; *text; start = is_comment ? "! " : "&") {
        int length = first_part(text, LINE_WIDTH - indent - 2);
        bool is_last = !text[length];
        firth_print(p->out, "%*s%s%.*s%s\n", indent, "", start,
                    length - (is_comment && text[length - 1] == ' '), text,
                    is_last || is_comment ? "" : "&");
        text += length;
        if (!is_comment) indent = INDENT * p->depth + CONTINUED;
    }
}

static void blank_line(const printer *p) {
    firth_print(p->out, "\n");
}

static void remark(printer *p, const char *text) {
    if (text && *text) line(p, "! %s", text);
}

/* Entities */

static const char *type_of(const printer *p, const firth_fortran_entity *e) {
    if (!e->record) return e->type;
    return firth_format(p->out->arena, "type(%s)", (const char *)firth_get(&p->given, e->record));
}

static const char *shape_of(const printer *p, const firth_fortran_entity *e,
                            firth_strings dummies) {
    firth_text shape = {.arena = p->out->arena};
    if (!e->extents.count) return "";
    for (const char *at = firth_join(shape.arena, e->extents); *at;) {
        char *end;
        if (*at == '@' && dummies.count) {
            firth_print(&shape, "%s", dummies.items[strtol(at + 1, &end, 10)]);
            at = end;
        } else {
            firth_append(&shape, at++, 1);
        }
    }
    return firth_format(shape.arena, "(%s)", firth_string(&shape));
}

static void print_record(printer *p, const firth_fortran_record *record) {
    scope components = {.arena = p->out->arena};
    line(p, "type, bind(C) :: %s", (const char *)firth_get(&p->given, record));
    p->depth++;
    FIRTH_EACH (e, record->components)
        line(p, "%s :: %s%s%s%s", type_of(p, e), take_name(&components, e->name),
             shape_of(p, e, (firth_strings){0}), e->initial ? " = " : "",
             e->initial ? e->initial : "");
    p->depth--;
    line(p, "end type");
    blank_line(p);
}

static void print_global(printer *p, const firth_fortran_entity *e) {
    line(p, "%s, bind(C, name=\"%s\"), target%s :: %s%s", type_of(p, e), e->name,
         e->passing == FIRTH_TO_BE_READ ? ", protected" : "", (const char *)firth_get(&p->given, e),
         shape_of(p, e, (firth_strings){0}));
}

/* Procedures */

static bool is_wrapped(const firth_fortran_procedure *procedure) {
    return procedure->returns_text || procedure->takes_path;
}

/* The scalars come first, since the arrays' extents name them. A call that is refused leaves its
 * results as they were, so they are not intent(out). */
static void print_dummies(printer *p, firth_fortran_entities dummies, firth_strings names) {
    static const char *const attributes[] = {"value", "intent(in)", "intent(inout)"};
    for (int of_arrays = 0; of_arrays <= 1; of_arrays++)
        for (int i = 0; i < names.count; i++) {
            const firth_fortran_entity *e = &dummies.items[i];
            if ((e->extents.count > 0) != of_arrays) continue;
            remark(p, e->remark);
            line(p, "%s, %s :: %s%s", type_of(p, e), attributes[e->passing], names.items[i],
                 shape_of(p, e, names));
        }
}

static firth_strings name_dummies(const printer *p, const firth_fortran_procedure *procedure) {
    scope local = {.arena = p->out->arena};
    firth_strings names = {0};
    try_to_take(&local, firth_get(&p->given, procedure));
    if (is_wrapped(procedure)) try_to_take(&local, firth_get(&p->helpers, procedure));
    FIRTH_EACH (record, p->module->records)
        try_to_take(&local, firth_get(&p->given, *record));
    FIRTH_EACH (dummy, procedure->dummies)
        FIRTH_PUSH(local.arena, names, take_name(&local, dummy->name));
    return names;
}

/* Not through an abstract interface: gfortran 12 would forget `value` after a scope's first call.
 */
static void print_procedure(printer *p, const firth_fortran_procedure *procedure) {
    const char *name = firth_get(&p->given, procedure), *result = type_of(p, &procedure->result);
    const char *kind = result ? "function" : "subroutine";
    firth_strings names = name_dummies(p, procedure);
    line(p, "interface");
    p->depth++;
    line(p, "%s %s(%s) bind(C, name=\"%s\")", kind, name, firth_join(p->out->arena, names),
         procedure->name);
    p->depth++;
    line(p, "import");
    print_dummies(p, procedure->dummies, names);
    if (result) line(p, "%s :: %s", result, name);
    p->depth--;
    line(p, "end %s", kind);
    p->depth--;
    line(p, "end interface");
}

/* Strings */

static void print_wrapped(printer *p, const firth_fortran_procedure *procedure) {
    const char *helper = firth_get(&p->helpers, procedure);
    firth_strings names = name_dummies(p, procedure);
    line(p, "interface");
    p->depth++;
    line(p, "%sfunction %s(%s) bind(C, name=\"%s\")", procedure->returns_text ? "pure " : "",
         helper, procedure->takes_path ? "path" : firth_join(p->out->arena, names),
         procedure->name);
    p->depth++;
    line(p, "import");
    if (procedure->takes_path) line(p, "character(kind=c_char), intent(in) :: path(*)");
    for (int i = 0; i < names.count; i++)
        line(p, "%s, value, intent(in) :: %s", procedure->dummies.items[i].type, names.items[i]);
    line(p, "%s :: %s", procedure->takes_path ? "integer(c_int)" : "type(c_ptr)", helper);
    p->depth--;
    line(p, "end function");
    p->depth--;
    line(p, "end interface");
}

/* A result of deferred length would not do: gfortran keeps that length in a static variable. */
static void print_wrapper(printer *p, const firth_fortran_procedure *procedure) {
    const char *name = firth_get(&p->given, procedure), *helper = firth_get(&p->helpers, procedure);
    firth_strings names = name_dummies(p, procedure);
    const char *list = procedure->takes_path ? "path" : firth_join(p->out->arena, names);
    blank_line(p);
    line(p, "recursive function %s(%s) result(outcome)", name, list);
    p->depth++;
    for (int i = 0; i < names.count; i++)
        line(p, "%s, intent(in) :: %s", procedure->dummies.items[i].type, names.items[i]);
    if (procedure->takes_path) {
        line(p, "character(len=*), intent(in) :: path");
        line(p, "integer(c_int) :: outcome");
        line(p, "intrinsic :: trim");
        line(p, "outcome = %s(trim(path) // c_null_char)", helper);
    } else {
        line(p, "character(len=firth_length(%s(%s))) :: outcome", helper, list);
        line(p, "call firth_copy(%s(%s), outcome)", helper, list);
    }
    p->depth--;
    line(p, "end function");
}

static const char text_helpers[] = "  private :: firth_length, firth_copy\n"
                                   "\n"
                                   "contains\n"
                                   "\n"
                                   "  pure recursive function firth_length(text) result(length)\n"
                                   "    type(c_ptr), intent(in) :: text\n"
                                   "    integer(c_size_t) :: length\n"
                                   "    interface\n"
                                   "      pure function strlen(text) bind(C)\n"
                                   "        import :: c_ptr, c_size_t\n"
                                   "        type(c_ptr), value, intent(in) :: text\n"
                                   "        integer(c_size_t) :: strlen\n"
                                   "      end function\n"
                                   "    end interface\n"
                                   "    length = strlen(text)\n"
                                   "  end function\n"
                                   "\n"
                                   "  recursive subroutine firth_copy(from, to)\n"
                                   "    type(c_ptr), intent(in) :: from\n"
                                   "    character(len=*), intent(out) :: to\n"
                                   "    character(kind=c_char), pointer :: letters(:)\n"
                                   "    integer :: i\n"
                                   "    intrinsic :: len\n"
                                   "    call c_f_pointer(from, letters, [len(to)])\n"
                                   "    do i = 1, len(to)\n"
                                   "      to(i:i) = letters(i)\n"
                                   "    end do\n"
                                   "  end subroutine\n";

/* The whole */

/* In order of their right to keep their own names. */
static void give_names(printer *p) {
    const firth_fortran_module *m = p->module;
    FIRTH_EACH (procedure, m->procedures)
        firth_put(&p->given, *procedure, take_name(&p->names, (*procedure)->name));
    FIRTH_EACH (global, m->globals)
        firth_put(&p->given, global, take_name(&p->names, global->name));
    FIRTH_EACH (record, m->records)
        firth_put(&p->given, *record, take_name(&p->names, (*record)->name));
    FIRTH_EACH (constant, m->constants)
        firth_put(&p->given, constant, take_name(&p->names, constant->name));
    FIRTH_EACH (procedure, m->procedures)
        if (is_wrapped(*procedure))
            firth_put(&p->helpers, *procedure,
                      take_name(&p->names, firth_format(m->arena, "firth_%s", (*procedure)->name)));
}

static void print_data(printer *p) {
    const firth_fortran_module *m = p->module;
    FIRTH_EACH (constant, m->constants) {
        remark(p, constant->remark);
        line(p, "%s, parameter :: %s = %s", firth_fortran_type(constant->type),
             (const char *)firth_get(&p->given, constant),
             firth_fortran_number(m->arena, constant->value));
    }
    if (m->constants.count) blank_line(p);
    FIRTH_EACH (record, m->records)
        print_record(p, *record);
    FIRTH_EACH (global, m->globals)
        print_global(p, global);
    if (m->globals.count) blank_line(p);
}

void firth_print_fortran(firth_text *out, const firth_fortran_module *module, const char *name) {
    firth_map empty = {.arena = out->arena};
    printer p = {out, module, empty, empty, empty, 0};
    give_names(&p);
    line(&p, "! Generated by Firth " FIRTH_VERSION ". The C header says what each procedure does.");
    line(&p, "! Axes are reversed, so an array is passed where it lies: C's x[n][3] is x(3, n).");
    FIRTH_EACH (omission, module->omissions)
        remark(&p, *omission);
    line(&p, "module %s", take_name(&p.names, name));
    p.depth++;
    line(&p, "use, intrinsic :: iso_c_binding");
    line(&p, "implicit none");
    blank_line(&p);
    print_data(&p);
    bool has_wrappers = false;
    FIRTH_EACH (procedure, module->procedures) {
        has_wrappers |= is_wrapped(*procedure);
        (is_wrapped(*procedure) ? print_wrapped : print_procedure)(&p, *procedure);
        blank_line(&p);
    }
    if (has_wrappers) firth_print(out, "%s", text_helpers);
    FIRTH_EACH (procedure, module->procedures)
        if (is_wrapped(*procedure)) print_wrapper(&p, *procedure);
    firth_print(out, "end module\n");
}
