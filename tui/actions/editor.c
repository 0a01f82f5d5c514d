/* Lends the terminal to the user's editor, and submits what was saved in it. */
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/process.h"
#include "tui/views/diagnosis.h"

static const char *editor_command(void)
{
    const char *const choices[] = {getenv("VISUAL"), getenv("EDITOR")};
    for (size_t i = 0; i < KB_COUNT(choices); i++) {
        if (choices[i] && *choices[i])
            return choices[i];
    }
    return "vi";
}

/* How the editor is told a file, which is "$1", and a line in it. One that is not known here might
 * take the line for a file, so it only finds the line in its environment. */
static const char *arguments_for(const char *command)
{
    static const char *const with_plus[] = {
        "vi",    "vim*", "nvi*", "gvim", "view", "nano",   "pico",  "*emacs*",         "mg",
        "micro", "kak",  "joe",  "jed",  "ne",   "mcedit", "gedit", "sensible-editor", NULL};
    static const char *const with_colon[] = {"hx", "helix", "subl", "zed", NULL};
    static const char *const with_goto[] = {"code", "code-*", "codium", "cursor", NULL};
    char *program = kb_memdup(command, strcspn(command, " "));
    const char *name = kb_path_name(program);
    const char *arguments = "\"$1\"";
    if (kb_matches_any(name, with_plus))
        arguments = "\"+$KBENCH_LINE\" \"$1\"";
    else if (kb_matches_any(name, with_colon))
        arguments = "\"$1:$KBENCH_LINE\"";
    else if (kb_matches_any(name, with_goto))
        arguments = "--goto \"$1:$KBENCH_LINE\"";
    free(program);
    return arguments;
}

/* As in git, the editor's variable is a shell command. The file's name is passed as an argument, so
 * that the shell never interprets it. */
static int spawn(kb_editor *editor, int line, kb_error *err)
{
    char *script = kb_format("export KBENCH_LINE=%d; %s %s", KB_MAX(line, 1), editor_command(),
                             arguments_for(editor_command()));
    const char *const argv[] = {"/bin/sh", "-c", script, "sh", editor->path, NULL};
    int problem = kb_process_start_on_terminal(&editor->pid, argv);
    free(script);
    return problem ? kb_fail(err, KB_EIO, "cannot start the editor: %s", strerror(problem)) : KB_OK;
}

static void clear_editor(kb_editor *editor, bool keeps_file)
{
    if (editor->folder && !keeps_file)
        kb_folder_remove(editor->folder);
    free(editor->folder);
    free(editor->path);
    free(editor->original);
    *editor = (kb_editor){0};
}

static int write_edited_file(kb_ui *ui, kb_id candidate, kb_error *err)
{
    kb_editor *editor = &ui->editor;
    int status = kb_folder_make_temporary(&editor->folder, err);
    if (status != KB_OK)
        return status;
    const char *suffix = strrchr(kb_path_name(ui->session->task->start.name), '.');
    editor->path = kb_format("%s/kernel-%d%s", editor->folder, candidate, suffix ? suffix : ".cu");
    editor->original = kb_texts_kernel(ui->session->texts, ui->state, candidate);
    return kb_file_write(editor->path, kb_span_of(editor->original), err);
}

void kb_editor_open(kb_ui *ui, kb_id candidate, kb_id parent)
{
    kb_error err;
    ui->editor.parent = parent;
    if (write_edited_file(ui, candidate, &err) == KB_OK) {
        kb_terminal_lend();
        if (spawn(&ui->editor, kb_diagnosis_first_line(ui, candidate), &err) == KB_OK)
            return;
        kb_terminal_reclaim();
    }
    kb_ui_say(ui, KB_ROLE_BAD, "%s", err.message);
    clear_editor(&ui->editor, false);
}

/* An editor that fails, as vi does on :cq, means that the file is not to be used. */
static void submit_edit(kb_ui *ui, int wait_status)
{
    kb_editor *editor = &ui->editor;
    char *source = NULL;
    kb_error err;
    bool is_readable = kb_file_read_text(&source, editor->path, &err) == KB_OK;
    bool is_changed = !is_readable || strcmp(source, editor->original) != 0;
    kb_label ending = kb_process_describe(wait_status);
    if (!is_readable)
        kb_ui_say(ui, KB_ROLE_BAD, "%s", err.message);
    else if (wait_status != 0 && is_changed)
        kb_ui_say(ui, KB_ROLE_WARNING, "The editor ended with %s. To use your edit, import %s",
                  ending.text, editor->path);
    else if (wait_status != 0)
        kb_ui_say(ui, KB_ROLE_WARNING, "'%s' ended with %s. Set VISUAL or EDITOR to your editor.",
                  editor_command(), ending.text);
    else if (is_changed)
        kb_submit(ui, source, editor->parent);
    else
        kb_ui_say(ui, KB_ROLE_TEXT, "The file is unchanged, so nothing was added.");
    free(source);
    clear_editor(editor, !is_readable || (is_changed && wait_status != 0));
}

void kb_editor_check(kb_ui *ui)
{
    int wait_status = 0;
    if (ui->editor.pid == 0 || waitpid(ui->editor.pid, &wait_status, WNOHANG) == 0)
        return;
    kb_terminal_reclaim();
    submit_edit(ui, wait_status);
}

void kb_editor_interrupt(kb_ui *ui)
{
    if (ui->editor.pid == 0)
        return;
    kill(ui->editor.pid, SIGHUP);
    submit_edit(ui, 0);
}
