/* libclang's expressions as c_nodes.
 *
 * libclang shows an implicit cast as an unexposed expression, and gives a parameter declared as an
 * array, and all that is computed from it, the array's type instead of the pointer's. So the types
 * of lvalues are derived here from their operands, and those of other expressions decay. */
#include "front/c/clang/clang.h"

#include <stdlib.h>
#include <string.h>

c_node *firth_c_new_node(c_importer *im, c_op op, CXCursor cursor, c_nodes children) {
    c_node *node = FIRTH_NEW(im->arena, c_node);
    node->op = op;
    node->location = firth_c_locate(im, libclang.getCursorLocation(cursor));
    node->count = children.count;
    node->children = children.items;
    if (libclang.isExpression(cursor.kind))
        node->type = firth_c_decay(im, firth_c_type_of(im, cursor));
    return node;
}

static void note_declaration(c_importer *im, CXCursor declaration) {
    c_range text = firth_c_range(im, declaration);
    if (im->function && text.file) FIRTH_PUSH(im->arena, im->function->declarations, text);
}

static c_nodes import_operands(c_importer *im, CXCursor cursor) {
    c_cursors children = firth_c_children(im, cursor);
    c_nodes operands = {FIRTH_NEW_ARRAY(im->arena, c_node *, children.count), 0, children.count};
    FIRTH_EACH (child, children)
        if (libclang.isExpression(child->kind))
            operands.items[operands.count++] = firth_c_import_expression(im, *child);
        else if (libclang.isStatement(child->kind))
            operands.items[operands.count++] = firth_c_import_statement(im, *child);
        else if (child->kind == CXCursor_TypeRef)
            note_declaration(im, libclang.getCursorReferenced(*child));
    return operands;
}

static c_node *compose(c_importer *im, c_op op, CXCursor cursor) {
    return firth_c_new_node(im, op, cursor, import_operands(im, cursor));
}

static c_node *refuse(c_node *node, const char *refusal) {
    node->op = C_UNKNOWN;
    node->refusal = refusal;
    return node;
}

c_node *firth_c_unknown(c_importer *im, CXCursor cursor, const char *refusal) {
    return refuse(compose(im, C_UNKNOWN, cursor), refusal);
}

static c_nodes only(c_importer *im, c_node *child) {
    c_nodes children = {0};
    FIRTH_PUSH(im->arena, children, child);
    return children;
}

/* libclang rounds every literal to double, so a long double is read from its token. */
static bool read_long_double(c_importer *im, CXCursor cursor, double rounded, long double *value) {
    CXSourceLocation location = libclang.getCursorLocation(cursor);
    CXToken *tokens;
    unsigned count;
    libclang.tokenize(im->parsed, libclang.getRange(location, location), &tokens, &count);
    if (!count) return false;
    CXString spelling = libclang.getTokenSpelling(im->parsed, tokens[0]);
    libclang.disposeTokens(im->parsed, tokens, count);
    char *suffix;
    *value = strtold(firth_c_keep(im, spelling), &suffix);
    return (*suffix == 'l' || *suffix == 'L') && (double)*value == rounded;
}

static bool evaluate(c_importer *im, CXCursor cursor, c_node *node) {
    CXEvalResult result = node->type->kind == C_SCALAR ? libclang.Cursor_Evaluate(cursor) : NULL;
    if (!result) return false;
    CXEvalResultKind kind = libclang.EvalResult_getKind(result);
    firth_scalar value = {0};
    if (kind == CXEval_Int) value.integer = libclang.EvalResult_getAsLongLong(result);
    if (kind == CXEval_Float) value.f64 = libclang.EvalResult_getAsDouble(result);
    libclang.EvalResult_dispose(result);
    if (kind == CXEval_Float && node->type->scalar == FIRTH_LONG_DOUBLE)
        return read_long_double(im, cursor, value.f64, &node->constant.long_double);
    node->constant =
        firth_convert_scalar(node->type->scalar, kind == CXEval_Int ? FIRTH_I64 : FIRTH_F64, value);
    return kind == CXEval_Int || kind == CXEval_Float;
}

