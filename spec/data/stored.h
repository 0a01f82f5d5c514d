/* Stored data: inputs that are too large to travel with a task. Each is a file of raw elements in a
 * data folder, under the hash of its content, and a task holds only its name.
 *
 * A name is "HASH-PLACE". The place says where in a program the data was recorded. A program may
 * compute slightly other values in each run, so data from the same place stands in for data whose
 * hash is not there. A link called "at-PLACE" in the folder leads to it. */
#ifndef KB_SPEC_DATA_STORED_H
#define KB_SPEC_DATA_STORED_H

#include "spec/task/task.h"

#define KB_DATA_FOLDER "data" /* Within a session and within a captured folder. */

#define KB_PLACE_PREFIX "at-"

/* These follow an output's name on a size's line, and give what a program had in that buffer after
 * the launch and before it. The reference has to do the same. */
#define KB_EXPECTED_SUFFIX "_expected"
#define KB_BEFORE_SUFFIX "_before"

enum {
    KB_HASH_DIGITS = 16
};

bool kb_is_stored_name(kb_span text);
bool kb_is_stored_hash(kb_span text); /* The name of a file in a data folder. */

/* Moves a file from the same file system into the folder, and gives its name. */
int kb_stored_add(kb_label *out, const char *folder, const char *file, uint64_t place,
                  kb_error *err);

/* Lets the data with this hash stand in for that of the name. */
void kb_stored_stand_in(const char *folder, const char *name, const char *hash);

/* Looks in the folder for all of the task's data that has not been found yet. These two change the
 * task, so call them before it is shared. */
void kb_stored_locate(kb_task *task, const char *folder);

/* Looks in every folder that this account has captured into or searched in. */
void kb_stored_locate_anywhere(kb_task *task);
void kb_stored_remember_folder(const char *folder);

/* Fails with KB_EINPUT and what to do, unless all of the task's data has been found. */
int kb_stored_check(const kb_task *task, kb_error *err);

/* The bytes that kb_stored_keep() would copy, since they lie on another file system. */
int64_t kb_stored_bytes_to_copy(const kb_task *task, const char *folder);

/* Gives the folder a hard link to each file of the task's data, or else a copy. */
int kb_stored_keep(const kb_task *task, const char *folder, kb_error *err);

/* Maps the elements of a buffer of this size. Release them with kb_file_unmap(). */
int kb_stored_map(kb_span *out, const kb_stored *stored, size_t bytes, kb_error *err);

/* The fill that a size gives to the output's name with one of the two suffixes, or NULL. */
const kb_fill *kb_stored_recording(const kb_arg *output, const kb_size *size, const char *suffix);

#endif
