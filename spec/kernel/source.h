/* What a source says before it is parsed: its language, and which parts a model may change. */
#ifndef KB_SPEC_KERNEL_SOURCE_H
#define KB_SPEC_KERNEL_SOURCE_H

#include "spec/task/files.h"

/* What a source is called when it did not come from a file of the user's. */
#define KB_KERNEL_FILE "kernel.cu"
#define KB_PYTHON_FILE "kernel.py"

/* A session keeps only a source's text, so the text alone tells its language. Call these
 * functions only on text that has just come in, since a kb_task_source and a kb_kernel hold the
 * answers. */
bool kb_text_is_python(kb_span text);
bool kb_source_is_python(const char *source); /* Accepts NULL. */

/* Whether it is one of KernelBench's problems, with a Model and get_init_inputs. */
bool kb_source_is_kernelbench(const char *source);

/* A source is HIP if it includes a header of ROCm or calls a function that only HIP has. The second
 * function also looks at the source's headers, which may be NULL. */
bool kb_text_is_hip(const char *text);
bool kb_source_is_hip(const char *source, const kb_files *headers);

bool kb_has_device_code(const char *file); /* Whether its name ends in .cu or .hip. */

/* Models are asked to open a kernel with a comment that says what they changed. This gives its
 * text, which is empty if there is none. */
kb_span kb_source_opening_comment(const char *source);

const char *kb_kernel_file_name(bool is_python); /* KB_PYTHON_FILE or KB_KERNEL_FILE. */

/* A model may change only the regions between a line that holds the first of these markers and a
 * line that holds the second. In a source without markers, it may change everything. */
#define KB_REGION_START "EVOLVE-BLOCK-START"
#define KB_REGION_END "EVOLVE-BLOCK-END"

/* Whole lines of the source, without the markers' own. Release the items with free(). */
typedef KB_ARRAY(kb_span) kb_regions;

bool kb_has_region_marker(kb_span text);

/* Finds none in an unmarked source. Nested or unpaired markers fail with "file:line: cause". */
int kb_regions_find(kb_regions *out, const char *source, const char *file, kb_error *err);

/* The source with __device__ before each function that has no such mark. The run-time compilers
 * take such a function for device code, but nvcc and hipcc do not. A function that can only be host
 * code is left alone. The caller frees the result. This is defined in device_marks.c. */
char *kb_source_marked_for_device(const char *source);

#endif