static c_node *import_literal(c_importer *im, CXCursor cursor) {
    c_node *node = firth_c_new_node(im, C_CONSTANT, cursor, (c_nodes){0});
    return evaluate(im, cursor, node) ? node : refuse(node, "this constant has an unusual type");
}

static c_node *import_string(c_importer *im, CXCursor cursor) {
    c_node *node = firth_c_unknown(im, cursor, "a string is not supported");
    node->is_string = true;
    return node;
}

/* Of a type that is one keyword, or a macro for one. Else 0. */
static int64_t size_of_word(const c_importer *im, const char *word) {
    const c_macro *macro = firth_c_map_find(&im->unit->macros, word);
    if (macro && macro->text.file && !macro->earlier) {
        int name = firth_c_token_at(macro->text.file, macro->text.begin);
        if (firth_c_token_at(macro->text.file, macro->text.end) != name + 2) return 0;
        word = macro->text.file->tokens.items[name + 1].text;
    }
    for (firth_type type = FIRTH_BOOL; type < FIRTH_TYPE_COUNT; type++)
        if (strcmp(word, firth_c_scalar_type(type)->name) == 0) return firth_type_size(type);
    return strcmp(word, "long") == 0 ? (int64_t)sizeof(long) : 0;
}

/* The number of extents in `sizeof (WORD[...][...])`; 0 if the text is anything else. */
static int count_extents(const c_file *file, int first, int end) {
    int count = 0, depth = 0;
    if (!firth_c_token_is(file, first, "sizeof") || !firth_c_token_is(file, first + 1, "("))
        return 0;
    for (int at = first + 3; at < end - 1; at++) {
        bool opens = firth_c_token_is(file, at, "[");
        if (!depth && !opens) return 0;
        count += !depth;
        depth += opens - firth_c_token_is(file, at, "]");
    }
    return count;
}

/* libclang shows only the extents of the type in sizeof(double[n][m]), so its text is read. */
static c_node *multiply_extents(c_importer *im, CXCursor cursor, const c_node *size) {
    c_range text = firth_c_range(im, cursor);
    int first = text.file ? firth_c_token_at(text.file, text.begin) : 0;
    int count =
        text.file ? count_extents(text.file, first, firth_c_token_at(text.file, text.end)) : 0;
    if (!count || size->count < count) return NULL;
    CXCursor named = firth_c_children(im, cursor).items[0];
    c_node *product = firth_c_new_node(im, C_CONSTANT, cursor, (c_nodes){0});
    product->constant.integer = named.kind == CXCursor_TypeRef
                                    ? libclang.Type_getSizeOf(libclang.getCursorType(named))
                                    : size_of_word(im, text.file->tokens.items[first + 2].text);
    if (product->constant.integer <= 0) return NULL;
    for (int i = 0; i < count; i++) {
        c_nodes factors = only(im, product);
        FIRTH_PUSH(im->arena, factors, size->children[i]);
        product = firth_c_new_node(im, C_BINARY, cursor, factors);
        product->operation = FIRTH_MULTIPLY;
    }
    return product;
}

/* Its operand is kept for the sake of the variables that it names. */
static c_node *import_size(c_importer *im, CXCursor cursor) {
    c_node *node = compose(im, C_CONSTANT, cursor);
    if (evaluate(im, cursor, node)) return node;
    node->op = C_SIZE;
    if (node->count == 1 && node->children[0]->type->kind == C_ARRAY) return node;
    c_node *product = multiply_extents(im, cursor, node);
    if (product) return product;
    return refuse(node, "`sizeof` is applied to a type of variable length; apply it to a "
                        "variable, or multiply the extents");
}

