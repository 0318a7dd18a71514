#include "cli/cc/symbols.h"

#include "base/words.h"

#include <elf.h>
#include <string.h>

typedef struct need {
    const char *name;
    size_t offset; /* of its Elf64_Sym */
} need;

typedef FIRTH_LIST(need) needs;

static bool holds(const firth_text *file, uint64_t offset, uint64_t size) {
    return offset <= file->length && size <= file->length - offset;
}

static bool copy_out(const firth_text *file, uint64_t offset, void *item, size_t size) {
    if (!holds(file, offset, size)) return false;
    memcpy(item, file->bytes + offset, size);
    return true;
}

static bool read_section(const firth_text *file, const Elf64_Ehdr *header, uint64_t number,
                         Elf64_Shdr *section) {
    return copy_out(file, header->e_shoff + number * sizeof *section, section, sizeof *section) &&
           holds(file, section->sh_offset, section->sh_size);
}

/* A text ends with NUL, so even a damaged name does. */
static void add_needs(const firth_text *file, Elf64_Shdr table, Elf64_Shdr names, needs *found) {
    Elf64_Sym symbol;
    for (size_t at = table.sh_offset; at + sizeof symbol <= table.sh_offset + table.sh_size;
         at += sizeof symbol) {
        memcpy(&symbol, file->bytes + at, sizeof symbol);
        if (symbol.st_shndx == SHN_UNDEF && symbol.st_name && symbol.st_name < names.sh_size)
            FIRTH_PUSH(file->arena, *found,
                       (need){file->bytes + names.sh_offset + symbol.st_name, at});
    }
}

static needs find_needs(const firth_text *file) {
    needs found = {0};
    Elf64_Ehdr header;
    if (!copy_out(file, 0, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return found;
    for (unsigned i = 0; i < header.e_shnum; i++) {
        Elf64_Shdr table, names;
        if (read_section(file, &header, i, &table) &&
            (table.sh_type == SHT_SYMTAB || table.sh_type == SHT_DYNSYM) &&
            read_section(file, &header, table.sh_link, &names))
            add_needs(file, table, names, &found);
    }
    return found;
}

firth_strings firth_list_needed_symbols(const firth_text *file) {
    firth_strings names = {0};
    needs all = find_needs(file);
    FIRTH_EACH (each, all)
        FIRTH_PUSH(file->arena, names, each->name);
    return names;
}

void firth_weaken_needed_symbols(firth_text *file, const char *patterns) {
    needs all = find_needs(file);
    FIRTH_EACH (each, all) {
        unsigned char *info =
            (unsigned char *)file->bytes + each->offset + offsetof(Elf64_Sym, st_info);
        if (firth_matches(each->name, patterns))
            *info = ELF64_ST_INFO(STB_WEAK, ELF64_ST_TYPE(*info));
    }
}
