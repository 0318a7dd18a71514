/* libclang's types as c_types. A type that Firth does not compute with is C_OTHER. */
#include "front/c/clang/clang.h"

#include <string.h>

enum { MAX_TYPE_DEPTH = 200 };

typedef struct qualifiers {
    bool is_const, is_volatile;
} qualifiers;

static const c_type *import(c_importer *im, CXType spelled, c_nodes *extents, qualifiers outer,
                            int depth);

static c_type other(const char *name) {
    return (c_type){.kind = C_OTHER, .name = name, .size = -1};
}

static c_type scalar(c_importer *im, CXType type, firth_type scalar_type) {
    c_type result = *firth_c_scalar_type(scalar_type);
    if (firth_is_integer(scalar_type))
        result.name = firth_c_keep(im, libclang.getTypeSpelling(libclang.getUnqualifiedType(type)));
    return result;
}

static enum CXVisitorResult gather_field(CXCursor field, CXClientData data) {
    c_cursors *fields = data;
    if (fields->items) fields->items[fields->count] = field;
    fields->count++;
    return CXVisit_Continue;
}

static c_cursors list_fields(c_importer *im, CXType type) {
    c_cursors fields = {0};
    libclang.Type_visitFields(type, gather_field, &fields);
    fields = (c_cursors){.items = FIRTH_NEW_ARRAY(im->scratch, CXCursor, fields.count)};
    libclang.Type_visitFields(type, gather_field, &fields);
    return fields;
}

static c_field import_field(c_importer *im, CXCursor cursor, int64_t record_size, int depth) {
    c_nodes none = {0};
    c_field field = {firth_c_name(im, cursor),
                     import(im, libclang.getCursorType(cursor), &none, (qualifiers){0}, depth + 1),
                     libclang.Cursor_getOffsetOfField(cursor) / 8};
    const c_type *element = firth_c_element_type(field.type);
    int64_t alignment =
        libclang.Type_getAlignOf(libclang.getCanonicalType(libclang.getCursorType(cursor)));
    if (element->kind == C_SCALAR) alignment = element->size;
    const char *oddity = NULL;
    if (libclang.Cursor_isBitField(cursor))
        oddity = "a bit-field";
    else if (alignment > 0 && (field.offset % alignment || record_size % alignment))
        oddity = "a field of a packed struct";
    else if (libclang.Cursor_isAnonymousRecordDecl(
                 libclang.getTypeDeclaration(libclang.getCursorType(cursor))))
        oddity = "an anonymous member";
    if (oddity) {
        c_type odd = other(oddity);
        field.type = firth_duplicate(im->arena, &odd, 1, sizeof odd);
    }
    return field;
}

static c_type record(c_importer *im, CXType type, int depth) {
    CXCursor declaration = libclang.getTypeDeclaration(type);
    if (declaration.kind == CXCursor_UnionDecl) return other("a union");
    int64_t size = libclang.Type_getSizeOf(type);
    if (size <= 0) return other("a struct whose fields are not known");
    c_record **kept = (c_record **)firth_c_declaration(im, declaration);
    if (!*kept) {
        c_record *added = *kept = FIRTH_NEW(im->arena, c_record);
        added->text = firth_c_range(im, declaration);
        c_cursors fields = list_fields(im, type);
        FIRTH_EACH (cursor, fields)
            FIRTH_PUSH(im->arena, added->fields, import_field(im, *cursor, size, depth));
    }
    const char *name =
        firth_c_keep(im, libclang.getTypeSpelling(libclang.getUnqualifiedType(type)));
    return (c_type){.kind = C_STRUCT, .name = name, .size = size, .record = *kept};
}

/* The next extent belongs to this level only while no typedef has hidden the levels. */
static c_type array(c_importer *im, CXType spelled, c_nodes *extents, qualifiers outer, int depth) {
    CXType type = libclang.getCanonicalType(spelled);
    if (spelled.kind != type.kind) extents->count = 0;
    c_type result = {.kind = C_ARRAY, .length = C_UNKNOWN_LENGTH, .size = -1};
    const c_node *extent = NULL;
    if (type.kind != CXType_IncompleteArray && extents->count)
        extent = extents->items[--extents->count];
    if (type.kind == CXType_ConstantArray) result.length = libclang.getArraySize(type);
    if (type.kind == CXType_VariableArray) {
        result.length = C_VARIABLE_LENGTH;
        result.extent = extent;
    }
    CXType element = libclang.getArrayElementType(spelled.kind == type.kind ? spelled : type);
    result.target = import(im, element, extents, outer, depth + 1);
    if (result.length >= 0 && result.target->size >= 0)
        result.size = result.length * result.target->size;
    if (firth_c_rank(&result) >= FIRTH_MAX_RANK) return other("an array of more than 7 axes");
    return result;
}

