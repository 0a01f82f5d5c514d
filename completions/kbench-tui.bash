# bash completion for kbench-tui. The words come from the program, so they are never out of date.

_kbench_tui() {
    local line=${COMP_LINE:0:COMP_POINT} words word
    # COMP_WORDS will not do: bash also splits it at each colon.
    read -ra words <<<"$line"
    [[ $line == *' ' ]] && words+=('')
    local typed=${words[-1]} previous=${words[-2]}
    local kept=${typed%"${typed##*:}"}

    COMPREPLY=()
    while IFS= read -r word; do
        [[ $word == *[:/] ]] && compopt -o nospace 2>/dev/null
        COMPREPLY+=("${word#"$kept"}")
    done < <("${1/#\~/$HOME}" __complete "${words[@]:1}" | sort -u)

    # An operand may be a file too. Where nothing else fits, bash offers those by itself.
    if ((${#COMPREPLY[@]} > 0 && ${#words[@]} > 2)) &&
        [[ $previous != -* && $typed != -* && -z $kept ]]; then
        compopt -o filenames 2>/dev/null
        mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$typed")
    fi
}

complete -o default -F _kbench_tui kbench-tui
