/* libclang's declarations and statements as c_variables, c_definitions and c_nodes. */
#include "front/c/clang/clang.h"

#include <ctype.h>
#include <string.h>

static c_nodes import_extents(c_importer *im, CXCursor declaration) {
    CXCursor initialiser = libclang.Cursor_getVarDeclInitializer(declaration);
    c_cursors children = firth_c_children(im, declaration);
    if (!libclang.Cursor_isNull(initialiser)) children.count--;
    c_nodes extents = {0};
    FIRTH_EACH (child, children) {
        if (libclang.isExpression(child->kind))
            FIRTH_PUSH(im->arena, extents, firth_c_import_expression(im, *child));
        if (child->kind == CXCursor_TypeRef && im->function)
            FIRTH_PUSH(im->arena, im->function->declarations,
                       firth_c_range(im, libclang.getCursorReferenced(*child)));
    }
    return extents;
}

/* A parameter declared as an array is a pointer, which keeps the first extent as a promise. */
static const c_type *adjust_parameter(c_importer *im, CXCursor declaration, const c_type *type) {
    if (type->kind != C_ARRAY) return type;
    c_type adjusted = *firth_c_decay(im, type);
    adjusted.length = type->length;
    adjusted.extent = type->extent;
    const char *spelling =
        firth_c_keep(im, libclang.getTypeSpelling(libclang.getCursorType(declaration)));
    const char *bracket = strchr(spelling, '[');
    adjusted.is_restrict = bracket && (strncmp(bracket, "[restrict ", 10) == 0 ||
                                       strncmp(bracket, "[restrict]", 10) == 0);
    return firth_duplicate(im->arena, &adjusted, 1, sizeof adjusted);
}

/* Two variables are taken never to overlap. */
static const c_type alias = {.kind = C_OTHER, .name = "an alias of another variable", .size = -1};

/* By an attribute, or by an asm label that gives two variables one symbol. */
static bool is_alias(c_importer *im, CXCursor declaration, c_variable *variable) {
    const char *text = libclang.Cursor_hasAttrs(declaration) ? firth_c_pretty(im, declaration) : "";
    if (strstr(text, "alias(\"")) return true;
    const char *symbol = variable->name, *label = strstr(text, " asm(\"");
    if (label) {
        label += strlen(" asm(\"");
        symbol = firth_format(im->scratch, "%.*s", (int)strcspn(label, "\""), label);
    }
    void **owner = firth_c_map_at_name(&im->symbols, symbol);
    if (!*owner) *owner = variable;
    return *owner != variable;
}

c_variable *firth_c_declare_global(c_importer *im, CXCursor declaration) {
    c_variable *variable = firth_c_import_variable(im, declaration);
    if (libclang.Cursor_hasAttrs(declaration) && is_alias(im, declaration, variable))
        variable->type = &alias;
    return variable;
}

static c_variable *add_variable(c_importer *im, CXCursor declaration) {
    c_variable *variable = FIRTH_NEW(im->arena, c_variable);
    *variable = (c_variable){
        .name = firth_c_name(im, declaration),
        .type = firth_c_type_of(im, declaration),
        .location = firth_c_locate(im, libclang.getCursorLocation(declaration)),
        .text = firth_c_range(im, declaration),
        .is_parameter = declaration.kind == CXCursor_ParmDecl,
        .is_static = libclang.Cursor_hasVarDeclGlobalStorage(declaration) == 1,
        .is_thread_local = libclang.getCursorTLSKind(declaration) != CXTLS_None,
        .is_system = libclang.Location_isInSystemHeader(libclang.getCursorLocation(declaration)),
    };
    return *firth_c_declaration(im, declaration) = variable;
}

static c_node *import_initialiser(c_importer *im, CXCursor declaration, c_variable *variable) {
    CXCursor cursor = libclang.Cursor_getVarDeclInitializer(declaration);
    if (libclang.Cursor_isNull(cursor)) return NULL;
    c_node *initialiser = firth_c_import_initialiser(im, cursor, variable->type);
    variable->initialiser = initialiser;
    return initialiser;
}

