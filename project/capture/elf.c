#include "project/capture/elf.h"

#include <elf.h>

#include "base/file.h"

/* The result is empty unless all of the part lies within the whole. */
static kb_span part_of(kb_span whole, uint64_t offset, uint64_t size)
{
    bool fits = offset <= whole.size && size <= whole.size - offset;
    return fits && size > 0 ? (kb_span){whole.data + offset, size} : (kb_span){"", 0};
}

static bool read_at(void *out, kb_span whole, uint64_t offset, size_t size)
{
    kb_span part = part_of(whole, offset, size);
    memcpy(out, part.data, part.size);
    return part.size > 0;
}

static const char *text_at(kb_span strings, uint64_t offset)
{
    bool is_whole =
        offset < strings.size && memchr(strings.data + offset, 0, strings.size - offset);
    return is_whole ? strings.data + offset : "";
}

static bool read_section(Elf64_Shdr *out, kb_span image, size_t index)
{
    Elf64_Ehdr head;
    return read_at(&head, image, 0, sizeof head) && memcmp(head.e_ident, ELFMAG, SELFMAG) == 0 &&
           head.e_ident[EI_CLASS] == ELFCLASS64 && index < head.e_shnum &&
           head.e_shoff < image.size &&
           read_at(out, image, head.e_shoff + index * sizeof *out, sizeof *out);
}

static kb_span content_of(kb_span image, size_t index)
{
    Elf64_Shdr section;
    return read_section(&section, image, index) ? part_of(image, section.sh_offset, section.sh_size)
                                                : (kb_span){"", 0};
}

static bool find_section(Elf64_Shdr *out, kb_span image, const char *name)
{
    Elf64_Ehdr head = {0};
    read_at(&head, image, 0, sizeof head);
    kb_span names = content_of(image, head.e_shstrndx);
    for (size_t i = 0; read_section(out, image, i); i++) {
        if (strcmp(text_at(names, out->sh_name), name) == 0)
            return true;
    }
    return false;
}

kb_elf_symbols kb_elf_read_symbols(kb_span image)
{
    kb_elf_symbols symbols = {0};
    Elf64_Shdr section;
    if (!find_section(&section, image, ".symtab"))
        return symbols;
    kb_span table = part_of(image, section.sh_offset, section.sh_size);
    kb_span names = content_of(image, section.sh_link);
    Elf64_Sym symbol;
    for (size_t at = 0; read_at(&symbol, table, at, sizeof symbol); at += sizeof symbol) {
        /* A cubin may give a variable a type of NVIDIA's own. */
        int type = ELF64_ST_TYPE(symbol.st_info);
        if (symbol.st_shndx != SHN_UNDEF && type != STT_SECTION && type != STT_FILE)
            KB_PUSH(symbols, (kb_elf_symbol){text_at(names, symbol.st_name), symbol.st_size,
                                             type == STT_FUNC});
    }
    return symbols;
}

static const char *take_text(kb_span *rest)
{
    const char *text = text_at(*rest, 0);
    *rest = kb_span_from(*rest, KB_MIN(strlen(text) + 1, rest->size));
    return text;
}

static uint64_t take_number(kb_span *rest)
{
    uint64_t number = 0;
    for (unsigned shift = 0; rest->size > 0; shift += 7) {
        unsigned char byte = (unsigned char)rest->data[0];
        *rest = kb_span_from(*rest, 1);
        number |= shift < 64 ? (uint64_t)(byte & 0x7F) << shift : 0;
        if (byte < 0x80)
            break;
    }
    return number;
}

/* A unit of DWARF 2 to 4 has some numbers, a list of folders, and a list of files. */
static void read_unit(kb_words *files, kb_span unit)
{
    uint16_t version = 0;
    uint8_t opcode_count = 0;
    read_at(&version, unit, 0, sizeof version);
    size_t count_at = version < 4 ? 10 : 11;
    if (version > 4 || !read_at(&opcode_count, unit, count_at, 1) ||
        count_at + opcode_count > unit.size)
        return;
    kb_span rest = kb_span_from(unit, count_at + opcode_count);
    KB_ARRAY(const char *) folders = {0};
    KB_PUSH(folders, ".");
    for (const char *folder; *(folder = take_text(&rest));)
        KB_PUSH(folders, folder);
    for (const char *name; *(name = take_text(&rest));) {
        uint64_t folder = take_number(&rest);
        take_number(&rest);
        take_number(&rest);
        if (folder < folders.count)
            KB_PUSH(*files, kb_path_join(folders.items[folder], name));
    }
    free(folders.items);
}

kb_words kb_elf_read_sources(kb_span image)
{
    kb_words files = {0};
    Elf64_Shdr section;
    if (!find_section(&section, image, ".debug_line"))
        return files;
    kb_span units = part_of(image, section.sh_offset, section.sh_size);
    uint32_t size;
    for (uint64_t at = 0; read_at(&size, units, at, sizeof size); at += sizeof size + size)
        read_unit(&files, part_of(units, at + sizeof size, size));
    return files;
}