static c_type pointer(c_importer *im, CXType spelled, c_nodes *extents, int depth) {
    if (spelled.kind != CXType_Pointer) {
        extents->count = 0;
        spelled = libclang.getCanonicalType(spelled);
    }
    return (c_type){.kind = C_POINTER,
                    .size = sizeof(void *),
                    .is_restrict = libclang.isRestrictQualifiedType(spelled),
                    .target = import(im, libclang.getPointeeType(spelled), extents, (qualifiers){0},
                                     depth + 1)};
}

static c_type unqualified(c_importer *im, CXType spelled, c_nodes *extents, qualifiers outer,
                          int depth) {
    CXType type = libclang.getCanonicalType(spelled);
    if (type.kind == CXType_Enum)
        type = libclang.getCanonicalType(
            libclang.getEnumDeclIntegerType(libclang.getTypeDeclaration(type)));
    switch (type.kind) {
    case CXType_Void: return *firth_c_scalar_type(FIRTH_VOID);
    case CXType_Bool: return scalar(im, type, FIRTH_BOOL);
    case CXType_Char_U:
    case CXType_UChar:
    case CXType_UShort:
    case CXType_UInt:
    case CXType_ULong:
    case CXType_ULongLong:
        return scalar(im, type, firth_unsigned_type((int)libclang.Type_getSizeOf(type)));
    case CXType_Char_S:
    case CXType_SChar:
    case CXType_Short:
    case CXType_Int:
    case CXType_Long:
    case CXType_LongLong:
        return scalar(im, type, firth_signed_type((int)libclang.Type_getSizeOf(type)));
    case CXType_Float: return scalar(im, type, FIRTH_F32);
    case CXType_Double: return scalar(im, type, FIRTH_F64);
    case CXType_LongDouble: return scalar(im, type, FIRTH_LONG_DOUBLE);
    case CXType_Pointer: return pointer(im, spelled, extents, depth);
    case CXType_ConstantArray:
    case CXType_IncompleteArray:
    case CXType_VariableArray: return array(im, spelled, extents, outer, depth);
    case CXType_Record: return record(im, type, depth);
    case CXType_Complex: return other("a _Complex number");
    case CXType_Atomic: return other("an _Atomic object");
    case CXType_Vector:
    case CXType_ExtVector: return other("a vector type");
    case CXType_FunctionProto:
    case CXType_FunctionNoProto: return other("a function pointer");
    default:
        return other(firth_format(im->arena, "the type `%s`",
                                  firth_c_keep(im, libclang.getTypeSpelling(type))));
    }
}

/* int64_t is a `long` here too, so only its typedefs tell. */
static c_width width_of(c_importer *im, CXType spelled) {
    enum CXTypeKind kind = libclang.getCanonicalType(spelled).kind;
    if (kind != CXType_Long && kind != CXType_ULong) return C_FIXED_WIDTH;
    for (CXCursor at; (at = libclang.getTypeDeclaration(spelled)).kind == CXCursor_TypedefDecl;
         spelled = libclang.getTypedefDeclUnderlyingType(at)) {
        const char *name = firth_c_name(im, at);
        if (strcmp(name, "int64_t") == 0 || strcmp(name, "uint64_t") == 0) return C_FIXED_WIDTH;
        if (strcmp(name, "size_t") == 0) return C_WORD;
    }
    return kind == CXType_ULong ? C_WRAPPING_WORD : C_WORD;
}

static const c_type *import(c_importer *im, CXType spelled, c_nodes *extents, qualifiers outer,
                            int depth) {
    /* libclang keeps the qualifiers of elements on their array. */
    CXType type = libclang.getCanonicalType(spelled);
    outer.is_const |= libclang.isConstQualifiedType(type) != 0;
    outer.is_volatile |= libclang.isVolatileQualifiedType(type) != 0;
    c_type result = depth > MAX_TYPE_DEPTH ? other("a type that is nested too deeply")
                                           : unqualified(im, spelled, extents, outer, depth);
    if (outer.is_volatile && result.kind != C_ARRAY) result = other("a volatile object");
    result.is_const = outer.is_const;
    result.width = width_of(im, spelled);
    return firth_duplicate(im->arena, &result, 1, sizeof result);
}

const c_type *firth_c_import_type(c_importer *im, CXType type, c_nodes extents) {
    return import(im, type, &extents, (qualifiers){0}, 0);
}

const c_type *firth_c_type_of(c_importer *im, CXCursor cursor) {
    return firth_c_import_type(im, libclang.getCursorType(cursor), (c_nodes){0});
}

const c_type *firth_c_decay(c_importer *im, const c_type *type) {
    return type->kind == C_ARRAY ? firth_c_pointer_to(im->arena, type->target) : type;
}