c_variable *firth_c_import_variable(c_importer *im, CXCursor declaration) {
    c_variable *variable = *firth_c_declaration(im, declaration);
    if (variable) return variable;
    CXCursor definition = libclang.getCursorDefinition(declaration);
    if (!libclang.Cursor_isNull(definition)) declaration = definition;
    variable = add_variable(im, declaration);
    if (is_alias(im, declaration, variable)) variable->type = &alias;
    bool is_wanted = im->wants_initialisers || (firth_c_element_type(variable->type)->is_const &&
                                                !firth_c_is_weak(im, declaration));
    if (is_wanted && !variable->is_system) import_initialiser(im, declaration, variable);
    return variable;
}

/* Returns its extents, then its initialiser. */
static c_nodes import_local(c_importer *im, CXCursor declaration, c_variable **result) {
    c_nodes parts = import_extents(im, declaration);
    c_variable *variable = *result = add_variable(im, declaration);
    variable->function = im->function;
    variable->type = firth_c_import_type(im, libclang.getCursorType(declaration), parts);
    if (variable->is_parameter) variable->type = adjust_parameter(im, declaration, variable->type);
    if (im->function) {
        void **latest = firth_c_map_at_name(&im->function->names, variable->name);
        variable->namesake = *latest;
        *latest = variable;
    }
    c_node *initialiser = import_initialiser(im, declaration, variable);
    if (initialiser) FIRTH_PUSH(im->arena, parts, initialiser);
    return parts;
}

static c_node *import_declaration(c_importer *im, CXCursor cursor) {
    if (cursor.kind != CXCursor_VarDecl || libclang.Cursor_hasVarDeclExternalStorage(cursor) == 1) {
        if (cursor.kind == CXCursor_VarDecl && libclang.Cursor_hasAttrs(cursor))
            firth_c_declare_global(im, cursor);
        c_nodes extents =
            cursor.kind == CXCursor_TypedefDecl ? import_extents(im, cursor) : (c_nodes){0};
        return firth_c_new_node(im, C_DECLARE, cursor, extents);
    }
    c_variable *variable;
    c_node *node = firth_c_new_node(im, C_DECLARE, cursor, import_local(im, cursor, &variable));
    node->variable = variable;
    if (libclang.Cursor_hasAttrs(cursor) && strstr(firth_c_pretty(im, cursor), "cleanup("))
        node->refusal = "the `cleanup` attribute is not supported";
    return node;
}

/* Skips a token of printed C; a string or a character is one token. */
static const char *skip_token(const char *text) {
    if (*text == '"' || *text == '\'') {
        const char *c = text + 1;
        while (*c && *c != *text)
            c += *c == '\\' && c[1] ? 2 : 1;
        return *c ? c + 1 : c;
    }
    const char *c = text;
    while (isalnum((unsigned char)*c) || *c == '_' || *c == '$' || (unsigned char)*c > 127)
        c++;
    return c == text && *c ? c + 1 : c;
}

static const char *find_next_for(const char *text) {
    while (*text && strncmp(text, "for (", 5) != 0)
        text = skip_token(text);
    return *text ? text + 5 : text;
}

/* libclang does not say which parts a `for` leaves out, and its text may come from macros. The
 * function as libclang prints it has the same loops in the same order, with macros expanded. */
static void find_parts(c_importer *im, int ordinal, bool *is_present) {
    if (!im->printed) im->printed = firth_c_pretty(im, im->function_cursor);
    for (; im->loops_printed <= ordinal; im->loops_printed++)
        im->printed = find_next_for(im->printed);
    int part = 0, depth = 0;
    for (const char *c = im->printed; *c && part < C_FOR_BODY; c = skip_token(c)) {
        if (depth == 0 && (*c == ';' || *c == ')'))
            part++;
        else if (!isspace((unsigned char)*c))
            is_present[part] = true;
        depth += (*c == '(') - (*c == ')');
    }
}

