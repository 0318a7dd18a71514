/* libclang is loaded for the first C source, so that models and networks neither need it nor wait
 * for it. Its function clang_NAME is libclang.NAME. */
#ifndef FIRTH_FRONT_C_CLANG_LIBCLANG_H
#define FIRTH_FRONT_C_CLANG_LIBCLANG_H

#include "base/text.h"

#include <clang-c/Index.h>

/* clang-format off */
#define LIBCLANG_FUNCTIONS(X) \
    X(createIndex) X(Cursor_Evaluate) X(Cursor_getArgument) X(Cursor_getNumArguments) \
    X(Cursor_getOffsetOfField) X(Cursor_getStorageClass) X(Cursor_getVarDeclInitializer) \
    X(Cursor_hasAttrs) X(Cursor_hasVarDeclExternalStorage) X(Cursor_hasVarDeclGlobalStorage) \
    X(Cursor_isAnonymousRecordDecl) X(Cursor_isBitField) X(Cursor_isFunctionInlined) \
    X(Cursor_isNull) X(Cursor_isVariadic) X(disposeDiagnostic) X(disposeIndex) \
    X(disposeSourceRangeList) X(disposeString) X(disposeTokens) X(disposeTranslationUnit) \
    X(equalCursors) X(equalLocations) X(equalRanges) X(equalTypes) X(EvalResult_dispose) \
    X(EvalResult_getAsDouble) X(EvalResult_getAsLongLong) X(EvalResult_getKind) X(File_isEqual) \
    X(getArgType) X(getArrayElementType) X(getArraySize) X(getCanonicalCursor) \
    X(getCanonicalType) X(getChildDiagnostics) X(getClangVersion) X(getCString) \
    X(getCursorBinaryOperatorKind) X(getCursorDefinition) X(getCursorExtent) \
    X(getCursorLexicalParent) X(getCursorLinkage) X(getCursorLocation) X(getCursorPrettyPrinted) \
    X(getCursorPrintingPolicy) X(getCursorReferenced) X(getCursorResultType) \
    X(getCursorSemanticParent) X(getCursorSpelling) X(getCursorTLSKind) X(getCursorType) \
    X(getCursorUnaryOperatorKind) X(getCursorVisibility) X(getDiagnostic) X(getDiagnosticInSet) \
    X(getDiagnosticLocation) X(getDiagnosticSeverity) X(getDiagnosticSpelling) \
    X(getEnumDeclIntegerType) X(getExpansionLocation) X(getFile) X(getFileContents) \
    X(getFileLocation) X(getFileName) X(getFileUniqueID) X(getIncludedFile) \
    X(getLocationForOffset) X(getNullCursor) X(getNumArgTypes) X(getNumDiagnostics) \
    X(getNumDiagnosticsInSet) X(getPointeeType) X(getPresumedLocation) X(getRange) X(getRangeEnd) \
    X(getRangeStart) X(getResultType) X(getSkippedRanges) X(getSpellingLocation) \
    X(getTokenExtent) X(getTokenKind) X(getTokenSpelling) X(getTranslationUnitCursor) \
    X(getTypeDeclaration) X(getTypedefDeclUnderlyingType) X(getTypeSpelling) \
    X(getUnqualifiedType) X(hashCursor) X(isConstQualifiedType) X(isCursorDefinition) \
    X(isDeclaration) X(isExpression) X(isFileMultipleIncludeGuarded) X(isInvalidDeclaration) \
    X(isPreprocessing) X(isRestrictQualifiedType) X(isStatement) X(isVolatileQualifiedType) \
    X(Location_isFromMainFile) X(Location_isInSystemHeader) X(parseTranslationUnit2) \
    X(PrintingPolicy_dispose) X(PrintingPolicy_setProperty) X(toggleCrashRecovery) X(tokenize) \
    X(Type_getAlignOf) X(Type_getSizeOf) X(Type_visitFields) X(visitChildren)
/* clang-format on */

#define LIBCLANG_MEMBER(name) __typeof__(clang_##name) *name;

extern struct c_libclang {
    LIBCLANG_FUNCTIONS(LIBCLANG_MEMBER)
} libclang;

/* Fills `libclang`. The error is put in `source`, which may be NULL. */
firth_status firth_c_load_libclang(const char *source, firth_error *error);

/* The folder of omp.h and quadmath.h, which come with the C compiler and not with libclang. */
const char *firth_c_compiler_headers(firth_arena *arena);

#endif