static c_node *import_name(c_importer *im, CXCursor cursor) {
    CXCursor declaration = libclang.getCursorReferenced(cursor);
    if (declaration.kind == CXCursor_EnumConstantDecl) {
        note_declaration(im, libclang.getCursorSemanticParent(declaration));
        return import_literal(im, cursor);
    }
    if (declaration.kind != CXCursor_VarDecl && declaration.kind != CXCursor_ParmDecl)
        return firth_c_unknown(im, cursor, "a function is used as a pointer; call it by name");
    c_node *node = firth_c_new_node(im, C_VARIABLE, cursor, (c_nodes){0});
    node->variable = firth_c_import_variable(im, declaration);
    node->type = node->variable->type;
    return node;
}

static c_node *as_element(c_node *node) {
    c_node **operands = node->children;
    if (node->count == 2 && !operands[0]->type->target) {
        c_node *index = operands[0];
        operands[0] = operands[1];
        operands[1] = index;
    }
    if (!operands[0]->type->target) return refuse(node, "this is not an array or a pointer");
    node->op = C_ELEMENT;
    node->type = operands[0]->type->target;
    return node;
}

static c_node *import_member(c_importer *im, CXCursor cursor) {
    c_node *node = compose(im, C_MEMBER, cursor);
    if (node->count != 1) return refuse(node, "an anonymous member is not supported");
    if (node->children[0]->type->target)
        node->children[0] =
            as_element(firth_c_new_node(im, C_ELEMENT, cursor, only(im, node->children[0])));
    const c_type *owner = node->children[0]->type;
    if (owner->kind != C_STRUCT)
        return refuse(node, firth_format(im->arena, "%s is not supported", owner->name));
    const char *name = firth_c_name(im, cursor);
    for (int i = 0; i < owner->record->fields.count; i++) {
        node->field = &owner->record->fields.items[i];
        if (node->field->name != name) continue;
        node->type = node->field->type;
        return node;
    }
    return refuse(node, "an anonymous member is not supported");
}

static c_node *as_update(c_importer *im, CXCursor cursor, c_node *operand, firth_op operation,
                         bool is_postfix) {
    c_node *one = firth_c_new_node(im, C_CONSTANT, cursor, (c_nodes){0});
    one->type = firth_c_scalar_type(FIRTH_I32);
    one->constant.integer = 1;
    c_nodes operands = only(im, operand);
    FIRTH_PUSH(im->arena, operands, one);
    c_node *node = firth_c_new_node(im, C_UPDATE, cursor, operands);
    node->operation = operation;
    node->is_postfix = is_postfix;
    return node;
}

static c_node *import_unary(c_importer *im, CXCursor cursor) {
    c_node *node = compose(im, C_UNARY, cursor), *operand = node->children[0];
    switch (libclang.getCursorUnaryOperatorKind(cursor)) {
    case CXUnaryOperator_PostInc: return as_update(im, cursor, operand, FIRTH_ADD, true);
    case CXUnaryOperator_PostDec: return as_update(im, cursor, operand, FIRTH_SUBTRACT, true);
    case CXUnaryOperator_PreInc: return as_update(im, cursor, operand, FIRTH_ADD, false);
    case CXUnaryOperator_PreDec: return as_update(im, cursor, operand, FIRTH_SUBTRACT, false);
    case CXUnaryOperator_Deref: return as_element(node);
    case CXUnaryOperator_Plus:
    case CXUnaryOperator_Extension: return operand;
    case CXUnaryOperator_AddrOf: node->op = C_ADDRESS; return node;
    case CXUnaryOperator_LNot: node->op = C_NOT; return node;
    case CXUnaryOperator_Minus: node->operation = FIRTH_NEGATE; return node;
    case CXUnaryOperator_Not: node->operation = FIRTH_NOT; return node;
    default: return refuse(node, "a _Complex number is not supported");
    }
}