static c_node *import_for(c_importer *im, CXCursor cursor) {
    c_cursors children = firth_c_children(im, cursor);
    bool is_whole = children.count == 4, is_present[] = {is_whole, is_whole, is_whole, true};
    if (cursor.kind == CXCursor_WhileStmt)
        is_present[C_FOR_CONDITION] = true;
    else if (children.count == 2 || children.count == 3)
        find_parts(im, im->loops_seen, is_present);
    im->loops_seen += cursor.kind == CXCursor_ForStmt;
    if (is_present[0] + is_present[1] + is_present[2] + 1 != children.count)
        return firth_c_unknown(im, cursor, "the parts of this `for` cannot be told apart");

    c_nodes parts = {0};
    for (int part = 0, next = 0; part <= C_FOR_BODY; part++) {
        c_node *child = NULL;
        if (is_present[part] && part != C_FOR_BODY &&
            libclang.isExpression(children.items[next].kind))
            child = firth_c_import_expression(im, children.items[next++]);
        else if (is_present[part])
            child = firth_c_import_statement(im, children.items[next++]);
        FIRTH_PUSH(im->arena, parts, child);
    }
    return firth_c_new_node(im, C_FOR, cursor, parts);
}

/* `kinds` has a letter for each child: e for an expression, s for a statement. */
static c_node *compose(c_importer *im, c_op op, CXCursor cursor, const char *kinds) {
    c_cursors children = firth_c_children(im, cursor);
    c_nodes parts = {0};
    for (int i = 0; kinds[i]; i++) {
        c_node *part = NULL;
        if (i < children.count)
            part = kinds[i] == 'e' ? firth_c_import_expression(im, children.items[i])
                                   : firth_c_import_statement(im, children.items[i]);
        FIRTH_PUSH(im->arena, parts, part);
    }
    return firth_c_new_node(im, op, cursor, parts);
}

static bool is_label(CXCursor cursor) {
    return cursor.kind == CXCursor_CaseStmt || cursor.kind == CXCursor_DefaultStmt ||
           cursor.kind == CXCursor_LabelStmt;
}

/* Adds the labels of a statement, then the statement. */
static void add_labelled(c_importer *im, c_nodes *statements, CXCursor cursor) {
    while (is_label(cursor)) {
        c_cursors children = firth_c_children(im, cursor);
        c_nodes values = {0};
        for (int i = 0; i < children.count - 1; i++)
            if (libclang.isExpression(children.items[i].kind))
                FIRTH_PUSH(im->arena, values, firth_c_import_expression(im, children.items[i]));
        c_node *label = firth_c_new_node(im, cursor.kind == CXCursor_LabelStmt ? C_LABEL : C_CASE,
                                         cursor, values);
        label->text = firth_c_range(im, cursor);
        label->text.end = label->text.begin + 1;
        FIRTH_PUSH(im->arena, *statements, label);
        cursor = children.items[children.count - 1];
    }
    FIRTH_PUSH(im->arena, *statements, firth_c_import_statement(im, cursor));
}

static c_node *import_block(c_importer *im, CXCursor cursor) {
    c_nodes statements = {0};
    c_cursors children =
        is_label(cursor) ? (c_cursors){&cursor, 1, 1} : firth_c_children(im, cursor);
    FIRTH_EACH (child, children)
        add_labelled(im, &statements, *child);
    return firth_c_new_node(im, C_BLOCK, cursor, statements);
}

static c_node *import_declarations(c_importer *im, CXCursor cursor) {
    c_nodes declarations = {0};
    c_cursors children = firth_c_children(im, cursor);
    FIRTH_EACH (child, children)
        FIRTH_PUSH(im->arena, declarations, import_declaration(im, *child));
    return firth_c_new_node(im, C_DECLARATIONS, cursor, declarations);
}

