/* Turns preprocessed CUDA into C++, as far as macros cannot, and keeps every line in its place. */
#ifndef KB_EVAL_WORKER_CPU_TRANSLATE_H
#define KB_EVAL_WORKER_CPU_TRANSLATE_H

#include "base/memory.h"

#define KB_NEEDS_A_GPU "cannot run on the cpu device; it needs a GPU"
#define KB_PART_OF_LIBRARY "a part of a library"

typedef struct {
    kb_buffer text;
    bool uses_dynamic_shared;
    bool uses_cpp_library;

    /* Each is empty, or a message with the file and line of a feature that only a GPU has. */
    kb_buffer refusal;
    kb_buffer possible_gpu_feature; /* It counts only if the text then fails to compile. */
} kb_translation;

/* With `notes_loops`, the loops tell the sim device how far a GPU's compiler would unroll them. */
void kb_translate(kb_translation *out, const char *preprocessed, bool notes_loops);
void kb_translation_free(kb_translation *translation);

/* Whether the preprocessor's messages say that it missed a header of CUDA's own. If so, appends a
 * refusal to *out. */
bool kb_translate_missing_header(kb_buffer *out, const char *messages);

#endif
