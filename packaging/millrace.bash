# shellcheck shell=bash
# Completion for millrace. It asks the program itself, so it never falls behind.

_millrace_names() {
    "$1" "$2" 2>/dev/null | awk 'NR > 1 && /^[^ ]/ { print $1 }'
}

_millrace_words() {
    local program=$1 word=$2 previous=$3 command=${COMP_WORDS[1]}
    if ((COMP_CWORD == 1)); then
        "$program" --help | awk '/^  [a-z]/ { print $1 }'
        printf '%s\n' --help --version
    elif [[ $word == -* ]]; then
        "$program" "$command" --help 2>/dev/null | sed -nE 's/^ +(-., )?(--[a-z-]+).*/\2/p'
    else
        case $previous in
        --device | -d) printf '%s\n' best all gpu cpu cuda opencl ;;
        --kind) printf '%s\n' element-wise device host ;;
        --dump-unit-attributes) printf '%s\n' pretty all ;;
        --dump-format) printf '%s\n' table json ;;
        --dump-when) printf '%s\n' before after ;;
        units) _millrace_names "$program" units ;;
        workflows) _millrace_names "$program" workflows ;;
        run | check | plan | graph | bench)
            _millrace_names "$program" workflows
            compgen -f -- "$word"
            ;;
        esac
    fi
}

_millrace() {
    local choice
    COMPREPLY=()
    while IFS= read -r choice; do
        [[ $choice != "$2"* ]] || COMPREPLY+=("$choice")
    done < <(_millrace_words "${1/#\~/$HOME}" "$2" "$3")
}

complete -o default -o filenames -F _millrace millrace