static c_node *import_do(c_importer *im, CXCursor cursor) {
    c_node *node = compose(im, C_DO, cursor, "se");
    node->is_once = node->children[1]->op == C_CONSTANT && firth_c_is_zero(node->children[1]);
    return node;
}

static c_node *import_evaluation(c_importer *im, CXCursor cursor) {
    c_nodes value = {0};
    FIRTH_PUSH(im->arena, value, firth_c_import_expression(im, cursor));
    c_node *node = firth_c_new_node(im, C_EVALUATE, cursor, value);
    node->type = NULL;
    return node;
}

static c_node *import_by_kind(c_importer *im, CXCursor cursor) {
    if (libclang.isExpression(cursor.kind)) return import_evaluation(im, cursor);
    if (is_label(cursor)) return import_block(im, cursor);
    switch (cursor.kind) {
    case CXCursor_NullStmt:
    case CXCursor_CompoundStmt: return import_block(im, cursor);
    case CXCursor_DeclStmt: return import_declarations(im, cursor);
    case CXCursor_IfStmt: return compose(im, C_IF, cursor, "ess");
    case CXCursor_ForStmt:
    case CXCursor_WhileStmt: return import_for(im, cursor);
    case CXCursor_DoStmt: return import_do(im, cursor);
    case CXCursor_SwitchStmt: return compose(im, C_SWITCH, cursor, "es");
    case CXCursor_BreakStmt: return compose(im, C_BREAK, cursor, "");
    case CXCursor_ContinueStmt: return compose(im, C_CONTINUE, cursor, "");
    case CXCursor_ReturnStmt: return compose(im, C_RETURN, cursor, "e");
    case CXCursor_GotoStmt:
    case CXCursor_IndirectGotoStmt:
        return firth_c_unknown(im, cursor,
                               "`goto` is not supported; use break, continue or return");
    case CXCursor_GCCAsmStmt: return firth_c_unknown(im, cursor, "`asm` is not supported");
    default: return firth_c_unknown(im, cursor, "this kind of statement is not supported");
    }
}

/* libclang leaves out the semicolon that ends a statement. */
static c_range statement_text(c_importer *im, CXCursor cursor, const c_node *node) {
    c_range text = firth_c_range(im, cursor);
    if (!text.file || node->op == C_DECLARATIONS || cursor.kind == CXCursor_NullStmt ||
        cursor.kind == CXCursor_CompoundStmt)
        return text;
    const c_node *last = node->count ? node->children[node->count - 1] : NULL;
    if (node->op == C_IF && !last) last = node->children[1];
    if (last && !last->type) {
        if (last->text.file == text.file) text.end = last->text.end;
        return text;
    }
    int next = firth_c_code_token(text.file, firth_c_token_at(text.file, text.end), 1);
    if (firth_c_token_is(text.file, next, ";")) text.end = text.file->tokens.items[next].offset + 1;
    return text;
}

c_node *firth_c_import_statement(c_importer *im, CXCursor cursor) {
    while (cursor.kind == CXCursor_UnexposedStmt) { /* an attribute, or a pragma that clang knows */
        c_cursors children = firth_c_children(im, cursor);
        if (children.count != 1) break;
        cursor = children.items[0];
    }
    if (im->depth >= C_MAX_DEPTH) {
        im->is_too_deep = true;
        return firth_c_new_node(im, C_UNKNOWN, cursor, (c_nodes){0});
    }
    im->depth++;
    c_node *node = import_by_kind(im, cursor);
    node->text = statement_text(im, cursor, node);
    im->depth--;
    return node;
}

c_definition *firth_c_import_function(c_importer *im, CXCursor declaration) {
    c_definition **kept = (c_definition **)firth_c_declaration(im, declaration);
    if (*kept) return *kept;
    c_definition *function = *kept = FIRTH_NEW(im->arena, c_definition);
    function->name = firth_c_name(im, declaration);
    function->names.arena = im->arena;
    function->is_system =
        libclang.Location_isInSystemHeader(libclang.getCursorLocation(declaration)) ||
        strncmp(function->name, "__builtin_", strlen("__builtin_")) == 0;
    CXCursor definition = libclang.getCursorDefinition(declaration);
    if (!libclang.Cursor_isNull(definition) &&
        !libclang.Location_isInSystemHeader(libclang.getCursorLocation(definition)))
        FIRTH_PUSH(im->scratch, im->pending, (c_pending){function, definition});
    return function;
}