static c_node *import_binary(c_importer *im, CXCursor cursor) {
    static const struct {
        c_op op;
        firth_op operation;
        bool is_reversed;
    } meanings[CXBinaryOperator_Comma + 1] = {
        [CXBinaryOperator_Mul] = {C_BINARY, FIRTH_MULTIPLY, false},
        [CXBinaryOperator_Div] = {C_BINARY, FIRTH_DIVIDE, false},
        [CXBinaryOperator_Rem] = {C_BINARY, FIRTH_REMAINDER, false},
        [CXBinaryOperator_Add] = {C_BINARY, FIRTH_ADD, false},
        [CXBinaryOperator_Sub] = {C_BINARY, FIRTH_SUBTRACT, false},
        [CXBinaryOperator_Shl] = {C_BINARY, FIRTH_SHIFT_LEFT, false},
        [CXBinaryOperator_Shr] = {C_BINARY, FIRTH_SHIFT_RIGHT, false},
        [CXBinaryOperator_LT] = {C_BINARY, FIRTH_LT, false},
        [CXBinaryOperator_GT] = {C_BINARY, FIRTH_LT, true},
        [CXBinaryOperator_LE] = {C_BINARY, FIRTH_LE, false},
        [CXBinaryOperator_GE] = {C_BINARY, FIRTH_LE, true},
        [CXBinaryOperator_EQ] = {C_BINARY, FIRTH_EQ, false},
        [CXBinaryOperator_NE] = {C_BINARY, FIRTH_NE, false},
        [CXBinaryOperator_And] = {C_BINARY, FIRTH_AND, false},
        [CXBinaryOperator_Xor] = {C_BINARY, FIRTH_XOR, false},
        [CXBinaryOperator_Or] = {C_BINARY, FIRTH_OR, false},
        [CXBinaryOperator_LAnd] = {.op = C_AND},
        [CXBinaryOperator_LOr] = {.op = C_OR},
        [CXBinaryOperator_Assign] = {.op = C_ASSIGN},
        [CXBinaryOperator_MulAssign] = {C_UPDATE, FIRTH_MULTIPLY, false},
        [CXBinaryOperator_DivAssign] = {C_UPDATE, FIRTH_DIVIDE, false},
        [CXBinaryOperator_RemAssign] = {C_UPDATE, FIRTH_REMAINDER, false},
        [CXBinaryOperator_AddAssign] = {C_UPDATE, FIRTH_ADD, false},
        [CXBinaryOperator_SubAssign] = {C_UPDATE, FIRTH_SUBTRACT, false},
        [CXBinaryOperator_ShlAssign] = {C_UPDATE, FIRTH_SHIFT_LEFT, false},
        [CXBinaryOperator_ShrAssign] = {C_UPDATE, FIRTH_SHIFT_RIGHT, false},
        [CXBinaryOperator_AndAssign] = {C_UPDATE, FIRTH_AND, false},
        [CXBinaryOperator_XorAssign] = {C_UPDATE, FIRTH_XOR, false},
        [CXBinaryOperator_OrAssign] = {C_UPDATE, FIRTH_OR, false},
        [CXBinaryOperator_Comma] = {.op = C_COMMA},
    };
    enum CXBinaryOperatorKind kind = libclang.getCursorBinaryOperatorKind(cursor);
    c_node *node = compose(im, meanings[kind].op, cursor);
    node->operation = meanings[kind].operation;
    node->is_reversed = meanings[kind].is_reversed;
    return node;
}

static c_node *import_cast(c_importer *im, CXCursor cursor) {
    c_node *node = compose(im, C_CAST, cursor);
    c_nodes extents = {node->children, node->count - 1, 0};
    node->type = firth_c_import_type(im, libclang.getCursorType(cursor), extents);
    c_node *operand = node->children[node->count - 1];
    node->children =
        firth_duplicate(im->arena, (void *)node->children, (size_t)node->count, sizeof(c_node *));
    node->children[node->count - 1] = node->children[0];
    node->children[0] = operand;
    return node;
}

static c_node *import_unexposed(c_importer *im, CXCursor cursor) {
    c_cursors children = firth_c_children(im, cursor);
    if (children.count != 1 || !libclang.equalRanges(libclang.getCursorExtent(cursor),
                                                     libclang.getCursorExtent(children.items[0]))) {
        c_node *node = compose(im, C_CONSTANT, cursor);
        if (!node->count && evaluate(im, cursor, node)) return node; /* offsetof and the like */
        return refuse(node, "this compiler extension is not supported");
    }
    c_node *operand = firth_c_import_expression(im, children.items[0]);
    const c_type *type = firth_c_decay(im, firth_c_type_of(im, cursor));
    if (firth_c_same_type(type, firth_c_decay(im, operand->type))) return operand;
    c_node *cast = firth_c_new_node(im, C_CAST, cursor, only(im, operand));
    cast->is_implicit = true;
    return cast;
}