static void import_body(c_importer *im, c_definition *function, CXCursor cursor) {
    im->function = function;
    im->function_cursor = cursor;
    im->printed = NULL;
    im->loops_seen = im->loops_printed = 0;
    im->is_too_deep = false;
    function->location = firth_c_locate(im, libclang.getCursorLocation(cursor));
    function->text = firth_c_range(im, cursor);
    function->result = firth_c_import_type(im, libclang.getCursorResultType(cursor), (c_nodes){0});
    function->result_text =
        firth_c_keep(im, libclang.getTypeSpelling(libclang.getCursorResultType(cursor)));
    function->is_static = libclang.getCursorLinkage(cursor) == CXLinkage_Internal;
    function->is_weak = firth_c_is_weak(im, cursor);
    function->is_interposable = im->may_interpose && !function->is_static &&
                                !libclang.Cursor_isFunctionInlined(cursor) &&
                                libclang.getCursorVisibility(cursor) == CXVisibility_Default;
    function->is_variadic = libclang.Cursor_isVariadic(cursor);
    for (int i = 0; i < libclang.Cursor_getNumArguments(cursor); i++) {
        c_variable *parameter;
        CXCursor declaration = libclang.Cursor_getArgument(cursor, (unsigned)i);
        import_local(im, declaration, &parameter);
        parameter->declaration = firth_c_spell_declaration(im, declaration);
        FIRTH_PUSH(im->arena, function->parameters, parameter);
    }
    c_cursors children = firth_c_children(im, cursor);
    FIRTH_EACH (child, children)
        if (child->kind == CXCursor_CompoundStmt)
            function->body = firth_c_import_statement(im, *child);
    if (!function->body) return;
    FIRTH_PUSH(im->arena, im->unit->definitions, function);
    if (!im->is_too_deep) return;
    function->body->refusal = "the function nests more than 2000 levels deep";
    function->body->is_sealed = true;
}

static bool ends_as_rule(const char *name) {
    const char *ending = strrchr(name, '_');
    return ending && (strcmp(ending, "_vjp") == 0 || strcmp(ending, "_jvp") == 0);
}

static void import_prototype(c_importer *im, CXCursor declaration) {
    void **known = firth_c_map_at_name(&im->unit->prototypes, firth_c_name(im, declaration));
    if (*known) return;
    c_definition *function = *known = firth_c_import_function(im, declaration);
    if (libclang.Cursor_isNull(libclang.getCursorDefinition(declaration)))
        FIRTH_PUSH(im->scratch, im->pending, (c_pending){function, declaration});
}

void firth_c_import_prototypes(c_importer *im, c_cursors top_level) {
    c_map ruled = {.arena = im->scratch};
    FIRTH_EACH (cursor, top_level) {
        const char *name = cursor->kind == CXCursor_FunctionDecl ? firth_c_name(im, *cursor) : "";
        if (!ends_as_rule(name)) continue;
        import_prototype(im, *cursor);
        int stem = (int)(strrchr(name, '_') - name);
        *firth_c_map_at_name(&ruled, firth_format(im->scratch, "%.*s", stem, name)) = im;
    }
    FIRTH_EACH (cursor, top_level)
        if (cursor->kind == CXCursor_FunctionDecl && ruled.count &&
            *firth_c_map_at_name(&ruled, firth_c_name(im, *cursor)))
            import_prototype(im, *cursor);
}

void firth_c_import_bodies(c_importer *im) {
    for (int i = 0; i < im->pending.count; i++)
        import_body(im, im->pending.items[i].function, im->pending.items[i].cursor);
    im->function = NULL;
}