static c_node *import_call(c_importer *im, CXCursor cursor) {
    c_cursors children = firth_c_children(im, cursor);
    CXCursor callee = children.items[0];
    while (callee.kind == CXCursor_UnexposedExpr || callee.kind == CXCursor_ParenExpr) {
        c_cursors inside = firth_c_children(im, callee);
        if (inside.count != 1) break;
        callee = inside.items[0];
    }
    CXCursor declaration = libclang.getCursorReferenced(callee);
    if (callee.kind != CXCursor_DeclRefExpr || declaration.kind != CXCursor_FunctionDecl)
        return firth_c_unknown(im, cursor,
                               "a function is called through a pointer; call it by name");
    c_nodes arguments = {0};
    for (int i = 1; i < children.count; i++)
        FIRTH_PUSH(im->arena, arguments, firth_c_import_expression(im, children.items[i]));
    c_node *node = firth_c_new_node(im, C_CALL, cursor, arguments);
    node->callee = firth_c_import_function(im, declaration);
    if (im->function) FIRTH_PUSH(im->arena, node->callee->callers, im->function);
    return node;
}

static c_node *import_compound_literal(c_importer *im, CXCursor cursor) {
    c_cursors children = firth_c_children(im, cursor);
    const c_type *type = firth_c_type_of(im, cursor);
    c_node *list = firth_c_import_initialiser(im, children.items[children.count - 1], type);
    c_node *node = firth_c_new_node(im, C_LITERAL, cursor, only(im, list));
    node->type = type;
    return node;
}

static c_node *import_by_kind(c_importer *im, CXCursor cursor) {
    switch (cursor.kind) {
    case CXCursor_IntegerLiteral:
    case CXCursor_FloatingLiteral:
    case CXCursor_CharacterLiteral: return import_literal(im, cursor);
    case CXCursor_UnaryExpr: return import_size(im, cursor);
    case CXCursor_DeclRefExpr: return import_name(im, cursor);
    case CXCursor_ParenExpr: return import_operands(im, cursor).items[0];
    case CXCursor_ArraySubscriptExpr: return as_element(compose(im, C_ELEMENT, cursor));
    case CXCursor_MemberRefExpr: return import_member(im, cursor);
    case CXCursor_UnaryOperator: return import_unary(im, cursor);
    case CXCursor_BinaryOperator:
    case CXCursor_CompoundAssignOperator: return import_binary(im, cursor);
    case CXCursor_ConditionalOperator: return compose(im, C_CHOICE, cursor);
    case CXCursor_CStyleCastExpr: return import_cast(im, cursor);
    case CXCursor_UnexposedExpr: return import_unexposed(im, cursor);
    case CXCursor_CallExpr: return import_call(im, cursor);
    case CXCursor_CompoundLiteralExpr: return import_compound_literal(im, cursor);
    case CXCursor_StmtExpr: return compose(im, C_BRACED, cursor);
    case CXCursor_StringLiteral: return import_string(im, cursor);
    case CXCursor_GenericSelectionExpr:
        return firth_c_unknown(im, cursor, "_Generic is not supported; name the choice directly");
    default: return firth_c_unknown(im, cursor, "this kind of expression is not supported");
    }
}

c_node *firth_c_import_expression(c_importer *im, CXCursor cursor) {
    if (im->depth >= C_MAX_DEPTH) {
        im->is_too_deep = true;
        return refuse(firth_c_new_node(im, C_UNKNOWN, cursor, (c_nodes){0}),
                      "this is nested too deeply");
    }
    im->depth++;
    c_node *node = import_by_kind(im, cursor);
    im->depth--;
    return node;
}
